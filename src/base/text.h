/* Strings, lists of names, and numbers as text. */
#pragma once

#include "base/arena.h"
#include "base/digits.h"

#include <locale.h>
#include <stdarg.h>

/* These return "" once the arena has failed, so the result is always safe to read. */
const char *text_copy(Arena *arena, const char *text, size_t length);
PRINTF_LIKE(2) const char *text_format(Arena *arena, const char *format, ...);
const char *text_vformat(Arena *arena, const char *format, va_list args);

/* A string that grows at its end. Start from {.arena = ...}. */
typedef struct {
    Arena *arena;
    char *bytes;
    size_t length;
} Text;

PRINTF_LIKE(2) void text_add(Text *text, const char *format, ...);
/* The bytes may include zeros. */
void text_append(Text *text, const char *bytes, size_t length);
void text_clear(Text *text);
const char *text_string(const Text *text);

/* Many short strings, packed into large blocks. Start from {.arena = ...}. */
typedef struct {
    Arena *arena;
    char *next;
    size_t room;
} Pool;

const char *pool_copy(Pool *pool, const char *text);
/* Room to write in, or nullptr; pool_take then keeps what lies before `end`. */
char *pool_reserve(Pool *pool, size_t size);
void pool_take(Pool *pool, char *end);

/* Safe within an element or a quoted attribute, of HTML or XML. */
const char *escaped(Arena *arena, const char *text);

/* Drops the spaces at both ends, in place. */
char *text_trim(char *text);

typedef struct {
    const char **at;
    int count;
} Names;

bool names_add(Arena *arena, Names *names, const char *name);
/* The index of `name`, or -1. */
int names_find(Names names, const char *name);
const char *names_join(Arena *arena, Names names);

/* A hash table that finds any of many names at once. Start from {}. */
typedef struct {
    int *slots; /* 1 + the index of a name, or 0 */
    size_t size;
} NameIndex;

NameIndex names_index(Arena *arena, Names names);
/* As names_find. */
int names_look_up(Names names, NameIndex index, const char *name);
/* The index of `name`, which is added, and not copied, if it is new; -1 if memory ran out. */
int names_intern(Arena *arena, Names *names, NameIndex *index, const char *name);

/* Whether `word` is one of the "|"-separated `words`, in any letter case: its index, or -1. */
int word_index(const char *words, const char *word);

/* Small strings that are returned by value, for use inside a printf call. */
typedef struct {
    char text[160];
} Phrase;

/* "; did you mean 'x'?" for the nearest of `names`, or "" if none is near. */
Phrase suggest_name(Names names, const char *name);
/* The word at `index` among "|"-separated `words`. */
Phrase word_at(const char *words, int index);
/* "1 run", "2 runs". */
Phrase counted(size_t count, const char *noun);
/* Digits that read back as the same double. */
Phrase exact_number(double value);

/* Whether all of `text` is one finite number. */
bool parse_number(const char *text, double *value);

/* A host's locale would change strtod and %g, so each entry point works in the C locale. */
locale_t c_locale_enter(void);
void c_locale_leave(locale_t previous);
