#include "select/search.h"

#include "select/discover.h"
#include "select/spelling.h"

/* Residuals this small, over the columns' scales, leave nothing to find. */
static const double SOLVED = 1e-5;
static const double CLEARLY_SMOOTH = 0.8;
/* While the leader is off by this much, one state that does not help does not end the search. */
static const double STILL_POOR = 0.25;
/* Under this, a state could add too little to be worth the warm-up that it needs. */
static const double GOOD_ENOUGH = 0.01;

enum { MOST_POLYNOMIAL_WEIGHTS = 300, CELLS_PER_WEIGHT = 3 };
enum { YARDSTICK_ROWS = 256, YARDSTICK_SPANS = 64 };

static bool wants_network(const Problem *problem) {
    const Wishes *wishes = &problem->wishes;
    for (int i = 0; i < problem->equations->term_count; i++)
        if (problem->equations->terms[i].layer != LAYER_OPEN) return true;
    return wishes->layers.depth != UNSET || wishes->activation != UNSET;
}

static bool has_open_terms(const Equations *equations) {
    for (int i = 0; i < equations->term_count; i++)
        if (equations->terms[i].layer == LAYER_OPEN) return true;
    return false;
}

static const char *name_with(Contest *contest, const char *name, int hidden) {
    if (!hidden) return name;
    return text_format(contest->arena, "%s, %s", name,
                       counted((size_t)hidden, "hidden state").text);
}

static bool is_solved(Contest *contest) {
    const Candidate *leader = contest_leader(contest);
    return leader && leader->fit < SOLVED && leader->score < 100 * SOLVED;
}

/* The linear model is the yardstick. It leaves out the user's terms, and can be chosen only if the
 * user has not asked for a network. */
static bool enter_linear(Contest *contest, int hidden, Error *err) {
    const Problem *problem = contest->view->problem;
    bool plain = problem->equations->formulas.count == problem->equations->open_count;
    Form form = {name_with(contest, plain ? "linear" : "the equations with linear nets", hidden),
                 known_part(contest->arena, *problem->equations), hidden, 1,
                 .open_layer = LAYER_DIRECT};
    Candidate *candidate = arena_ok(contest->arena, err) ? contest_enter(contest, form, err) : NULL;
    if (candidate) candidate->yardstick = wants_network(problem);
    return candidate;
}

/* Each open state settles to its mean. Where nothing can be forecast, this does no harm. */
static bool enter_settling(Contest *contest, Error *err) {
    const Equations *eq = contest->view->problem->equations;
    const Profile *profile = contest->view->profile;
    Text text = {.arena = contest->arena};
    text_add(&text, "%s", known_part(text.arena, *eq));
    const char *rate = unused_stem(text.arena, "rate", text_string(&text)),
               *level = unused_stem(text.arena, "level", text_string(&text));
    for (int i = 0; i < eq->state_count; i++) {
        if (!eq->states[i].open) continue;
        const char *x = state_in_equations(text.arena, eq, i);
        const Moments *values = &profile->outputs[eq->states[i].output].values;
        text_add(&text, "param %s%d = %.3g > 0 < %.3g\n", rate, i + 1, 0.2 / profile->time_scale,
                 2 / fmin(profile->step, profile->time_scale));
        text_add(&text, "const %s%d = %.12g\n%s' = %s%d*(%s%d - %s)\n", level, i + 1, values->mean,
                 x, rate, i + 1, level, i + 1, x);
    }
    return arena_ok(text.arena, err) &&
           contest_enter(contest,
                         (Form){.name = "settling to the mean", .text = text_string(&text)}, err);
}

/* With hidden states no term has a meaning of its own, so these take them all. */
static bool enter_polynomials(Contest *contest, int hidden, Error *err) {
    static const char *const NAMES[] = {[2] = "quadratic", [3] = "cubic"};
    const View *view = contest->view;
    const Equations *eq = view->problem->equations;
    int states = eq->state_count + hidden;
    double cells = (double)spans_rows(view->searched) * eq->output_count;
    for (int degree = 2; degree <= 3 && eq->open_count; degree++) {
        double weights = monomial_count(states + eq->input_count, degree) * states;
        Form form = {name_with(contest, NAMES[degree], hidden), NULL, hidden, degree,
                     .open_layer = LAYER_DIRECT};
        if (weights <= fmin(MOST_POLYNOMIAL_WEIGHTS, cells / CELLS_PER_WEIGHT) &&
            !contest_enter(contest, form, err))
            return false;
    }
    return true;
}

