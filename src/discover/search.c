#include "discover/search.h"

#include "discover/forms.h"
#include "discover/formulas.h"
#include "discover/variations.h"
#include "select/schedule.h"
#include "select/score.h"
#include "select/subsample.h"

/* While the leader is off by this much, one state that does not help does not end the search, and
 * networks are also trained from scratch. */
constexpr double STILL_POOR = 0.25;
/* In the columns' scales: with more noise than this, no velocity can be estimated. */
constexpr double SMOOTH_ENOUGH = 0.2;
/* Under this, a state could add too little to be worth the warm-up that it needs. */
constexpr double GOOD_ENOUGH = 0.01;
/* A linear model's order stops growing after some states that each fail to take this share off. */
constexpr double LINEAR_GAIN = 0.93;

constexpr int IDLE_LINEAR_STATES = 2;
constexpr int CELLS_PER_LINEAR_WEIGHT = 4;
constexpr int YARDSTICK_ROWS = 256;
constexpr int YARDSTICK_SPANS = 64;

typedef struct {
    Selection *selection;
    const Problem *problem;
    bool free_form;
    int most; /* hidden states to add */
    const Candidate
        *linear[MOST_HIDDEN + 1]; /* by their hidden states; nullptr where there is none */
    int linear_order;             /* the hidden states of the best of them */
} Search;

static int states_added(const Search *search, const Candidate *candidate) {
    return candidate->model->system.state_count - search->problem->system->state_count;
}

static bool is_satisfied(Selection *selection) {
    const Candidate *leader = selection_leader(selection);
    return leader &&
           (leaves_only_noise(selection->partition, leader->folds) || leader->score < GOOD_ENOUGH);
}

/* Not even the nearest rows can be forecast, so more effort would only fit the noise. */
static bool is_hopeless(Selection *selection) {
    const Candidate *leader = selection_leader(selection);
    return leader &&
           (leader->form.resigned ||
            leader->score > NO_BETTER_THAN_THE_MEAN * constant_score(selection->partition));
}

static bool is_poor(Selection *selection) {
    const Candidate *leader = selection_leader(selection);
    return !leader || (leader->score > STILL_POOR && !is_hopeless(selection));
}

static const Candidate *as_parent(const Candidate *linear) {
    return linear && linear->finished && isfinite(linear->score) &&
                   takes_a_state_space(linear->model)
               ? linear
               : nullptr;
}

[[nodiscard]] static bool add_linear(Search *search, int hidden, Error *err) {
    if (search->linear[hidden]) return true;
    const Candidate *parent = hidden ? as_parent(search->linear[hidden - 1]) : nullptr;
    search->linear[hidden] = enter_linear(search->selection, hidden, parent, err);
    return search->linear[hidden] &&
           selection_judge(search->selection,
                           name_with(search->selection, "Trying a linear model", hidden), err);
}

/* Linear models are cheap, so they go further than the others, and show how many states to try. */
[[nodiscard]] static bool climb_linear_orders(Search *search, Error *err) {
    const System *system = search->problem->system;
    size_t cells =
        spans_rows(search->selection->partition->searched) * (size_t)system->output_count;
    for (int hidden = 1; hidden <= search->most; hidden++) {
        size_t states = (size_t)system->state_count + hidden;
        if (hidden > search->linear_order + IDLE_LINEAR_STATES + (system->input_count > 0) ||
            states * (states + system->input_count + 1) * CELLS_PER_LINEAR_WEIGHT > cells)
            break;
        if (!add_linear(search, hidden, err)) return false;
        const Candidate *best = search->linear[search->linear_order];
        if (!best->finished || !(search->linear[hidden]->score >= LINEAR_GAIN * best->score))
            search->linear_order = hidden;
        if (is_satisfied(search->selection)) break;
    }
    if (!search->free_form) return true;
    Form mapped = {"linear", .degree = 1,
                   .parent = as_parent(search->linear[search->linear_order])};
    return (!mapped.parent ||
            enter_output_map(search->selection, search->linear_order, mapped, err)) &&
           selection_judge(search->selection, "Trying feed-through", err) &&
           try_traits(search->selection, err);
}

