#include "integrate/shifted.h"

#include "base/numbers.h"

#include <suitesparse/klu.h>

constexpr int POWER_STEPS = 4;

/* Our rows are KLU's columns, so it holds the transpose. Each row's diagonal comes first. */
struct ShiftedJacobian {
    Arena *arena;
    int n, *first, *columns;
    double *jacobian, *matrix, *sides, *eigenvector;
    klu_common common;
    klu_symbolic *symbolic;
    klu_numeric *factors;
};

static void shifted_free(void *subject) {
    ShiftedJacobian *self = subject;
    klu_free_numeric(&self->factors, &self->common);
    klu_free_symbolic(&self->symbolic, &self->common);
}

ShiftedJacobian *shifted_new(Arena *arena, SparseRows pattern) {
    if (arena->failed) return nullptr;
    size_t n = (size_t)pattern.rows, most = n + (size_t)pattern.first[n];
    ShiftedJacobian made = {arena,
                            pattern.rows,
                            NEW(arena, int, n + 1),
                            NEW(arena, int, most),
                            NEW(arena, double, most),
                            NEW(arena, double, most),
                            NEW(arena, double, n),
                            NEW(arena, double, n)};
    ShiftedJacobian *self = CLONE(arena, ShiftedJacobian, &made, 1);
    if (arena->failed) return nullptr;
    for (int r = 0, count = 0; r < self->n; self->first[++r] = count) {
        self->columns[count++] = r;
        for (int e = pattern.first[r]; e < pattern.first[r + 1]; e++)
            if (pattern.columns[e] != r) self->columns[count++] = pattern.columns[e];
    }
    klu_defaults(&self->common);
    self->common.btf = false; /* so that rows and columns have one order */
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

SparseRows shifted_rows(const ShiftedJacobian *self) {
    return (SparseRows){self->n, self->first, self->columns, .values = self->jacobian};
}

const int *shifted_order(const ShiftedJacobian *self) {
    return self->symbolic->P;
}

bool shifted_factor(ShiftedJacobian *self, double shift) {
    for (int e = 0; e < self->first[self->n]; e++)
        self->matrix[e] = -self->jacobian[e];
    for (int r = 0; r < self->n; r++)
        self->matrix[self->first[r]] += shift;
    klu_free_numeric(&self->factors, &self->common);
    self->factors =
        klu_factor(self->first, self->columns, self->matrix, self->symbolic, &self->common);
    self->arena->failed |= self->common.status == KLU_OUT_OF_MEMORY;
    return self->factors;
}

void shifted_solve(ShiftedJacobian *self, double *y, int directions) {
    size_t n = (size_t)self->n;
    klu_tsolve(self->symbolic, self->factors, self->n, 1, y, &self->common);
    for (double *column = y + n; column != y + n + directions; column++) {
        for (size_t i = 0; i < n; i++)
            self->sides[i] = column[i * directions];
        klu_tsolve(self->symbolic, self->factors, self->n, 1, self->sides, &self->common);
        for (size_t i = 0; i < n; i++)
            column[i * directions] = self->sides[i];
    }
}

double shifted_spectral_radius(ShiftedJacobian *self, const double *scales) {
    double *v = self->eigenvector, *product = self->sides, growth = 1;
    for (int step = 0; step <= POWER_STEPS; step++) {
        double size = 0;
        for (int r = 0; r < self->n; r++) {
            /* A little of every mode is mixed in, so that none is lost for good. */
            product[r] = step ? 0 : v[r] + 1e-3 * scales[r] * (r % 2 ? 1 + 1. / r : -1);
            for (int e = self->first[r]; step && e < self->first[r + 1]; e++)
                product[r] += self->jacobian[e] * v[self->columns[e]];
            double own = fabs(product[r]) / scales[r];
            size = own > size ? own : size;
        }
        if (!(size > 0 && isfinite(size))) return fill(v, (size_t)self->n, 0), size;
        for (int r = 0; r < self->n; r++)
            v[r] = product[r] / size;
        if (step) growth *= size;
    }
    return pow(growth, 1. / POWER_STEPS);
}
