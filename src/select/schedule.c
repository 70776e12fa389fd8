#include "select/schedule.h"

#include "train/derivatives.h"

constexpr int MOST_LM_WEIGHTS = 1500;
constexpr int DERIVATIVE_SAMPLES = 1200;
constexpr int POLISH_SHARE = 2;
constexpr int FEWEST_LM_STEPS = 3;
constexpr int FRUGAL_LM_STEPS = 8;
constexpr int ADAM_ALONE_ON_SAMPLES = 10;
constexpr int ADAM_ALONE_ON_WINDOWS = 3; /* times as many steps */

constexpr double SOLVED_IN_SEARCH = 1e-13;
constexpr double RESTART_JITTER = 0.8;
/* A network that can afford less of its LM steps than this trains by Adam alone. */
constexpr double LEAST_LM_SHARE = 0.5;
/* A flexible model can drive its own residuals down, and its prior with them. A cautious one's v
 * stays above this share of its linear parent's. */
constexpr double PARENTS_VARIANCE = 0.015;

/* The papers' protocols. The second does not say when to stop: at a constant rate the loss keeps
 * jumping tenfold, so the weights with the lowest loss over all the runs are kept. */
static const AdamSettings PGNN_ADAM = {.epochs = 100, .batch = 32, .rate = 1e-3};
static const AdamSettings ANODE_ADAM = {
    .steps = 10000, .batch = 8, .rate = 1e-3, .keep_best = true};

bool trains_on_derivatives(const View *view, Form form) {
    const Wishes *wishes = &view->problem->wishes;
    if (wishes->recipe != UNSET)
        return or_else(wishes->method, wishes->recipe == RECIPE_ANODE) == METHOD_DERIVATIVE;
    if (wishes->method != UNSET) return wishes->method == METHOD_DERIVATIVE;
    return !form.hidden && !form.hides && !view->against_derivatives && wishes->window == UNSET;
}

static void choose_solver_step(const View *view, const Model *model, Schedule *schedule) {
    const Profile *profile = view->profile;
    int substeps = view->problem->wishes.substeps;
    schedule->step =
        profile->step /
        or_else(substeps, (int)clamp(ceil(2 * profile->step / profile->time_scale), 1, 8));
    schedule->least_step =
        substeps != UNSET ? schedule->step : schedule->step / (model->params_at ? 8 : 64);
    /* However uneven the rows, the steps stay in proportion to them. */
    schedule->least_step =
        fmax(schedule->least_step, profile->duration / (double)view->series->rows / 512);
    schedule->step = fmax(schedule->step, substeps == UNSET ? schedule->least_step : 0);
}

static void choose_windows(const View *view, const Model *model, Schedule *schedule) {
    size_t encoder_rows = (size_t)model->architecture.encoder_rows;
    schedule->adam_window =
        max_size(encoder_rows, (size_t)clamp(2. * (double)view->pace, 10, 32)) + 1;
    schedule->last_window = max_size(50, 12 * view->pace);
    schedule->first_window = model->params_at ? schedule->adam_window : view->pace + 2;
    if (view->whole_runs) schedule->first_window = schedule->last_window = view->look_back;
    if (view->whole_runs && !model->params_at) schedule->adam_window = view->look_back;
    if (view->problem->wishes.window == UNSET) return;
    schedule->adam_window = schedule->last_window = (size_t)view->problem->wishes.window + 1;
    schedule->first_window = min_size(schedule->first_window, schedule->last_window);
}

double lm_affordability(const View *view, int weights) {
    double cells = (double)spans_rows(view->searched) * view->series->outputs;
    return fmin(budget_of(view->problem)->lm_work / (cells * square(weights)), 1);
}

/* Adam finds the basin and LM the minimum. Derivatives are cheap where the data allow them, and a
 * few steps on trajectories then remove what bias they have. */
