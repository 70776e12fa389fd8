#include "infer/predict.h"

#include "base/linear.h"
#include "estimate/refine.h"
#include "estimate/reweighting.h"
#include "infer/filtering.h"
#include "integrate/start.h"
#include "optimize/normal.h"

#include <string.h>

/* The prior on a start, in spreads of the training states. A measured state's is all but flat. */
constexpr double HIDDEN_LOOSENESS = 1.5;
constexpr double MEASURED_LOOSENESS = 10;
/* A run keeps the random effects that it is known to have, unless freeing them would lower its
 * warm-up's cost by this many variances: then it is another run of the same name. */
constexpr double CONTRADICTED = 25;
constexpr int MOST_REWEIGHINGS = 6;

/* Starts that cheap steps found stand if exact steps move their cost by less than this share. */
constexpr double STEP_EFFECT = 0.01;
constexpr double LOOSEST_TOLERANCE = 1e-7;

constexpr int LANES = ROW_BYTES / sizeof(double);

typedef struct {
    const Model *model;
    const Member *member;
    Arena *arena;
    Trajectory *trajectory;
    LocalPrior prior;
    Series series; /* the trajectory's: the data, or in a warm-up their working cells */
    Reweighting cells;
    Stepping cheap, exact; /* to find starts by, and to run by */
    int n, latents;        /* the estimated ones, and all */
    /* For the trials in hand: */
    Span windows[LANES];
    double *starts, *centres, *guesses, *factors;
    double *point; /* (latents) */
    bool *known;   /* (trials, n): the effects that each run is known to have */
} Predictor;

bool trials_add(Arena *arena, Trials *trials, Span span, size_t seen) {
    Trial trial = {span, seen, trials->rows};
    trials->rows += span_rows(span);
    return PUSH(arena, trials->at, trials->count, trial);
}

double start_looseness(const System *system, int latent) {
    return latent >= system->state_count           ? 1
           : system->states[latent].output == NONE ? HIDDEN_LOOSENESS
                                                   : MEASURED_LOOSENESS;
}

double start_noise(const Model *model, const Member *member, int output) {
    return fmax(member->noise[output], least_noise(model, output));
}

/* A model that was trained through Euler's method is a map from row to row, and stays one. */
static void choose_steps(Predictor *self, bool rough) {
    const Model *model = self->model;
    double noise = 1;
    for (int j = 0; j < model->system.output_count; j++)
        noise = fmin(noise, self->member->noise[j] / model->scaling.outputs[j].scale);
    self->cheap = self->exact = self->member->facts->stepping;
    if (rough || model->architecture.solver == SOLVER_EULER) return;
    self->exact.tolerance = fmin(tolerance_for(noise), LOOSEST_TOLERANCE);
    if (self->cheap.tolerance > 0 || model->system.jumps || !model->params_at)
        self->cheap = self->exact;
}

[[nodiscard]] static bool predictor_init(Predictor *self, const Series *series, Trials trials,
                                         Prediction prediction, Error *err) {
    Arena *arena = self->arena;
    const Model *model = self->model;
    choose_steps(self, prediction.rough);
    bool anchored = self->cheap.tolerance > 0;
    for (size_t t = 0; t < trials.count; t++)
        anchored &= trials.at[t].span.begin == series->runs[trials.at[t].span.run].begin;
    Trajectory *trajectory = self->trajectory =
        trajectory_new(arena, model, self->member, &self->series, model->kernels.f64, 0, anchored);
    if (!arena_ok(arena, err)) return false;
    size_t n = self->n = trajectory->objective.locals, count = min_size(LANES, trials.count);
    self->latents = latent_count(&model->system);
    self->prior = start_prior_new(arena, trajectory);
    if (!prediction.rough || prediction.noise)
        self->cells = reweighting_new(arena, model, series, !prediction.every_cell);
    self->point = NEW(arena, double, self->latents);
    self->known = NEW(arena, bool, count *n);
    self->starts = NEW(arena, double, count *n);
    self->centres = NEW(arena, double, count *n);
    self->guesses = NEW(arena, double, LANES *n);
    self->factors = NEW(arena, double, count * n * n);
    trajectory_set_monitor(trajectory, prediction.monitor);
    trajectory_set_stepping(trajectory, self->cheap);
    trajectory_set_stepping(trajectory, self->exact);
    if (!arena_ok(arena, err)) return false;
    for (int j = 0; j < series->outputs; j++)
        trajectory->weights[j] = 1 / start_noise(model, self->member, j);
    start_prior_set(&self->prior, trajectory, 1);
    for (int l = 0; l < self->n; l++)
        self->prior.precision[l] /=
            square(start_looseness(&model->system, trajectory->estimated[l]));
    return true;
}

