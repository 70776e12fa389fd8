/* The statements that bring names into being. */
#include "language/parser.h"

#include "base/numbers.h"
#include "base/random.h"

#include <string.h>

constexpr size_t SLOTS = 2 * MAX_NAMES;

static int *slot_of(const Parser *parser, const char *name) {
    for (size_t at = hash_bytes(0, name, strlen(name));; at++) {
        int *slot = parser->slots + at % SLOTS;
        if (!*slot || !strcmp(parser->names.at[*slot - 1], name)) return slot;
    }
}

Symbol *find_symbol(const Parser *parser, const char *name) {
    int index = *slot_of(parser, name) - 1;
    return index < 0 ? nullptr : parser->symbols + index;
}

[[nodiscard]] static bool add_symbol(Parser *parser, const Token *place, const char *name,
                                     SymbolKind kind, int index) {
    static const Op LEAVES[] = {OP_STATE, OP_INPUT, OP_DOSE, OP_PARAM};
    int count = parser->names.count;
    if (!parser_ok(parser)) return false;
    if (find_symbol(parser, name))
        return fail_at(parser->err, place, "'%s' is declared twice", name);
    if (is_word(place, "t")) return fail_at(parser->err, place, "'t' is time; choose another name");
    if (count == MAX_NAMES) return fail_at(parser->err, place, "more than %d names", count);
    if (index == MAX_STATES && kind <= SYMBOL_DOSE)
        return fail_at(parser->err, place, "more than %d %s", index, kind ? "inputs" : "states");
    Symbol symbol = {kind, index, place,
                     kind <= SYMBOL_PARAM ? graph_leaf(&parser->system->graph, LEAVES[kind], index)
                                          : NO_NODE};
    if (PUSH(parser->arena, parser->symbols, count, symbol) &&
        names_add(parser->arena, &parser->names, name))
        *slot_of(parser, name) = count;
    return parser_ok(parser);
}

[[nodiscard]] static bool add_state(Parser *parser, const Token *place, const char *name,
                                    bool hidden) {
    return add_symbol(parser, place, name, SYMBOL_STATE,
                      system_add_state(parser->system, name, hidden));
}

static const char *kept(Parser *parser, const char *name) {
    return text_format(parser->system->graph.arena, "%s", name);
}

[[nodiscard]] static bool add_input(Parser *parser, const Token *place, const char *name) {
    System *system = parser->system;
    (void)PUSH(system->graph.arena, system->inputs, system->input_count,
               (Input){kept(parser, name)});
    return add_symbol(parser, place, name, SYMBOL_INPUT, system->input_count - 1);
}

/* Moves to the next comma outside brackets, or to the end. */
static void skip_item(Parser *parser) {
    for (int depth = 0; parser->token->kind != TOKEN_END && (depth || parser->token->kind != ',');
         parser->token++)
        depth += (parser->token->kind == '(') - (parser->token->kind == ')');
}

[[nodiscard]] static bool declare_states(Parser *parser, bool hidden) {
    do {
        const Token *place = parser->token;
        const char *name;
        if (!parse_primed_name(parser, 0, &name) || !add_state(parser, place, name, hidden))
            return false;
        skip_item(parser);
    } while (accept(parser, ','));
    return true;
}

/* As with bounds, a word covers the names before it that have none. */
[[nodiscard]] static bool declare_inputs(Parser *parser) {
    System *system = parser->system;
    int uncovered = system->input_count;
    do {
        const Token *place = parser->token;
        if (!expect(parser, TOKEN_NAME, "a name") || !add_input(parser, place, place->name))
            return false;
        if (parser->token->kind != TOKEN_NAME) continue;
        int interpolation = word_index(INTERPOLATION_NAMES, parser->token->name);
        if (interpolation < 0) return expect(parser, ',', "'held', 'linear' or 'smooth'");
        for (parser->token++; uncovered < system->input_count; uncovered++)
            system->inputs[uncovered].interpolation = (Interpolation)interpolation;
    } while (accept(parser, ','));
    return expect(parser, TOKEN_END, "',' or the line's end");
}

static int add_entry(Parser *parser, SymbolKind kind, const char *name) {
    System *system = parser->system;
    Arena *arena = system->graph.arena;
    if (kind == SYMBOL_PARAM) return system_add_param(system, name, 1, UNBOUNDED);
    if (kind == SYMBOL_TABLE) {
        (void)PUSH(arena, system->tables, system->table_count, (Lookup){kept(parser, name)});
        return system->table_count - 1;
    }
    (void)PUSH(arena, system->definitions, system->definition_count,
               (Definition){kept(parser, name), NO_NODE, kind == SYMBOL_CONST});
    return system->definition_count - 1;
}

[[nodiscard]] static bool declare_definitions(Parser *parser, SymbolKind kind) {
    do {
        const Token *place = parser->token;
        if (!expect(parser, TOKEN_NAME, "a name") ||
            !add_symbol(parser, place, place->name, kind, add_entry(parser, kind, place->name)))
            return false;
        skip_item(parser);
    } while (kind != SYMBOL_TABLE && accept(parser, ','));
    return true;
}

