#include "discover/design.h"

#include "discover/edits.h"
#include "system/monomials.h"

Design design_of_formula(const Form *form) {
    return (Design){{[SMOOTH] = form->traits.smooth, [LIMITED] = form->traits.limited}, form};
}

const char *name_with(Arena *arena, const char *name, int hidden) {
    return hidden ? text_format(arena, "%s, %s", name, counted((size_t)hidden, "hidden state").text)
                  : name;
}

bool may_be_second_order(const Problem *problem, int hidden) {
    const System *system = problem->system;
    for (int j = 0; j < system->output_count; j++)
        if (problem->summary->outputs[j].first_only) return false;
    bool read[MAX_STATES] = {};
    for (int i = 0; i < system->term_count;
         i++) /* the hidden states that a term reads would be gone */
        if (!system_mark_leaves(system, system->terms[i].value, OP_STATE, read) ||
            memchr(read + system->output_count, true,
                   (size_t)(system->state_count - system->output_count)))
            return false;
    return knows_no_physics(problem) && system->state_count + hidden == 2 * system->output_count;
}

static bool may_be_mapped(const Problem *problem) {
    const System *given = problem->system;
    for (int i = 0; i < given->state_count; i++)
        if (is_bounded(given->states[i].bounds)) return false;
    for (int i = 0; i < given->graph.count; i++) /* a noise law would go on reading the state */
        if (given->graph.nodes[i].op == OP_COLUMN) return false;
    return given->input_count && !given->term_count && knows_no_physics(problem);
}

static bool may_be_smooth(const Partition *partition) {
    for (int i = 0; i < partition->series->inputs; i++)
        if (input_may_be_smooth(partition, i))
            return !partition->feedback; /* or it would read the answer to what is still to come */
    return false;
}

static bool may_be_limited(const Problem *problem) {
    const System *system = problem->system;
    for (const State *state = system->states; state != system->states + system->state_count;
         state++) {
        if (!state->open || state->output == NONE) continue;
        const OutputSummary *column = problem->summary->outputs + state->output;
        if ((column->rests_low && isinf(state->bounds.low)) ||
            (column->rests_high && isinf(state->bounds.high)))
            return true;
    }
    return false;
}

static bool is_polynomial(const Design *design) {
    return design->at[KIND] >= KIND_LINEAR && design->at[KIND] <= KIND_CUBIC;
}

static bool has_cells_for(const Partition *partition, const Design *design) {
    const System *system = partition->problem->system;
    int states = system->state_count + design->at[HIDDEN], degree = design->at[KIND];
    if (!is_polynomial(design) || (degree == 1 && !design->at[HIDDEN])) return true;
    double weights = monomial_count(states + system->input_count, degree) * states;
    return system->open_count && (degree == 1 || weights <= MOST_POLYNOMIAL_WEIGHTS) &&
           CELLS_PER_WEIGHT * weights <=
               (double)spans_rows(partition->searched) * system->output_count;
}

bool design_suits(const Partition *partition, const Design *design) {
    const Problem *problem = partition->problem;
    const int *at = design->at;
    return has_cells_for(partition, design) && (!at[MAPPED] || may_be_mapped(problem)) &&
           (!at[VELOCITIES] || may_be_second_order(problem, at[HIDDEN])) &&
           (!at[SMOOTH] || may_be_smooth(partition)) && (!at[LIMITED] || may_be_limited(problem)) &&
           (!at[OBSERVED] || (!partition->whole_runs && !problem->system->effect_count)) &&
           (!at[LONG_WINDOWS] || problem->settings.window == UNSET) &&
           at[PATIENCE] <= budget_of(problem)->most_patience;
}

static const System *with_output_map(Arena *arena, const Partition *partition, int hidden) {
    const System *given = partition->problem->system;
    System *system = draft_known_part(arena, given);
    if (arena->failed) return nullptr;
    system->state_count = 0;
    system_add_hidden(system, given->state_count + hidden);
    for (int j = 0; j < system->output_count; j++) {
        int mean =
            graph_number(&system->graph, rounded(partition->summary->outputs[j].values.mean, 12));
        system->outputs[j].value = written(system, OP_ADD, mean, system_call_open_net(system));
        system->outputs[j].state = NONE;
        system_add_statement(system, STATEMENT_OBSERVE, j);
    }
    return system;
}

static const System *with_velocities(Arena *arena, const System *given) {
    System *system = draft_second_order(arena, given);
    if (system) system->term_count = given->term_count;
    return system;
}

