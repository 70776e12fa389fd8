#include "language/lexer.h"

#include "base/numbers.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

constexpr int SHOWN_BEFORE = 60;
constexpr int SHOWN_AFTER = 40;

/* Other spellings, mostly from typeset text. Each stands for a few kinds of token. */
static const struct Spelling {
    const char *text, *plain;
} SPELLINGS[] = {
    {"**", "^"},      {">=", "g"},      {"<=", "l"},      {"==", "e"},       {"!=", "u"},
    {"\u2212", "-"},  {"\u2013", "-"},  {"\u2014", "-"},  {"\u2010", "-"},   {"\u2032", "'"},
    {"\u2019", "'"},  {"\u00b4", "'"},  {"\u2033", "''"}, {"\u2034", "'''"}, {"\u00d7", "*"},
    {"\u00b7", "*"},  {"\u22c5", "*"},  {"\u2217", "*"},  {"\u00f7", "/"},   {"\u00b2", "^2"},
    {"\u00b3", "^3"}, {"\u2074", "^4"}, {"\u2265", "g"},  {"\u2264", "l"},   {"\u2260", "u"},
    {"\u00a0", " "},  {"\u2009", " "},  {"\u202f", " "},  {"\u200b", " "}};

static const struct Spelling *spelling_at(const char *at) {
    for (int i = 0; i < COUNT_OF(SPELLINGS); i++)
        if (!strncmp(at, SPELLINGS[i].text, strlen(SPELLINGS[i].text))) return SPELLINGS + i;
    return nullptr;
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static int characters(const char *begin, const char *end) {
    int count = 0;
    for (; begin < end; begin++)
        count += !continues_character(*begin);
    return count;
}

static bool ends_line(const char *at) {
    return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

/* Where the token's line starts. */
static const char *line_of(const Token *token, int *line) {
    const char *start = token->source->text;
    *line = 1;
    for (const char *at = start; at < token->begin; at++)
        if (ends_line(at)) ++*line, start = at + 1;
    return start;
}

const char *token_place(Arena *arena, const Token *token) {
    int line;
    const char *start = line_of(token, &line);
    return text_format(arena, "%s:%d:%d", token->source->name, line,
                       characters(start, token->begin) + 1);
}

void error_at(Error *err, const Token *token, const char *format, ...) {
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);

    int line;
    const char *start = line_of(token, &line);
    const char *from = token->begin - min_size((size_t)(token->begin - start), SHOWN_BEFORE);
    const char *to = token->begin + min_size(strcspn(token->begin, "\r\n"), SHOWN_AFTER);
    while (from < token->begin && continues_character(*from))
        from++;
    while (continues_character(*to))
        to++;
    int underlined = max_int(1, min_int(characters(token->begin, token->end), 16));
    error_set(err, ODEFIT_BAD_DATA, "%s:%d:%d: %s\n    %.*s\n    %*s%.*s", token->source->name,
              line, characters(start, token->begin) + 1, message, (int)(to - from), from,
              characters(from, token->begin), "", underlined, "^~~~~~~~~~~~~~~~");
}

static const char *word_end(const char *at) {
    if (isdigit((unsigned char)*at)) return at;
    while (isalnum((unsigned char)*at) || *at == '_' || (*at & 0x80 && !spelling_at(at)))
        at++;
    return at;
}

/* A word, or one in square brackets, as a concentration is written. */
static const char *identifier_end(const char *at) {
    if (*at != '[') return word_end(at);
    const char *end = word_end(at + 1);
    return end > at + 1 && *end == ']' ? end + 1 : at;
}

bool is_identifier(const char *name) {
    return *name && !*identifier_end(name);
}

/* "a ""b""" is the name: a "b" */
[[nodiscard]] static bool read_quoted(Arena *arena, Token *token, Error *err) {
    Text name = {.arena = arena};
    for (const char *at = token->begin; *at == '"';) {
        size_t length = strcspn(at + 1, "\"\r\n");
        text_add(&name, "%s%.*s", at == token->begin ? "" : "\"", (int)length, at + 1);
        token->end = at + 1 + length;
        if (*token->end != '"') return fail_at(err, token, "this quote is never closed");
        at = ++token->end;
    }
    token->kind = TOKEN_NAME;
    token->name = text_string(&name);
    token->quoted = true;
    return arena_ok(arena, err) && (name.length || fail_at(err, token, "this name is empty"));
}

[[nodiscard]] static bool read_token(Arena *arena, Token *token, Error *err) {
    const char *at = token->begin;
    if (*at == '"') return read_quoted(arena, token, err);
    if (isdigit((unsigned char)at[*at == '.'])) {
        char *end;
        token->kind = TOKEN_NUMBER;
        token->number = strtod(at, &end);
        token->end = end;
        return isfinite(token->number) || fail_at(err, token, "this number is too large");
    }
    if ((token->end = identifier_end(at)) > at) {
        token->kind = TOKEN_NAME;
        token->name = text_copy(arena, at, (size_t)(token->end - at));
        return true;
    }
    token->kind = (unsigned char)*token->end++;
    return strchr("+-*/^(),=<>'@:", *at) || fail_at(err, token, "unexpected character");
}

static void add_spelling(Arena *arena, Tokens *tokens, Token token, const char *plain) {
    for (; *plain && *plain != ' '; plain++) {
        token.kind = isdigit((unsigned char)*plain) ? TOKEN_NUMBER : *plain;
        token.number = *plain - '0';
        (void)PUSH(arena, tokens->at, tokens->count, token);
    }
}

/* A statement runs on past a line that ends in an operator or a comma. */
static void end_statement(Arena *arena, Tokens *tokens, Token token, bool at_line_end) {
    int last = tokens->count ? tokens->at[tokens->count - 1].kind : TOKEN_END;
    if (last == TOKEN_END || (at_line_end && strchr("+-*/^(,:", last))) return;
    token.begin = token.end = tokens->at[tokens->count - 1].end;
    (void)PUSH(arena, tokens->at, tokens->count, token);
}

bool tokenize(Arena *arena, const Source *source, Tokens *tokens, Error *err) {
    int open_brackets = 0;
    Token token = {.source = source, .end = source->text};
    while (*token.end && !arena->failed) {
        const char *at = token.end;
        const struct Spelling *spelling = spelling_at(at);
        token = (Token){.source = source, .begin = at, .end = at + 1};
        if (spelling) {
            token.end = at + strlen(spelling->text);
            add_spelling(arena, tokens, token, spelling->plain);
        } else if (*at == '#') {
            token.end = at + strcspn(at, "\r\n");
        } else if (*at == ';' || (ends_line(at) && open_brackets <= 0)) {
            end_statement(arena, tokens, token, *at != ';');
        } else if (!isspace((unsigned char)*at)) {
            if (!read_token(arena, &token, err)) return false;
            open_brackets += (token.kind == '(') - (token.kind == ')');
            (void)PUSH(arena, tokens->at, tokens->count, token);
        }
    }
    end_statement(arena, tokens, (Token){.source = source}, false);
    return arena_ok(arena, err);
}

bool is_word(const Token *token, const char *word) {
    return token->kind == TOKEN_NAME && !token->quoted && !strcmp(token->name, word);
}

const char *folder_of(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? text_copy(arena, path, (size_t)(slash - path) + 1) : "";
}
