/* The passes of a parse, in order. */
#include "language/statements.h"

#include "base/numbers.h"

#include <string.h>

bool parser_ok(const Parser *parser) {
    return arena_ok(parser->arena, parser->err) &&
           arena_ok(parser->system->graph.arena, parser->err);
}

bool each_statement(Parser *parser, bool (*pass)(Parser *parser)) {
    const Token *end = parser->tokens.at + parser->tokens.count;
    for (const Token *first = parser->tokens.at; first != end; first++) {
        parser->token = first;
        if (!pass(parser) || !parser_ok(parser)) return false;
        while (first->kind != TOKEN_END)
            first++;
    }
    return true;
}

bool expect(Parser *parser, int kind, const char *wanted) {
    const Token *token = parser->token;
    if (accept(parser, kind)) return true;
    if (token->kind == TOKEN_END) return fail_at(parser->err, token, "expected %s here", wanted);
    bool after_value = token > parser->tokens.at && token[-1].kind == TOKEN_NUMBER;
    return fail_at(parser->err, token, "expected %s, not '%.*s'%s", wanted,
                   min_int((int)(token->end - token->begin), 100), token->begin,
                   after_value && token->kind == TOKEN_NAME ? "; to multiply, write '*'" : "");
}

bool is_stated_start(const Token *first) {
    const Token *at = first->kind == TOKEN_NAME ? past_primes(first) : first;
    if (at == first || at->kind != '(') return false;
    for (int depth = 1; depth && (++at)->kind != TOKEN_END;)
        depth += (at->kind == '(') - (at->kind == ')');
    return at->kind == ')' && at[1].kind == '=';
}

bool is_rate(const Token *first) {
    return first->kind == TOKEN_NAME && first[1].kind == TOKEN_PRIME && !is_stated_start(first);
}

bool accept_keyword(Parser *parser, const char *word) {
    return is_word(parser->token, word) && !is_rate(parser->token) &&
           !is_stated_start(parser->token) && parser->token++;
}

bool parse_primed_name(Parser *parser, int dropped, const char **name) {
    const Token *first = parser->token;
    if (!expect(parser, TOKEN_NAME, "a name")) return false;
    parser->token = past_primes(first);
    *name = first->name;
    if (parser->token - first > MAX_STATES)
        return fail_at(parser->err, first, "more than %d states", MAX_STATES);
    for (const Token *prime = first + 1 + dropped; prime < parser->token; prime++)
        *name = text_format(parser->arena, "%s'", *name);
    return parser_ok(parser);
}

[[nodiscard]] static bool begin_parse(Parser *parser, const Source *sources, int count,
                                      Declarations extra) {
    Source *kept = CLONE(parser->arena, Source, sources, count);
    if (!parser_ok(parser)) return false;
    for (int i = 0; i < count; i++) {
        if (strlen(kept[i].text) > MAX_EQUATION_BYTES)
            return fail(parser->err, ODEFIT_BAD_DATA, "%s: longer than the limit of %d bytes",
                        kept[i].name, MAX_EQUATION_BYTES);
        if (!tokenize(parser->arena, kept + i, &parser->tokens, parser->err)) return false;
    }
    if (parser->tokens.count) normalise_derivatives(parser->arena, &parser->tokens);
    return declare_names(parser, extra);
}

[[nodiscard]] static bool resolve_definitions(Parser *parser) {
    for (int i = 0; i < parser->names.count; i++)
        if (!resolve_symbol(parser, parser->symbols + i)) return false;
    return true;
}

[[nodiscard]] static bool add_measured_outputs(Parser *parser) {
    for (const Symbol *symbol = parser->symbols; symbol != parser->symbols + parser->names.count;
         symbol++) {
        const State *state =
            symbol->kind == SYMBOL_STATE ? parser->system->states + symbol->index : nullptr;
        if (state && !state->hidden &&
            !add_output(parser, symbol->place, state->name, symbol->value))
            return false;
    }
    return true;
}

bool system_parse(Arena *arena, const Source *sources, int count, Declarations extra,
                  System *system, Error *err) {
    Arena scratch = {};
    Graph constants = graph_new(&scratch);
    Parser parser = {.arena = &scratch, .err = err, .system = system};
    *system = system_new(arena);
    bool ok = begin_parse(&parser, sources, count, extra);
    if (ok) parser.constants = expansion_new(&constants, system, 0);
    ok = ok && each_statement(&parser, parse_table_statement) && resolve_definitions(&parser) &&
         each_statement(&parser, parse_attributes) && each_statement(&parser, parse_terms) &&
         add_measured_outputs(&parser) && each_statement(&parser, parse_formula) &&
         each_statement(&parser, parse_noise) && each_statement(&parser, parse_disturbance);
    /* Running out of memory empties names, which is then the cause of any other error. */
    ok = parser_ok(&parser) && ok && system_complete(system, err);
    arena_free(&scratch);
    return ok && (system->state_count ||
                  fail(err, ODEFIT_BAD_DATA,
                       "%s: there is no state; write an equation such as x' = -x", sources->name));
}

static void name_column(Arena *arena, NamedColumns *columns, const char *name, const Token *place) {
    int count = columns->names.count;
    if (PUSH(arena, columns->places, count, place)) names_add(arena, &columns->names, name);
}

bool find_declared(Arena *arena, const Source *sources, int count, Declared *declared, Error *err) {
    System system = system_new(arena);
    Parser parser = {.arena = arena, .err = err, .system = &system};
    bool ok = begin_parse(&parser, sources, count, (Declarations){});
    if (!arena_ok(arena, err) || !ok) return false;
    *declared = (Declared){.all = parser.names};
    for (int i = 0; i < parser.names.count; i++) {
        Symbol symbol = parser.symbols[i];
        NamedColumns *kinds[] = {&declared->outputs, &declared->inputs, &declared->doses};
        if (symbol.kind <= SYMBOL_DOSE &&
            (symbol.kind != SYMBOL_STATE || !system.states[symbol.index].hidden))
            name_column(arena, kinds[symbol.kind], parser.names.at[i], symbol.place);
    }
    const Token *statement = parser.tokens.at;
    for (int i = 0; i < parser.tokens.count; i++) {
        const Token *token = parser.tokens.at + i;
        if ((!i || token[-1].kind == TOKEN_END) && is_word(token, "observe") &&
            token[1].kind == TOKEN_NAME)
            name_column(arena, &declared->outputs, token[1].name, token + 1);
        if (!i || token[-1].kind == TOKEN_END) statement = token;
        if (is_word(statement, "param") && token > statement + 1 && is_word(token, "per") &&
            token[1].kind == TOKEN_NAME && !is_word(token + 1, "run"))
            name_column(arena, &declared->groups, token[1].name, token + 1);
    }
    return arena_ok(arena, err);
}
