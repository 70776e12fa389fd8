/* The statements that bring names into being. */
#include "language/parser.h"

#include "base/numbers.h"

#include <string.h>

static const Bounds UNBOUNDED = {-INFINITY, INFINITY};

bool is_word(const Token *token, const char *word) {
    return token->kind == TOKEN_NAME && !token->quoted && !strcmp(token->name, word);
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

bool parse_primed_name(Parser *parser, const char **name, int *primes) {
    *name = parser->token->name;
    if (!expect(parser, TOKEN_NAME, "a name")) return false;
    for (*primes = 0; accept(parser, TOKEN_PRIME);)
        if (++*primes > 2)
            return fail_at(parser->err, parser->token - 1,
                           "the order is at most 2; add a state for each higher one");
    return true;
}

Symbol *find_symbol(const Parser *parser, const char *name) {
    int index = names_find(parser->names, name);
    return index < 0 ? nullptr : parser->symbols + index;
}

[[nodiscard]] static bool add_symbol(Parser *parser, const char *name, Symbol symbol) {
    int count = parser->names.count;
    if (find_symbol(parser, name))
        return fail_at(parser->err, symbol.place, "'%s' is declared twice", name);
    if (is_word(symbol.place, "t"))
        return fail_at(parser->err, symbol.place, "'t' is time; choose another name");
    if (count == MAX_NAMES) return fail_at(parser->err, symbol.place, "more than %d names", count);
    return (PUSH(parser->arena, parser->symbols, count, symbol) &&
            names_add(parser->arena, &parser->names, name)) ||
           fail_memory(parser->err);
}

[[nodiscard]] static bool add_state(Parser *parser, const Token *place, const char *name,
                                    StateKind kind) {
    Equations *eq = parser->equations;
    int index = eq->state_count;
    if (index == MAX_STATES) return fail_at(parser->err, place, "more than %d states", index);
    eq->states[eq->state_count++] =
        (State){name, kind, UNBOUNDED, NO_NODE, NO_NODE, NONE, NONE, false};
    int value = tape_leaf(&eq->tape, OP_STATE, index);
    return kind == STATE_PER_RUN ||
           add_symbol(
               parser, name,
               (Symbol){.kind = SYMBOL_STATE, .index = index, .place = place, .value = value});
}

/* Moves to the next comma outside brackets, or to the end. */
static void skip_item(Parser *parser) {
    for (int depth = 0; parser->token->kind != TOKEN_END && (depth || parser->token->kind != ',');
         parser->token++)
        depth += (parser->token->kind == '(') - (parser->token->kind == ')');
}

[[nodiscard]] static bool declare_states(Parser *parser, StateKind kind) {
    do {
        const Token *place = parser->token;
        const char *name;
        int primes;
        if (!parse_primed_name(parser, &name, &primes)) return false;
        if (primes) name = text_format(parser->arena, "%s'", name);
        if (!add_state(parser, place, name, kind)) return false;
        skip_item(parser);
    } while (accept(parser, ','));
    return true;
}

/* As with bounds, a word covers the names before it that have none. */
[[nodiscard]] static bool declare_inputs(Parser *parser) {
    Equations *eq = parser->equations;
    int uncovered = eq->input_count;
    do {
        const Token *place = parser->token;
        int index = eq->input_count;
        if (!expect(parser, TOKEN_NAME, "a name")) return false;
        if (index == MAX_INPUTS) return fail_at(parser->err, place, "more than %d inputs", index);
        eq->inputs[eq->input_count++] = (Input){place->name, INPUT_HELD};
        int value = tape_leaf(&eq->tape, OP_INPUT, index);
        Symbol symbol = {.kind = SYMBOL_INPUT, .index = index, .place = place, .value = value};
        if (!add_symbol(parser, place->name, symbol)) return false;
        if (parser->token->kind != TOKEN_NAME) continue;
        int interpolation = word_index(INTERPOLATION_NAMES, parser->token->name);
        if (interpolation < 0) return expect(parser, ',', "'held', 'linear' or 'smooth'");
        for (parser->token++; uncovered <= index; uncovered++)
            eq->inputs[uncovered].interpolation = (Interpolation)interpolation;
    } while (accept(parser, ','));
    return expect(parser, TOKEN_END, "',' or the line's end");
}

[[nodiscard]] static bool declare_definitions(Parser *parser, SymbolKind kind, bool constant) {
    Equations *eq = parser->equations;
    do {
        const Token *place = parser->token;
        if (!expect(parser, TOKEN_NAME, "a name")) return false;
        Symbol symbol = {kind, eq->param_count, place, parser->token, NO_NODE, false, constant};
        if (!add_symbol(parser, place->name, symbol)) return false;
        skip_item(parser);
        if (kind != SYMBOL_PARAM) continue;
        bool per_run = is_word(parser->token - 1, "run") && is_word(parser->token - 2, "per");
        Param param = {.name = place->name, .per_run = per_run ? 0 : NONE};
        if (!PUSH(parser->arena, eq->params, eq->param_count, param))
            return fail_memory(parser->err);
    } while (accept(parser, ','));
    return true;
}

[[nodiscard]] static bool declare_statement(Parser *parser) {
    const Token *word = parser->token;
    if (word->kind != TOKEN_NAME) return expect(parser, TOKEN_NAME, "a statement");
    if (word[1].kind == TOKEN_PRIME) return true;
    parser->token++;
    if (is_word(word, "state")) return declare_states(parser, STATE_MEASURED);
    if (is_word(word, "hidden")) return declare_states(parser, STATE_HIDDEN);
    if (is_word(word, "input")) return declare_inputs(parser);
    if (is_word(word, "param")) return declare_definitions(parser, SYMBOL_PARAM, false);
    if (is_word(word, "const")) return declare_definitions(parser, SYMBOL_FORMULA, true);
    if (is_word(word, "let")) return declare_definitions(parser, SYMBOL_FORMULA, false);
    if (is_word(word, "inject") || is_word(word, "start") || is_word(word, "observe")) return true;
    if (word[1].kind == '=')
        return fail_at(parser->err, word,
                       "write %s' = ... for a rate, or put 'let', 'const' or 'param' before it",
                       word->name);
    if (word[1].kind == '/' && word->name[0] == 'd' && word->name[1])
        return fail_at(parser->err, word, "write a rate as %s' = ...", word->name + 1);
    const char *words[] = {"state", "hidden", "input", "param",  "const",
                           "let",   "inject", "start", "observe"};
    return fail_at(parser->err, word, "unknown statement '%s'%s", word->name,
                   suggest_name((Names){words, COUNT_OF(words)}, word->name).text);
}

/* x' = ... makes x a state, and x'' = ... makes x' a hidden one, unless they are declared. */
[[nodiscard]] static bool declare_implied_states(Parser *parser) {
    const Token *place = parser->token;
    const char *name;
    int primes;
    if (place[1].kind != TOKEN_PRIME) return true;
    if (!parse_primed_name(parser, &name, &primes)) return false;
    const char *names[] = {name, text_format(parser->arena, "%s'", name)};
    for (int order = 0, position = NONE; order < min_int(primes, COUNT_OF(names)); order++) {
        if (!find_symbol(parser, names[order]) &&
            !add_state(parser, place, names[order], order ? STATE_HIDDEN : STATE_MEASURED))
            return false;
        const Symbol *symbol = find_symbol(parser, names[order]);
        if (symbol->kind != SYMBOL_STATE)
            return fail_at(parser->err, place, "'%s' is not a state, so it has no rate", name);
        if (order) parser->equations->states[symbol->index].position = position;
        position = symbol->index;
    }
    return true;
}

bool declare_names(Parser *parser) {
    Equations *eq = parser->equations;
    if (!each_statement(parser, declare_statement) ||
        !each_statement(parser, declare_implied_states))
        return false;
    for (Param *param = eq->params; param != eq->params + eq->param_count; param++) {
        if (param->per_run == NONE) continue;
        param->per_run = eq->state_count;
        if (!add_state(parser, find_symbol(parser, param->name)->place, param->name, STATE_PER_RUN))
            return false;
    }
    return arena_ok(parser->arena, parser->err);
}

bool parse_bounds(Parser *parser, Bounds *bounds) {
    const Token *place = parser->token;
    for (*bounds = UNBOUNDED; parser->token->kind == '>' || parser->token->kind == '<';)
        if (!parse_constant(parser, parser->token++->kind == '>' ? &bounds->low : &bounds->high))
            return false;
    return bounds->low < bounds->high || fail_at(parser->err, place, "these bounds leave no room");
}

/* Maps a free number, which starts at 0, onto the bounds so that 0 gives the initial value. */
static int bounded_value(Tape *tape, const Param *param, int free) {
    double low = param->bounds.low, high = param->bounds.high, initial = param->initial;
    if (isfinite(low) && isfinite(high)) {
        int shifted = tape_affine(tape, 1, free, log((initial - low) / (high - initial)));
        return tape_affine(tape, high - low, tape_sigmoid(tape, shifted), low);
    }
    double bound = isfinite(low) ? low : high;
    if (isfinite(bound))
        return tape_affine(tape, initial - bound, tape_unary(tape, OP_EXP, free), bound);
    return tape_affine(tape, initial != 0 ? fabs(initial) : 1, free, initial);
}

static double default_initial(Bounds bounds) {
    if (bounds.low < 1 && bounds.high > 1) return 1;
    if (isinf(bounds.high)) return 2 * bounds.low;
    if (isinf(bounds.low)) return bounds.high - fmax(1, fabs(bounds.high));
    return (bounds.low + bounds.high) / 2;
}

bool parse_param(Parser *parser, Param *param) {
    Equations *eq = parser->equations;
    const Token *place = parser->token - 1;
    bool given = accept(parser, '=');
    if ((given && !parse_constant(parser, &param->initial)) ||
        !parse_bounds(parser, &param->bounds))
        return false;
    if (!given) param->initial = default_initial(param->bounds);
    if (!(param->initial > param->bounds.low && param->initial < param->bounds.high))
        return fail_at(parser->err, place, "'%s' must start strictly inside its bounds",
                       param->name);
    int free = tape_leaf(&eq->tape, OP_PARAM, (int)(param - eq->params));
    if (param->per_run != NONE && is_word(parser->token, "per")) {
        parser->token += 2;
        free = tape_binary(&eq->tape, OP_ADD, free, tape_leaf(&eq->tape, OP_STATE, param->per_run));
    }
    param->value = bounded_value(&eq->tape, param, free);
    return true;
}