static void choose_phases(const View *view, Form form, const Model *model, Schedule *schedule) {
    const Wishes *wishes = &view->problem->wishes;
    const Budget *budget = budget_of(view->problem);
    bool derivative = trains_on_derivatives(view, form), exact = training_is_given(wishes);
    double share = wishes->optimizer == UNSET ? lm_affordability(view, model->field_size) : 1;
    int lm_steps = max_int((int)(share * share * budget->lm_steps), FEWEST_LM_STEPS);
    schedule->frugal = share < LEAST_LM_SHARE || (form.degree == 1 && is_wide(view));
    if (schedule->frugal) lm_steps = min_int(lm_steps, FRUGAL_LM_STEPS);
    bool suits_lm = model->field_size <= MOST_LM_WEIGHTS &&
                    (share > LEAST_LM_SHARE || !has_hidden_layers(model));
    bool lm = or_else(wishes->optimizer, suits_lm) == OPTIMIZER_LM;
    Phase *phase = derivative ? &schedule->derivative : &schedule->trajectory;
    double width =
        fmax(model->architecture.layers.depth ? model->architecture.layers.widths[0] : 0, 16);
    phase->adam = (AdamSettings){.steps = budget->adam_steps,
                                 .batch = or_else(wishes->batch, derivative ? 64 : 32),
                                 .rate = model->params_at ? 0.01 * sqrt(16 / width) : 0.03,
                                 .anneal = true};
    if (!lm && wishes->window == UNSET)
        schedule->adam_window = max_size(schedule->adam_window, schedule->last_window * 2 / 3);
    if (!lm) phase->adam.steps *= derivative ? ADAM_ALONE_ON_SAMPLES : ADAM_ALONE_ON_WINDOWS;
    if (lm) phase->lm_steps = lm_steps * (derivative ? 3 : 1);
    if (lm && (exact || !model->params_at || (derivative && !model->architecture.layers.depth)))
        phase->adam.steps = 0;
    if (wishes->steps != UNSET && (wishes->optimizer == OPTIMIZER_LM || !phase->adam.steps))
        phase->lm_steps = wishes->steps;
    else if (wishes->steps != UNSET)
        phase->adam.steps = wishes->steps;

    if (schedule->frugal)
        schedule->first_window = max_size(schedule->first_window, schedule->last_window / 3);
    if (derivative && lm) schedule->first_window = schedule->last_window;
    if (derivative && lm && wishes->method == UNSET)
        schedule->trajectory.lm_steps = lm_steps / (model->params_at ? POLISH_SHARE : 1);
    schedule->lm_samples = exact ? 0 : (size_t)max_int(DERIVATIVE_SAMPLES, 2 * model->field_size);
    schedule->validation_share = lm ? 0 : 0.2;
}

size_t rows_for_a_start(const View *view, const Model *model) {
    return max_size(view->warmup, min_size((size_t)model->starting.rows, 3 * view->pace));
}

/* Long windows whose starts see only their first rows. This is less exact where the form is right,
 * and far steadier where it is not. */
static bool add_cautious_try(const View *view, Candidate *candidate, Schedule schedule) {
    bool may_hide_a_mode = candidate->model->params_at || !model_fully_measured(candidate->model);
    if (!may_hide_a_mode || view->problem->wishes.window != UNSET || view->whole_runs ||
        schedule.frugal || !schedule.trajectory.lm_steps || view->look_back <= view->warmup)
        return false;
    schedule.last_window = max_size(view->horizon / 2, schedule.last_window);
    schedule.first_window = 3 * schedule.adam_window;
    schedule.seen_rows = rows_for_a_start(view, candidate->model);
    candidate->tries[candidate->try_count++] = schedule;
    return true;
}

static void plan_random_tries(const View *view, Candidate *candidate) {
    const Model *model = candidate->model;
    Schedule schedule = candidate->schedule;
    int count = 1;
    if (!model_fully_measured(model) || candidate->form.net_size > 0 ||
        (!candidate->form.text && model->equations.param_count))
        count = budget_of(view->problem)->tries * (model->params_at ? 1 : 3);
    if (candidate->form.found && !model->params_at) count = 1;
    for (int try = 0; try < count; try++) {
        if (try > 1 && !candidate->form.text) schedule.jitter = RESTART_JITTER;
        if (try % 2 == 0 || !add_cautious_try(view, candidate, schedule))
            candidate->tries[candidate->try_count++] = schedule;
    }
    if (count == 1 && !has_hidden_layers(model)) add_cautious_try(view, candidate, schedule);
}

