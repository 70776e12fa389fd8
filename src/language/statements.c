/* The statements that hold expressions. */
#include "language/statements.h"

#include "base/numbers.h"

#include <string.h>

[[nodiscard]] static bool expect_end(Parser *parser) {
    return expect(parser, TOKEN_END, "an operator or the line's end");
}

static unsigned uses(const Parser *parser, int node) {
    return node_at(&parser->system->graph, node)->uses;
}

/* Of anything but a dose. */
[[nodiscard]] static bool parse_value(Parser *parser, bool (*parse)(Parser *, int *), int *node) {
    const Token *place = parser->token;
    return parse(parser, node) && (!(uses(parser, *node) & USES_DOSE) ||
                                   fail_at(parser->err, place,
                                           "only a 'dose' can read the columns of a dose; declare "
                                           "a column that lasts between rows as an 'input'"));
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

bool parse_terms(Parser *parser) {
    if (!accept_keyword(parser, "inject")) return true;
    do {
        const Token *place = parser->token;
        int value, layer = LAYER_OPEN;
        if (!parse_value(parser, parse_expression, &value)) return false;
        const char *origin =
            text_format(parser->arena, "%s: '%.*s'", token_place(parser->arena, place),
                        min_int((int)(parser->token[-1].end - place->begin), 200), place->begin);
        if (!uses(parser, value) || uses(parser, value) & USES_NET)
            return fail_at(parser->err, place, "an injected term must %s",
                           uses(parser, value) ? "be known: it cannot hold a net" : "vary");
        if ((accept(parser, '@') || accept_word(parser, "at")) && !parse_layer(parser, &layer))
            return false;
        system_add_term(parser->system, value, layer, origin);
    } while (accept(parser, ','));
    return expect_end(parser);
}

bool parse_state(Parser *parser, int primes, int *state) {
    const Token *place = parser->token;
    const char *name;
    if (!parse_primed_name(parser, primes, &name)) return false;
    const Symbol *symbol = find_symbol(parser, name);
    if (symbol && symbol->kind == SYMBOL_STATE) return *state = symbol->index, true;
    Phrase hint = symbol ? (Phrase){} : suggest_name(parser->names, name);
    return fail_at(parser->err, place, "'%s' is not a state%s", name,
                   symbol || *hint.text ? hint.text
                                        : "; one that has no column is declared 'hidden'");
}

[[nodiscard]] static bool parse_right_side(Parser *parser, const Token *place, const char *what,
                                           int *node) {
    if (*node != NO_NODE) return fail_at(parser->err, place, "this %s is given twice", what);
    return expect(parser, '=', "'='") && parse_value(parser, parse_expression, node) &&
           expect_end(parser);
}

[[nodiscard]] static bool parse_rate(Parser *parser) {
    System *system = parser->system;
    const Token *place = parser->token;
    int state;
    if (!parse_state(parser, 1, &state) ||
        !parse_right_side(parser, place, "rate", &system->states[state].rate))
        return false;
    system_add_statement(system, STATEMENT_RATE, state);
    for (int lower; (lower = system->states[state].position) != NONE; state = lower) {
        if (system->states[lower].rate != NO_NODE)
            return fail_at(parser->err, place, "this rate is given twice");
        system->states[lower].rate = graph_leaf(&system->graph, OP_STATE, state);
    }
    return true;
}

[[nodiscard]] static bool parse_start_time(Parser *parser) {
    const Token *place = parser->token;
    double time, *stated = &parser->system->start_time;
    if (!parse_constant(parser, &time) || !expect(parser, ')', "')'")) return false;
    if (!isnan(*stated) && time != *stated)
        return fail_at(parser->err, place,
                       "every stated start must be at one time, and another is at %g", *stated);
    *stated = time;
    return true;
}

/* "x = ..." after `start`, or "x(0) = ...". */
[[nodiscard]] static bool parse_start(Parser *parser) {
    System *system = parser->system;
    const Token *place = parser->token;
    int state;
    if (is_word(place, "steady") && place[1].kind == TOKEN_END) return system->steady = true;
    if (!parse_state(parser, 0, &state) || (accept(parser, '(') && !parse_start_time(parser)))
        return false;
    system_add_statement(system, STATEMENT_START, state);
    return parse_right_side(parser, place, "start", &system->states[state].start);
}

bool add_output(Parser *parser, const Token *place, const char *name, int value) {
    System *system = parser->system;
    if (find_output(system, name) != NONE)
        return fail_at(parser->err, place, "the column '%s' is predicted twice", name);
    if (system->output_count == MAX_STATES)
        return fail_at(parser->err, place, "more than %d measured columns", MAX_STATES);
    system_add_output(system, name, value);
    return true;
}

[[nodiscard]] static bool parse_observation(Parser *parser) {
    const Token *place = parser->token;
    int value = NO_NODE;
    system_add_statement(parser->system, STATEMENT_OBSERVE, parser->system->output_count);
    return expect(parser, TOKEN_NAME, "a column's name") &&
           parse_right_side(parser, place, "column", &value) &&
           add_output(parser, place, place->name, value);
}

static bool accept_words(Parser *parser, const char *first, const char *second) {
    return is_word(parser->token, first) && is_word(parser->token + 1, second) &&
           (parser->token += 2);
}

[[nodiscard]] static bool parse_event(Parser *parser, bool joins) {
    System *system = parser->system;
    Event event = {.joins = joins};
    if (joins && (!system->event_count || !accept_word(parser, "when")))
        return fail_at(parser->err, parser->token, "'also when' must follow a 'when'");
    if (!parse_value(parser, parse_condition, &event.condition)) return false;
    event.from_start = accept_words(parser, "from", "start");
    event.undoable = accept_words(parser, "unless", "undone");
    if (!expect(parser, ':', "':'")) return false;
    do {
        const Token *place = parser->token;
        Reset reset;
        if (!parse_state(parser, 0, &reset.state) || !expect(parser, '=', "'='") ||
            !parse_value(parser, parse_expression, &reset.value))
            return false;
        for (int i = 0; i < event.reset_count; i++)
            if (event.resets[i].state == reset.state)
                return fail_at(parser->err, place, "this state is set twice");
        (void)PUSH(system->graph.arena, event.resets, event.reset_count, reset);
    } while (accept(parser, ','));
    system_add_statement(system, STATEMENT_WHEN, system->event_count);
    (void)PUSH(system->graph.arena, system->events, system->event_count, event);
    return expect_end(parser);
}

[[nodiscard]] static bool parse_dose(Parser *parser) {
    System *system = parser->system;
    const Token *place = parser->token;
    Dose dose = {.lag = NO_NODE, .duration = NO_NODE};
    if (!parse_expression(parser, &dose.amount)) return false;
    if (!(uses(parser, dose.amount) & USES_DOSE))
        return fail_at(parser->err, place,
                       "a dose's amount must read a column that nothing else declares");
    if (!accept_word(parser, "into"))
        return fail_at(parser->err, parser->token, "expected 'into' and a state here");
    if (!parse_state(parser, 0, &dose.state)) return false;
    for (int *part;
         (part = dose.lag == NO_NODE && accept_word(parser, "after")       ? &dose.lag
                 : dose.duration == NO_NODE && accept_word(parser, "over") ? &dose.duration
                                                                           : nullptr);)
        if (!parse_expression(parser, part)) return false;
    system_add_statement(system, STATEMENT_DOSE, system->dose_count);
    (void)PUSH(system->graph.arena, system->doses, system->dose_count, dose);
    return expect(parser, TOKEN_END, "'after', 'over' or the line's end");
}

[[nodiscard]] static bool parse_rests(Parser *parser) {
    int *rests = &parser->system->rests;
    const Token *place = parser->token;
    if (*rests != NO_NODE) return fail_at(parser->err, place, "'steady where' is given twice");
    if (!accept_word(parser, "where"))
        return fail_at(parser->err, place,
                       "write 'steady where' and a condition, or 'start steady'");
    if (!parse_condition(parser, rests)) return false;
    return uses(parser, *rests) == USES_INPUT
               ? expect_end(parser)
               : fail_at(parser->err, place + 1, "this picks rows, so it must read inputs alone");
}

[[nodiscard]] static bool parse_report(Parser *parser) {
    do {
        const Token *place = parser->token;
        int value;
        if (!parse_value(parser, parse_expression, &value)) return false;
        const Node *node = node_at(&parser->system->graph, value);
        if (node->op != OP_NAMED)
            return fail_at(parser->err, place, "'report' takes the names of 'let' and 'const'");
        parser->system->definitions[node->index].reported = true;
    } while (accept(parser, ','));
    return expect(parser, TOKEN_END, "',' or the line's end");
}

static void note_lets(Parser *parser) {
    for (int depth = 0; parser->token->kind != TOKEN_END; parser->token++) {
        const Token *token = parser->token;
        depth += (token->kind == '(') - (token->kind == ')');
        if (!depth && token->kind == TOKEN_NAME && token[1].kind == '=')
            system_add_statement(parser->system, STATEMENT_LET,
                                 find_symbol(parser, token->name)->index);
    }
}

bool parse_formula(Parser *parser) {
    if (is_stated_start(parser->token) || accept_keyword(parser, "start"))
        return parse_start(parser);
    if (is_rate(parser->token)) return parse_rate(parser);
    if (accept_keyword(parser, "observe")) return parse_observation(parser);
    if (accept_keyword(parser, "when")) return parse_event(parser, false);
    if (accept_keyword(parser, "also")) return parse_event(parser, true);
    if (accept_keyword(parser, "steady")) return parse_rests(parser);
    if (accept_keyword(parser, "report")) return parse_report(parser);
    if (accept_keyword(parser, "dose")) return parse_dose(parser);
    if (accept_keyword(parser, "let")) note_lets(parser);
    return true;
}
