#include "infer/filtering.h"

#include "integrate/fork.h"
#include "integrate/smoother.h"

constexpr double LOOSEST_TOLERANCE = 1e-7;
/* A start that a search found is unsure by this many times the model's own relative error. */
constexpr double FOUND_ERRORS = 2;
/* In training ranges, beyond them. A prediction that leaps that far out may be of a lost filter. */
constexpr double STRAY = 2;

bool tracking_init(Tracking *self, Arena *arena, Fitted fitted, const Series *series,
                   bool quantities, Following following, Error *err) {
    Model tracked = model_for_filter(fitted.model);
    const Model *model = CLONE(arena, Model, &tracked, 1);
    int latents = latent_count(&tracked.system);
    double *noise = NEW(arena, double, series->outputs), least = 1;
    *self = (Tracking){fitted,
                       nullptr,
                       NEW(arena, double, latents),
                       NEW(arena, double, latents),
                       NEW(arena, bool, series->outputs),
                       .doubt = INFINITY};
    if (!arena_ok(arena, err)) return false;
    for (int j = 0; j < series->outputs; j++) {
        noise[j] = start_noise(model, fitted.member, j);
        least = fmin(least, noise[j] / model->scaling.outputs[j].scale);
    }
    if (!(self->filter = filter_new(arena, model, series, noise, quantities, following, err)))
        return false;
    self->filter->rollout->stepper.tolerance = fmin(tolerance_for(least), LOOSEST_TOLERANCE);
    return true;
}

bool tracking_begin(Tracking *self, Span window, const double *centres) {
    const Model *model = self->fitted.model;
    const Member *member = self->fitted.member;
    const Series *series = self->filter->rollout->series;
    for (int i = 0; i < latent_count(&model->system); i++) {
        int output = latent_output(&model->system, i);
        double cell = output == NONE ? NAN : measured_at(series, window.begin)[output];
        double known = known_effect(model, series, window.run, i);
        self->spreads[i] =
            isnan(known) ? fmin(start_looseness(&model->system, i), self->doubt) * member->spread[i]
                         : 0;
        self->means[i] = !isnan(known)                                       ? known
                         : centres                                           ? centres[i]
                         : fabs(cell - member->centre[i]) < self->spreads[i] ? cell
                                                                             : member->centre[i];
    }
    memset(self->far, false, (size_t)series->outputs);
    return filter_begin(self->filter, member->theta, window, (Belief){self->means, self->spreads},
                        self->filter->following == FOLLOW_STATES);
}

double found_doubt(Fitted fitted) {
    double most = 0;
    if (fitted.model->inference.intervals || fitted.model->system.effect_count) return INFINITY;
    for (int j = 0; j < fitted.model->system.output_count; j++)
        most = fmax(most, start_noise(fitted.model, fitted.member, j) /
                              fitted.model->scaling.outputs[j].scale);
    return FOUND_ERRORS * most;
}

bool find_start(Fitted fitted, const Series *series, Span window, Monitor *monitor, double *start,
                Error *err) {
    Arena arena = {};
    Trial trial = {window, window.end};
    Prediction prediction = {NEW(&arena, double, span_rows(window) * series->outputs),
                             .starts = start, .every_cell = fitted.model->starting.every_cell,
                             .monitor = monitor};
    bool ok =
        arena_ok(&arena, err) && predict(fitted.model, fitted.member, series,
                                         (Trials){&trial, 1, span_rows(window)}, prediction, err);
    arena_free(&arena);
    return ok;
}

/* Two in a row show that it is the state that is off, so no heavy tail may discount the second. */
bool tracking_accepts(Tracking *self, int output, Innovation *cell) {
    if (!isfinite(cell->y)) return false;
    bool follows_far = self->far[output];
    self->far[output] = !cell->censored && !self->every_cell &&
                        fabs(cell->y - cell->at[0]) > OUTLYING * cell->at[1];
    if (self->far[output] && follows_far) cell->law = location_law(nullptr);
    return !self->far[output] || follows_far;
}

static void record(const Filter *filter, size_t out, Prediction prediction, Quantities quantities) {
    const System *system = &filter->model->system;
    for (int j = 0; j < system->output_count; j++) {
        const double *reading = filter_reading(filter, j);
        size_t cell = out * system->output_count + j;
        if (prediction.values) prediction.values[cell] = reading[READING_VALUE];
        if (prediction.start_variance)
            prediction.start_variance[cell] = fmax(reading[READING_DOUBT], 0);
        if (prediction.noise)
            memcpy(prediction.noise + cell * NOISE_ARGUMENTS, reading + READING_ARGUMENTS,
                   NOISE_ARGUMENTS * sizeof *reading);
    }
    if (prediction.states)
        memcpy(prediction.states + out * latent_count(system), filter->rollout->y,
               (size_t)latent_count(system) * sizeof(double));
    const double *pair = filter_reading(filter, system->output_count);
    for (size_t at = out * filter->quantities;
         quantities.values && at < (out + 1) * filter->quantities; at++, pair += 2)
        quantities.values[at] = pair[0], quantities.variances[at] = fmax(pair[1], 0);
}