static bool is_seen(const Series *series, Span window, int output) {
    for (size_t row = window.begin; output != NONE && row < window.end; row++)
        if (!isnan(measured_at(series, row)[output])) return true;
    return false;
}

double known_effect(const Model *model, const Series *series, size_t run, int latent) {
    const Findings *findings = &model->findings;
    const char *label = series->runs[run].label;
    const System *system = &model->system;
    int effect = latent - system->state_count;
    if (effect < 0) return NAN;
    double level = series->effects ? series->effects[run * system->effect_count + effect] : NAN;
    if (!isnan(level)) return level;
    int known = label && *label ? names_look_up(findings->runs, findings->run_index, label) : -1;
    return known >= 0 ? findings->run_states[known * latent_count(system) + latent] : NAN;
}

/* A state that the window measures is drawn toward that measurement, not the training mean. */
static void guess_starts(Predictor *self, int count) {
    trajectory_guess_starts(self->trajectory, self->member->theta, self->guesses);
    for (int at = 0; at < count * self->n; at++) {
        int l = at % self->n, i = self->trajectory->estimated[l];
        Span window = self->windows[at / self->n];
        double effect = known_effect(self->model, &self->series, window.run, i);
        if ((self->known[at] = !isnan(effect))) self->guesses[at] = effect;
        self->centres[at] = self->known[at] || is_seen(&self->series, window,
                                                       latent_output(&self->model->system, i))
                                ? self->guesses[at]
                                : self->prior.centre[l];
    }
}

static double window_squares(Predictor *self, Stepping stepping, uint32_t window) {
    trajectory_set_stepping(self->trajectory, stepping);
    Row squares = objective_lane_squares(
        &self->trajectory->objective,
        (Group){self->member->theta, &window, 1, self->starts + window * self->n});
    return lane_value(&squares, 0) / self->member->facts->start_variance;
}

/* Whether exact steps agree with the cheap ones over every window. */
static bool starts_stand(Predictor *self, int count) {
    uint32_t items[MAX_LANES];
    Objective *objective = &self->trajectory->objective;
    Row cheap = objective_lane_squares(
        objective, group_from(objective, 0, self->member->theta, self->starts, items));
    for (int t = 0; t < count; t++) {
        double cost = lane_value(&cheap, t) / self->member->facts->start_variance;
        if (!(fabs(window_squares(self, self->exact, (uint32_t)t) - cost) < 1 + STEP_EFFECT * cost))
            return false;
    }
    return true;
}

/* From the guesses. */
[[nodiscard]] static bool refine(Predictor *self, int count, Error *err) {
    size_t n = (size_t)self->n, size = (size_t)count * n;
    double free_costs[LANES], held_costs[LANES];
    Refinement refinement = {.theta = self->member->theta,
                             .prior = &self->prior,
                             .centres = self->centres,
                             .variance = self->member->facts->start_variance,
                             .from_afar = true,
                             .factors = self->factors,
                             .costs = free_costs};
    memcpy(self->starts, self->guesses, size * sizeof(double));
    if (!refine_starts(self->trajectory, &refinement, self->starts, err)) return false;
    refinement.held = self->known;
    refinement.costs = held_costs;
    for (bool again = memchr(self->known, true, size); again;) {
        memcpy(self->starts, self->guesses, size * sizeof(double));
        if (!refine_starts(self->trajectory, &refinement, self->starts, err)) return false;
        again = false;
        for (size_t at = 0; at < size; at++)
            if (self->known[at] && held_costs[at / n] > free_costs[at / n] + CONTRADICTED)
                self->known[at] = false, again = true;
    }
    return true;
}

