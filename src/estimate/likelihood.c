#include "estimate/likelihood.h"

#include "estimate/sizes.h"
#include "integrate/start.h"

/* With more hidden states than this, a window's first rows could not find them all. */
constexpr int MOST_SHOT_HIDDEN = 8;
/* Of a column's size. */
constexpr double SOLVER_ERROR = 1e-12;
constexpr double ASSUMED_NOISE = 1e-2;

static void free_model(void *model) {
    model_free(model);
}

[[nodiscard]] static Model *with_plain_params(Arena *arena, const System *system, Error *err) {
    System plain = system_draft(arena, system);
    for (int i = 0; i < plain.param_count; i++)
        plain.params[i] = (Param){plain.params[i].name, 0, UNBOUNDED, NONE};
    plain.effect_count = 0;
    Model *model = model_new(&plain, (Architecture){}, LAYER_DIRECT, err);
    if (!model || arena_on_free(arena, free_model, model)) return model;
    model_free(model);
    return (void)fail_memory(err), nullptr;
}

bool estimation_init(Estimation *self, Arena *arena, const System *system, const Series *series,
                     const Summary *summary, Error *err) {
    int hidden = 0;
    *self = (Estimation){system,
                         with_plain_params(arena, system, err),
                         series,
                         summary,
                         CLONE(arena, Param, system->params, system->param_count),
                         NEW(arena, double, system->param_count + system->state_count),
                         NEW(arena, int, system->state_count)};
    if (!self->model || !arena_ok(arena, err)) return false;
    for (int i = 0; i < system->param_count; i++)
        if (!is_bounded(self->params[i].bounds)) self->params[i].initial = 0;
    for (int i = 0; i < system->state_count; i++)
        hidden += system->states[i].output == NONE;
    self->may_shoot =
        !system_is_determined(system) && system_is_continuous(system) && hidden <= MOST_SHOT_HIDDEN;
    for (int i = 0; i < system->state_count; i++)
        if (self->may_shoot || system->states[i].start == NO_NODE)
            self->estimated[self->starts++] = i;
    return balance_sizes(self->model, system, series, summary, self->sizes, err);
}

/* Levels are numbered in the order in which the runs first have them, effect after effect. */
double level_count(const Estimation *self, int effect) {
    size_t runs = self->series->run_count;
    int last = NONE;
    for (size_t run = 0; self->levels && run < runs; run++)
        last = max_int(last, self->levels[run * self->system->effect_count + effect]);
    return last == NONE ? (double)runs : last - self->levels[effect] + 1;
}

bool is_saturated(const Estimation *self, int output) {
    const OutputSummary *column = self->summary->outputs + output;
    return column->first_only ||
           column->values.count <= (size_t)self->system->param_count + self->starts;
}

bool may_have_outliers(const Estimation *self, int output) {
    const System *system = self->system;
    size_t unknowns = (size_t)system->param_count +
                      self->series->run_count * (self->starts + system->effect_count);
    return self->summary->outputs[output].values.count > 3 * unknowns;
}

Likelihood likelihood_new(Arena *arena, const Estimation *estimation, const Series *series,
                          Monitor *monitor) {
    const System *system = estimation->system;
    int p = system->param_count;
    Likelihood self = {
        estimation,
        series,
        arena,
        rollout_new(arena, estimation->model, series, p, estimation->estimated, estimation->starts),

        .stride = 1,
        .residuals = NEW(arena, Residuals, series->outputs),
        .costs = NEW(arena, double, series->outputs),
        .latents = NEW(arena, double, system->state_count)};
    if (arena->failed) return self;
    self.rollout->monitor = monitor;
    memcpy(self.rollout->stepper.assumed, estimation->sizes + p,
           (size_t)system->state_count * sizeof(double));
    for (int j = 0; j < series->outputs; j++) {
        const OutputSummary *column = estimation->summary->outputs + j;
        self.residuals[j].floor = SOLVER_ERROR * (column->scale + fabs(column->values.mean)) +
                                  is_saturated(estimation, j) * ASSUMED_NOISE * column->scale;
    }
    return self;
}

