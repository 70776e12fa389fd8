#include "discover/search.h"

#include "discover/formulas.h"
#include "discover/tried.h"
#include "select/schedule.h"

/* ---- Where the search stands ---- */

static bool is_nonlinear(const Candidate *candidate) {
    return !is_linear(candidate) && !candidate->form.resigned;
}

static bool is_formula(const Candidate *candidate) {
    return !candidate->model->params_at;
}

static bool is_overfitted(const Candidate *candidate) {
    return candidate->score > OVERFITTED * candidate->fit;
}

static bool is_thorough(const Search *search) {
    return search->problem->settings.effort == EFFORT_THOROUGH;
}

/* More states could add nothing, or too little. */
static bool has_states_enough(Search *search) {
    const Candidate *leader = selection_leader(search->selection);
    return leader &&
           (leaves_only_noise(search->partition, leader->folds) ||
            (leader->score < GOOD_ENOUGH && (is_formula(leader) || !states_added(search, leader))));
}

/* A formula or a linear model leaves only noise, and so no network could do better. */
static bool is_explained(Search *search) {
    const Candidate *leader = selection_leader(search->selection);
    return leader && (is_formula(leader) || is_linear(leader)) && !is_thorough(search) &&
           leaves_only_noise(search->partition, leader->folds);
}

/* Not even the nearest rows can be forecast, so more effort would only fit the noise. */
static bool is_hopeless(Search *search) {
    const Candidate *leader = selection_leader(search->selection);
    return leader && (leader->form.resigned ||
                      leader->score > NO_BETTER_THAN_THE_MEAN * constant_score(search->partition));
}

static bool may_be_plain(const Search *search) {
    return search->problem->system->net_count && !wants_network(search->problem);
}

static bool may_be_nonlinear(Search *search) {
    return search->problem->system->net_count && search->problem->settings.form != FORM_LINEAR &&
           !is_explained(search);
}

/* The hidden states that the nonlinear forms get next, or NONE: one more than suits them best so
 * far, or more while they have too little freedom; and then as many as the linear model has. */
static int next_order(Search *search) {
    const Candidate *linear = selection_simplest(search->selection, is_linear),
                    *nonlinear = selection_best(search->selection, is_nonlinear),
                    *leader = selection_leader(search->selection);
    if (!may_be_nonlinear(search)) return NONE;
    int most = (nonlinear ? states_added(search, nonlinear) : 0) +
               (nonlinear && is_overfitted(nonlinear) ? 1 : STATES_AHEAD);
    int usual = linear && !is_hopeless(search) ? states_added(search, linear) : 0;
    if (has_states_enough(search)) most = states_added(search, leader), usual = 0;
    for (int hidden = 0; hidden <= search->most_hidden; hidden++)
        if (!search->swept[hidden] && (hidden <= most || hidden == usual)) return hidden;
    return NONE;
}

/* ---- The edits ---- */

static void first_models(Search *search) {
    Selection *selection = search->selection;
    if (selection->count) return;
    if (!search->problem->system->net_count) {
        (void)selection_enter(selection, (Form){.name = "the given equations"}, search->err);
        return;
    }
    search_enter(search, fresh_design(search, KIND_LINEAR, 0), nullptr);
    if (search->partition->feedback)
        search_enter(search, design_with(fresh_design(search, KIND_LINEAR, 0), OBSERVED, true),
                     nullptr);
    if (search->err->status != ODEFIT_OK || !may_be_plain(search) || !may_be_nonlinear(search) ||
        !knows_no_physics(search->problem) || !model_fully_measured(selection->candidates->model))
        return;
    Form settling = settling_form(selection->arena, search->partition);
    if (arena_ok(selection->arena, search->err))
        (void)selection_enter(selection, settling, search->err);
}

static void seek_formulas(Search *search, int hidden, Discoveries *found) {
    const Candidate *leader = selection_leader(search->selection);
    if (search->sought[hidden] || !may_be_plain(search) ||
        search->problem->settings.form == FORM_LINEAR)
        return;
    search->sought[hidden] = true;
    search->selection->traits = leader ? leader->form.traits : (Traits){};
    (void)enter_found_terms(search->selection, hidden, found, search->err);
    search->selection->traits = (Traits){};
}

static void found_terms(Search *search) {
    seek_formulas(search, 0, &search->found);
}

static void vary_readings(Search *search, const Candidate *candidate) {
    search_vary(search, candidate, SMOOTH, true);
    search_vary(search, candidate, LIMITED, true);
}

static void readings_of_a_formula(Search *search) {
    const Candidate *leader = selection_leader(search->selection);
    if (leader && is_formula(leader)) vary_readings(search, leader);
}

/* One order at a time, in the variation that does best. */
static void add_linear_state(Search *search, const Candidate *linear) {
    int order = linear ? states_added(search, linear) : MOST_HIDDEN,
        entered = search->selection->count;
    for (int hidden = order + 1; hidden <= min_int(order + STATES_AHEAD, search->most_hidden) &&
                                 entered == search->selection->count;
         hidden++)
        search_enter(search, design_with(design_of(search, linear), HIDDEN, hidden), nullptr);
}

