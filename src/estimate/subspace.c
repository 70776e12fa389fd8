#include "estimate/subspace.h"

#include "base/linear.h"

#include <string.h>

constexpr int MOST_SAMPLES = 4000;
constexpr int MOST_LAGGED_COLUMNS = 160;
constexpr int SAMPLES_PER_COLUMN = 4;

/* Per sample. The second also caps the rate of a mode that alternates from one time to the next. */
constexpr double RIDGE = 1e-8;
constexpr double TUSTIN_RIDGE = 2e-3;

typedef struct {
    Arena *arena;
    int states, outputs, inputs, lags;
    /* A row for each time: [1 | inputs from now on | the past's columns | outputs from now on]. */
    double *lagged;
    size_t count;
    int past, future, width; /* where the last two parts begin, and the end */
    bool *follows;           /* the row is one time after the row before */
} Lagged;

/* (times, outputs + inputs), standardised. An input is its mean until the next time. */
static double *resample(Arena *arena, const Model *model, const Series *series, Span span,
                        double spacing, size_t times) {
    double *grid = NEW(arena, double, (times * (series->outputs + series->inputs))), *cell = grid;
    size_t row = span.begin;
    for (size_t k = 0; grid && k < times; k++) {
        double time = series->time[span.begin] + ((double)k + 1e-6) * spacing;
        for (int j = 0; j < series->outputs; j++) {
            Affine unit = model->scaling.outputs[j];
            double value = series_interpolate(series, j, span.begin, span.end, time, &row);
            *cell++ = isnan(value) ? 0 : (value - unit.shift) / unit.scale;
        }
        for (int i = 0; i < series->inputs; i++) {
            Moments held = {};
            for (size_t at = row; at < span.end && series->time[at] < time + 0.99 * spacing; at++)
                moments_add(&held, input_at(series, at)[i]);
            *cell++ = (held.mean - model->scaling.inputs[i].shift) / model->scaling.inputs[i].scale;
        }
    }
    return grid;
}

static void add_times(Lagged *self, const double *grid, size_t times) {
    size_t lags = (size_t)self->lags, p = (size_t)self->outputs, m = (size_t)self->inputs;
    for (size_t k = lags; k + lags <= times && self->count < MOST_SAMPLES; k++) {
        double *row = self->lagged + self->count * self->width;
        const double *now = grid + k * (p + m);
        self->follows[self->count++] = k > lags;
        row[0] = 1;
        memcpy(row + self->past, now - lags * (p + m), lags * (p + m) * sizeof *row);
        for (size_t l = 0; l < lags; l++, now += p + m) {
            memcpy(row + 1 + l * m, now + p, m * sizeof *row);
            memcpy(row + self->future + l * p, now, p * sizeof *row);
        }
    }
}

static size_t times_in(const Series *series, Span span, double spacing) {
    double duration = series->time[span.end - 1] - series->time[span.begin];
    return (size_t)fmin(duration / spacing + 1.01, 2 * MOST_SAMPLES);
}

/* Twice the lags that the states need, or fewer if the data cannot pay for them. */
static int choose_lags(const Lagged *self, const Series *series, Spans spans, double spacing) {
    int columns = self->outputs + self->inputs, fewest = self->states / self->outputs + 1;
    for (int lags = min_int(2 * fewest + 4, MOST_LAGGED_COLUMNS / columns); lags >= fewest;
         lags--) {
        double samples = 0;
        for (size_t s = 0; s < spans.count; s++)
            samples += fmax((double)times_in(series, spans.at[s], spacing) - 2 * lags, 0);
        if (samples >= SAMPLES_PER_COLUMN * lags * (columns + self->inputs)) return lags;
    }
    return 0;
}

/* (past columns, states). With the Gram matrix = L L', the block M of L that joins future to past
 * is the regression of the one on the other, once whitened and cleared of the coming inputs. The
 * states are along its leading singular vectors. */
static double *find_states(const Lagged *self) {
    int width = self->width, pasts = self->future - self->past, n = self->states;
    double *gram = NEW(self->arena, double, (width * width));
    double *factor = NEW(self->arena, double, (pasts * pasts));
    double *vectors = NEW(self->arena, double, (pasts * pasts));
    double *map = NEW(self->arena, double, (pasts * n));
    if (self->arena->failed) return nullptr;
    add_outer_products(gram, width, 1 / (double)self->count, self->lagged, (int)self->count);
    for (int i = 0; i < width; i++)
        gram[i * width + i] += RIDGE;
    if (!cholesky(gram, width)) return nullptr;
    for (int i = self->future; i < width; i++)
        add_outer_products(vectors, pasts, 1, gram + i * width + self->past, 1);
    if (!symmetric_eigenvectors(self->arena, vectors, pasts)) return nullptr;
    for (int i = 0; i < pasts; i++) {
        memcpy(factor + i * pasts, gram + (self->past + i) * width + self->past,
               pasts * sizeof *factor);
        for (int s = 0; s < n; s++)
            map[i * n + s] = vectors[(pasts - 1 - s) * pasts + i];
    }
    solve_upper(factor, pasts, map, n);
    return map;
}

/* Turns the states so that the first ones are the outputs, and the rest are at right angles to
 * those. `table` is (samples, states + 1 + outputs): [x | 1 | y], and x becomes z. */
