#include "estimate/run_effects.h"

#include "base/linear.h"

/* Effects are the last of n locals, so with the others eliminated, their precision is L L' for the
 * last block of the factor. */
static void add_window(size_t n, size_t count, const double *factor, const double *start,
                       double *precision, double *side) {
    const double *block = factor + (n - count) * (n + 1);
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++) {
            double entry = dot(block + a * n, block + b * n, min_size(a, b) + 1);
            precision[a * count + b] += entry;
            side[a] += entry * start[n - count + b];
        }
}

RunEffects pool_effects(Arena *arena, const Trajectory *trajectory, const LocalPrior *prior,
                        const double *starts, const double *factors) {
    size_t runs = trajectory->series->run_count, n = (size_t)trajectory->objective.locals,
           count = (size_t)trajectory->model->system.effect_count;
    RunEffects effects = {NEW(arena, double, (runs * count)), NEW(arena, double, (runs * count)),
                          NEW(arena, size_t, runs)};
    double *precisions = NEW(arena, double, (runs * count * count));
    const double *own = prior->precision + n - count;
    for (size_t w = 0; !arena->failed && w < trajectory->windows.count; w++) {
        size_t r = trajectory->windows.at[w].run;
        add_window(n, count, factors + w * n * n, starts + w * n, precisions + r * count * count,
                   effects.means + r * count);
        effects.windows[r]++;
    }
    for (size_t r = 0; !arena->failed && r < runs; r++) {
        double *precision = precisions + r * count * count, *mean = effects.means + r * count;
        for (size_t e = 0; e < count; e++)
            precision[e * (count + 1)] += (1 - (double)effects.windows[r]) * own[e];
        bool known = cholesky(precision, (int)count);
        if (known)
            solve_factored(precision, (int)count, mean, 1), invert_factored(precision, (int)count);
        for (size_t e = 0; e < count; e++) {
            known = known && isfinite(mean[e]);
            mean[e] = known ? mean[e] : 0;
            effects.variances[r * count + e] = known ? precision[e * (count + 1)] : 1 / own[e];
        }
    }
    return effects;
}