[[nodiscard]] static bool declare_statement(Parser *parser) {
    const char *words[] = {"state", "hidden", "input",  "param",   "table",  "const",
                           "let",   "inject", "start",  "observe", "when",   "dose",
                           "noise", "also",   "steady", "report",  "disturb"};
    Names keywords = {words, COUNT_OF(words)};
    const Token *word = parser->token;
    if (word->kind != TOKEN_NAME) return expect(parser, TOKEN_NAME, "a statement");
    if (is_rate(word) || is_stated_start(word)) return true;
    if (parser->token++[1].kind == '=')
        return fail_at(parser->err, word,
                       "write %s' = ... for a rate, or put 'let', 'const' or 'param' before it",
                       word->name);
    if (is_word(word, "state") || is_word(word, "hidden"))
        return declare_states(parser, is_word(word, "hidden"));
    if (is_word(word, "input")) return declare_inputs(parser);
    if (is_word(word, "param")) return declare_definitions(parser, SYMBOL_PARAM);
    if (is_word(word, "table")) return declare_definitions(parser, SYMBOL_TABLE);
    if (is_word(word, "const")) return declare_definitions(parser, SYMBOL_CONST);
    if (is_word(word, "let")) return declare_definitions(parser, SYMBOL_LET);
    if (!word->quoted && names_find(keywords, word->name) >= 0) return true;
    if (word[1].kind == '/' && word->name[0] == 'd')
        return fail_at(parser->err, word, "write a rate as x' = ... or dx/dt = ...: time is 't'");
    return fail_at(parser->err, word, "unknown statement '%s'%s", word->name,
                   suggest_name(keywords, word->name).text);
}

/* The names that come from no text have a place that says so. */
[[nodiscard]] static bool declare_extra(Parser *parser, Declarations extra) {
    static const Source COLUMNS = {"the columns", ""};
    System *system = parser->system;
    Token *place =
        CLONE(parser->arena, Token,
              (&(Token){.source = &COLUMNS, .begin = COLUMNS.text, .end = COLUMNS.text}), 1);
    if (!parser_ok(parser)) return false;
    for (int i = 0; i < extra.measured.count; i++)
        if (!add_state(parser, place, extra.measured.at[i], false)) return false;
    for (int i = 0; i < extra.inputs.count; i++)
        if (!add_input(parser, place, extra.inputs.at[i])) return false;
    /* The states that rates imply are not declared yet, and their names must stay free. */
    const char *stem = "h";
    for (int i = 0; i < parser->tokens.count && extra.hidden; i++) {
        const Token *token = parser->tokens.at + i;
        if ((!i || token[-1].kind == TOKEN_END) && is_rate(token) &&
            !find_symbol(parser, token->name) && name_is_numbered(token->name, stem))
            stem = text_format(parser->arena, "%s_", stem);
    }
    stem = system_unused_stem(system, parser->arena, stem);
    for (int i = 1; i <= extra.hidden; i++)
        if (!add_state(parser, place, text_format(parser->arena, "%s%d", stem, i), true))
            return false;
    return true;
}

/* x' = ... makes x a state, and x'' = ... makes x' a hidden one, unless they are declared. */
[[nodiscard]] static bool declare_implied_states(Parser *parser) {
    const Token *place = parser->token;
    const char *name = place->name;
    int position = NONE;
    for (const Token *prime = place + 1; is_rate(place) && prime->kind == TOKEN_PRIME; prime++) {
        if (!find_symbol(parser, name) && !add_state(parser, place, name, position != NONE))
            return false;
        const Symbol *symbol = find_symbol(parser, name);
        if (symbol->kind != SYMBOL_STATE)
            return fail_at(parser->err, place, "'%s' is not a state, so it has no rate", name);
        if (position != NONE) parser->system->states[symbol->index].position = position;
        position = symbol->index;
        name = text_format(parser->arena, "%s'", name);
    }
    return true;
}

[[nodiscard]] static bool add_dose_column(Parser *parser, const Token *place) {
    Names *columns = &parser->system->dose_columns;
    names_add(parser->system->graph.arena, columns, kept(parser, place->name));
    return add_symbol(parser, place, place->name, SYMBOL_DOSE, columns->count - 1);
}

/* In a `dose`, a name that stands where a value can, and that nothing declares, is a column. */
[[nodiscard]] static bool declare_dose_columns(Parser *parser) {
    if (!accept_keyword(parser, "dose")) return true;
    for (bool wants_value = true, target = false; parser->token->kind != TOKEN_END;
         parser->token++) {
        const Token *token = parser->token;
        bool named = token->kind == TOKEN_NAME,
             value = named && wants_value && !is_word(token, "not");
        if (value && !target && token[1].kind != '(' && !find_symbol(parser, token->name) &&
            !is_word(token, "t") && !is_word(token, "pi") && !add_dose_column(parser, token))
            return false;
        target = !value && is_word(token, "into");
        wants_value = !value && !strchr("0)'", token->kind);
    }
    return true;
}

bool declare_names(Parser *parser, Declarations extra) {
    parser->slots = NEW(parser->arena, int, SLOTS);
    return parser_ok(parser) && each_statement(parser, declare_statement) &&
           declare_extra(parser, extra) && each_statement(parser, declare_implied_states) &&
           each_statement(parser, declare_dose_columns);
}
