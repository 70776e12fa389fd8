/* The statements that hold expressions, and the passes of a parse in order. */
#include "language/parser.h"

#include "base/numbers.h"

#include <string.h>

bool each_statement(Parser *parser, bool (*pass)(Parser *parser)) {
    const Token *end = parser->tokens.at + parser->tokens.count;
    for (const Token *first = parser->tokens.at; first != end; first++) {
        parser->token = first;
        if (!pass(parser)) return false;
        while (first->kind != TOKEN_END)
            first++;
    }
    return arena_ok(parser->arena, parser->err);
}

[[nodiscard]] static bool accept_keyword(Parser *parser, const char *word) {
    return is_word(parser->token, word) && parser->token[1].kind != TOKEN_PRIME && parser->token++;
}

[[nodiscard]] static bool expect_end(Parser *parser) {
    return expect(parser, TOKEN_END, "an operator or the line's end");
}

/* The tokens as written, on one line and without comments. */
static const char *written(Parser *parser, const Token *first, const Token *end) {
    Text text = {.arena = parser->arena};
    for (const Token *token = first; token != end && token->kind != TOKEN_END; token++)
        if (token == first || token->begin != token[-1].begin)
            text_add(&text, "%s%.*s", token > first && token->begin > token[-1].end ? " " : "",
                     (int)(token->end - token->begin), token->begin);
    return text_string(&text);
}

[[nodiscard]] static bool parse_layer(Parser *parser, int *layer) {
    const Token *token = parser->token;
    if (is_word(token, "direct") || is_word(token, "all"))
        *layer = is_word(token, "all") ? LAYER_ALL : LAYER_DIRECT;
    else if (token->kind == TOKEN_NUMBER && token->number == clamp(floor(token->number), 1, 1000))
        *layer = (int)token->number;
    else
        return fail_at(parser->err, token, "expected a layer: 1, 2, ..., 'direct' or 'all'");
    parser->token++;
    return true;
}

[[nodiscard]] static bool parse_terms(Parser *parser) {
    Equations *eq = parser->equations;
    if (!accept_keyword(parser, "inject")) return true;
    do {
        Term term = {.place = parser->token};
        if (!parse_expression(parser, &term.value)) return false;
        term.text = written(parser, term.place, parser->token);
        const Node *node = eq->tape.nodes + term.value;
        if (node->uses.nets || node->op == OP_NUMBER)
            return fail_at(parser->err, term.place, "an injected term must %s",
                           node->uses.nets ? "be known: it cannot hold a net" : "vary");
        if ((accept(parser, '@') || accept_keyword(parser, "at")) &&
            !parse_layer(parser, &term.layer))
            return false;
        if (!PUSH(parser->arena, eq->terms, eq->term_count, term)) return fail_memory(parser->err);
    } while (accept(parser, ','));
    return expect_end(parser);
}

/* A bound covers the names before it that have none: in "a, b > 0" both are positive. */
[[nodiscard]] static bool parse_state_bounds(Parser *parser) {
    State *states = parser->equations->states;
    if (!accept_keyword(parser, "state") && !accept_keyword(parser, "hidden")) return true;
    int first = 0;
    while (parser->symbols[first].place != parser->token)
        first++;
    int uncovered = parser->symbols[first].index, index = uncovered;
    do {
        const char *name;
        int primes;
        Bounds bounds;
        if (!parse_primed_name(parser, &name, &primes) || !parse_bounds(parser, &bounds))
            return false;
        for (index++; is_bounded(bounds) && uncovered < index; uncovered++)
            states[uncovered].bounds = bounds;
    } while (accept(parser, ','));
    return expect(parser, TOKEN_END, "',', a bound or the line's end");
}

/* Reads the left side of a rate, which has one more prime than its state, or of a start. */
static State *parse_target(Parser *parser, int extra_primes) {
    const Token *place = parser->token;
    const char *name;
    int primes;
    if (!parse_primed_name(parser, &name, &primes)) return nullptr;
    name = text_format(parser->arena, "%s%.*s", name, primes - extra_primes, "''");
    const Symbol *symbol = find_symbol(parser, name);
    if (symbol && symbol->kind == SYMBOL_STATE) return parser->equations->states + symbol->index;
    error_at(parser->err, place, "'%s' is not a state%s", name,
             symbol ? "" : suggest_name(parser->names, name).text);
    return nullptr;
}

[[nodiscard]] static bool parse_right_side(Parser *parser, const Token *place, const char *what,
                                           int *node) {
    if (*node != NO_NODE) return fail_at(parser->err, place, "this %s is given twice", what);
    return expect(parser, '=', "'='") && parse_expression(parser, node) && expect_end(parser);
}

[[nodiscard]] static bool parse_rate(Parser *parser) {
    Equations *eq = parser->equations;
    const Token *place = parser->token;
    State *state = parse_target(parser, 1);
    if (!state || !parse_right_side(parser, place, "rate", &state->rate)) return false;
    if (state->position == NONE) return true;
    State *position = eq->states + state->position;
    if (position->rate != NO_NODE) return fail_at(parser->err, place, "this rate is given twice");
    position->rate = tape_leaf(&eq->tape, OP_STATE, (int)(state - eq->states));
    return true;
}