static bool turn_to_outputs(const Lagged *self, double *table) {
    int n = self->states, p = self->outputs, width = n + 1 + p;
    if (n < 1) return true;
    double *readout = least_squares(self->arena, table, self->count, n + 1, p, RIDGE);
    double *axes = NEW(self->arena, double, (n * n)), z[n];
    if (!readout || !axes) return false;
    for (int j = 0; j < p; j++)
        add_outer_products(axes, n, 1, readout + j * (n + 1), 1);
    if (!symmetric_eigenvectors(self->arena, axes, n)) return false;
    for (double *x = table; x != table + self->count * width; x += width) {
        for (int i = 0; i < n; i++)
            z[i] = i < p ? dot(readout + i * (n + 1), x, n + 1) : dot(axes + (i - p) * n, x, n);
        memcpy(x, z, n * sizeof *z);
    }
    return true;
}

/* (samples, states + 1 + outputs), beginning with the states; or nullptr. */
static double *trace_states(const Lagged *self) {
    int n = self->states, width = n + 1 + self->outputs;
    const double *map = find_states(self);
    double *table = NEW(self->arena, double, (self->count * width));
    Moments *moments = NEW(self->arena, Moments, n);
    if (!map || !table || !moments) return nullptr;
    for (size_t k = 0; k < self->count; k++) {
        const double *row = self->lagged + k * self->width;
        double *x = table + k * width;
        for (int i = 0; i < self->future - self->past; i++)
            for (int s = 0; s < n; s++)
                x[s] += map[i * n + s] * row[self->past + i];
        for (int s = 0; s < n; s++)
            moments_add(moments + s, x[s]);
        x[n] = 1;
        memcpy(x + n + 1, row + self->future, self->outputs * sizeof *x);
    }
    for (size_t k = 0; k < self->count; k++)
        for (int s = 0; s < n; s++)
            table[k * width + s] = (table[k * width + s] - moments[s].mean) / scale_of(moments + s);
    return turn_to_outputs(self, table) ? table : nullptr;
}

/* Writes a sample's [z; u; 1], and returns where that ends. */
static double *write_point(const Lagged *self, const double *states, size_t sample, double *row) {
    int n = self->states;
    memcpy(row, states + sample * (n + 1 + self->outputs), n * sizeof *row);
    memcpy(row + n, self->lagged + sample * self->width + 1, self->inputs * sizeof *row);
    row[n + self->inputs] = 1;
    return row + n + self->inputs + 1;
}

/* First next = F [z; u; 1]. Then the rate (F [z; u; 1] - z) / spacing is put at the midpoint. */
static void fit_field(const Lagged *self, const double *states, double spacing,
                      StateSpace *linear) {
    int n = self->states, known = linear->width, stride = n + 1 + self->outputs;
    double *table = NEW(self->arena, double, (self->count * (known + n))), *row = table;
    size_t count = 0;
    for (size_t k = 0; table && k + 1 < self->count; k++) {
        if (!self->follows[k + 1]) continue;
        memcpy(write_point(self, states, k, row), states + (k + 1) * stride, n * sizeof *row);
        row += known + n, count++;
    }
    const double *map = table ? least_squares(self->arena, table, count, known, n, RIDGE) : nullptr;
    for (row = table; map && row != table + count * (known + n); row += known + n) {
        for (int i = 0; i < n; i++)
            row[known + i] = (dot(map + i * known, row, known) - row[i]) / spacing;
        for (int i = 0; i < n; i++)
            row[i] += row[known + i] * spacing / 2;
    }
    map = map ? least_squares(self->arena, table, count, known, n, TUSTIN_RIDGE) : nullptr;
    if (map) memcpy(linear->matrix, map, sizeof *map * n * known);
}

/* y = [C D c] [z; u; 1], which a model uses if it has an output map. */
static void fit_outputs(const Lagged *self, const double *states, StateSpace *linear) {
    int n = self->states, known = linear->width, p = self->outputs;
    double *table = NEW(self->arena, double, (self->count * (known + p)));
    for (size_t k = 0; table && k < self->count; k++)
        memcpy(write_point(self, states, k, table + k * (known + p)),
               states + k * (n + 1 + p) + n + 1, p * sizeof *table);
    const double *map =
        table ? least_squares(self->arena, table, self->count, known, p, RIDGE) : nullptr;
    if (map) memcpy(linear->matrix + n * known, map, sizeof *map * p * known);
}

bool state_space_from_data(StateSpace *linear, const Model *model, const Series *series,
                           Spans spans, double spacing, Error *err) {
    Arena arena = {};
    Lagged self = {&arena, linear->states, series->outputs, series->inputs, .lags = 0};
    self.lags = choose_lags(&self, series, spans, spacing);
    if (!self.lags) return true;
    self.past = 1 + self.lags * self.inputs;
    self.future = self.past + self.lags * (self.outputs + self.inputs);
    self.width = self.future + self.lags * self.outputs;
    self.lagged = NEW(&arena, double, (MOST_SAMPLES * self.width));
    self.follows = NEW(&arena, bool, MOST_SAMPLES);
    for (size_t s = 0; s < spans.count && self.count < MOST_SAMPLES && !arena.failed; s++) {
        size_t times = times_in(series, spans.at[s], spacing);
        double *grid = resample(&arena, model, series, spans.at[s], spacing, times);
        if (grid) add_times(&self, grid, times);
        arena_release(&arena, grid);
    }
    const double *states = arena.failed ? nullptr : trace_states(&self);
    if (states) fit_field(&self, states, spacing, linear), fit_outputs(&self, states, linear);
    bool ok = arena_ok(&arena, err);
    arena_free(&arena);
    return ok;
}
