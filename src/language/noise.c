/* `noise a, b = law(...)` and `disturb x = size over time` */
#include "language/statements.h"

#include <string.h>

[[nodiscard]] static bool parse_law(Parser *parser, const NoiseLaw **law) {
    const Token *word = parser->token;
    Names names = {};
    if (!expect(parser, TOKEN_NAME, "a law, such as 'normal'")) return false;
    for (const NoiseLaw *const *known = NOISE_LAWS; *known; known++)
        names_add(parser->arena, &names, (*known)->name);
    int found = names_find(names, word->name);
    if (found >= 0) return *law = NOISE_LAWS[found], true;
    return fail_at(parser->err, word, "unknown law '%s'; there are %s", word->name,
                   names_join(parser->arena, names));
}

[[nodiscard]] static bool parse_size(Parser *parser, int *node) {
    const Token *place = parser->token;
    int calls = parser->system->call_count;
    parser->in_noise = true;
    if (!parse_expression(parser, node)) return false;
    parser->in_noise = false;
    return (!(node_at(&parser->system->graph, *node)->uses & USES_DOSE) &&
            parser->system->call_count == calls) ||
           fail_at(parser->err, place, "the size of noise cannot call a net, or read a dose");
}

[[nodiscard]] static bool parse_arguments(Parser *parser, Noise *noise) {
    const Token *place = parser->token - 1;
    int count = 0;
    if (accept(parser, '(') && !accept(parser, ')')) {
        do {
            if (!parse_size(parser, noise->arguments + min_int(count++, NOISE_ARGUMENTS - 1)))
                return false;
        } while (accept(parser, ','));
        if (!expect(parser, ')', "',' or ')'")) return false;
    }
    return count == noise->law->arguments ||
           fail_at(parser->err, place, "%s takes %s", noise->law->name,
                   counted((size_t)noise->law->arguments, "argument").text);
}

bool parse_noise(Parser *parser) {
    if (!accept_keyword(parser, "noise")) return true;
    const Token *first = parser->token;
    Noise noise = {};
    do {
        if (!expect(parser, TOKEN_NAME, "a column's name")) return false;
    } while (accept(parser, ','));
    const Token *end = parser->token;

    if (!expect(parser, '=', "'='") || !parse_law(parser, &noise.law) ||
        !parse_arguments(parser, &noise))
        return false;
    for (const Token *name = first; name < end; name += 2) {
        int output = find_output(parser->system, name->name);
        if (output == NONE)
            return fail_at(parser->err, name, "'%s' is not a measured column", name->name);
        if (parser->system->outputs[output].noise.law)
            return fail_at(parser->err, name, "this noise is given twice");
        parser->system->outputs[output].noise = noise;
    }
    return expect(parser, TOKEN_END, "the line's end");
}

[[nodiscard]] static bool parse_target(Parser *parser, Disturbance *disturbance) {
    const Token *name = parser->token;
    if (!disturbance->measured) return parse_state(parser, 0, &disturbance->target);
    if (!expect(parser, TOKEN_NAME, "a column's name")) return false;
    return (disturbance->target = find_output(parser->system, name->name)) != NONE ||
           fail_at(parser->err, name, "'%s' is not a measured column", name->name);
}

bool parse_disturbance(Parser *parser) {
    if (!accept_keyword(parser, "disturb")) return true;
    System *system = parser->system;
    const Token *place = parser->token;
    Disturbance own = {.measured = is_word(place, "measured") && place[1].kind == TOKEN_NAME,
                       .time = NO_NODE};
    int first = system->disturbance_count;
    parser->token += own.measured;
    do {
        if (!parse_target(parser, &own) ||
            !PUSH(system->graph.arena, system->disturbances, system->disturbance_count, own))
            return false;
    } while (accept(parser, ','));
    if (!expect(parser, '=', "'='") || !parse_size(parser, &own.size) ||
        (accept_word(parser, "over") && !parse_size(parser, &own.time)))
        return false;
    if (own.measured && own.time == NO_NODE)
        return fail_at(parser->err, place,
                       "say 'over' what time this error drifts; white error is a 'noise' line");
    if (system->state_count + system->disturbance_count > MAX_FILTERED)
        return fail_at(parser->err, place,
                       "with 'disturb', there may be at most %d states and disturbances",
                       MAX_FILTERED);
    for (int d = first; d < system->disturbance_count; d++)
        system->disturbances[d].size = own.size, system->disturbances[d].time = own.time;
    return expect(parser, TOKEN_END, "'over' or the line's end");
}
