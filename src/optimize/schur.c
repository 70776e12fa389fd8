#include "optimize/schur.h"

#include "base/linear.h"
#include "base/numbers.h"

#include <string.h>

bool schur_init(Schur *schur, Arena *arena, const Normal *normal, Error *err) {
    const Objective *objective = normal->objective;
    size_t size = (size_t)objective->size, rows = objective->items * objective->locals;
    *schur =
        (Schur){normal, NEW(arena, double, (size * size)),
                NEW(arena, double, rows * objective->locals), NEW(arena, double, (rows * size))};
    return arena_ok(arena, err);
}

bool schur_reduce(Schur *schur, const double *diagonal) {
    const Normal *normal = schur->normal;
    const Objective *objective = normal->objective;
    size_t size = (size_t)objective->size, n = (size_t)objective->locals;
    for (size_t i = 0; i < size; i++) {
        memcpy(schur->reduced + i * size, normal->gram + i * normal->stride,
               (i + 1) * sizeof(double));
        schur->reduced[i * size + i] += diagonal[i];
    }
    for (size_t row = 0; row < objective->items * n; row += n) {
        double *factor = schur->factors + row * n, *z = schur->z + row * size;
        for (size_t l = 0; l < n; l++) {
            const double *sums = normal->local + (row + l) * normal->width;
            memcpy(z + l * size, sums, size * sizeof *z);
            memcpy(factor + l * n, sums + size, n * sizeof *factor);
            factor[l * n + l] += diagonal[size + row + l];
        }
        if (!cholesky(factor, (int)n)) return false;
        solve_lower(factor, (int)n, z, (int)size);
    }
    add_outer_products(schur->reduced, (int)size, -1, schur->z, (int)(objective->items * n));
    return true;
}

void schur_reduce_side(const Schur *schur, double *side) {
    const Objective *objective = schur->normal->objective;
    size_t size = (size_t)objective->size, n = (size_t)objective->locals;
    double *locals = side + size;
    for (size_t row = 0; row < objective->items * n; row++) {
        if (row % n == 0) solve_lower(schur->factors + row * n, (int)n, locals + row, 1);
        for (size_t i = 0; i < size; i++)
            side[i] -= schur->z[row * size + i] * locals[row];
    }
}

void schur_solve(const Schur *schur, double *side) {
    const Objective *objective = schur->normal->objective;
    size_t size = (size_t)objective->size, n = (size_t)objective->locals;
    double *locals = side + size;
    schur_reduce_side(schur, side);
    solve_factored(schur->reduced, (int)size, side, 1);
    for (size_t row = 0; row < objective->items * n; row += n) {
        for (size_t l = 0; l < n; l++)
            locals[row + l] -= dot(schur->z + (row + l) * size, side, size);
        solve_upper(schur->factors + row * n, (int)n, locals + row, 1);
    }
}