void likelihood_forget_residuals(Likelihood *self) {
    for (int j = 0; j < self->series->outputs; j++)
        self->costs[j] = 0, self->residuals[j].count = 0;
}

static void keep_residual(Arena *arena, Residuals *cells, double measured, double predicted,
                          int censored) {
    if (cells->count % 256 == 0) {
        cells->measured = arena_reserve(arena, cells->measured, cells->count + 256, sizeof(double));
        cells->predicted =
            arena_reserve(arena, cells->predicted, cells->count + 256, sizeof(double));
        cells->censored = arena_reserve(arena, cells->censored, cells->count + 256, 1);
    }
    if (arena->failed) return;
    cells->measured[cells->count] = measured;
    cells->predicted[cells->count] = predicted;
    cells->censored[cells->count++] = (int8_t)censored;
}

/* For a parameter of the law with these tangents. */
static void add_information(double *information, int size, const double *tangent, double slope,
                            double curvature) {
    for (int a = 0; a < size; a++) {
        if (tangent[a] == 0) continue;
        double weighted = curvature * tangent[a];
        for (int b = 0; b <= a; b++)
            information[a * size + b] += weighted * tangent[b];
        information[size * size + a] += slope * tangent[a];
    }
}

static double add_cell(Likelihood *self, size_t row, int output, double *information) {
    const Series *series = self->series;
    const Rollout *rollout = self->rollout;
    const NoiseLaw *law = likelihood_law(self, output);
    int size = rollout->directions, censored = censored_at(series, row, output),
        arguments = noise_output(series->outputs, output);
    double y = measured_at(series, row)[output], at[NOISE_PARAMETERS] = {rollout->outputs[output]},
           spreads = 0;
    bool formed = uses_form(self, output);
    if (formed)
        spreads = form_arguments(self->forms + output, at);
    else
        memcpy(at + 1, rollout->outputs + arguments, NOISE_ARGUMENTS * sizeof *at);
    if (!self->silent) keep_residual(self->arena, self->residuals + output, y, at[0], censored);
    if (!self->silent && self->deviations && !censored) {
        self->deviations[row * series->outputs + output] = (y - at[0]) / law->spread(at);
        moments_add(self->spreads + output, law->spread(at));
    }
    if (information) {
        NoiseSlopes slopes = cell_slopes(law, y, censored, at);
        add_information(information, size, rollout_tangent(rollout, output),
                        slopes.slope[0] + spreads * slopes.slope[1],
                        slopes.curvature[0] + square(spreads) * slopes.curvature[1]);
        for (int a = 0; !formed && a < law->arguments; a++)
            add_information(information, size, rollout_tangent(rollout, arguments + a),
                            slopes.slope[1 + a], slopes.curvature[1 + a]);
    }
    double cost = cell_cost(law, y, censored, at);
    self->costs[output] += cost;
    return cost;
}

static double add_row(Likelihood *self, size_t row, double *information) {
    double cost = 0;
    for (int j = 0; j < self->series->outputs; j++)
        if (!isnan(measured_at(self->series, row)[j])) cost += add_cell(self, row, j, information);
    return cost;
}

static void record_row(PathRecord *record, const Evaluator *evaluator, size_t row) {
    size_t at = record->count++, size = (size_t)evaluator->size;
    if (at >= record->room) return;
    record->rows[at] = row;
    memcpy(record->points + at * size, evaluator->point, size * sizeof(double));
}

