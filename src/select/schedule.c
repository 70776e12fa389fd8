#include "select/schedule.h"

#include "estimate/derivatives.h"

constexpr int MOST_LM_WEIGHTS = 1500;
constexpr int DERIVATIVE_SAMPLES = 1200;
constexpr int DRIVEN_WINDOWS = 8; /* that fill the lanes */
constexpr int POLISH_SHARE = 2;
constexpr int FEWEST_LM_STEPS = 3;
constexpr int FRUGAL_LM_STEPS = 8;
constexpr int ADAM_ALONE_ON_SAMPLES = 10;
constexpr int ADAM_ALONE_ON_WINDOWS = 3; /* times as many steps */

/* Fixed steps to a row, on average. */
constexpr double SPARSE_ROWS = 64;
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

bool trains_on_derivatives(const Partition *partition, Form form) {
    const Settings *settings = &partition->problem->settings;
    if (settings->recipe != UNSET)
        return or_else(settings->method, settings->recipe == RECIPE_ANODE) == METHOD_DERIVATIVE;
    if (settings->method != UNSET) return settings->method == METHOD_DERIVATIVE;
    return !form.observed && !form.hidden && !form.hides && !partition->against_derivatives &&
           settings->window == UNSET;
}

/* Fixed steps cannot locate a switch, and are wasted on long gaps. Known equations are cheap enough
 * to do without them. */
static bool needs_rollouts(const Partition *partition, const Candidate *candidate) {
    const System *system = &candidate->model->system;
    return !system_is_continuous(system) || system->jumps ||
           (!system->net_count && !candidate->form.system) ||
           partition->summary->duration >
               SPARSE_ROWS * candidate->schedule.stepping.step * (double)partition->series->rows;
}

static void choose_solver_step(const Partition *partition, const Candidate *candidate,
                               Schedule *schedule) {
    const Model *model = candidate->model;
    const Summary *summary = partition->summary;
    int substeps = partition->problem->settings.substeps;
    schedule->stepping.step =
        summary->step /
        or_else(substeps, (int)clamp(ceil(2 * summary->step / summary->time_scale), 1, 8));
    schedule->least_step = substeps != UNSET
                               ? schedule->stepping.step
                               : schedule->stepping.step / (model->params_at ? 8 : 64);
    if (substeps == UNSET && needs_rollouts(partition, candidate))
        schedule->stepping.tolerance = tolerance_for(partition->noise);
    schedule->checked = schedule->probed =
        substeps == UNSET && !system_is_blank(partition->problem->system);
    schedule->whole_runs = partition->anchored;
    /* However uneven the rows, the steps stay in proportion to them. */
    schedule->least_step =
        fmax(schedule->least_step, summary->duration / (double)partition->series->rows / 512);
    schedule->stepping.step =
        fmax(schedule->stepping.step, substeps == UNSET ? schedule->least_step : 0);
}

static void choose_windows(const Partition *partition, const Model *model, Schedule *schedule) {
    size_t encoder_rows = (size_t)model->architecture.encoder_rows;
    schedule->adam_window =
        max_size(encoder_rows, (size_t)clamp(2. * (double)partition->pace, 10, 32)) + 1;
    schedule->last_window = max_size(50, 12 * partition->pace);
    schedule->first_window = model->params_at ? schedule->adam_window : partition->pace + 2;
    if (partition->whole_runs)
        schedule->first_window = schedule->last_window = partition->look_back;
    if (partition->whole_runs && !model->params_at) schedule->adam_window = partition->look_back;
    if (partition->problem->settings.window == UNSET) return;
    schedule->adam_window = schedule->last_window = (size_t)partition->problem->settings.window + 1;
    schedule->first_window = min_size(schedule->first_window, schedule->last_window);
}

double lm_affordability(const Partition *partition, int weights) {
    double cells = (double)spans_rows(partition->searched) * partition->series->outputs;
    return fmin(budget_of(partition->problem)->lm_work / (cells * square(weights)), 1);
}

/* Adam finds the basin and LM the minimum. Derivatives are cheap where the data allow them, and a
 * few steps on trajectories then remove what bias they have. */
