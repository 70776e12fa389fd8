/* Parsed equations back to text. */
#include "language/equations.h"

#include <math.h>
#include <string.h>

const char *name_in_equations(Arena *arena, const char *name) {
    if (is_identifier(name) && strcmp(name, "t") != 0) return name;
    Text text = {.arena = arena};
    for (const char *at = name; *at; at++)
        text_add(&text, *at == '"' ? "%c\"" : "%c", *at);
    return text_format(arena, "\"%s\"", text_string(&text));
}

const char *state_in_equations(Arena *arena, const Equations *equations, int state) {
    int position = equations->states[state].position;
    if (position == NONE) return name_in_equations(arena, equations->states[state].name);
    return text_format(arena, "%s'", name_in_equations(arena, equations->states[position].name));
}

static void write_bounds(Text *text, Bounds bounds) {
    if (isfinite(bounds.low)) text_add(text, " > %s", exact_number(bounds.low).text);
    if (isfinite(bounds.high)) text_add(text, " < %s", exact_number(bounds.high).text);
}

static bool share_a_line(const State *a, const State *b) {
    return a->kind == b->kind && a->bounds.low == b->bounds.low && a->bounds.high == b->bounds.high;
}

static void write_states(Text *text, const Equations *eq) {
    for (int i = 0; i < eq->state_count && eq->states[i].kind != STATE_PER_RUN; i++) {
        const State *state = eq->states + i;
        const char *word = state->kind == STATE_MEASURED ? "state " : "hidden ";
        text_add(text, "%s%s", i && share_a_line(state - 1, state) ? ", " : word,
                 state_in_equations(text->arena, eq, i));
        if (i + 1 < eq->state_count && share_a_line(state, state + 1)) continue;
        write_bounds(text, state->bounds);
        text_add(text, "\n");
    }
}

static void write_term(Text *text, const Term *term, int open_layer) {
    int layer = term->layer == LAYER_OPEN ? open_layer : term->layer;
    text_add(text, "inject %s", term->text);
    if (layer > 0) text_add(text, " at %d", layer);
    if (layer < 0) text_add(text, " at %s", layer == LAYER_ALL ? "all" : "direct");
    text_add(text, "\n");
}

static void write_lines(Text *text, Names lines) {
    for (int i = 0; i < lines.count; i++)
        text_add(text, "%s\n", lines.at[i]);
}

void equations_write(Text *text, const Equations *eq, const ParamText *params, int open_layer) {
    static const char *const INTERPOLATIONS[] = {"", " linear", " smooth"};
    write_states(text, eq);
    for (int i = 0; i < eq->input_count; i++)
        text_add(text, "input %s%s\n", name_in_equations(text->arena, eq->inputs[i].name),
                 INTERPOLATIONS[eq->inputs[i].interpolation]);
    write_lines(text, eq->constants);
    for (int i = 0; i < eq->param_count; i++) {
        const Param *param = eq->params + i;
        text_add(text, "param %s = %s", name_in_equations(text->arena, param->name),
                 params ? params[i].value : exact_number(param->initial).text);
        write_bounds(text, param->bounds);
        text_add(text, "%s%s\n", param->per_run == NONE ? "" : " per run",
                 params ? params[i].comment : "");
    }
    for (int i = 0; i < eq->term_count; i++)
        write_term(text, eq->terms + i, open_layer);
    write_lines(text, eq->formulas);
}