[[nodiscard]] static bool add_output(Parser *parser, const Token *place, const char *name,
                                     int value) {
    Equations *eq = parser->equations;
    const Node *node = eq->tape.nodes + value;
    for (int i = 0; i < eq->output_count; i++)
        if (!strcmp(eq->outputs[i].name, name))
            return fail_at(parser->err, place, "the column '%s' is predicted twice", name);
    if (eq->output_count == MAX_STATES)
        return fail_at(parser->err, place, "more than %d measured columns", MAX_STATES);
    int state = node->op == OP_STATE && eq->states[node->a].output == NONE ? node->a : NONE;
    if (state != NONE) eq->states[state].output = eq->output_count;
    eq->outputs[eq->output_count++] = (Output){name, value, state};
    return true;
}

[[nodiscard]] static bool parse_observation(Parser *parser) {
    const Token *place = parser->token;
    int value = NO_NODE;
    return expect(parser, TOKEN_NAME, "a column's name") &&
           parse_right_side(parser, place, "column", &value) &&
           add_output(parser, place, place->name, value);
}

[[nodiscard]] static bool parse_formula(Parser *parser) {
    Equations *eq = parser->equations;
    const Token *first = parser->token;
    Names *list = &eq->formulas;
    if (first[1].kind == TOKEN_PRIME) {
        if (!parse_rate(parser)) return false;
    } else if (accept_keyword(parser, "start")) {
        State *state = parse_target(parser, 0);
        if (!state || !parse_right_side(parser, first + 1, "start", &state->start)) return false;
    } else if (accept_keyword(parser, "observe")) {
        if (!parse_observation(parser)) return false;
    } else if (is_word(first, "const")) {
        list = &eq->constants;
    } else if (!is_word(first, "let")) {
        return true;
    }
    return names_add(parser->arena, list, written(parser, first, nullptr)) ||
           fail_memory(parser->err);
}

[[nodiscard]] static bool add_measured_outputs(Parser *parser) {
    const Equations *eq = parser->equations;
    for (int i = 0; i < eq->state_count; i++) {
        if (eq->states[i].kind != STATE_MEASURED) continue;
        const Symbol *symbol = find_symbol(parser, eq->states[i].name);
        if (!add_output(parser, symbol->place, eq->states[i].name, symbol->value)) return false;
    }
    return true;
}

[[nodiscard]] static bool resolve_unused_names(Parser *parser) {
    for (int i = 0, node; i < parser->names.count; i++)
        if (!symbol_value(parser, parser->symbols + i, &node)) return false;
    return true;
}

/* A state with no equation gets a net of all states and inputs. */
[[nodiscard]] static bool add_default_rates(Parser *parser) {
    Equations *eq = parser->equations;
    int arguments[MAX_STATES + MAX_INPUTS], count = 0;
    Names names = {};
    for (int i = 0; i < eq->state_count; i++) {
        if (eq->states[i].kind == STATE_PER_RUN) continue;
        arguments[count++] = tape_leaf(&eq->tape, OP_STATE, i);
        names_add(parser->arena, &names, state_in_equations(parser->arena, eq, i));
    }
    for (int i = 0; i < eq->input_count; i++) {
        arguments[count++] = tape_leaf(&eq->tape, OP_INPUT, i);
        names_add(parser->arena, &names, name_in_equations(parser->arena, eq->inputs[i].name));
    }
    const char *list = names_join(parser->arena, names);
    for (int i = 0; i < eq->state_count; i++) {
        State *state = eq->states + i;
        if (state->kind == STATE_PER_RUN) state->rate = tape_number(&eq->tape, 0);
        if (state->rate != NO_NODE) continue;
        if (!call_net(parser, arguments, count, &state->rate)) return false;
        state->open = true;
        eq->open_count++;
        names_add(parser->arena, &eq->formulas,
                  text_format(parser->arena, "%s' = net(%s)",
                              state_in_equations(parser->arena, eq, i), list));
    }
    return arena_ok(parser->arena, parser->err);
}

/* A term joins every net that takes all its states and inputs. */
[[nodiscard]] static bool attach_terms(Parser *parser) {
    Equations *eq = parser->equations;
    uint64_t per_run = 0;
    for (int i = 0; i < eq->state_count; i++)
        per_run |= (uint64_t)(eq->states[i].kind == STATE_PER_RUN) << i;
    for (int i = 0; i < eq->term_count; i++) {
        Uses needed = eq->tape.nodes[eq->terms[i].value].uses;
        bool attached = false;
        for (Net *net = eq->nets; net != eq->nets + eq->net_count; net++) {
            Uses taken = {.states = per_run};
            for (int a = 0; a < net->argument_count; a++)
                taken = uses_union(taken, eq->tape.nodes[net->arguments[a]].uses);
            if (needed.states & ~taken.states || needed.inputs & ~taken.inputs) continue;
            attached = true;
            if (!PUSH(parser->arena, net->terms, net->term_count, i))
                return fail_memory(parser->err);
        }
        if (!attached)
            return fail_at(parser->err, eq->terms[i].place,
                           "no net takes all the variables of '%s'", eq->terms[i].text);
    }
    return true;
}

