/* Equation text as tokens. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *name; /* a path, or the option that the text came from */
    const char *text;
} Source;

/* Any other kind is an ASCII symbol, such as '+'. */
enum { TOKEN_END = 0, TOKEN_NAME = 'n', TOKEN_NUMBER = '0', TOKEN_PRIME = '\'' };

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
