#include "select/search.h"

#include "select/forms.h"
#include "select/schedule.h"
#include "select/score.h"
#include "select/spelling.h"
#include "select/variations.h"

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
    Contest *contest;
    const Problem *problem;
    bool free_form;
    int most;                            /* hidden states to add */
    const Candidate *linear[MAX_STATES]; /* by their hidden states; nullptr where there is none */
    int linear_order;                    /* the hidden states of the best of them */
} Search;

static int states_added(const Search *search, const Candidate *candidate) {
    return candidate->model->equations.state_count - search->problem->equations->state_count;
}

static bool is_satisfied(Contest *contest) {
    const Candidate *leader = contest_leader(contest);
    return leader &&
           (leaves_only_noise(contest->view, leader->folds) || leader->score < GOOD_ENOUGH);
}

/* Not even the nearest rows can be forecast, so more effort would only fit the noise. */
static bool is_hopeless(Contest *contest) {
    const Candidate *leader = contest_leader(contest);
    return leader && (leader->form.resigned ||
                      leader->score > NO_BETTER_THAN_THE_MEAN * constant_score(contest->view));
}

static bool is_poor(Contest *contest) {
    const Candidate *leader = contest_leader(contest);
    return !leader || (leader->score > STILL_POOR && !is_hopeless(contest));
}

static const Candidate *as_parent(const Candidate *linear) {
    return linear && linear->finished && isfinite(linear->score) && takes_a_sketch(linear->model)
               ? linear
               : nullptr;
}

[[nodiscard]] static bool add_linear(Search *search, int hidden, Error *err) {
    if (search->linear[hidden]) return true;
    const Candidate *parent = hidden ? as_parent(search->linear[hidden - 1]) : nullptr;
    search->linear[hidden] = enter_linear(search->contest, hidden, parent, err);
    return search->linear[hidden] &&
           contest_judge(search->contest,
                         name_with(search->contest, "Trying a linear model", hidden), err);
}

/* Linear models are cheap, so they go further than the others, and show how many states to try. */
[[nodiscard]] static bool climb_linear_orders(Search *search, Error *err) {
    const Equations *eq = search->problem->equations;
    size_t cells = spans_rows(search->contest->view->searched) * (size_t)eq->output_count;
    for (int hidden = 1; hidden <= search->most; hidden++) {
        size_t states = (size_t)eq->state_count + hidden;
        if (hidden > search->linear_order + IDLE_LINEAR_STATES + (eq->input_count > 0) ||
            states * (states + eq->input_count + 1) * CELLS_PER_LINEAR_WEIGHT > cells)
            break;
        if (!add_linear(search, hidden, err)) return false;
        const Candidate *best = search->linear[search->linear_order];
        if (!best->finished || !(search->linear[hidden]->score >= LINEAR_GAIN * best->score))
            search->linear_order = hidden;
        if (is_satisfied(search->contest)) break;
    }
    if (!search->free_form) return true;
    Form mapped = {"linear", .degree = 1,
                   .parent = as_parent(search->linear[search->linear_order])};
    return (!mapped.parent ||
            enter_output_map(search->contest, search->linear_order, mapped, err)) &&
           contest_judge(search->contest, "Trying feed-through", err) &&
           try_traits(search->contest, err);
}

/* Forms that need no Adam: they set out from the linear model, or from rest. */
[[nodiscard]] static bool try_light_forms(Search *search, int hidden, bool polynomials,
                                          Error *err) {
    Contest *contest = search->contest;
    const Candidate *parent = as_parent(search->linear[hidden]);
    Form shallow = {"shallow network", .shallow = true}, mapped = shallow;
    Discoveries found;
    mapped.parent = shallow.parent = parent;
    if (!search->free_form) return true;
    bool second = may_be_second_order(search->problem, hidden);
    if (second && contest->view->noise < SMOOTH_ENOUGH &&
        !enter_found_terms(contest, SECOND_ORDER, &found, err))
        return false;
    if ((polynomials && !enter_polynomials(contest, hidden, parent, err)) ||
        !contest_judge(contest, name_with(contest, "Trying plain equations", hidden), err))
        return false;
    if (contest_is_solved(contest)) return true;
    return (!second || enter_second_order(contest, shallow, err)) &&
           enter_shallow_network(contest, hidden, parent, err) &&
           (!parent || !polynomials || enter_output_map(contest, hidden, mapped, err)) &&
           contest_judge(contest, name_with(contest, "Trying shallow networks", hidden), err) &&
           try_traits(contest, err);
}

[[nodiscard]] static bool try_deep_networks(Search *search, int hidden, const Discoveries *found,
                                            Error *err) {
    Contest *contest = search->contest;
    Form mixed = {.name = "leading terms and a network",
                  .text = found->with_net,
                  .net_size = found->net_size,
                  .found = true};
    bool maps = search->free_form && (hidden || search->problem->wishes.hidden > 0);
    return (!mixed.text || contest_enter(contest, mixed, err)) &&
           enter_deep_networks(contest, hidden, err) &&
           (!maps || enter_output_map(contest, hidden, (Form){.name = "network"}, err)) &&
           contest_judge(contest, name_with(contest, "Trying networks", hidden), err);
}

/* With the given states, that is. Terms that leave only noise have already beaten a shallow one. */
static bool needs_no_deep_network(const Search *search, const Candidate *leader) {
    bool plain = leader->form.found || leader->form.degree == 1;
    return states_added(search, leader) || is_hopeless(search->contest) ||
           (plain && leaves_only_noise(search->contest->view, leader->folds) &&
            search->problem->wishes.effort != EFFORT_THOROUGH);
}