/* Where there is a sound model to set out from, LM needs no Adam before it. */
static void plan_tries(const View *view, Candidate *candidate) {
    Form form = candidate->form;
    Schedule schedule = candidate->schedule;
    bool sketched = takes_a_sketch(candidate->model) && (form.parent || form.degree == 1);
    if (!(sketched || form.shallow || form.degree == 1) || !schedule.trajectory.lm_steps ||
        view->problem->wishes.steps != UNSET) {
        plan_random_tries(view, candidate);
        return;
    }
    if (phase_runs(schedule.derivative)) sketched = false;
    schedule.derivative.adam.steps = schedule.trajectory.adam.steps = 0;
    schedule.outset = !sketched ? OUTSET_SILENT : form.parent ? OUTSET_PARENT : OUTSET_SUBSPACE;

    candidate->tries[candidate->try_count++] = schedule;
    if (sketched && form.degree == 1 && form.parent && !form.hides) {
        schedule.outset = OUTSET_SUBSPACE;
        candidate->tries[candidate->try_count++] = schedule;
    }
    schedule = candidate->tries[0];
    if (form.parent && form.degree != 1)
        schedule.least_variance =
            PARENTS_VARIANCE * square(form.parent->fit) * form.parent->folds->facts->correlation;

    add_cautious_try(view, candidate, schedule);
}

void schedule_choose(const View *view, Candidate *candidate) {
    const Model *model = candidate->model;
    Form form = candidate->form;
    Schedule *schedule = &candidate->schedule;
    *schedule = (Schedule){.order = HIGH_ORDER,
                           .penalty = pow(10, form.firmness),
                           .solved_loss = SOLVED_IN_SEARCH,
                           .hasty = !training_is_given(&view->problem->wishes)};
    choose_solver_step(view, model, schedule);
    choose_windows(view, model, schedule);
    choose_phases(view, form, model, schedule);
    if (form.long_windows) schedule->last_window = view->horizon;
    plan_tries(view, candidate);
}

static void follow_recipe(const View *view, Candidate *candidate) {
    const Wishes *wishes = &view->problem->wishes;
    Model *model = candidate->model;
    Schedule *schedule = &candidate->schedule;
    bool derivative = trains_on_derivatives(view, candidate->form);
    Phase phase = {wishes->recipe == RECIPE_PGNN && derivative ? PGNN_ADAM : ANODE_ADAM, 0};
    phase.adam.batch = or_else(wishes->batch, phase.adam.batch);
    if (wishes->steps != UNSET) phase.adam.steps = wishes->steps, phase.adam.epochs = 0;
    if (wishes->optimizer == OPTIMIZER_LM) phase = (Phase){.lm_steps = or_else(wishes->steps, 100)};
    schedule->derivative = schedule->trajectory = (Phase){};
    *(derivative ? &schedule->derivative : &schedule->trajectory) = phase;
    schedule->order = FORWARD_DIFFERENCE;
    schedule->glorot = true;
    schedule->step = view->profile->step / or_else(wishes->substeps, 1);
    if (wishes->window == UNSET)
        schedule->adam_window = schedule->last_window = spans_longest(view->final);

    int rows = max_int(model->architecture.encoder_rows, 1);
    model->starting = (Starting){.warmup = rows, .rows = rows, .refine = false};
    if (model->architecture.given_at_start) model->starting.rows = (int)spans_longest(view->final);
}

void schedule_as_given(const View *view, Candidate *candidate) {
    const Wishes *wishes = &view->problem->wishes;
    if (wishes->recipe != UNSET) follow_recipe(view, candidate);
    candidate->schedule.exact = true;
    candidate->schedule.first_window = candidate->schedule.last_window;
    if (phase_runs(candidate->schedule.trajectory) || wishes->recipe != UNSET)
        candidate->schedule.least_step = candidate->schedule.step;
}