/* `outliers` are the row's; they and the smoother may be nullptr. */
[[nodiscard]] static bool take_row(Tracking *self, size_t row, Smoother *smoother, bool *outliers) {
    Filter *filter = self->filter;
    const Series *series = filter->rollout->series;
    bool ok = filter_to_row(filter, row) && (!smoother || smoother_arrive(smoother));
    for (int j = 0; ok && j < series->outputs; j++) {
        if (isnan(measured_at(series, row)[j])) continue;
        Innovation cell =
            filter_innovation(filter, j, measured_at(series, row)[j], censored_at(series, row, j));
        bool accepted = tracking_accepts(self, j, &cell);
        if (outliers) outliers[j] = !accepted;
        if (accepted)
            ok = smoother ? smoother_correct(smoother, j, cell) : filter_correct(filter, j, cell);
    }
    if (ok && smoother) smoother_leave(smoother);
    return ok;
}

static bool *outliers_at(Prediction prediction, const Series *series, size_t out) {
    return prediction.outliers ? prediction.outliers + out * series->outputs : nullptr;
}

static void lose_rows(const Filter *filter, size_t out, size_t rows, Prediction prediction,
                      Quantities quantities) {
    size_t outputs = (size_t)filter->model->system.output_count;
    if (prediction.values) fill(prediction.values + out * outputs, rows * outputs, NAN);
    if (filter->quantities)
        fill(quantities.values + out * filter->quantities, rows * filter->quantities, NAN);
}

/* With a smoother, the seen rows are passed a second time, at their smoothed states. */
static void predict_trial(Tracking *self, Smoother *smoother, Trial trial, const double *centres,
                          Prediction prediction, Quantities quantities) {
    Filter *filter = self->filter;
    size_t first = trial.span.begin, row = first;
    if (smoother) smoother_begin(smoother, trial.seen - first);
    bool ok = tracking_begin(self, trial.span, centres);
    for (;
         ok && row < trial.seen &&
         (ok = take_row(self, row, smoother,
                        outliers_at(prediction, filter->rollout->series, trial.out + row - first)));
         row++)
        record(filter, trial.out + row - first, prediction, quantities);
    if (ok && smoother) {
        smoother_sweep_back(smoother);
        ok = tracking_begin(self, trial.span, centres);
        for (row = first;
             ok && row < trial.seen &&
             (ok = filter_to_row(filter, row) && smoother_impose(smoother, row - first));
             row++)
            record(filter, trial.out + row - first, prediction, quantities);
    }
    filter->rollout->until = filter->rollout->series->time[trial.span.end - 1];
    for (; ok && row < trial.span.end && (ok = rollout_to_row(filter->rollout, row)); row++)
        record(filter, trial.out + row - first, prediction, quantities);
    lose_rows(filter, trial.out + row - first, trial.span.end - row, prediction, quantities);
}

bool predict_filtered(Fitted fitted, const Series *series, Trials trials, Prediction prediction,
                      Quantities quantities, Error *err) {
    Arena arena = {};
    Tracking self;
    Model own = *fitted.model;
    if (own.starting.filtered) own.tracked = nullptr;
    fitted.model = &own;
    bool ok = tracking_init(&self, &arena, fitted, series, quantities.values,
                            prediction.rough ? FOLLOW_NOTHING : FOLLOW_STATES, err);
    Smoother smoother = {&arena, self.filter};
    if (ok) self.filter->rollout->monitor = prediction.monitor;
    self.every_cell = prediction.every_cell;
    for (size_t t = 0; ok && t < trials.count; t++) {
        const double *centres = prediction.starts
                                    ? prediction.starts + t * latent_count(&fitted.model->system)
                                    : nullptr;
        predict_trial(&self, prediction.rough ? nullptr : &smoother, trials.at[t], centres,
                      prediction, quantities);
        ok = arena_ok(&arena, err) && monitor_check(prediction.monitor, err);
    }
    arena_free(&arena);
    return ok;
}

typedef struct {
    Tracking tracking;
    Fork fork;
    Trial trial;
    Prediction prediction;
    size_t warmup;
    double *start; /* (latents) */
    Error *err;
    bool failed;  /* with that error */
    bool blew_up; /* in the last look ahead */
} Predicting;