static bool enter_found_terms(Contest *contest, Discoveries *found, Error *err) {
    if (!discover(contest->arena, contest->view, found, err)) return false;
    for (int i = 0; i < found->count; i++)
        if (!contest_enter(contest,
                           (Form){.name = found->names[i],
                                  .text = found->texts[i],
                                  .found = !found->patchwork[i],
                                  .patchwork = found->patchwork[i]},
                           err))
            return false;
    return true;
}

/* Terms that name no layer are tried at each hidden layer, the last of which is the direct path to
 * the output, and at all of them at once. */
static bool enter_networks(Contest *contest, int hidden, int only_layer, Error *err) {
    const Problem *problem = contest->view->problem;
    int depth = problem->wishes.layers.depth == UNSET ? 2 : problem->wishes.layers.depth;
    Form form = {
        .name = name_with(contest, "network", hidden), .hidden = hidden, .open_layer = only_layer};
    if (!has_open_terms(problem->equations) || only_layer != LAYER_OPEN)
        return contest_enter(contest, form, err);
    for (int layer = 1; layer <= max_int(depth + (depth > 1), 1); layer++) {
        form.open_layer = layer < depth              ? layer
                          : layer == depth || !depth ? LAYER_DIRECT
                                                     : LAYER_ALL;
        const char *place = form.open_layer == LAYER_DIRECT ? "on the direct path"
                            : form.open_layer == LAYER_ALL
                                ? "at all layers"
                                : text_format(contest->arena, "at layer %d", layer);
        form.name =
            name_with(contest, text_format(contest->arena, "network, terms %s", place), hidden);
        if (!contest_enter(contest, form, err)) return false;
    }
    return true;
}

static bool knows_no_physics(const Equations *eq) {
    return eq->open_count == eq->state_count && eq->state_count == eq->output_count &&
           eq->formulas.count == eq->open_count && !eq->term_count;
}

/* Positions have velocities. Saying so spares the fit from finding what the hidden states mean. */
static bool enter_second_order(Contest *contest, int hidden, int degree, Error *err) {
    const Equations *eq = contest->view->problem->equations;
    if (hidden != eq->state_count || !knows_no_physics(eq)) return true;
    Text text = {.arena = contest->arena};
    Names variables = variable_names(text.arena, eq);
    text_add(&text, "%s", known_part(text.arena, *eq));
    for (int i = 0; i < hidden && !text.arena->failed; i++)
        names_add(text.arena, &variables, text_format(text.arena, "%s'", variables.at[i]));
    for (int i = 0; i < hidden && !text.arena->failed; i++)
        text_add(&text, "%s'' = net(%s)\n", variables.at[i], names_join(text.arena, variables));
    Form form = {degree ? "linear, second order" : "network, second order", text_string(&text),
                 .degree = degree, .hides = true};
    return arena_ok(text.arena, err) && contest_enter(contest, form, err);
}

/* A sensor may bend or fold what it reads. Here every state is hidden, and a net gives the columns.
 */
static bool enter_output_map(Contest *contest, int hidden, Error *err) {
    const Equations *eq = contest->view->problem->equations;
    Text text = {.arena = contest->arena};
    if (!hidden || !eq->input_count || !knows_no_physics(eq)) return true;
    Names states = hidden_names(text.arena, eq->state_count + hidden, known_part(text.arena, *eq));
    text_add(&text, "hidden %s\n", names_join(text.arena, states));
    for (int i = 0; i < eq->input_count; i++) {
        names_add(text.arena, &states, name_in_equations(text.arena, eq->inputs[i].name));
        text_add(&text, "input %s %s\n", name_in_equations(text.arena, eq->inputs[i].name),
                 word_at(INTERPOLATION_NAMES, (int)eq->inputs[i].interpolation).text);
    }
    for (int j = 0; j < eq->output_count; j++)
        text_add(&text, "observe %s = %.6g + net(%s)\n",
                 name_in_equations(text.arena, eq->outputs[j].name),
                 contest->view->profile->outputs[j].values.mean, names_join(text.arena, states));
    Form form = {name_with(contest, "network with an output map", hidden), text_string(&text),
                 .hides = true};
    return arena_ok(text.arena, err) && contest_enter(contest, form, err);
}