/* Forms that need no Adam: they set out from the linear model, or from rest. */
[[nodiscard]] static bool try_light_forms(Search *search, int hidden, bool polynomials,
                                          Error *err) {
    Selection *selection = search->selection;
    const Candidate *parent = as_parent(search->linear[hidden]);
    Form shallow = {"shallow network", .shallow = true}, mapped = shallow;
    Discoveries found;
    mapped.parent = shallow.parent = parent;
    if (!search->free_form) return true;
    bool second = may_be_second_order(search->problem, hidden);
    if (second && selection->partition->noise < SMOOTH_ENOUGH &&
        !enter_found_terms(selection, SECOND_ORDER, &found, err))
        return false;
    if ((polynomials && !enter_polynomials(selection, hidden, parent, err)) ||
        !selection_judge(selection, name_with(selection, "Trying plain equations", hidden), err))
        return false;
    if (selection_is_solved(selection)) return true;
    return (!second || enter_second_order(selection, shallow, err)) &&
           enter_shallow_network(selection, hidden, parent, err) &&
           (!parent || !polynomials || enter_output_map(selection, hidden, mapped, err)) &&
           selection_judge(selection, name_with(selection, "Trying shallow networks", hidden),
                           err) &&
           try_traits(selection, err);
}

[[nodiscard]] static bool try_deep_networks(Search *search, int hidden, const Discoveries *found,
                                            Error *err) {
    Selection *selection = search->selection;
    Form mixed = {.name = "leading terms and a network",
                  .system = found->with_net,
                  .net_size = found->net_size,
                  .found = true};
    bool maps = search->free_form && (hidden || search->problem->settings.hidden > 0);
    return (!mixed.system || selection_enter(selection, mixed, err)) &&
           enter_deep_networks(selection, hidden, err) &&
           (!maps || enter_output_map(selection, hidden, (Form){.name = "network"}, err)) &&
           selection_judge(selection, name_with(selection, "Trying networks", hidden), err);
}

/* With the given states, that is. Terms that leave only noise have already beaten a shallow one. */
static bool needs_no_deep_network(const Search *search, const Candidate *leader) {
    bool plain = leader->form.found || leader->form.degree == 1;
    return states_added(search, leader) || is_hopeless(search->selection) ||
           (plain && leaves_only_noise(search->selection->partition, leader->folds) &&
            search->problem->settings.effort != EFFORT_THOROUGH);
}

/* In wide data, no network is worth its training once a plain model leaves only noise. */
static bool is_beyond_rivals(Selection *selection) {
    const Candidate *leader = selection_leader(selection);
    return leader && is_wide(selection->partition) &&
           leaves_only_noise(selection->partition, leader->folds) &&
           selection->partition->problem->settings.effort != EFFORT_THOROUGH;
}

[[nodiscard]] static bool search_given_states(Search *search, Error *err) {
    Selection *selection = search->selection;
    bool discovers = search->free_form && can_discover(selection->partition);
    Discoveries found = {};
    search->linear[0] = enter_linear(selection, 0, nullptr, err);
    if (!search->linear[0] || (discovers && knows_no_physics(search->problem) && model_fully_measured(search->linear[0]->model) && !enter_settling(selection, err)) ||
        !selection_judge(selection, "Trying a linear model", err) ||
        (discovers && !enter_found_terms(selection, FIRST_ORDER, &found, err)) ||
        !selection_judge(selection, "Trying the found terms", err) || !try_traits(selection, err))
        return false;
    if (selection_is_solved(selection) || (search->free_form && is_beyond_rivals(selection)))
        return true;
    if (!try_light_forms(search, 0, !discovers, err)) return false;
    if (selection_is_solved(selection)) return true;
    if (!is_satisfied(selection) && !climb_linear_orders(search, err)) return false;
    const Candidate *leader = selection_leader(selection);
    if (search->free_form && leader && needs_no_deep_network(search, leader)) return true;
    return try_deep_networks(search, 0, &found, err);
}

