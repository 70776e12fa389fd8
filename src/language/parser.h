/* What the parts of the parser share. */
#pragma once

#include "language/parse.h"
#include "language/vocabulary.h"
#include "system/expand.h"

typedef enum : int {
    SYMBOL_STATE,
    SYMBOL_INPUT,
    SYMBOL_DOSE,
    SYMBOL_PARAM,
    SYMBOL_TABLE,
    SYMBOL_CONST,
    SYMBOL_LET
} SymbolKind;

typedef struct {
    SymbolKind kind;
    int index;          /* among the system's things of that kind */
    const Token *place; /* a definition follows it */
    int value; /* a `const` or a `let` has none until it is first used, so order does not matter */
    bool resolving;
} Symbol;

typedef struct {
    Arena *arena; /* for the parse alone */
    Error *err;
    System *system;
    const Token *token; /* the next one */
    Tokens tokens;
    Names names;
    Symbol *symbols; /* one per name */
    int *slots;      /* open hashing: symbol + 1, or 0 */
    Expansion constants;
    int depth;
    bool in_noise; /* a column's name then means its prediction */

} Parser;

static inline bool accept(Parser *parser, int kind) {
    return parser->token->kind == kind && parser->token++;
}
[[nodiscard]] static inline bool accept_word(Parser *parser, const char *word) {
    return is_word(parser->token, word) && parser->token++;
}

/* The token after a name and its primes. */
static inline const Token *past_primes(const Token *name) {
    for (name++; name->kind == TOKEN_PRIME;)
        name++;
    return name;
}

/* Statements begin with a keyword, but for these two. */
bool is_rate(const Token *first);         /* x' = ... */
bool is_stated_start(const Token *first); /* x(0) = ... */
[[nodiscard]] bool accept_keyword(Parser *parser, const char *word);

/* Calls `pass` at the first token of each statement. */
[[nodiscard]] bool each_statement(Parser *parser, bool (*pass)(Parser *parser));
[[nodiscard]] bool expect(Parser *parser, int kind, const char *wanted);
[[nodiscard]] bool parser_ok(const Parser *parser);

/* Reads a name and its primes, and leaves off the last `dropped`: x'' less one gives "x'". */
[[nodiscard]] bool parse_primed_name(Parser *parser, int dropped, const char **name);
Symbol *find_symbol(const Parser *parser, const char *name);

/* The first pass: makes a symbol for every name. */
[[nodiscard]] bool declare_names(Parser *parser, Declarations extra);

[[nodiscard]] bool parse_expression(Parser *parser, int *node);
/* An expression that is 0 or 1. */
[[nodiscard]] bool parse_condition(Parser *parser, int *node);
/* Up to a comparison, which may be a bound. */
[[nodiscard]] bool parse_constant(Parser *parser, double *value);
[[nodiscard]] bool resolve_symbol(Parser *parser, Symbol *symbol);

/* What follows `table NAME`. */
[[nodiscard]] bool parse_table(Parser *parser, Lookup *table);