[[nodiscard]] static bool begin_parse(Parser *parser, const Source *sources, int count) {
    Arena *arena = parser->arena;
    *parser->equations = (Equations){.tape = {.arena = arena},
                                     .states = NEW(arena, State, MAX_STATES),
                                     .inputs = NEW(arena, Input, MAX_INPUTS),
                                     .outputs = NEW(arena, Output, MAX_STATES)};
    tape_number(&parser->equations->tape, 0);
    Source *kept = CLONE(arena, Source, sources, count);
    parser->tokens.at = arena_reserve(arena, nullptr, 1, sizeof(Token));
    parser->equations->params = arena_reserve(arena, nullptr, 1, sizeof(Param));
    parser->equations->nets = arena_reserve(arena, nullptr, 1, sizeof(Net));
    if (!arena_ok(arena, parser->err)) return false;
    for (int i = 0; i < count; i++) {
        if (strlen(kept[i].text) > MAX_EQUATION_BYTES)
            return fail(parser->err, ODEFIT_BAD_DATA, "%s: longer than the limit of %d bytes",
                        kept[i].name, MAX_EQUATION_BYTES);
        if (!tokenize(arena, kept + i, &parser->tokens, parser->err)) return false;
    }
    return declare_names(parser);
}

bool equations_parse(Arena *arena, const Source *sources, int count, Equations *equations,
                     Error *err) {
    Parser parser = {.arena = arena, .err = err, .equations = equations};
    /* Terms come first, so that a net's nodes follow everything that it reads. */
    bool parsed = begin_parse(&parser, sources, count) && each_statement(&parser, parse_terms) &&
                  each_statement(&parser, parse_state_bounds) && add_measured_outputs(&parser) &&
                  each_statement(&parser, parse_formula) && resolve_unused_names(&parser) &&
                  add_default_rates(&parser) && attach_terms(&parser);
    /* Running out of memory empties names, which is then the cause of any other error. */
    if (!arena_ok(arena, err) || !parsed) return false;
    if (equations->tape.full)
        return fail(err, ODEFIT_BAD_DATA, "%s: more than %d operations", sources->name, MAX_NODES);
    return equations->state_count ||
           fail(err, ODEFIT_BAD_DATA, "%s: there is no state; write an equation such as x' = -x",
                sources->name);
}

static void declare_column(Arena *arena, Names *names, const Token **places, const char *name,
                           const Token *place) {
    if (names->count == MAX_STATES) return; /* the full parse reports it */
    places[names->count] = place;
    names_add(arena, names, name);
}

bool equations_declared(Arena *arena, const Source *sources, int count, Declared *declared,
                        Error *err) {
    Equations eq;
    Parser parser = {.arena = arena, .err = err, .equations = &eq};
    *declared = (Declared){.output_places = NEW(arena, const Token *, MAX_STATES),
                           .input_places = NEW(arena, const Token *, MAX_INPUTS)};
    bool parsed = begin_parse(&parser, sources, count);
    if (!arena_ok(arena, err) || !parsed) return false;
    declared->all = parser.names;
    for (int i = 0; i < parser.names.count; i++) {
        const Symbol *symbol = parser.symbols + i;
        const char *name = parser.names.at[i];
        if (symbol->kind == SYMBOL_INPUT)
            declare_column(arena, &declared->inputs, declared->input_places, name, symbol->place);
        if (symbol->kind == SYMBOL_STATE && eq.states[symbol->index].kind == STATE_MEASURED)
            declare_column(arena, &declared->outputs, declared->output_places, name, symbol->place);
    }
    for (int i = 0; i < parser.tokens.count; i++) {
        const Token *token = parser.tokens.at + i;
        if ((!i || token[-1].kind == TOKEN_END) && is_word(token, "observe") &&
            token[1].kind == TOKEN_NAME)
            declare_column(arena, &declared->outputs, declared->output_places, token[1].name,
                           token + 1);
    }
    return arena_ok(arena, err);
}

void equations_evaluate(const Equations *equations, Leaves leaves, double *values) {
    for (int i = 0; i < equations->tape.count; i++) {
        const Node *node = equations->tape.nodes + i;
        if (node->op == OP_TIME) values[i] = leaves.time;
        if (node->op == OP_STATE) values[i] = leaves.states ? leaves.states[node->a] : 0;
        if (node->op == OP_INPUT) values[i] = leaves.inputs ? leaves.inputs[node->a] : 0;
        if (node->op == OP_PARAM) values[i] = leaves.params ? leaves.params[node->a] : 0;
    }
    tape_evaluate(&equations->tape, values);
}

bool equations_use_time(const Equations *equations) {
    for (int i = 0; i < equations->tape.count; i++)
        if (equations->tape.nodes[i].op == OP_TIME) return true;
    return false;
}

bool is_bounded(Bounds bounds) {
    return isfinite(bounds.low) || isfinite(bounds.high);
}
