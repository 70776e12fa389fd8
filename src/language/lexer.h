/* Equation text as tokens. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *name; /* a path, or the option that the text came from */
    const char *text;
    const char *folder; /* that its tables are read from; nullptr if it may read none */
} Source;

/* Any other kind is an ASCII symbol, such as '+'. */
enum : int {
    TOKEN_END = 0,
    TOKEN_NAME = 'n',
    TOKEN_NUMBER = '0',
    TOKEN_PRIME = '\'',
    TOKEN_AT_LEAST = 'g',
    TOKEN_AT_MOST = 'l',
    TOKEN_EQUAL = 'e',
    TOKEN_UNEQUAL = 'u'
};

typedef struct {
    int kind;
    const char *name; /* without its quotes */
    bool quoted;
    double number;
    const Source *source;
    const char *begin, *end;
} Token;

typedef struct {
    Token *at;
    int count;
} Tokens;

/* Appends the tokens of `source`, with TOKEN_END after each statement. */
[[nodiscard]] bool tokenize(Arena *arena, const Source *source, Tokens *tokens, Error *err);

/* Reports "file:line:column: message", then the line with the token underlined. */
PRINTF_LIKE(3) void error_at(Error *err, const Token *token, const char *format, ...);
#define fail_at(...) (error_at(__VA_ARGS__), false)

bool is_identifier(const char *name);
bool is_word(const Token *token, const char *word);
/* "file:line:column" */
const char *token_place(Arena *arena, const Token *token);

/* Rewrites d/dt x, dx/dt, d2x/dt2, x'(t) and their kin as a name and its primes. */
void normalise_derivatives(Arena *arena, Tokens *tokens);

/* For a source that was read from `path`: "" or a folder with its slash. */
const char *folder_of(Arena *arena, const char *path);