double likelihood_of_record(Likelihood *self, const double *values, Directions directions,
                            double *information) {
    size_t size = (size_t)self->rollout->flow.evaluator.size;
    double cost = 0;
    rollout_rebind(self->rollout, values);
    fill(information, (size_t)directions.count * (directions.count + 1), 0);
    for (size_t at = 0; at < self->record.count; at++) {
        rollout_observe_again(self->rollout, self->record.points + at * size, directions);
        cost += add_row(self, self->record.rows[at], directions.count ? information : nullptr);
    }
    self->work += (double)self->record.count * (directions.count ? 8 : 3);
    return cost;
}

static bool is_empty(const Series *series, size_t row) {
    for (int j = 0; j < series->outputs; j++)
        if (!isnan(measured_at(series, row)[j])) return false;
    return true;
}

static double amplification(const Likelihood *self) {
    const Estimation *estimation = self->estimation;
    int p = estimation->system->param_count, n = estimation->system->state_count;
    const double *sizes = estimation->sizes + p, *tangents = self->rollout->y + n + p;
    double most = 1;
    for (int i = 0; i < n; i++, tangents += p + estimation->starts)
        for (int l = 0; l < estimation->starts; l++)
            most = fmax(most, fabs(tangents[l]) * sizes[estimation->estimated[l]] / sizes[i]);
    return most;
}

double likelihood_of_window(Likelihood *self, Span window, const double *values,
                            const double *starts, double *information) {
    const Estimation *estimation = self->estimation;
    const Series *series = self->series;
    Rollout *rollout = self->rollout;
    int p = estimation->system->param_count, size = p + estimation->starts,
        n = estimation->system->state_count;
    double cost = 0;
    while (window.end > window.begin + 1 && is_empty(series, window.end - 1))
        window.end--;
    if (information) fill(information, (size_t)size * (size + 1), 0);
    for (int l = 0; l < estimation->starts; l++)
        self->latents[estimation->estimated[l]] = starts[l];
    for (int i = 0; i < p; i++)
        rollout->units[i] = fmax(fabs(values[i]), 1e-3 * estimation->sizes[i]);
    bool ok = rollout_begin(rollout, values, window, series->time[window.end - 1], self->latents,
                            information);
    for (size_t row = window.begin, seen = 0; ok && row < window.end && isfinite(cost); row++) {
        if (is_empty(series, row) || seen++ % self->stride || !(ok = rollout_to_row(rollout, row)))
            continue;
        cost += add_row(self, row, information);
        record_row(&self->record, &rollout->flow.evaluator, row);
        for (int i = 0; !self->silent && self->states && i < n; i++)
            moments_add(self->states + i, rollout->y[i]);
    }
    if (ok && information) self->growth += log(amplification(self));
    self->work +=
        (rollout->steps * (rollout->stepper.implicit && !flow_takes_quads(&rollout->flow) ? 3 : 1) +
         (double)span_rows(window) / 4 / (double)self->stride) *
        (n + 2) * (information ? 2 + size / 4. : 1);
    return ok && !self->arena->failed ? cost : INFINITY;
}

void guess_start(const Estimation *estimation, const Series *series, Span window,
                 const double *hidden, double *starts) {
    const System *system = estimation->system;
    for (int l = 0; l < estimation->starts; l++) {
        int i = estimation->estimated[l], slope_of = velocity_column(estimation->model, i);
        const State *state = system->states + i;
        double value = NAN, margin = 1e-6 * estimation->sizes[system->param_count + i];
        if (state->output != NONE)
            value = series_interpolate(series, state->output, window.begin, window.end,
                                       series->time[window.begin], &(size_t){window.begin});
        else if (slope_of != NONE)
            value = early_slope(
                series, (Span){window.run, window.begin, min_size(window.begin + 3, window.end)},
                slope_of);
        /* Where doses fill a state, it is most likely empty before the first. */
        for (int d = 0; d < system->dose_count; d++)
            if (system->doses[d].state == i) value = 0;
        starts[l] = clamp(isfinite(value) ? value : hidden[i], state->bounds.low + margin,
                          state->bounds.high - margin);
    }
}
