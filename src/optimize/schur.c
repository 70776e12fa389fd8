#include "optimize/schur.h"

#include "base/linear.h"
#include "base/numbers.h"

#include <string.h>

bool schur_reduce(const Schur *schur, const double *diagonal) {
    size_t size = schur->shared, n = schur->own;
    for (size_t i = 0; i < size; i++) {
        memcpy(schur->reduced + i * size, schur->gram + i * schur->gram_stride,
               (i + 1) * sizeof(double));
        schur->reduced[i * size + i] += diagonal[i];
    }
    for (size_t row = 0; row < schur->blocks * n; row += n) {
        double *factor = schur->factors + row * n, *z = schur->z + row * size;
        for (size_t l = 0; l < n; l++) {
            const double *sums = schur->cross + (row + l) * schur->cross_stride;
            memcpy(z + l * size, sums, size * sizeof *z);
            memcpy(factor + l * n, sums + size, n * sizeof *factor);
            factor[l * n + l] += diagonal[size + row + l];
        }
        if (!cholesky(factor, (int)n)) return false;
        solve_lower(factor, (int)n, z, (int)size);
    }
    add_outer_products(schur->reduced, (int)size, -1, schur->z, (int)(schur->blocks * n));
    return true;
}

void schur_reduce_side(const Schur *schur, double *side) {
    size_t size = schur->shared, n = schur->own;
    double *locals = side + size;
    for (size_t row = 0; row < schur->blocks * n; row++) {
        if (row % n == 0) solve_lower(schur->factors + row * n, (int)n, locals + row, 1);
        for (size_t i = 0; i < size; i++)
            side[i] -= schur->z[row * size + i] * locals[row];
    }
}

void schur_substitute(const Schur *schur, double *side) {
    size_t size = schur->shared, n = schur->own;
    double *locals = side + size;
    for (size_t row = 0; row < schur->blocks * n; row += n) {
        for (size_t l = 0; l < n; l++)
            locals[row + l] -= dot(schur->z + (row + l) * size, side, size);
        solve_upper(schur->factors + row * n, (int)n, locals + row, 1);
    }
}

void schur_solve(const Schur *schur, double *side) {
    schur_reduce_side(schur, side);
    solve_factored(schur->reduced, (int)schur->shared, side, 1);
    schur_substitute(schur, side);
}

double schur_step(const Schur *schur, const double *gradient, const double *metric, double damping,
                  double *step) {
    size_t count = schur->shared + schur->blocks * schur->own;
    double gain = 0;
    if (!cholesky(schur->reduced, (int)schur->shared)) return NAN;
    for (size_t i = 0; i < count; i++)
        step[i] = -gradient[i];
    schur_solve(schur, step);
    for (size_t i = 0; i < count; i++)
        gain += step[i] * (damping * metric[i] * step[i] - gradient[i]);
    return gain;
}

double damping_factor(double gain, double predicted) {
    return fmax(1 - pow(2 * gain / predicted - 1, 3), 0.1);
}
