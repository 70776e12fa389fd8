#include "estimate/reweighting.h"

#include "estimate/noise_forms.h"

/* A tail that the law all but rules out. For normal noise it begins beyond FAR spreads. */
constexpr double IMPROBABLE = 1e-8;
constexpr double FAR = 5;
/* The median of their residuals is what neighbours share, and MADs are the unit of their scatter.
 */
constexpr int NEIGHBOURS = 8;
constexpr int FEWEST_NEIGHBOURS = 3;
constexpr double FAR_IN_MADS = 7;
/* A slight error of timing leaves up to this share of the path's move from row to row. */
constexpr double MISTIMED = 0.5;
/* Where a count is predicted to be 0, its weight would be infinite. */
constexpr double LEAST_COUNT_SPREAD = 0.3;
/* Of a measured cell's: a censored one keeps this much curvature, however well it is met. */
constexpr double LEAST_CENSORED = 0.01;

Reweighting reweighting_new(Arena *arena, const Model *model, const Series *series, bool robust) {
    return (Reweighting){series, *series, cell_noise_new(arena, model, series), robust};
}

void reweighting_reset(Reweighting *self, Arena *arena, Spans spans) {
    const Series *series = self->series;
    size_t begin = SIZE_MAX, end = 0;
    for (size_t i = 0; i < spans.count; i++)
        begin = min_size(begin, spans.at[i].begin), end = max_size(end, spans.at[i].end);
    size_t cells = (end - min_size(begin, end)) * series->outputs;
    arena_release(arena, self->predicted);
    arena_release(arena, self->improbable);
    self->predicted = NEW(arena, double, 4 * cells);
    self->improbable = NEW(arena, bool, 2 * cells);
    if (arena->failed) return;
    self->spreads = self->predicted + cells;
    self->working.measured = self->spreads + cells;
    self->working.weights = self->working.measured + cells;
    self->working.cells_from = begin;
    self->outlying = self->improbable + cells;
    for (const Span *span = spans.at; span != spans.at + spans.count; span++) {
        size_t at = cell_index(self, span->begin, 0), count = span_rows(*span) * series->outputs;
        memcpy(self->working.measured + at, measured_at(series, span->begin),
               count * sizeof(double));
        fill(self->working.weights + at, count, 1);
    }
}

static bool is_improbable(const NoiseLaw *law, double y, int censored, const double *at) {
    if (censored) return !(censored_cost(law, y, censored, at) < -log(IMPROBABLE));
    return !(fmin(law->cdf(y, at), 1 - law->cdf(y - law->counts, at)) > IMPROBABLE);
}

typedef struct {
    double value, weight;
} WorkingCell;

/* A spread that follows the prediction is taken as known, so a path gains nothing by inflating it.
 * It may be far too small where the path is still poor, so no cell is weighed both above `usual`
 * and as more than FAR spreads off. */
static WorkingCell working_cell(const NoiseLaw *law, double y, int censored, double *at,
                                double usual) {
    if (is_logarithmic(law) && !(at[0] > 0)) at[0] = y;
    NoiseSlopes slopes = cell_slopes(law, y, censored, at);
    double curvature = slopes.curvature[0];
    if (censored) curvature = fmax(curvature, LEAST_CENSORED / square(law->spread(at)));
    double value = censored || is_logarithmic(law) ? at[0] - slopes.slope[0] / curvature : y;
    double weight = fmin(sqrt(curvature), fmax(usual, FAR / fabs(value - at[0])));
    if (law->counts) weight = fmin(weight, 1 / LEAST_COUNT_SPREAD);
    return isfinite(value) && curvature > 0 ? (WorkingCell){value, weight}
                                            : (WorkingCell){y, usual};
}

void reweigh_row(Reweighting *self, const Member *member, size_t row, const double *latents) {
    const Model *model = self->noise.model;
    cell_noise_evaluate(&self->noise, member, row, latents);
    for (int j = 0; j < self->series->outputs; j++) {
        const NoiseLaw *law = output_law(&model->system, j);
        double *at = self->noise.at + j * NOISE_PARAMETERS, y = measured_at(self->series, row)[j];
        double least = least_noise(model, j), usual = fmax(member->noise[j], least);
        size_t cell = cell_index(self, row, j);
        int censored = censored_at(self->series, row, j);
        self->predicted[cell] = at[0];
        if (isnan(y)) continue;
        self->spreads[cell] = fmax(law->spread(at), least);
        self->improbable[cell] =
            !(fabs(y - at[0]) < FAR * self->spreads[cell]) && is_improbable(law, y, censored, at);
        WorkingCell next = working_cell(law, y, censored, at, 1 / usual);
        double *value = self->working.measured + cell, *weight = self->working.weights + cell;
        double relative = usual * fmin(next.weight, 1 / least);
        if (!self->outlying[cell])
            self->moved = fmax(self->moved, fmax(fabs(log(relative / *weight)),
                                                 fabs(next.value - *value) * next.weight));
        *value = next.value, *weight = relative;
    }
}

/* Whether a cell stands apart from the nearest ones, in its residual or else in its value. */
static bool is_lone(const Reweighting *self, Span span, size_t row, int output, bool residual) {
    double near[NEIGHBOURS + 1];
    size_t count = 0, cell = cell_index(self, row, output);
    for (size_t reach = 1; count < NEIGHBOURS && reach < span_rows(span); reach++)
        for (int side = 0; side < 2; side++) {
            if (side ? row + reach >= span.end : reach > row - span.begin) continue;
            size_t other = side ? row + reach : row - reach;
            near[count] = measured_at(self->series, other)[output] -
                          (residual ? self->predicted[cell_index(self, other, output)] : 0);
            count += isfinite(near[count]);
        }
    if (count < FEWEST_NEIGHBOURS) return false;
    double shared = quantile(near, count, 0.5);
    double own = fabs(measured_at(self->series, row)[output] -
                      (residual ? self->predicted[cell] : 0) - shared);
    for (size_t i = 0; i < count; i++)
        near[i] = fabs(near[i] - shared);
    return own > FAR * self->spreads[cell] && own > FAR_IN_MADS * quantile(near, count, 0.5);
}

static bool is_outlier(const Reweighting *self, Span span, size_t row, int output) {
    const double *predicted = self->predicted + cell_index(self, row, output);
    int width = self->series->outputs;
    double move = fmax(row > span.begin ? fabs(*predicted - predicted[-width]) : 0,
                       row + 1 < span.end ? fabs(*predicted - predicted[width]) : 0);
    return fabs(measured_at(self->series, row)[output] - *predicted) > MISTIMED * move &&
           is_lone(self, span, row, output, true);
}

void leave_out_outliers(Reweighting *self, Span span, bool doubted) {
    size_t first = cell_index(self, span.begin, 0), cells = span_rows(span) * self->series->outputs;
    doubted = doubted && memchr(self->improbable + first, true, cells);
    for (size_t row = span.begin; self->robust && row < span.end; row++)
        for (int j = 0; j < self->series->outputs; j++) {
            size_t cell = cell_index(self, row, j);
            if (isnan(measured_at(self->series, row)[j])) continue;
            bool outlying = (self->improbable[cell] && is_outlier(self, span, row, j)) ||
                            (doubted && is_lone(self, span, row, j, false));
            if (outlying != self->outlying[cell]) self->moved = INFINITY;
            if ((self->outlying[cell] = outlying)) self->working.measured[cell] = NAN;
        }
}
