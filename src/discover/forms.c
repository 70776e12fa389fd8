#include "discover/forms.h"

#include "discover/edits.h"
#include "system/monomials.h"

constexpr int MOST_POLYNOMIAL_WEIGHTS = 300;
constexpr int CELLS_PER_WEIGHT = 3;

const char *name_with(Selection *selection, const char *name, int hidden) {
    if (!hidden) return name;
    return text_format(selection->arena, "%s, %s", name,
                       counted((size_t)hidden, "hidden state").text);
}

[[nodiscard]] static bool enter(Selection *selection, Form form, Error *err) {
    return arena_ok(selection->arena, err) && selection_enter(selection, form, err);
}

Candidate *enter_linear(Selection *selection, int hidden, const Candidate *parent, Error *err) {
    const Problem *problem = selection->partition->problem;
    bool plain = system_is_blank(problem->system);
    Form form = {name_with(selection, plain ? "linear" : "the equations with linear nets", hidden),
                 draft_known_part(selection->arena, problem->system),
                 hidden,
                 .degree = 1,
                 .open_layer = LAYER_DIRECT,
                 .parent = parent};
    Candidate *candidate =
        arena_ok(selection->arena, err) ? selection_enter(selection, form, err) : nullptr;
    if (candidate) candidate->yardstick = wants_network(problem);
    return candidate;
}

bool enter_settling(Selection *selection, Error *err) {
    const Summary *summary = selection->partition->summary;
    Arena *arena = selection->arena;
    System *system = draft_known_part(arena, selection->partition->problem->system);
    if (!arena_ok(arena, err)) return false;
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
    return enter(selection, (Form){"settling to the mean", system, .resigned = true}, err);
}

bool enter_polynomials(Selection *selection, int hidden, const Candidate *parent, Error *err) {
    static const char *const NAMES[] = {[2] = "quadratic", [3] = "cubic"};
    const Partition *partition = selection->partition;
    const System *system = partition->problem->system;
    int states = system->state_count + hidden;
    double cells = (double)spans_rows(partition->searched) * system->output_count;
    for (int degree = 2; degree <= 3 && system->open_count; degree++) {
        double weights = monomial_count(states + system->input_count, degree) * states;
        Form form = {name_with(selection, NAMES[degree], hidden), .hidden = hidden,
                     .degree = degree, .open_layer = LAYER_DIRECT, .parent = parent};
        if (weights <= fmin(MOST_POLYNOMIAL_WEIGHTS, cells / CELLS_PER_WEIGHT) &&
            !enter(selection, form, err))
            return false;
    }
    return true;
}

bool enter_shallow_network(Selection *selection, int hidden, const Candidate *parent, Error *err) {
    return enter(selection,
                 (Form){name_with(selection, "shallow network", hidden), .hidden = hidden,
                        .open_layer = LAYER_DIRECT, .shallow = true, .parent = parent},
                 err);
}

static int best_layer(const Selection *selection) {
    const Candidate *best = nullptr;
    for (const Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
         c++)
        if (!c->form.degree && !c->form.system && !c->form.shallow &&
            (!best || c->score < best->score))
            best = c;
    return best ? best->form.open_layer : LAYER_OPEN;
}

static bool has_open_terms(const System *equations) {
    for (int i = 0; i < equations->term_count; i++)
        if (equations->terms[i].layer == LAYER_OPEN) return true;
    return false;
}

/* The last hidden layer is the direct path to the output. After it comes all of them at once. */
bool enter_deep_networks(Selection *selection, int hidden, Error *err) {
    const Problem *problem = selection->partition->problem;
    int depth = problem->settings.layers.depth == UNSET ? 2 : problem->settings.layers.depth;
    Form form = {name_with(selection, "network", hidden), .hidden = hidden,
                 .open_layer = best_layer(selection)};
    if (!has_open_terms(problem->system) || form.open_layer != LAYER_OPEN)
        return enter(selection, form, err);
    for (int layer = 1; layer <= max_int(depth + (depth > 1), 1); layer++) {
        form.open_layer = layer < depth              ? layer
                          : layer == depth || !depth ? LAYER_DIRECT
                                                     : LAYER_ALL;
        const char *place = form.open_layer == LAYER_DIRECT ? "on the direct path"
                            : form.open_layer == LAYER_ALL
                                ? "at all layers"
                                : text_format(selection->arena, "at layer %d", layer);
        form.name =
            name_with(selection, text_format(selection->arena, "network, terms %s", place), hidden);
        if (!enter(selection, form, err)) return false;
    }
    return true;
}

bool may_be_second_order(const Problem *problem, int hidden) {
    const System *system = problem->system;
    for (int j = 0; j < system->output_count; j++)
        if (problem->summary->outputs[j].first_only) return false;
    bool read[system->state_count] = {};
    for (int i = 0; i < system->term_count;
         i++) /* the hidden states that a term reads would be gone */
        if (!system_mark_leaves(system, system->terms[i].value, OP_STATE, read) ||
            memchr(read + system->output_count, true,
                   (size_t)(system->state_count - system->output_count)))
            return false;
    return knows_no_physics(problem) && system->state_count + hidden == 2 * system->output_count;
}

bool enter_second_order(Selection *selection, Form form, Error *err) {
    const System *given = selection->partition->problem->system;
    System *system = draft_second_order(selection->arena, given);
    if (!arena_ok(selection->arena, err)) return false;
    system->term_count = given->term_count;
    form.name = text_format(selection->arena, "%s, second order", form.name);
    form.system = system;
    form.open_layer = LAYER_DIRECT;
    form.hides = true;
    return enter(selection, form, err);
}

bool enter_output_map(Selection *selection, int hidden, Form form, Error *err) {
    const Problem *problem = selection->partition->problem;
    const System *given = problem->system;
    Arena *arena = selection->arena;
    if (!given->input_count || given->term_count || !knows_no_physics(problem)) return true;
    for (int i = 0; i < given->state_count; i++)
        if (is_bounded(given->states[i].bounds)) return true;
    for (int i = 0; i < given->graph.count; i++) /* a noise law would go on reading the state */
        if (given->graph.nodes[i].op == OP_COLUMN) return true;
    System *system = draft_known_part(arena, given);
    if (!arena_ok(arena, err)) return false;
    system->state_count = 0;
    system_add_hidden(system, given->state_count + hidden);
    for (int j = 0; j < system->output_count; j++) {
        int mean = graph_number(&system->graph,
                                rounded(selection->partition->summary->outputs[j].values.mean, 12));
        system->outputs[j].value = written(system, OP_ADD, mean, system_call_open_net(system));
        system->outputs[j].state = NONE;
        system_add_statement(system, STATEMENT_OBSERVE, j);
    }
    form.name =
        name_with(selection, text_format(arena, "%s with an output map", form.name), hidden);
    form.system = system;
    form.hides = true;
    return enter(selection, form, err);
}