static void linear_states(Search *search) {
    if (has_states_enough(search)) return;
    add_linear_state(search, selection_simplest(search->selection, is_linear));
    add_linear_state(search, selection_causal(search->selection));
}

/* Without inputs they would only add up sines, and can wait. */
static void linear_states_if_driven(Search *search) {
    if (is_driven(search->partition)) linear_states(search);
}

static void linear_variations(Search *search) {
    const Candidate *linear = selection_simplest(search->selection, is_linear);
    if (!linear || !is_driven(search->partition) || is_explained(search)) return;
    vary_readings(search, linear);
    search_vary(search, linear, OBSERVED, true);
    if (may_be_plain(search)) search_vary(search, linear, MAPPED, true);
    if (selection_causal(search->selection))
        vary_readings(search, selection_causal(search->selection));
}

static void linear_states_first(Search *search) {
    if (next_order(search) != 0) linear_states(search);
}

static void linear_start(Search *search) {
    int hidden = next_order(search);
    Design design = fresh_design(search, KIND_LINEAR, hidden);
    if (hidden != NONE && !find_tried(search, &design, KIND)) search_enter(search, design, nullptr);
}

static void plain_equations(Search *search) {
    int hidden = next_order(search);
    if (hidden == NONE || !may_be_plain(search) ||
        (!hidden && model_fully_measured(search->selection->candidates->model)))
        return;
    seek_formulas(search, hidden, &(Discoveries){});
    for (Kind kind = KIND_QUADRATIC; kind <= KIND_CUBIC; kind++) {
        Design design = fresh_design(search, kind, hidden);
        if (!find_tried(search, &design, KIND)) search_enter(search, design, nullptr);
    }
}

/* Terms that name no layer are tried at each, then on the direct path, and then at all at once.
 * Later networks put them where they did best. */
static void enter_deep_networks(Search *search, Design design) {
    const System *system = search->problem->system;
    int depth = or_else(search->problem->settings.layers.depth, 2);
    const Candidate *best = nullptr, *c = search->selection->candidates;
    bool open = false;
    design.at[OBSERVED] = false;
    if (design.at[HIDDEN] > budget_of(search->problem)->most_deep_hidden) return;
    for (const Design *d = search->designs; d != search->designs + search->selection->judged;
         d++, c++)
        if (d->at[KIND] == KIND_DEEP && (!best || c->score < best->score)) best = c;
    for (int i = 0; i < system->term_count; i++)
        open |= system->terms[i].layer == LAYER_OPEN;
    for (int layer = 1; open && !best && layer <= max_int(depth + (depth > 1), 1); layer++)
        search_enter(search,
                     design_with(design, LAYER,
                                 layer < depth              ? layer
                                 : layer == depth || !depth ? LAYER_DIRECT
                                                            : LAYER_ALL),
                     nullptr);
    design.at[LAYER] = best ? best->form.open_layer : LAYER_OPEN;
    if ((!open || best) && !find_tried(search, &design, KIND))
        search_enter(search, design, nullptr);
}

static void networks(Search *search) {
    int hidden = next_order(search);
    if (hidden == NONE) return;
    search->swept[hidden] = true;
    Design design = fresh_design(search, KIND_SHALLOW, hidden);
    if (!may_be_plain(search)) {
        enter_deep_networks(search, design_with(design, KIND, KIND_DEEP));
        return;
    }
    search_enter(search, design, nullptr);
    search_enter(search, design_with(design, VELOCITIES, true), nullptr);
    if (search->partition->feedback)
        search_enter(search, design_with(design, OBSERVED, true), nullptr);
    if (linear_parent(search, hidden, true))
        search_enter(search, design_with(design, MAPPED, true), nullptr);
}

static void deep_networks_of_given_states(Search *search) {
    const Candidate *leader = selection_leader(search->selection);
    if (!may_be_plain(search) || !may_be_nonlinear(search) || !search->swept[0] ||
        is_hopeless(search) || (leader && states_added(search, leader)))
        return;
    Form mixed = {"leading terms and a network", search->found.mixed.system,
                  .provenance = search->found.mixed.provenance, .found = true,
                  .net_size = search->found.net_size};
    search->found.mixed.system = nullptr;
    enter_deep_networks(search, fresh_design(search, KIND_DEEP, 0));
    if (mixed.system && search->err->status == ODEFIT_OK)
        (void)selection_enter(search->selection, mixed, search->err);
}

static void terms_of_the_network(Search *search) {
    if (!search->read) (void)enter_network_formulas(search->selection, search->err);
    search->read = true;
}

/* The leader, unless its residuals are noise or it takes no steps that could be varied. */
static const Candidate *leader_to_vary(Search *search) {
    const Candidate *leader = selection_leader(search->selection);
    return leader && leader->schedule.trajectory.lm_steps && !leader->form.resigned &&
                   !leaves_only_noise(search->partition, leader->folds)
               ? leader
               : nullptr;
}

/* While it is too small, a driven network grows a state at a time, which keeps all that it has
 * learned. */