static void choose_phases(const Partition *partition, Form form, const Model *model,
                          Schedule *schedule) {
    const Settings *settings = &partition->problem->settings;
    const Budget *budget = budget_of(partition->problem);
    bool derivative = trains_on_derivatives(partition, form), exact = training_is_given(settings);
    double share =
        settings->optimizer == UNSET ? lm_affordability(partition, model->field_size) : 1;
    int lm_steps = max_int((int)(share * share * budget->lm_steps), FEWEST_LM_STEPS);
    schedule->frugal = share < LEAST_LM_SHARE || (form.degree == 1 && is_wide(partition));
    if (schedule->frugal) lm_steps = min_int(lm_steps, FRUGAL_LM_STEPS);
    lm_steps <<= form.patience;
    bool suits_lm = model->field_size <= MOST_LM_WEIGHTS &&
                    (share > LEAST_LM_SHARE || !has_hidden_layers(model));
    bool lm = or_else(settings->optimizer, suits_lm) == OPTIMIZER_LM;
    Phase *phase = derivative ? &schedule->derivative : &schedule->trajectory;
    double width =
        fmax(model->architecture.layers.depth ? model->architecture.layers.widths[0] : 0, 16);
    phase->adam = (AdamSettings){.steps = budget->adam_steps,
                                 .batch = or_else(settings->batch, derivative ? 64 : 32),
                                 .rate = model->params_at ? 0.01 * sqrt(16 / width) : 0.03,
                                 .anneal = true};
    if (!lm && settings->window == UNSET)
        schedule->adam_window = max_size(schedule->adam_window, schedule->last_window * 2 / 3);
    if (!lm) phase->adam.steps *= derivative ? ADAM_ALONE_ON_SAMPLES : ADAM_ALONE_ON_WINDOWS;
    if (lm) phase->lm_steps = lm_steps * (derivative ? 3 : 1);
    if (lm && (exact || !model->params_at || !system_is_continuous(&model->system) ||
               (derivative && !model->architecture.layers.depth)))
        phase->adam.steps = 0;
    if (settings->steps != UNSET && (settings->optimizer == OPTIMIZER_LM || !phase->adam.steps))
        phase->lm_steps = settings->steps;
    else if (settings->steps != UNSET)
        phase->adam.steps = settings->steps;

    if (schedule->frugal)
        schedule->first_window = max_size(schedule->first_window, schedule->last_window / 3);
    if (derivative && lm) schedule->first_window = schedule->last_window;
    if (derivative && lm && settings->method == UNSET)
        schedule->trajectory.lm_steps = lm_steps / (model->params_at ? POLISH_SHARE : 1);
    schedule->lm_samples = exact ? 0 : (size_t)max_int(DERIVATIVE_SAMPLES, 2 * model->field_size);
    schedule->validation_share = lm ? 0 : 0.2;
}

size_t rows_for_a_start(const Partition *partition, const Model *model) {
    if (model->system.effect_count) return 0;
    return max_size(partition->warmup, min_size((size_t)model->starting.rows, 3 * partition->pace));
}

/* Long windows whose starts see only their first rows. This is less exact where the form is right,
 * and far steadier where it is not. */
static bool add_cautious_try(const Partition *partition, Candidate *candidate, Schedule schedule) {
    bool may_hide_a_mode = candidate->model->params_at || !model_fully_measured(candidate->model);
    if (!may_hide_a_mode || candidate->form.free_starts || schedule.observed ||
        candidate->model->system.effect_count || partition->problem->settings.window != UNSET ||
        partition->whole_runs || schedule.frugal || !schedule.trajectory.lm_steps ||
        (partition->look_back <= partition->warmup &&
         (model_fully_measured(candidate->model) || !is_driven(partition))))
        return false;
    schedule.last_window = max_size(partition->horizon / 2, schedule.last_window);
    if (is_driven(partition))
        schedule.last_window = max_size(schedule.last_window,
                                        min_size(spans_rows(partition->searched) / DRIVEN_WINDOWS,
                                                 STRESS_HORIZONS * partition->horizon));
    schedule.first_window = 3 * schedule.adam_window;
    schedule.seen_rows = rows_for_a_start(partition, candidate->model);
    candidate->tries[candidate->try_count++] = schedule;
    return true;
}

static void plan_random_tries(const Partition *partition, Candidate *candidate) {
    const Model *model = candidate->model;
    Schedule schedule = candidate->schedule;
    int count = 1;
    if (!model_fully_measured(model) || candidate->form.net_size > 0 ||
        (!candidate->form.system && model->system.param_count))
        count = budget_of(partition->problem)->tries * (model->params_at ? 1 : 3);
    if (candidate->form.found && !model->params_at) count = 1;
    for (int try = 0; try < count; try++) {
        if (try > 1 && !candidate->form.system) schedule.jitter = RESTART_JITTER;
        if (try % 2 == 0 || !add_cautious_try(partition, candidate, schedule))
            candidate->tries[candidate->try_count++] = schedule;
    }
    if (count == 1 && !has_hidden_layers(model)) add_cautious_try(partition, candidate, schedule);
}

