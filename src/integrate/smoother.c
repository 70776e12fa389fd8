#include "integrate/smoother.h"

#include <string.h>

/* A correction is these two, and then the location's gradient H and the gains P H'. */
enum : int { STEP, WEIGHT, VECTORS };

static size_t wide_size(const Smoother *self) {
    return (size_t)self->filter->rollout->flow.n;
}

static size_t row_size(const Smoother *self) {
    size_t n = (size_t)self->filter->n;
    return n * n + wide_size(self) + self->filter->model->system.output_count * (VECTORS + 2 * n);
}

double *smoother_state(const Smoother *self, size_t index) {
    return self->rows + index * row_size(self) + (size_t)self->filter->n * self->filter->n;
}

static double *correction_at(const Smoother *self, size_t index, int output) {
    return smoother_state(self, index) + wide_size(self) + output * (VECTORS + 2 * self->filter->n);
}

void smoother_begin(Smoother *self, size_t rows) {
    size_t n = (size_t)self->filter->n;
    self->rows = arena_reserve(self->arena, self->rows, rows * row_size(self), sizeof(double));
    self->work = arena_reserve(self->arena, self->work, 3 * n * n + 2 * n, sizeof(double));
    self->count = 0;
}

bool smoother_arrive(Smoother *self) {
    Stepper *stepper = &self->filter->rollout->stepper;
    size_t n = (size_t)self->filter->n;
    double *row = self->rows + self->count * row_size(self), *tangents = stepper->y + stepper->n;
    if (self->arena->failed) return false;
    fill(row, row_size(self), 0);
    memcpy(row, tangents, n * n * sizeof *row);
    fill(tangents, wide_size(self) * n, 0);
    for (size_t i = 0; i < n; i++)
        tangents[i * (n + 1)] = 1;
    return filter_resume(self->filter);
}

bool smoother_correct(Smoother *self, int output, Innovation innovation) {
    Correction correction = correction_of(innovation);
    const Filter *filter = self->filter;
    double *kept = correction_at(self, self->count, output);
    size_t bytes = (size_t)filter->n * sizeof *kept;
    kept[STEP] = correction.step;
    kept[WEIGHT] = correction.weight;
    memcpy(kept + VECTORS,
           rollout_tangent(filter->rollout, reading_at(filter, output) + READING_LOCATION), bytes);
    memcpy(kept + VECTORS + filter->n, filter_reading(filter, output) + READING_GAINS, bytes);
    return filter_correct(self->filter, output, innovation);
}

void smoother_leave(Smoother *self) {
    memcpy(smoother_state(self, self->count++), self->filter->rollout->stepper.y,
           wide_size(self) * sizeof(double));
}

/* (l, L) = (M' l, M' L M), where M is (n, n). They lie together, as (n + 1, n). */
static void transform(double *adjoint, const double *m, int n, double *work) {
    for (int r = 0; r <= n; r++)
        for (int k = 0; k < n; k++) {
            work[r * n + k] = 0;
            for (int i = 0; i < n; i++)
                work[r * n + k] += adjoint[r * n + i] * m[i * n + k];
        }
    memcpy(adjoint, work, (size_t)n * sizeof *work);
    for (int r = 0; r < n; r++)
        for (int k = 0; k < n; k++) {
            adjoint[(r + 1) * n + k] = 0;
            for (int i = 0; i < n; i++)
                adjoint[(r + 1) * n + k] += m[i * n + r] * work[(i + 1) * n + k];
        }
}

/* Through M = I - weight c H, and then the cell's own part. */
static void undo_correction(double *adjoint, const double *correction, int n, double *matrix,
                            double *work) {
    const double *h = correction + VECTORS, *c = h + n;
    if (correction[WEIGHT] == 0) return;
    for (int at = 0; at < n * n; at++)
        matrix[at] = (at / n == at % n) - correction[WEIGHT] * c[at / n] * h[at % n];
    transform(adjoint, matrix, n, work);
    for (int i = 0; i < n; i++) {
        adjoint[i] += correction[STEP] * h[i];
        for (int k = 0; k < n; k++)
            adjoint[(i + 1) * n + k] += correction[WEIGHT] * h[i] * h[k];
    }
}

static void smooth_state(double *y, const double *adjoint, int n, double *matrix, double *work) {
    double moved[(n + 1) * n];
    for (int at = 0; at < n * n; at++)
        matrix[at] = y[covariance_at(n, at / n, at % n)];
    transform(memcpy(moved, adjoint, sizeof moved), matrix, n, work);
    for (int i = 0; i < n; i++) {
        y[i] += moved[i];
        for (int k = 0; k <= i; k++)
            y[covariance_at(n, i, k)] -= moved[(i + 1) * n + k];
    }
}

void smoother_sweep_back(Smoother *self) {
    int n = self->filter->n;
    double *adjoint = self->work, *work = adjoint + (n + 1) * n, *matrix = work + (n + 1) * n;
    fill(adjoint, (size_t)(n + 1) * n, 0);
    for (size_t index = self->count; index--;) {
        smooth_state(smoother_state(self, index), adjoint, n, matrix, work);
        for (int j = self->filter->model->system.output_count; j--;)
            undo_correction(adjoint, correction_at(self, index, j), n, matrix, work);
        transform(adjoint, self->rows + index * row_size(self), n, work);
    }
}

bool smoother_impose(Smoother *self, size_t index) {
    Stepper *stepper = &self->filter->rollout->stepper;
    memcpy(stepper->y, smoother_state(self, index), wide_size(self) * sizeof(double));
    fill(stepper->y + stepper->n, wide_size(self) * self->filter->n, 0);
    return filter_resume(self->filter);
}
