#include "select/spelling.h"

#include <ctype.h>
#include <string.h>

constexpr int HIGHEST_DEGREE = 8;

static bool is_numbered(const char *stem, const char *text) {
    for (const char *at = text; (at = strstr(at, stem)); at++)
        if (isdigit((unsigned char)at[strlen(stem)]) &&
            (at == text || !isalnum((unsigned char)at[-1])))
            return true;
    return false;
}

const char *unused_stem(Arena *arena, const char *stem, const char *text) {
    while (!arena->failed && is_numbered(stem, text))
        stem = text_format(arena, "%s_", stem);
    return stem;
}

Names hidden_names(Arena *arena, int count, const char *text) {
    const char *stem = unused_stem(arena, "h", text);
    Names names = {};
    for (int i = 1; i <= count; i++)
        names_add(arena, &names, text_format(arena, "%s%d", stem, i));
    return names;
}

Names variable_names(Arena *arena, const Equations *equations) {
    Names names = {};
    for (int i = 0; i < equations->state_count; i++)
        if (equations->states[i].kind != STATE_PER_RUN)
            names_add(arena, &names, state_in_equations(arena, equations, i));
    for (int i = 0; i < equations->input_count; i++)
        names_add(arena, &names, name_in_equations(arena, equations->inputs[i].name));
    return names;
}

/* `factors` is a rising list of variables; this steps through all such lists. */
void add_monomials(Arena *arena, Names variables, int degree, Names *monomials) {
    int factors[HIGHEST_DEGREE] = {};
    for (int last = 0; last >= 0 && variables.count;) {
        Text text = {.arena = arena};
        for (int i = 0, power; i < degree; i += power) {
            for (power = 1; i + power < degree && factors[i + power] == factors[i];)
                power++;
            text_add(&text, "%s%s", i ? "*" : "", variables.at[factors[i]]);
            if (power > 1) text_add(&text, "^%d", power);
        }
        names_add(arena, monomials, text_string(&text));
        for (last = degree - 1; last >= 0 && factors[last] == variables.count - 1;)
            last--;
        for (int i = degree - 1; last >= 0 && i >= last; i--)
            factors[i] = factors[last] + 1;
    }
}

double monomial_count(int variables, int degree) {
    double count = 1;
    for (int d = 1; d <= degree; d++)
        count = count * (variables + d) / d;
    return count;
}

const char *known_part(Arena *arena, Equations equations) {
    Text text = {.arena = arena};
    equations.term_count = 0;
    equations.formulas.count -= equations.open_count;
    equations_write(&text, &equations, nullptr, LAYER_OPEN);
    return text_string(&text);
}

const char *columns_part(Arena *arena, Equations equations) {
    equations.state_count = equations.output_count;
    return known_part(arena, equations);
}

const char *second_order_rates(Arena *arena, const Equations *equations) {
    Equations columns = *equations;
    Text text = {.arena = arena};
    columns.state_count = columns.output_count;
    Names variables = variable_names(arena, &columns);
    for (int i = 0; i < columns.state_count; i++)
        names_add(arena, &variables,
                  text_format(arena, "%s'", state_in_equations(arena, &columns, i)));
    for (int i = 0; i < columns.state_count; i++)
        text_add(&text, "%s'' = net(%s)\n", state_in_equations(arena, &columns, i),
                 names_join(arena, variables));
    return text_string(&text);
}
