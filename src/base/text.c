#include "base/text.h"

#include "base/random.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *text_copy(Arena *arena, const char *text, size_t length) {
    char *copy = NEW(arena, char, length + 1);
    return copy ? memcpy(copy, text, length) : "";
}

static void add_arguments(Text *text, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    size_t added = (size_t)vsnprintf(nullptr, 0, format, again);
    va_end(again);
    text->bytes = arena_reserve(text->arena, text->bytes, text->length + added + 1, 1);
    if (text->arena->failed) return;
    vsnprintf(text->bytes + text->length, added + 1, format, args);
    text->length += added;
}

void text_add(Text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_arguments(text, format, args);
    va_end(args);
}

void text_append(Text *text, const char *bytes, size_t length) {
    text->bytes = arena_reserve(text->arena, text->bytes, text->length + length + 1, 1);
    if (text->arena->failed) return;
    *(char *)mempcpy(text->bytes + text->length, bytes, length) = '\0';
    text->length += length;
}

void text_clear(Text *text) {
    text->length = 0;
    if (text->bytes) *text->bytes = '\0';
}

const char *text_vformat(Arena *arena, const char *format, va_list args) {
    Text text = {.arena = arena};
    add_arguments(&text, format, args);
    return text_string(&text);
}

const char *text_format(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = text_vformat(arena, format, args);
    va_end(args);
    return text;
}

const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}

char *pool_reserve(Pool *pool, size_t size) {
    constexpr int BLOCK = 1 << 16;
    if (size > pool->room) pool->next = NEW(pool->arena, char, pool->room = size + BLOCK);
    return pool->next;
}

void pool_take(Pool *pool, char *end) {
    pool->room -= (size_t)(end - pool->next);
    pool->next = end;
}

const char *pool_copy(Pool *pool, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = pool_reserve(pool, size);
    if (!copy) return "";
    pool_take(pool, copy + size);
    return memcpy(copy, text, size);
}

const char *escaped(Arena *arena, const char *text) {
    Text safe = {.arena = arena};
    while (*text) {
        int plain = 0;
        while (text[plain] && !strchr("<>&\"'", text[plain]) &&
               ((unsigned char)text[plain] >= ' ' || text[plain] == '\n'))
            plain++;
        text_add(&safe, "%.*s", plain, text);
        if (*(text += plain)) text_add(&safe, "&#%d;", *text < ' ' ? ' ' : *text), text++;
    }
    return text_string(&safe);
}

char *text_trim(char *text) {
    static const char NO_BREAK_SPACE[] = "\u00a0";
    while (isspace((unsigned char)*text) || !strncmp(text, NO_BREAK_SPACE, 2))
        text += *text == *NO_BREAK_SPACE ? 2 : 1;
    char *end = text + strlen(text);
    while (end > text && (isspace((unsigned char)end[-1]) ||
                          (end - text > 1 && !strncmp(end - 2, NO_BREAK_SPACE, 2))))
        end -= end[-1] == NO_BREAK_SPACE[1] ? 2 : 1;
    *end = '\0';
    return text;
}

bool names_add(Arena *arena, Names *names, const char *name) {
    return PUSH(arena, names->at, names->count, name);
}

int names_find(Names names, const char *name) {
    for (int i = 0; i < names.count; i++)
        if (!strcmp(names.at[i], name)) return i;
    return -1;
}

const char *names_join(Arena *arena, Names names) {
    Text text = {.arena = arena};
    for (int i = 0; i < names.count; i++)
        text_add(&text, "%s%s", i ? ", " : "", names.at[i]);
    return text_string(&text);
}

/* The slot that holds `name`, or the empty one where it belongs. */
static int *slot_of(Names names, NameIndex index, const char *name) {
    size_t at = hash_bytes(0, name, strlen(name)) % index.size;
    while (index.slots[at] && strcmp(names.at[index.slots[at] - 1], name) != 0)
        at = (at + 1) % index.size;
    return index.slots + at;
}

NameIndex names_index(Arena *arena, Names names) {
    size_t size = 4 * (size_t)names.count + 15;
    NameIndex index = {NEW(arena, int, size), size};
    for (int i = names.count; index.slots && i > 0; i--)
        *slot_of(names, index, names.at[i - 1]) = i;
    return index;
}

int names_look_up(Names names, NameIndex index, const char *name) {
    return names.count && index.slots ? *slot_of(names, index, name) - 1 : -1;
}

int names_intern(Arena *arena, Names *names, NameIndex *index, const char *name) {
    if (2 * (size_t)names->count >= index->size) {
        arena_release(arena, index->slots);
        *index = names_index(arena, *names);
    }
    if (arena->failed) return -1;
    int *slot = slot_of(*names, *index, name);
    if (!*slot && names_add(arena, names, name)) *slot = names->count;
    return *slot - 1;
}

int word_index(const char *words, const char *word) {
    size_t length = strlen(word);
    for (int index = 0;; index++) {
        size_t span = strcspn(words, "|");
        if (span == length && !strncasecmp(words, word, length)) return index;
        if (!words[span]) return -1;
        words += span + 1;
    }
}

constexpr int COMPARED_BYTES = 48;

/* Insertions, deletions, changes and swaps of neighbours, ignoring letter case. */
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, COMPARED_BYTES), columns = (int)strnlen(b, COMPARED_BYTES);
    int d[COMPARED_BYTES + 1][COMPARED_BYTES + 1] = {};
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            int best = i + j;
            if (i && j) {
                best = d[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
                if (d[i - 1][j] + 1 < best) best = d[i - 1][j] + 1;
                if (d[i][j - 1] + 1 < best) best = d[i][j - 1] + 1;
            }
            bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            d[i][j] = swapped && d[i - 2][j - 2] + 1 < best ? d[i - 2][j - 2] + 1 : best;
        }
    return d[rows][columns];
}

Phrase suggest_name(Names names, const char *name) {
    Phrase phrase = {""};
    int nearest = (int)strnlen(name, COMPARED_BYTES) / 2 + 1;
    for (int i = 0; i < names.count; i++) {
        int distance = edit_distance(names.at[i], name);
        if (distance >= nearest) continue;
        nearest = distance;
        snprintf(phrase.text, sizeof phrase.text, "; did you mean '%.100s'?", names.at[i]);
    }
    return phrase;
}

Phrase word_at(const char *words, int index) {
    Phrase phrase;
    while (index--)
        words += strcspn(words, "|") + 1;
    snprintf(phrase.text, sizeof phrase.text, "%.*s", (int)strcspn(words, "|"), words);
    return phrase;
}

Phrase counted(size_t count, const char *noun) {
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return phrase;
}

Phrase exact_number(double value) {
    Phrase phrase;
    write_exact(phrase.text, value);
    return phrase;
}

bool parse_number(const char *text, double *value) {
    while (*text == ' ')
        text++;
    text += *text == '+' && text[1] != '-';
    const char *end = text + strlen(text);
    return end != text && read_exact(text, end, value) == end && isfinite(*value);
}

locale_t c_locale_enter(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void c_locale_leave(locale_t previous) {
    freelocale(uselocale(previous));
}
