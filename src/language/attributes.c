/* What declarations say beside the names: initial values, bounds and random effects. */
#include "language/statements.h"

#include <string.h>

[[nodiscard]] static bool parse_bounds(Parser *parser, Bounds *bounds) {
    const Token *place = parser->token;
    for (*bounds = UNBOUNDED;;) {
        bool low = accept(parser, '>') || accept(parser, TOKEN_AT_LEAST);
        if (!low && !accept(parser, '<') && !accept(parser, TOKEN_AT_MOST)) break;
        if (!parse_constant(parser, low ? &bounds->low : &bounds->high)) return false;
    }
    return bounds->low < bounds->high || fail_at(parser->err, place, "these bounds leave no room");
}

/* A bound covers the names before it that have none: in "a, b > 0" both are positive. */
[[nodiscard]] static bool parse_state_bounds(Parser *parser) {
    int uncovered = NONE;
    do {
        const char *name;
        Bounds bounds;
        if (!parse_primed_name(parser, 0, &name) || !parse_bounds(parser, &bounds)) return false;
        int index = find_symbol(parser, name)->index;
        if (uncovered == NONE) uncovered = index;
        for (; is_bounded(bounds) && uncovered <= index; uncovered++)
            parser->system->states[uncovered].bounds = bounds;
    } while (accept(parser, ','));
    return expect(parser, TOKEN_END, "',', a bound or the line's end");
}

static double default_initial(Bounds bounds) {
    if (bounds.low < 1 && bounds.high > 1) return 1;
    if (isinf(bounds.high)) return 2 * bounds.low;
    if (isinf(bounds.low)) return bounds.high - fmax(1, fabs(bounds.high));
    return (bounds.low + bounds.high) / 2;
}

[[nodiscard]] static bool parse_prior(Parser *parser, Param *param) {
    const Token *place = parser->token;
    Names names = {};
    if (!expect(parser, TOKEN_NAME, "a law, such as 'normal'")) return false;
    for (const PriorLaw *known = PRIOR_LAWS; known->name; known++)
        names_add(parser->arena, &names, known->name);
    int found = names_find(names, place->name);
    if (found < 0)
        return fail_at(parser->err, place, "unknown prior '%s'; there are %s", place->name,
                       names_join(parser->arena, names));
    const PriorLaw *law = param->prior.law = PRIOR_LAWS + found;
    for (int a = 0; a < law->arguments; a++) {
        double *argument = param->prior.arguments + a;
        if (!expect(parser, a ? ',' : '(', a ? "',' and the prior's spread" : "'('") ||
            !parse_constant(parser, argument))
            return false;
        if (*argument <= 0 && (a || !law->centred))
            return fail_at(parser->err, place, "a prior's %s must be positive",
                           a + 1 < law->arguments ? "shape" : "spread");
    }
    if (law->positive && param->bounds.low < 0)
        return fail_at(parser->err, place, "a %s prior needs the bound '> 0' before it", law->name);
    return !law->arguments || expect(parser, ')', "')'");
}

[[nodiscard]] static bool parse_param(Parser *parser) {
    const Token *place = parser->token++;
    Param *param = parser->system->params + find_symbol(parser, place->name)->index;
    bool given = accept(parser, '=');
    if ((given && !parse_constant(parser, &param->initial)) ||
        !parse_bounds(parser, &param->bounds))
        return false;
    param->guessed = given;
    if (!given) param->initial = default_initial(param->bounds);
    if (!(param->initial > param->bounds.low && param->initial < param->bounds.high))
        return fail_at(parser->err, place, "'%s' must start strictly inside its bounds",
                       param->name);
    for (;;) {
        if (!param->prior.law && accept_word(parser, "prior")) {
            if (!parse_prior(parser, param)) return false;
        } else if (param->effect == NONE && accept_word(parser, "per")) {
            param->effect = parser->system->effect_count++;
            const Token *column = parser->token;
            if (!expect(parser, TOKEN_NAME, "'run', or a column's name")) return false;
            if (strcmp(column->name, "run") != 0)
                param->group = text_format(parser->system->graph.arena, "%s", column->name);
            param->unshrunk = accept_word(parser, "free");
        } else {
            return true;
        }
    }
}

bool parse_attributes(Parser *parser) {
    if (accept_keyword(parser, "state") || accept_keyword(parser, "hidden"))
        return parse_state_bounds(parser);
    if (!accept_keyword(parser, "param")) return true;
    do {
        if (!parse_param(parser)) return false;
    } while (accept(parser, ','));
    return expect(parser, TOKEN_END, "an operator or the line's end");
}

bool parse_table_statement(Parser *parser) {
    return !accept_keyword(parser, "table") ||
           parse_table(parser,
                       parser->system->tables + find_symbol(parser, parser->token++->name)->index);
}