static size_t out_of(const Predicting *self, size_t row) {
    return self->trial.out + row - self->trial.span.begin;
}

static bool take_next(Predicting *self, size_t row) {
    return take_row(
        &self->tracking, row, nullptr,
        outliers_at(self->prediction, self->tracking.filter->rollout->series, out_of(self, row)));
}

static bool strays(const Filter *filter) {
    for (int j = 0; j < filter->model->system.output_count; j++) {
        Bounds range = filter->model->roles.output_ranges[j];
        double value = filter_reading(filter, j)[READING_VALUE];
        if (fabs(value - clamp(value, range.low, range.high)) > STRAY * (range.high - range.low))
            return true;
    }
    return false;
}

/* These three return whether the path held. */
static bool look_ahead(Predicting *self, size_t from, Horizon horizon) {
    Rollout *rollout = self->tracking.filter->rollout;
    size_t row = from + horizon.ahead;
    if (from % horizon.shares != horizon.share) return true;
    fork_leave(&self->fork);
    rollout->until = rollout->series->time[row];
    bool ok = true, was_out = strays(self->tracking.filter);
    for (size_t passed = from + 1; ok && passed <= row; passed++)
        ok = rollout_to_row(rollout, passed);
    if (ok) record(self->tracking.filter, out_of(self, row), self->prediction, (Quantities){});
    self->blew_up = !ok;
    ok = ok && (was_out || !strays(self->tracking.filter));
    return fork_return(&self->fork) && ok;
}

/* Filters the last rows up to this one again, from the start that a search finds for them. */
static bool restart_from_search(Predicting *self, size_t row) {
    Tracking *tracking = &self->tracking;
    Span span = self->trial.span;
    span.begin = row + 1 - min_size(row + 1 - span.begin, self->warmup);
    self->failed = !find_start(tracking->fitted, tracking->filter->rollout->series,
                               (Span){span.run, span.begin, row + 1}, self->prediction.monitor,
                               self->start, self->err);
    tracking->doubt = found_doubt(tracking->fitted);
    bool ok = !self->failed && tracking_begin(tracking, span, self->start);
    for (size_t taken = span.begin; ok && taken <= row; taken++)
        ok = take_next(self, taken);
    return ok;
}

static bool restart_from_prior(Predicting *self, size_t row) {
    self->tracking.doubt = INFINITY;
    return tracking_begin(&self->tracking, (Span){self->trial.span.run, row, self->trial.span.end},
                          nullptr) &&
           take_next(self, row);
}

/* From a wide prior, a filter linearises far from the path, and may never find it. So it starts
 * again once a search has its warm-up, and whenever it is lost: by another search if the last was a
 * warm-up ago, and failing that from this row alone. A system that was fitted as disturbed has no
 * search, and one that starts from a run's first row cannot start elsewhere. */
static void predict_rows(Predicting *self, Horizon horizon) {
    Starting starting = self->tracking.fitted.model->starting;
    Span span = self->trial.span;
    size_t warm = span.begin + self->warmup - 1, next_search = warm;
    bool alive = false;
    for (size_t row = span.begin; !self->failed && row + horizon.ahead < span.end; row++) {
        bool may_start = row == span.begin || !starting.from_first_row,
             may_search = !starting.filtered && row >= next_search && (row == warm || may_start);
        alive = alive && !(may_search && row == warm) && take_next(self, row);
        if (alive && look_ahead(self, row, horizon)) continue;
        if (may_search) {
            next_search = row + self->warmup;
            if ((alive = restart_from_search(self, row)) && look_ahead(self, row, horizon))
                continue;
        }
        /* One that cannot reach the next row is lost too. */
        if ((!alive || (self->blew_up && horizon.ahead == 1)) && may_start &&
            (alive = restart_from_prior(self, row)))
            look_ahead(self, row, horizon);
    }
}

bool predict_ahead(Fitted fitted, const Series *series, Trial trial, Horizon horizon,
                   Prediction prediction, Error *err) {
    Arena arena = {};
    Predicting self = {
        .trial = trial,
        prediction,
        max_size(trial.seen - trial.span.begin, (size_t)fitted.model->starting.warmup),
        NEW(&arena, double, latent_count(&fitted.model->system)),
        err};
    bool ok = tracking_init(&self.tracking, &arena, fitted, series, false, FOLLOW_NOTHING, err);
    if (ok) {
        self.fork = (Fork){&arena, self.tracking.filter->rollout};
        self.tracking.filter->rollout->monitor = prediction.monitor;
        self.tracking.every_cell = prediction.every_cell;
        predict_rows(&self, horizon);
    }
    ok = ok && !self.failed && arena_ok(&arena, err) && monitor_check(prediction.monitor, err);
    arena_free(&arena);
    return ok;
}