/* Where there is a sound model to set out from, LM needs no Adam before it. */
static void plan_tries(const Partition *partition, Candidate *candidate) {
    Form form = candidate->form;
    Schedule schedule = candidate->schedule;
    bool linear_start = takes_a_state_space(candidate->model) && (form.parent || form.degree == 1);
    if (!(linear_start || form.shallow || form.degree == 1) || !schedule.trajectory.lm_steps ||
        partition->problem->settings.steps != UNSET) {
        plan_random_tries(partition, candidate);
        return;
    }
    if (phase_runs(schedule.derivative)) linear_start = false;
    schedule.derivative.adam.steps = schedule.trajectory.adam.steps = 0;
    schedule.initialisation = !linear_start ? INITIAL_SILENT
                              : form.parent ? INITIAL_PARENT
                                            : INITIAL_SUBSPACE;

    candidate->tries[candidate->try_count++] = schedule;
    if (linear_start && form.degree == 1 && form.parent) {
        schedule.initialisation = INITIAL_SUBSPACE;
        candidate->tries[candidate->try_count++] = schedule;
    }
    schedule = candidate->tries[0];
    if (form.parent && form.degree != 1)
        schedule.least_variance =
            PARENTS_VARIANCE * square(form.parent->fit) * form.parent->folds->facts->correlation;
    /* A driven system forgets its start, so long windows have few false minima and need no other
     * try. */
    if (add_cautious_try(partition, candidate, schedule) && is_driven(partition) && form.parent &&
        form.degree != 1 && !form.parent->form.shallow) {
        Schedule cautious = candidate->tries[candidate->try_count - 1];
        candidate->try_count = form.shallow ? budget_of(partition->problem)->tries : 1;
        for (int try = 0; try < candidate->try_count; try++)
            candidate->tries[try] = cautious;
    }
    for (int try = 0; try < candidate->try_count && form.parent && form.parent->form.shallow; try++)
        candidate->tries[try].first_window = candidate->tries[try].last_window =
            candidate->tries[candidate->try_count - 1].last_window;
}

/* It keeps the try that its origin did best with. */
static void follow_origin(Candidate *candidate) {
    Schedule *schedule = candidate->tries;
    *schedule =
        candidate->tries[min_int(candidate->form.origin->best_try, candidate->try_count - 1)];
    if (candidate->form.long_windows) schedule->last_window = candidate->schedule.last_window;
    candidate->try_count = 1;
}

void schedule_choose(const Partition *partition, Candidate *candidate) {
    const Model *model = candidate->model;
    Form form = candidate->form;
    Schedule *schedule = &candidate->schedule;
    *schedule = (Schedule){.order = HIGH_ORDER,
                           .penalty = pow(10, form.firmness),
                           .solved_loss = SOLVED_IN_SEARCH,
                           .hasty = !training_is_given(&partition->problem->settings)};
    choose_solver_step(partition, candidate, schedule);
    choose_windows(partition, model, schedule);
    choose_phases(partition, form, model, schedule);
    if (form.long_windows) schedule->last_window = partition->horizon;
    schedule->observed =
        form.observed && schedule->trajectory.lm_steps && schedule->stepping.tolerance == 0;
    plan_tries(partition, candidate);
    if (form.origin) follow_origin(candidate);
}

static void follow_recipe(const Partition *partition, Candidate *candidate) {
    const Settings *settings = &partition->problem->settings;
    Model *model = candidate->model;
    Schedule *schedule = &candidate->schedule;
    bool derivative = trains_on_derivatives(partition, candidate->form);
    Phase phase = {settings->recipe == RECIPE_PGNN && derivative ? PGNN_ADAM : ANODE_ADAM, 0};
    phase.adam.batch = or_else(settings->batch, phase.adam.batch);
    if (settings->steps != UNSET) phase.adam.steps = settings->steps, phase.adam.epochs = 0;
    if (settings->optimizer == OPTIMIZER_LM)
        phase = (Phase){.lm_steps = or_else(settings->steps, 100)};
    schedule->derivative = schedule->trajectory = (Phase){};
    *(derivative ? &schedule->derivative : &schedule->trajectory) = phase;
    schedule->order = FORWARD_DIFFERENCE;
    schedule->glorot = true;
    schedule->stepping.step = partition->summary->step / or_else(settings->substeps, 1);
    if (settings->window == UNSET)
        schedule->adam_window = schedule->last_window = spans_longest(partition->final);

    int rows = max_int(model->architecture.encoder_rows, 1);
    model->starting = (Starting){
        .warmup = rows, .rows = rows, .refine = false, .from_first_row = partition->anchored};
    if (model_has_first_only(model)) model->starting.rows = (int)spans_longest(partition->final);
}

void schedule_as_given(const Partition *partition, Candidate *candidate) {
    const Settings *settings = &partition->problem->settings;
    if (settings->recipe != UNSET) follow_recipe(partition, candidate);
    candidate->schedule.exact = true;
    candidate->schedule.first_window = candidate->schedule.last_window;
    if (phase_runs(candidate->schedule.trajectory) || settings->recipe != UNSET)
        candidate->schedule.least_step = candidate->schedule.stepping.step;
    if (settings->recipe != UNSET) {
        candidate->schedule.stepping.tolerance = 0;
        candidate->schedule.checked = candidate->schedule.probed = false;
    }
}
