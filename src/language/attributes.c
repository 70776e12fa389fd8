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
    Prior *prior = &param->prior;
    if (!parse_law(parser, &prior->law)) return false;
    if (prior->law != &NORMAL && prior->law != &LOGNORMAL && prior->law != &LAPLACE)
        return fail_at(parser->err, place, "a prior is normal, lognormal or laplace");
    if (!expect(parser, '(', "'('") || !parse_constant(parser, &prior->centre) ||
        !expect(parser, ',', "',' and the prior's spread") ||
        !parse_constant(parser, &prior->spread) || !expect(parser, ')', "')'"))
        return false;
    if (prior->law == &LOGNORMAL && param->bounds.low < 0)
        return fail_at(parser->err, place, "a lognormal prior needs the bound '> 0' before it");
    return prior->spread > 0 || fail_at(parser->err, place, "a prior's spread must be positive");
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
            if (strcmp(column->name, "run") != 0) param->group = column->name;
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