/* In wide data, no network is worth its training once a plain model leaves only noise. */
static bool is_beyond_rivals(Contest *contest) {
    const Candidate *leader = contest_leader(contest);
    return leader && is_wide(contest->view) && leaves_only_noise(contest->view, leader->folds) &&
           contest->view->problem->wishes.effort != EFFORT_THOROUGH;
}

[[nodiscard]] static bool search_given_states(Search *search, Error *err) {
    Contest *contest = search->contest;
    bool discovers = search->free_form && can_discover(contest->view);
    Discoveries found = {};
    search->linear[0] = enter_linear(contest, 0, nullptr, err);
    if (!search->linear[0] || (discovers && !enter_settling(contest, err)) ||
        !contest_judge(contest, "Trying a linear model", err) ||
        (discovers && !enter_found_terms(contest, FIRST_ORDER, &found, err)) ||
        !contest_judge(contest, "Trying the found terms", err) || !try_traits(contest, err))
        return false;
    if (contest_is_solved(contest) || (search->free_form && is_beyond_rivals(contest))) return true;
    if (!try_light_forms(search, 0, !discovers, err)) return false;
    if (contest_is_solved(contest)) return true;
    if (!is_satisfied(contest) && !climb_linear_orders(search, err)) return false;
    const Candidate *leader = contest_leader(contest);
    if (search->free_form && leader && needs_no_deep_network(search, leader)) return true;
    return try_deep_networks(search, 0, &found, err);
}

/* After a state that did not help, the search goes on only at the best linear model's order. */
static int next_order(const Search *search, int hidden) {
    const Candidate *leader = contest_leader(search->contest);
    int idle = leader ? hidden - states_added(search, leader) : 0;
    if (is_satisfied(search->contest) && idle >= 0) return NONE;
    if (!hidden || !idle || (idle == 1 && is_poor(search->contest))) return hidden + 1;
    return search->linear_order > hidden && !is_hopeless(search->contest) ? search->linear_order
                                                                          : NONE;
}

[[nodiscard]] static bool search_hidden_states(Search *search, Error *err) {
    Contest *contest = search->contest;
    bool thorough = search->problem->wishes.effort == EFFORT_THOROUGH;
    for (int hidden = next_order(search, 0); hidden != NONE && hidden <= search->most;
         hidden = next_order(search, hidden)) {
        const Candidate *leader = contest_leader(contest);
        bool deep_leads = leader && has_hidden_layers(leader->model) &&
                          leader->model->architecture.layers.depth > 1;
        if (!add_linear(search, hidden, err) || !try_light_forms(search, hidden, true, err))
            return false;
        bool deep = !search->free_form ||
                    (!contest_is_solved(contest) && (thorough || deep_leads || is_poor(contest)));
        if (deep && hidden <= budget_of(search->problem)->most_deep_hidden &&
            !try_deep_networks(search, hidden, &(Discoveries){}, err))
            return false;
    }
    return true;
}

bool search(Contest *contest, Error *err) {
    const Problem *problem = contest->view->problem;
    const Equations *eq = problem->equations;
    Search search = {contest, problem, .free_form = !wants_network(problem)};
    if (!eq->net_count)
        return contest_enter(contest, (Form){.name = "the given equations"}, err) &&
               contest_judge(contest, "Fitting the constants", err) && try_traits(contest, err) &&
               try_remedies(contest, err);
    if (problem->wishes.hidden == UNSET && problem->wishes.method != METHOD_DERIVATIVE &&
        eq->open_count && contest->view->held_out &&
        lm_affordability(contest->view, eq->state_count * (eq->state_count + eq->input_count)) == 1)
        search.most = min_int(budget_of(problem)->most_hidden, MAX_STATES - eq->state_count);
    if (problem->wishes.form == FORM_LINEAR)
        return add_linear(&search, 0, err) && try_traits(contest, err) &&
               climb_linear_orders(&search, err) && try_remedies(contest, err);
    return search_given_states(&search, err) && search_hidden_states(&search, err) &&
           try_remedies(contest, err);
}

static const char *plain_columns(Arena *arena, const Equations *eq) {
    Text text = {.arena = arena};
    for (int j = 0; j < eq->output_count; j++)
        text_add(&text, "state %s\n", name_in_equations(arena, eq->outputs[j].name));
    for (int i = 0; i < eq->input_count; i++)
        text_add(&text, "input %s\n", name_in_equations(arena, eq->inputs[i].name));
    return text_string(&text);
}

bool linear_yardstick(const Problem *given, int hidden, double *score, Error *err) {
    Arena arena = {};
    Problem problem = *given;
    Equations plain;
    View view;
    Contest *contest = NEW(&arena, Contest, 1);
    Source source = {"the columns", plain_columns(&arena, given->equations)};
    bool ok =
        view_make(&arena, &problem, &view, err) && equations_parse(&arena, &source, 1, &plain, err);
    if (ok) {
        *contest = (Contest){.arena = &arena, .view = &view};
        problem.equations = &plain;
        problem.wishes = wishes_unset();
        if (!view.held_out)
            view.folds->train = spans_sample(
                &arena, spans_tile(&arena, view.searched, YARDSTICK_ROWS), YARDSTICK_SPANS);
        ok = enter_linear(contest, hidden, nullptr, err) &&
             contest_judge(contest, "Fitting a linear model", err);
        *score = contest->candidates->score;
        contest_end(contest, nullptr);
    }
    arena_free(&arena);
    return ok;
}
