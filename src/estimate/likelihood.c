#include "estimate/likelihood.h"
#include "integrate/smoother.h"

/* Of a column's size. */
constexpr double SOLVER_ERROR = 1e-12;
constexpr double ASSUMED_NOISE = 1e-2;

static void find_paths(Likelihood *self, Following following) {
    const Estimation *estimation = self->estimation;
    const Model *model = estimation->model;
    if (!model->system.disturbance_count) {
        self->rollout = rollout_new(self->arena, model, self->series, model->system.param_count,
                                    estimation->estimated, estimation->starts);
        return;
    }
    self->filter =
        filter_new(self->arena, model, self->series, nullptr, false, following, &(Error){});
    self->arena->failed |= !self->filter;
    if (self->filter) self->rollout = self->filter->rollout;
}

Likelihood likelihood_new(Arena *arena, const Estimation *estimation, Monitor *monitor) {
    const System *system = estimation->system;
    const Series *series = estimation->series;
    Likelihood self = {estimation,
                       series,
                       arena,
                       .stride = 1,
                       .residuals = NEW(arena, Residuals, series->outputs),
                       .costs = NEW(arena, double, series->outputs),
                       .theta = NEW(arena, double, estimation->model->theta_size),
                       .latents = NEW(arena, double, 2 * system->state_count)};
    find_paths(&self, FOLLOW_PARAMS);
    if (arena->failed) return self;
    self.rollout->monitor = monitor;
    if (estimation->base.model)
        memcpy(self.theta, estimation->base.member->theta,
               (size_t)estimation->model->params_at * sizeof(double));
    memcpy(self.rollout->stepper.assumed, estimation->sizes + system->param_count,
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

/* `deviation` is the residual in spreads. Returns the cost. */
static double record(Likelihood *self, size_t row, int output, double predicted, double deviation,
                     double spread, double cost) {
    const Series *series = self->series;
    int censored = censored_at(series, row, output);
    self->costs[output] += cost;
    if (self->silent) return cost;
    keep_residual(self->arena, self->residuals + output, measured_at(series, row)[output],
                  predicted, censored);
    if (!self->deviations || censored) return cost;
    self->deviations[row * series->outputs + output] = deviation;
    moments_add(self->spreads + output, spread);
    return cost;
}

/* The prediction-error method: the cell's law is around the filter's prediction, which it then
 * corrects. */
static double add_innovation(Likelihood *self, size_t row, int output, double *information) {
    Filter *filter = self->filter;
    double y = measured_at(self->series, row)[output],
           predicted = filter_reading(filter, output)[READING_VALUE];
    Innovation cell = filter_innovation(filter, output, y, censored_at(self->series, row, output));
    bool logarithmic = is_logarithmic(likelihood_law(self, output));
    double cost = cell_cost(cell.law, cell.y, cell.censored, cell.at) +
                  (logarithmic && !cell.censored ? cell.y : 0);
    if (information && isfinite(cost)) {
        NoiseSlopes slopes = cell_slopes(cell.law, cell.y, cell.censored, cell.at);
        const int parts[] = {READING_LOCATION, READING_VARIANCE, READING_ARGUMENTS + 1};
        for (int a = 0; a <= cell.law->arguments; a++) {
            double factor = parts[a] == READING_VARIANCE ? 1 / (2 * cell.at[1]) : 1;
            add_information(information, self->rollout->directions,
                            rollout_tangent(self->rollout, reading_at(filter, output) + parts[a]),
                            factor * slopes.slope[a], square(factor) * slopes.curvature[a]);
        }
    }
    if (!isfinite(cost) || !filter_correct(filter, output, cell)) return INFINITY;
    return record(self, row, output, predicted, (cell.y - cell.at[0]) / cell.at[1],
                  cell.at[1] * (logarithmic ? predicted : 1), cost);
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
    if (information) {
        NoiseSlopes slopes = cell_slopes(law, y, censored, at);
        add_information(information, size, rollout_tangent(rollout, output),
                        slopes.slope[0] + spreads * slopes.slope[1],
                        slopes.curvature[0] + square(spreads) * slopes.curvature[1]);
        for (int a = 0; !formed && a < law->arguments; a++)
            add_information(information, size, rollout_tangent(rollout, arguments + a),
                            slopes.slope[1 + a], slopes.curvature[1 + a]);
    }
    double spread = self->deviations ? law->spread(at) : 1;
    return record(self, row, output, at[0], (y - at[0]) / spread, spread,
                  cell_cost(law, y, censored, at));
}

static bool spread_follows_prediction(const Likelihood *self, int output) {
    const System *system = self->estimation->system;
    Noise noise = system->outputs[output].noise;
    if (uses_form(self, output)) return self->forms[output].relative > 0;
    return is_logarithmic(noise.law) ||
           (noise.law->arguments &&
            node_at(&system->graph, noise.arguments[0])->uses & USES_VARIABLE);
}

static double add_row(Likelihood *self, size_t row, double *information) {
    double cost = 0;
    for (int j = 0; j < self->series->outputs && isfinite(cost); j++) {
        double y = measured_at(self->series, row)[j],
               predicted = self->filter ? filter_reading(self->filter, j)[READING_VALUE]
                                        : self->rollout->outputs[j];
        if (!isnan(y) && !(is_foregone(y, predicted) && spread_follows_prediction(self, j)))
            cost += (self->filter ? add_innovation : add_cell)(self, row, j, information);
    }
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

[[nodiscard]] static bool begin(Likelihood *self, Span window, const double *values,
                                const double *starts, bool sensitive) {
    const Estimation *estimation = self->estimation;
    int p = estimation->system->param_count, n = estimation->system->state_count;
    memcpy(self->theta + estimation->model->params_at, values, (size_t)p * sizeof *values);
    for (int i = 0; i < p && self->rollout->all.columns; i++)
        self->rollout->units[i] = fmax(fabs(values[i]), 1e-3 * estimation->sizes[i]);
    for (int l = 0; starts && l < estimation->starts; l++)
        self->latents[estimation->estimated[l]] = starts[l];
    if (!self->filter)
        return rollout_begin(self->rollout, self->theta, window, self->series->time[window.end - 1],
                             self->latents, sensitive);
    start_belief(estimation, window, self->latents);
    return filter_begin(self->filter, self->theta, window,
                        (Belief){self->latents, self->latents + n}, sensitive);
}

double likelihood_of_window(Likelihood *self, Span window, const double *values,
                            const double *starts, double *information) {
    const Series *series = self->series;
    const System *system = self->estimation->system;
    Rollout *rollout = self->rollout;
    int size = system->param_count + self->estimation->starts;
    double cost = 0;
    while (window.end > window.begin + 1 && is_empty(series, window.end - 1))
        window.end--;
    if (information) fill(information, (size_t)size * (size + 1), 0);
    bool ok = begin(self, window, values, starts, information);
    for (size_t row = window.begin, seen = 0; ok && row < window.end && isfinite(cost); row++) {
        if (is_empty(series, row) || seen++ % self->stride) continue;
        ok = self->filter ? filter_to_row(self->filter, row) : rollout_to_row(rollout, row);
        if (ok) cost += add_row(self, row, information);
        record_row(&self->record, &rollout->flow.evaluator, row);

        for (int i = 0; ok && !self->silent && self->states && i < system->state_count; i++)
            moments_add(self->states + i, rollout->y[i]);
    }
    if (ok && information) self->growth += log(amplification(self));
    self->work +=
        (rollout->steps * (rollout->stepper.implicit && !flow_takes_quads(&rollout->flow) ? 3 : 1) +
         (double)span_rows(window) / 4 / (double)self->stride) *
        (rollout->flow.n + 2) * (information ? 2 + size / 4. : 1);
    return ok && !self->arena->failed ? cost : INFINITY;
}

const double *likelihood_smoothed_path(Likelihood *self, Spans windows, const double *values) {
    const Series *series = self->series;
    size_t n = (size_t)self->estimation->system->state_count;
    double *path = NEW(self->arena, double, series->rows *n);
    find_paths(self, FOLLOW_STATES);
    Smoother smoother = {self->arena, self->filter};
    for (const Span *window = windows.at; window != windows.at + windows.count; window++) {
        if (self->arena->failed || !begin(self, *window, values, nullptr, true)) return nullptr;
        smoother_begin(&smoother, span_rows(*window));
        for (size_t row = window->begin; row < window->end; row++, smoother_leave(&smoother)) {
            if (!filter_to_row(self->filter, row) || !smoother_arrive(&smoother)) return nullptr;
            for (int j = 0; j < series->outputs; j++)
                if (!isnan(measured_at(series, row)[j]) &&
                    !smoother_correct(&smoother, j,
                                      filter_innovation(self->filter, j,
                                                        measured_at(series, row)[j],
                                                        censored_at(series, row, j))))
                    return nullptr;
        }
        smoother_sweep_back(&smoother);
        for (size_t row = window->begin; row < window->end; row++)
            memcpy(path + row * n, smoother_state(&smoother, row - window->begin),
                   n * sizeof *path);
    }
    return path;
}