static const char *name_structure(Arena *arena, const System *given, const int *at) {
    static const char *const KINDS[] = {
        [KIND_LINEAR] = "linear", "quadratic", "cubic", "shallow network", "network"};
    Text name = {.arena = arena};
    text_add(&name, "%s",
             at[KIND] == KIND_LINEAR && !system_is_blank(given) ? "the equations with linear nets"
                                                                : KINDS[at[KIND]]);
    if (at[WIDENED]) text_add(&name, " %d times as wide", 1 << at[WIDENED]);
    if (at[MAPPED]) text_add(&name, " with an output map");
    if (at[LAYER] > 0) text_add(&name, ", terms at layer %d", at[LAYER]);
    if (at[LAYER] < 0)
        text_add(&name, ", terms %s",
                 at[LAYER] == LAYER_ALL ? "at all layers" : "on the direct path");
    if (at[VELOCITIES]) text_add(&name, ", second order");
    return name_with(arena, text_string(&name), at[VELOCITIES] ? 0 : at[HIDDEN]);
}

static Form structure_form(Arena *arena, const Partition *partition, const Design *design) {
    const System *given = partition->problem->system;
    const int *at = design->at;
    bool hides = at[MAPPED] || at[VELOCITIES];
    return (Form){name_structure(arena, given, at),
                  at[MAPPED]                ? with_output_map(arena, partition, at[HIDDEN])
                  : at[VELOCITIES]          ? with_velocities(arena, given)
                  : at[KIND] == KIND_LINEAR ? draft_known_part(arena, given)
                                            : nullptr,
                  .hidden = hides ? 0 : at[HIDDEN],
                  .degree = is_polynomial(design) ? at[KIND] : 0,
                  .open_layer = at[KIND] == KIND_DEEP ? at[LAYER] : LAYER_DIRECT,
                  .shallow = at[KIND] == KIND_SHALLOW,
                  .widened = at[WIDENED] - is_driven(partition),
                  .mapped = at[MAPPED],
                  .hides = hides};
}

Form design_form(Arena *arena, const Partition *partition, const Design *design) {
    static const char *const VARIATIONS[] = {[SMOOTH] = "smooth inputs",
                                             "saturating",
                                             "prediction errors",
                                             "long windows",
                                             "free starts"};
    const int *at = design->at;
    Form form = design->formula ? *design->formula : structure_form(arena, partition, design);
    Text name = {.arena = arena};
    text_add(&name, "%s", form.name);
    for (int feature = STRUCTURE; feature < COUNT_OF(VARIATIONS); feature++)
        if (at[feature]) text_add(&name, ", %s", VARIATIONS[feature]);
    if (at[PATIENCE]) text_add(&name, ", trained %d times as long", 1 << at[PATIENCE]);
    if (at[FIRMNESS]) text_add(&name, ", penalty times %g", pow(10, at[FIRMNESS]));
    form.name = text_string(&name);
    form.traits = (Traits){at[SMOOTH], at[LIMITED]};
    form.observed = at[OBSERVED];
    form.long_windows |= at[LONG_WINDOWS];
    form.free_starts = at[FREE_STARTS];
    form.patience = at[PATIENCE];
    form.firmness = at[FIRMNESS];
    return form;
}

Form settling_form(Arena *arena, const Partition *partition) {
    const Summary *summary = partition->summary;
    System *system = draft_known_part(arena, partition->problem->system);
    if (arena->failed) return (Form){};
    const char *rate = system_unused_stem(system, arena, "rate"),
               *level = system_unused_stem(system, arena, "level");
    for (int i = 0; i < system->state_count; i++) {
        if (system->states[i].rate != NO_NODE) continue;
        Bounds rates = {0, rounded(2 / fmin(summary->step, summary->time_scale), 3)};
        int speed =
            add_numbered_param(system, rate, i + 1, rounded(0.2 / summary->time_scale, 3), rates);
        int mean = graph_number(
            &system->graph, rounded(summary->outputs[system->states[i].output].values.mean, 12));
        int target = system_define(system, text_format(arena, "%s%d", level, i + 1), mean, true);
        system_set_rate(
            system, i,
            written(system, OP_MUL, speed,
                    written(system, OP_SUB, target, graph_leaf(&system->graph, OP_STATE, i))));
    }
    return (Form){"settling to the mean", system, .resigned = true};
}