/* Leaves the trajectory with the steps that found them. */
[[nodiscard]] static bool fit_starts(Predictor *self, int count, Error *err) {
    guess_starts(self, count);
    trajectory_set_stepping(self->trajectory, self->cheap);
    if (!refine(self, count, err)) return false;
    if (self->cheap.tolerance == self->exact.tolerance) return true;
    if (!starts_stand(self, count)) return refine(self, count, err);
    trajectory_set_stepping(self->trajectory, self->cheap);
    return true;
}

/* At the row in hand. */
static const double *read_latents(const Predictor *self, int lane) {
    for (int i = 0; i < self->latents; i++)
        self->point[i] = trajectory_latent(self->trajectory, i, lane);
    return self->point;
}

/* Around the paths from the starts in hand. Whether that changes the least-squares problem. */
static bool reweigh_windows(Predictor *self, int count, bool doubted) {
    Trajectory *trajectory = self->trajectory;
    Objective *objective = &trajectory->objective;
    uint32_t items[MAX_LANES];
    self->cells.moved = 0;
    for (int first = 0; first < count; first += objective->lanes) {
        Group group =
            group_from(objective, (size_t)first, self->member->theta, self->starts, items);
        for (const Row *block = objective->first(objective, group, PASS_VALUES); block;
             block = objective->next(objective))
            for (int lane = 0; lane < group.lanes; lane++)
                if (trajectory->row < span_rows(trajectory->spans[lane]))
                    reweigh_row(&self->cells, self->member,
                                trajectory->spans[lane].begin + trajectory->row,
                                read_latents(self, lane));
    }
    for (int t = 0; t < count; t++)
        leave_out_outliers(&self->cells, self->windows[t], doubted);
    return self->cells.moved > SETTLED_CELLS;
}

[[nodiscard]] static bool fit_starts_by_likelihood(Predictor *self, int count, Error *err) {
    reweighting_reset(&self->cells, self->arena, self->trajectory->windows);
    if (!arena_ok(self->arena, err)) return false;
    self->series = self->cells.working;
    bool ok = fit_starts(self, count, err);
    for (int round = 0; ok && round < MOST_REWEIGHINGS && reweigh_windows(self, count, !round);
         round++)
        ok = fit_starts(self, count, err);
    self->series = *self->cells.series;
    return ok;
}

[[nodiscard]] static bool estimate_starts(Predictor *self, const Trial *trials, int count,
                                          Prediction prediction, Error *err) {
    const Model *model = self->model;
    size_t outputs = (size_t)self->series.outputs;
    for (int t = 0; t < count; t++)
        self->windows[t] = (Span){trials[t].span.run, trials[t].span.begin, trials[t].seen};
    trajectory_set_windows(self->trajectory, (Spans){self->windows, (size_t)count});
    if (!(prediction.rough ? fit_starts : fit_starts_by_likelihood)(self, count, err)) return false;
    trajectory_set_stepping(self->trajectory, self->exact);
    for (int t = 0; t < count; t++) {
        Span window = self->windows[t];
        if (!model->starting.refine && span_rows(window) >= (size_t)model->starting.warmup)
            memcpy(self->starts + t * self->n, self->guesses + t * self->n,
                   (size_t)self->n * sizeof(double));
        if (prediction.outliers && !prediction.rough)
            memcpy(prediction.outliers + trials[t].out * outputs,
                   self->cells.outlying + cell_index(&self->cells, window.begin, 0),
                   span_rows(window) * outputs);
    }
    return true;
}

static void record_noise(Predictor *self, int lane, double *arguments) {
    const System *system = &self->model->system;
    CellNoise *noise = &self->cells.noise;
    cell_noise_evaluate(noise, self->member,
                        self->trajectory->spans[lane].begin + self->trajectory->row,
                        read_latents(self, lane));
    for (int j = 0; j < system->output_count; j++)
        if (system->outputs[j].noise.law)
            memcpy(arguments + j * NOISE_ARGUMENTS, noise->at + j * NOISE_PARAMETERS + 1,
                   NOISE_ARGUMENTS * sizeof(double));
}

