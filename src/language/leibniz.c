/* Derivatives as people type them. */
#include "language/lexer.h"

#include <stdlib.h>
#include <string.h>

constexpr int HIGHEST_ORDER = 99;

typedef struct {
    Token name;
    int order;
    const Token *end;
} Derivative;

/* Reads "^2", if it is there. */
static int exponent(const Token **at) {
    if ((*at)->kind != '^' || (*at)[1].kind != TOKEN_NUMBER || (*at)[1].number > HIGHEST_ORDER)
        return 1;
    *at += 2;
    return (int)(*at)[-1].number;
}

/* Reads "(t)", if it is there. */
static void skip_argument(const Token **at) {
    if ((*at)->kind == '(' && is_word(*at + 1, "t") && (*at)[2].kind == ')') *at += 3;
}

/* "/dt", "/dt2" or "/dt^2": its order, or 0. */
static int denominator(const Token **at) {
    const Token *word = *at + 1;
    if ((*at)->kind != '/' || word->kind != TOKEN_NAME || word->quoted ||
        strncmp(word->name, "dt", 2) != 0)
        return 0;
    char *end;
    long order = strtol(word->name + 2, &end, 10);
    if (*end || order > HIGHEST_ORDER) return 0;
    *at += 2;
    return order ? (int)order : exponent(at);
}

/* "x", "x(t)" or "(x)" */
static bool read_subject(const Token **at, Token *name) {
    bool bracketed = (*at)->kind == '(';
    if ((*at)[bracketed].kind != TOKEN_NAME || (bracketed && (*at)[2].kind != ')')) return false;
    *name = (*at)[bracketed];
    *at += bracketed ? 3 : 1;
    skip_argument(at);
    return true;
}

static bool read_derivative(const Token *first, Derivative *found) {
    if (first->kind != TOKEN_NAME || first->quoted || first->name[0] != 'd') return false;
    char *rest;
    long digits = strtol(first->name + 1, &rest, 10);
    const Token *at = first + 1;
    long order = digits ? digits : *rest ? 1 : exponent(&at);
    bool named = *rest;
    found->name = *first;
    found->name.name = rest;
    if (named) skip_argument(&at);
    if (!named && at->kind != '/' && !(named = read_subject(&at, &found->name))) return false;
    found->order = denominator(&at);
    if (found->order != order || order < 1 || (!named && !read_subject(&at, &found->name)))
        return false;
    found->name.begin = first->begin;
    found->name.end = at[-1].end;
    found->end = at;
    return true;
}

/* Where `dt` is a name of the user's, dx/dt within an expression is a quotient. */
static bool names_dt(Tokens tokens) {
    for (int i = 1; i < tokens.count; i++)
        if (is_word(tokens.at + i, "dt") && tokens.at[i - 1].kind != '/') return true;
    return false;
}

void normalise_derivatives(Arena *arena, Tokens *tokens) {
    Tokens plain = {arena_reserve(arena, nullptr, (size_t)tokens->count, sizeof(Token)), 0};
    bool only_on_the_left = names_dt(*tokens);
    for (const Token *at = tokens->at; at != tokens->at + tokens->count;) {
        bool on_the_left = at == tokens->at || at[-1].kind == TOKEN_END;
        Derivative found;
        if ((on_the_left || !only_on_the_left) && read_derivative(at, &found)) {
            for (int i = 0; i <= found.order; i++, found.name.kind = TOKEN_PRIME)
                (void)PUSH(arena, plain.at, plain.count, found.name);
            at = found.end;
        } else {
            (void)PUSH(arena, plain.at, plain.count, *at);
            if (at++->kind == TOKEN_PRIME) skip_argument(&at);
        }
    }
    if (arena->failed) return;
    arena_release(arena, tokens->at);
    *tokens = plain;
}
