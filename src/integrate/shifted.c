#include "integrate/shifted.h"

#include "base/numbers.h"

#include <suitesparse/klu.h>

/* Old pivots serve until the diagonal of U has spread this much further than it did with them. */
constexpr double WORST_PIVOTS = 1e-3;
constexpr int POWER_STEPS = 4;

/* Our rows are KLU's columns, so it holds the transpose. Each row's diagonal comes first. */
struct ShiftedJacobian {
    Arena *arena;
    int n, *first, *columns;
    double *jacobian, *matrix, *sides, *eigenvector;
    klu_common common;
    klu_symbolic *symbolic;
    klu_numeric *factors[2]; /* real, complex */
    double fresh_rcond[2];
};

static void shifted_free(void *subject) {
    ShiftedJacobian *self = subject;
    klu_free_numeric(self->factors, &self->common);
    klu_z_free_numeric(self->factors + 1, &self->common);
    klu_free_symbolic(&self->symbolic, &self->common);
}

ShiftedJacobian *shifted_new(Arena *arena, SparseRows pattern, int directions) {
    if (arena->failed) return nullptr;
    size_t n = (size_t)pattern.rows, most = n + (size_t)pattern.first[n];
    ShiftedJacobian made = {arena,
                            pattern.rows,
                            NEW(arena, int, n + 1),
                            NEW(arena, int, most),
                            NEW(arena, double, most),
                            NEW(arena, double, 2 * most),
                            NEW(arena, double, 2 * n * max_int(directions, 1)),
                            NEW(arena, double, n)};
    ShiftedJacobian *self = CLONE(arena, ShiftedJacobian, &made, 1);
    if (arena->failed) return nullptr;
    for (int r = 0, count = 0; r < self->n; self->first[++r] = count) {
        self->columns[count++] = r;
        for (int e = pattern.first[r]; e < pattern.first[r + 1]; e++)
            if (pattern.columns[e] != r) self->columns[count++] = pattern.columns[e];
    }
    klu_defaults(&self->common);
    if (!arena_on_free(arena, shifted_free, self)) return nullptr;
    self->symbolic = klu_analyze(self->n, self->first, self->columns, &self->common);
    arena->failed |= !self->symbolic;
    return self->symbolic ? self : nullptr;
}

void shifted_set(ShiftedJacobian *self, SparseRows jacobian) {
    for (int r = 0; r < jacobian.rows; r++) {
        double *diagonal = self->jacobian + self->first[r], *next = diagonal + 1;
        *diagonal = 0;
        for (int e = jacobian.first[r]; e < jacobian.first[r + 1]; e++)
            *(jacobian.columns[e] == r ? diagonal : next++) = jacobian.values[jacobian.slots[e]];
    }
}

static double pivot_ratio(ShiftedJacobian *self, bool complex) {
    (complex ? klu_z_rcond : klu_rcond)(self->symbolic, self->factors[complex], &self->common);
    return self->common.rcond;
}

bool shifted_factor(ShiftedJacobian *self, double real, double imaginary) {
    bool complex = imaginary != 0;
    klu_numeric **factors = self->factors + complex;
    size_t stride = 1 + complex;
    for (size_t e = 0; e < (size_t)self->first[self->n]; e++) {
        self->matrix[stride * e + complex] = 0;
        self->matrix[stride * e] = -self->jacobian[e];
    }
    for (int r = 0; r < self->n; r++) {
        self->matrix[stride * self->first[r]] += real;
        self->matrix[stride * self->first[r] + complex] += imaginary;
    }
    if (*factors &&
        (complex ? klu_z_refactor : klu_refactor)(self->first, self->columns, self->matrix,
                                                  self->symbolic, *factors, &self->common) &&
        pivot_ratio(self, complex) > WORST_PIVOTS * self->fresh_rcond[complex])
        return true;
    (complex ? klu_z_free_numeric : klu_free_numeric)(factors, &self->common);
    *factors = (complex ? klu_z_factor : klu_factor)(self->first, self->columns, self->matrix,
                                                     self->symbolic, &self->common);
    self->arena->failed |= self->common.status == KLU_OUT_OF_MEMORY;
    return *factors && (self->fresh_rcond[complex] = pivot_ratio(self, complex)) > 0;
}

/* Between (n, count) and KLU's (count, n), whose entries are `stride` apart. */
static void exchange(double *ours, double *theirs, size_t n, size_t count, size_t stride,
                     bool back) {
    for (size_t i = 0; i < n; i++)
        for (size_t p = 0; p < count; p++)
            if (back)
                ours[i * count + p] = theirs[(p * n + i) * stride];
            else
                theirs[(p * n + i) * stride] = ours[i * count + p];
}

void shifted_solve(ShiftedJacobian *self, double *real, double *imaginary, int directions) {
    size_t n = (size_t)self->n, count = (size_t)max_int(directions, 1),
           skipped = directions ? n : 0;
    for (int back = 0; back < 2; back++) {
        exchange(real + skipped, self->sides, n, count, imaginary ? 2 : 1, back);
        if (imaginary) exchange(imaginary + skipped, self->sides + 1, n, count, 2, back);
        if (!back && imaginary)
            klu_z_tsolve(self->symbolic, self->factors[1], self->n, (int)count, self->sides, 0,
                         &self->common);
        else if (!back)
            klu_tsolve(self->symbolic, self->factors[0], self->n, (int)count, self->sides,
                       &self->common);
    }
}

double shifted_spectral_radius(ShiftedJacobian *self, const double *scales) {
    double *v = self->eigenvector, *product = self->sides, logs = 0;
    for (int step = 0; step <= POWER_STEPS; step++) {
        double size = 0;
        for (int r = 0; r < self->n; r++) {
            /* A little of every mode is mixed in, so that none is lost for good. */
            product[r] = step ? 0 : v[r] + 1e-3 * scales[r] * (r % 2 ? 1 + 1. / r : -1);
            for (int e = self->first[r]; step && e < self->first[r + 1]; e++)
                product[r] += self->jacobian[e] * v[self->columns[e]];
            size = fmax(size, fabs(product[r]) / scales[r]);
        }
        if (!(size > 0 && isfinite(size))) return fill(v, (size_t)self->n, 0), size;
        for (int r = 0; r < self->n; r++)
            v[r] = product[r] / size;
        if (step) logs += log(size);
    }
    return exp(logs / POWER_STEPS);
}