/* After a state that did not help, the search goes on only at the best linear model's order. */
static int next_order(const Search *search, int hidden) {
    const Candidate *leader = selection_leader(search->selection);
    int idle = leader ? hidden - states_added(search, leader) : 0;
    if (is_satisfied(search->selection) && idle >= 0) return NONE;
    if (!hidden || !idle || (idle == 1 && is_poor(search->selection))) return hidden + 1;
    return search->linear_order > hidden && !is_hopeless(search->selection) ? search->linear_order
                                                                            : NONE;
}

[[nodiscard]] static bool search_hidden_states(Search *search, Error *err) {
    Selection *selection = search->selection;
    bool thorough = search->problem->settings.effort == EFFORT_THOROUGH;
    for (int hidden = next_order(search, 0); hidden != NONE && hidden <= search->most;
         hidden = next_order(search, hidden)) {
        const Candidate *leader = selection_leader(selection);
        bool deep_leads = leader && has_hidden_layers(leader->model) &&
                          leader->model->architecture.layers.depth > 1;
        if (!add_linear(search, hidden, err) || !try_light_forms(search, hidden, true, err))
            return false;
        bool deep = !search->free_form || (!selection_is_solved(selection) &&
                                           (thorough || deep_leads || is_poor(selection)));
        if (deep && hidden <= budget_of(search->problem)->most_deep_hidden &&
            !try_deep_networks(search, hidden, &(Discoveries){}, err))
            return false;
    }
    return true;
}

bool search(Selection *selection, Error *err) {
    const Problem *problem = selection->partition->problem;
    const System *system = problem->system;
    Search search = {selection, problem, .free_form = !wants_network(problem)};
    if (!system->net_count)
        return selection_enter(selection, (Form){.name = "the given equations"}, err) &&
               selection_judge(selection, "Fitting the constants", err) &&
               try_traits(selection, err) && try_remedies(selection, err);
    if (problem->settings.hidden == UNSET && problem->settings.method != METHOD_DERIVATIVE &&
        system->open_count && selection->partition->held_out &&
        lm_affordability(selection->partition,
                         system->state_count * (system->state_count + system->input_count)) == 1)
        search.most = min_int(budget_of(problem)->most_hidden, MAX_STATES - system->state_count);
    if (problem->settings.form == FORM_LINEAR)
        return add_linear(&search, 0, err) && try_traits(selection, err) &&
               climb_linear_orders(&search, err) && try_remedies(selection, err);
    return search_given_states(&search, err) && search_hidden_states(&search, err) && enter_network_formulas(selection, err) && selection_judge(selection, "Trying the network's terms", err) && try_remedies(selection, err);
}

/* Each column is a state of its own, or an input. */
[[nodiscard]] static bool plain_columns(Arena *arena, const System *given, System *plain,
                                        Error *err) {
    *plain = system_new(arena);
    for (int j = 0; j < given->output_count; j++) {
        int state = system_add_state(plain, given->outputs[j].name, false);
        if (!arena->failed)
            system_add_output(plain, given->outputs[j].name,
                              graph_leaf(&plain->graph, OP_STATE, state));
    }
    for (int i = 0; i < given->input_count; i++)
        (void)PUSH(arena, plain->inputs, plain->input_count, (Input){given->inputs[i].name});
    return system_complete(plain, err);
}

bool linear_yardstick(const Problem *given, int hidden, double *score, Error *err) {
    Arena arena = {};
    Subsample subsample;
    System plain;
    Partition partition;
    Selection *selection = NEW(&arena, Selection, 1);

    bool ok = subsample_make(&arena, given, given->robust, &subsample, err) &&
              partition_make(&arena, &subsample.problem, &partition, err) &&
              plain_columns(&arena, given->system, &plain, err);
    if (ok) {
        *selection = (Selection){.arena = &arena, .partition = &partition};
        subsample.problem.system = &plain;
        subsample.problem.settings = settings_unset();
        if (!partition.held_out)
            partition.folds->train = spans_sample(
                &arena, spans_tile(&arena, partition.searched, YARDSTICK_ROWS), YARDSTICK_SPANS);
        ok = enter_linear(selection, hidden, nullptr, err) &&
             selection_judge(selection, "Fitting a linear model", err);
        *score = selection->candidates->score;
        selection_end(selection, nullptr);
    }
    arena_free(&arena);
    return ok;
}
