/* What the parts of the parser share. */
#pragma once

#include "language/equations.h"

typedef enum : int { SYMBOL_STATE, SYMBOL_INPUT, SYMBOL_PARAM, SYMBOL_FORMULA } SymbolKind;

typedef struct {
    SymbolKind kind;
    int index; /* of the state, input or param */
    const Token *place;
    /* A `const`, a `let` or a `param` is parsed when it is first used, so order does not matter. */
    const Token *definition;
    int value;
    bool resolving, constant;
} Symbol;

typedef struct {
    Arena *arena;
    Error *err;
    Equations *equations;
    const Token *token; /* the next one */
    Tokens tokens;
    Names names;
    Symbol *symbols; /* one per name */
    int depth;
} Parser;

static inline bool accept(Parser *parser, int kind) {
    return parser->token->kind == kind && parser->token++;
}

/* Calls `pass` at the first token of each statement. */
[[nodiscard]] bool each_statement(Parser *parser, bool (*pass)(Parser *parser));

bool is_word(const Token *token, const char *word);
[[nodiscard]] bool expect(Parser *parser, int kind, const char *wanted);

/* Reads a name and its primes: x'' gives "x" and 2. */
[[nodiscard]] bool parse_primed_name(Parser *parser, const char **name, int *primes);
Symbol *find_symbol(const Parser *parser, const char *name);

[[nodiscard]] bool parse_expression(Parser *parser, int *node);
[[nodiscard]] bool parse_constant(Parser *parser, double *value);
[[nodiscard]] bool symbol_value(Parser *parser, Symbol *symbol, int *node);
/* A new output of the net that takes these arguments. */
[[nodiscard]] bool call_net(Parser *parser, const int *arguments, int count, int *node);

/* The first pass: makes a symbol for every name. */
[[nodiscard]] bool declare_names(Parser *parser);
[[nodiscard]] bool parse_bounds(Parser *parser, Bounds *bounds);
[[nodiscard]] bool parse_param(Parser *parser, Param *param);