/* With `nudged`, adds the squared distance from the values to the start variance; otherwise writes
 * the values. */
static void record_row(Predictor *self, int lane, size_t row, bool nudged, Prediction prediction) {
    const Trajectory *trajectory = self->trajectory;
    for (size_t j = 0, at = row * trajectory->series->outputs;
         j < (size_t)trajectory->series->outputs; j++, at++) {
        double value = trajectory_output(trajectory, (int)j, lane);
        if (nudged)
            prediction.start_variance[at] += square(value - prediction.values[at]);
        else
            prediction.values[at] = value;
    }
    for (int i = 0; prediction.states && !nudged && i < self->latents; i++)
        prediction.states[row * self->latents + i] = trajectory_latent(trajectory, i, lane);
    if (prediction.noise && !nudged && system_states_noise(&self->model->system))
        record_noise(self, lane,
                     prediction.noise + row * trajectory->series->outputs * NOISE_ARGUMENTS);
}

static void run_freely(Predictor *self, const Trial *const *trials, int count, const double *starts,
                       bool nudged, Prediction prediction) {
    Trajectory *trajectory = self->trajectory;
    Objective *objective = &trajectory->objective;
    uint32_t items[MAX_LANES];
    for (int t = 0; t < count; t++)
        self->windows[t] = trials[t]->span;
    trajectory_set_windows(trajectory, (Spans){self->windows, (size_t)count});
    for (int first = 0; first < count; first += objective->lanes) {
        Group group = group_from(objective, (size_t)first, self->member->theta, starts, items);
        for (const Row *block = objective->first(objective, group, PASS_VALUES); block;
             block = objective->next(objective))
            for (int lane = 0; lane < group.lanes && first + lane < count; lane++)
                if (trajectory->row < span_rows(trajectory->spans[lane]))
                    record_row(self, lane, trials[first + lane]->out + trajectory->row, nudged,
                               prediction);
    }
}

/* A start with precision L L' is nudged along each column of L'^-1, one to a lane. */
static void add_start_variance(Predictor *self, const Trial *trials, int count,
                               Prediction prediction) {
    const Trial *owners[LANES];
    double *nudged = self->guesses;
    int n = self->n, lanes = 0;
    for (int at = 0; at < count * n; at++) {
        int t = at / n;
        double *start = nudged + lanes * n;
        fill(start, (size_t)n, 0);
        start[at % n] = 1;
        solve_upper(self->factors + t * n * n, n, start, 1);
        for (int i = 0; i < n; i++) {
            double centre = self->starts[t * n + i];
            start[i] = within_bounds(self->prior.bounds[i], centre, centre + start[i]);
        }
        owners[lanes++] = trials + t;
        if (lanes < LANES && at + 1 < count * n) continue;
        run_freely(self, owners, lanes, nudged, true, prediction);
        lanes = 0;
    }
}

bool predict(const Model *model, const Member *member, const Series *series, Trials trials,
             Prediction prediction, Error *err) {
    if (model->starting.filtered)
        return predict_filtered((Fitted){model, member}, series, trials, prediction, (Quantities){},
                                err);
    Arena arena = {};
    Predictor self = {model, member, &arena, .series = *series};
    bool ok = predictor_init(&self, series, trials, prediction, err);
    for (size_t first = 0; ok && first < trials.count; first += LANES) {
        int count = (int)min_size(LANES, trials.count - first);
        const Trial *owners[LANES];
        for (int t = 0; t < count; t++)
            owners[t] = trials.at + first + t;
        if (!(ok = estimate_starts(&self, trials.at + first, count, prediction, err))) break;
        for (int at = 0; prediction.starts && at < count * self.n; at++)
            prediction.starts[(first + at / self.n) * self.latents +
                              self.trajectory->estimated[at % self.n]] = self.starts[at];
        run_freely(&self, owners, count, self.starts, false, prediction);
        if (prediction.start_variance)
            add_start_variance(&self, trials.at + first, count, prediction);
        ok = arena_ok(&arena, err) && monitor_check(prediction.monitor, err);
    }
    arena_free(&arena);
    return ok;
}