static void grow_the_leader(Search *search) {
    const Candidate *leader = leader_to_vary(search), *from = leader;
    if (!leader || !is_driven(search->partition) || !can_grow(leader) || is_overfitted(leader) ||
        states_added(search, leader) < STATES_AHEAD)
        return;
    int most = min_int(states_added(search, leader) + STATES_AHEAD, search->most_hidden);
    for (int hidden = states_added(search, leader) + 1; from && can_grow(from) && hidden <= most;
         hidden++) {
        Design design =
            design_with(design_with(design_of(search, from), HIDDEN, hidden), PATIENCE, 0);
        const Candidate *tried = find_tried(search, &design, KIND);
        search->swept[hidden] = true;
        if (!tried) search_enter(search, design, from);
        from = tried;
    }
}

static void longer_training(Search *search) {
    const Candidate *leader = leader_to_vary(search);
    if (leader && has_hidden_layers(leader->model) && !is_overfitted(leader))
        search_vary(search, leader, PATIENCE, leader->form.patience + 1);
}

static void variations(Search *search) {
    const Candidate *leader = leader_to_vary(search);
    if (!leader) return;
    vary_readings(search, leader);
    if (leader->schedule.seen_rows && !is_overfitted(leader))
        search_vary(search, leader, FREE_STARTS, true);
    if (leader->folds->facts->correlation < WHITE_RESIDUALS) return;
    /* Data that give derivatives hold no disturbance to speak of. */
    if (!phase_runs(leader->schedule.derivative)) search_vary(search, leader, OBSERVED, true);
    if (2 * leader->schedule.last_window < search->partition->horizon && !leader->form.observed)
        search_vary(search, leader, LONG_WINDOWS, true);
    if (!is_formula(leader) && !is_linear(leader))
        search_vary(search, leader, FIRMNESS,
                    leader->form.firmness + (is_overfitted(leader) ? 1 : -1));
}

static void larger_networks(Search *search) {
    const Candidate *leader = leader_to_vary(search);
    if (!leader || !leader->form.shallow || (is_overfitted(leader) && !is_thorough(search))) return;
    Design design = design_of(search, leader);
    if (lm_affordability(search->partition, 2 * leader->model->field_size) == 1)
        search_vary(search, leader, WIDENED, design.at[WIDENED] + 1);
    if (!design.at[VELOCITIES])
        enter_deep_networks(search, design_with(fresh_design(search, KIND_DEEP, design.at[HIDDEN]),
                                                MAPPED, design.at[MAPPED]));
}

static const struct {
    const char *stage;
    void (*enter)(Search *search);
} EDITS[] = {
    {"Trying a first model", first_models},
    {"Trying the found terms", found_terms},
    {"Trying other readings of the columns", readings_of_a_formula},
    {"Trying a linear model", linear_states_if_driven},
    {"Trying variations of the linear model", linear_variations},
    {"Trying a linear model", linear_states_first},
    {"Trying networks", deep_networks_of_given_states},
    {"Growing the leader", grow_the_leader},
    {"Trying a linear model", linear_start},
    {"Trying plain equations", plain_equations},
    {"Trying networks", networks},
    {"Trying the network's terms", terms_of_the_network},
    {"Training the leader for longer", longer_training},
    {"Trying variations of the leader", variations},
    {"Trying larger networks", larger_networks},
};

[[nodiscard]] static bool judge(Search *search, const char *stage) {
    Selection *selection = search->selection;
    const Candidate *last = selection->candidates + selection->count - 1;
    for (int c = selection->judged; c < selection->count; c++)
        if (search->designs[c].at[KIND] == KIND_FORMULA && !search->designs[c].formula)
            search->designs[c] = design_of_formula(&selection->candidates[c].form);
    return selection_judge(
        selection, name_with(selection->arena, stage, states_added(search, last)), search->err);
}

static int most_hidden(const Partition *partition) {
    const Problem *problem = partition->problem;
    const System *system = problem->system;
    bool open =
        problem->settings.hidden == UNSET && problem->settings.method != METHOD_DERIVATIVE &&
        system->open_count && partition->held_out &&
        lm_affordability(partition,
                         system->state_count * (system->state_count + system->input_count)) == 1;
    return open ? min_int(budget_of(problem)->most_hidden, MAX_STATES - system->state_count) : 0;
}

bool search(Selection *selection, Error *err) {
    const Partition *partition = selection->partition;
    Search *self = NEW(selection->arena, Search, 1);
    if (!arena_ok(selection->arena, err)) return false;
    *self = (Search){selection, partition, partition->problem, err,
                     .most_hidden = most_hidden(partition)};
    for (int e = 0; e < COUNT_OF(EDITS); e++) {
        if (selection_is_solved(selection) && EDITS[e].enter != found_terms)
            continue; /* they may be fewer */
        EDITS[e].enter(self);
        if (err->status != ODEFIT_OK) return false;
        if (selection->judged == selection->count) continue;
        if (!judge(self, EDITS[e].stage)) return false;
        e = -1;
    }
    return true;
}