/* An input that changes at every row may be a sample of a smooth signal. The leader tries that. */
static bool try_smooth_inputs(Contest *contest, Error *err) {
    const Equations *eq = contest->view->problem->equations;
    const Candidate *leader = contest_leader(contest);
    if (!leader || contest->smooth || contest->view->stride > 1 || leader == contest->tried_smooth)
        return true;
    Form form = leader->form;
    for (int i = contest->view->problem->written_inputs; i < eq->input_count; i++)
        form.smooth |= (uint64_t)!contest->view->profile->inputs[i].stepwise << i;
    if (form.smooth == leader->form.smooth) return true;
    form.name = text_format(contest->arena, "%s, smooth inputs", form.name);
    contest->tried_smooth = leader;
    const Candidate *rival = contest_enter(contest, form, err);
    if (!rival || !contest_judge(contest, "Trying smooth inputs", err)) return false;
    if (rival->score < CLEARLY_SMOOTH * leader->score) contest->smooth = form.smooth;
    return true;
}

/* Residuals that run together carry less information than they seem to. The leader tries two
 * remedies: longer windows, over which they average out, and a stronger prior on the weights. */
static bool try_remedies(Contest *contest, Error *err) {
    const Candidate *leader = contest_leader(contest);
    if (!leader || !leader->schedule.trajectory.lm_steps || is_solved(contest) ||
        leader->folds->facts->correlation < WHITE_RESIDUALS)
        return true;
    Form longer = leader->form, firmer = leader->form;
    longer.name = text_format(contest->arena, "%s, long windows", longer.name);
    longer.long_windows = true;
    firmer.name = text_format(contest->arena, "%s, strong penalty", firmer.name);
    firmer.strong_penalty = true;
    bool can_lengthen = contest->view->problem->wishes.window == UNSET &&
                        2 * leader->schedule.last_window < contest->view->horizon;
    return (!can_lengthen || contest_enter(contest, longer, err)) &&
           (!leader->model->params_at || contest_enter(contest, firmer, err)) &&
           (contest->judged == contest->count ||
            contest_judge(contest, "Trying variations of the leader", err));
}

static int best_layer(const Contest *contest) {
    const Candidate *best = NULL;
    for (const Candidate *c = contest->candidates; c != contest->candidates + contest->judged; c++)
        if (!c->form.degree && !c->form.text && (!best || c->score < best->score)) best = c;
    return best ? best->form.open_layer : LAYER_OPEN;
}

static bool search_forms(Contest *contest, int hidden, Error *err) {
    const Problem *problem = contest->view->problem;
    bool free_form = !wants_network(problem),
         discovers = !hidden && free_form && can_discover(contest->view);
    Discoveries found = {0};
    if (!enter_linear(contest, hidden, err) ||
        (discovers && !(enter_settling(contest, err) && enter_found_terms(contest, &found, err))) ||
        (!discovers && free_form &&
         !(enter_polynomials(contest, hidden, err) &&
           enter_second_order(contest, hidden, 1, err))) ||
        !contest_judge(contest, name_with(contest, "Trying plain equations", hidden), err))
        return false;
    if (!try_smooth_inputs(contest, err)) return false;
    if (is_solved(contest)) return true;
    Form mixed = {.name = "leading terms and a network",
                  .text = found.with_net,
                  .net_size = found.net_size,
                  .found = true};
    return (!mixed.text || contest_enter(contest, mixed, err)) &&
           enter_networks(contest, hidden, best_layer(contest), err) &&
           (!free_form || (enter_output_map(contest, hidden, err) &&
                           enter_second_order(contest, hidden, 0, err))) &&
           contest_judge(contest, name_with(contest, "Trying networks", hidden), err);
}

bool search(Contest *contest, Error *err) {
    const Problem *problem = contest->view->problem;
    const Equations *eq = problem->equations;
    if (!eq->net_count)
        return contest_enter(contest, (Form){.name = "the given equations"}, err) &&
               contest_judge(contest, "Fitting the constants", err) &&
               try_smooth_inputs(contest, err);
    bool may_add = problem->wishes.hidden == UNSET && problem->wishes.method != METHOD_DERIVATIVE &&
                   eq->open_count && contest->view->held_out;
    int most = may_add ? min_int(budget_of(problem)->most_hidden, MAX_STATES - eq->state_count) : 0;
    for (int hidden = 0; hidden <= most; hidden++) {
        if (!search_forms(contest, hidden, err)) return false;
        const Candidate *leader = contest_leader(contest);
        int idle = leader ? eq->state_count + hidden - leader->model->equations.state_count : 0;
        if (leader && (leaves_only_noise(contest->view, leader->folds) ||
                       leader->score < GOOD_ENOUGH || idle > (leader->score > STILL_POOR)))
            break;
    }
    return try_remedies(contest, err);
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
    Arena arena = {0};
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
        ok = enter_linear(contest, hidden, err) &&
             contest_judge(contest, "Fitting a linear model", err);
        *score = contest->candidates->score;
        contest_end(contest, NULL);
    }
    arena_free(&arena);
    return ok;
}
