/* The posterior around its maximum: what the curvature says, and how far to trust that. */
#pragma once

#include "estimate/maximum.h"

typedef struct {
    Posterior *posterior; /* at the maximum, with its curvature reduced to the shared unknowns */
    int named;            /* the params that the user's equations have, which come first */
    int size;             /* of those: [params | log spreads] */
    double *information, *covariance; /* (size, size) */
    bool *idle;                       /* (size): nothing depends on it */

    double cells, unknowns, noise_unknowns;
    double correlation; /* neighbouring cells that count as one */

    double *deviations;        /* (rows, outputs): each cell's residual in spreads; or NaN */
    Moments *spreads, *states; /* (outputs), (states) */
} Uncertainty;

[[nodiscard]] bool uncertainty_init(Uncertainty *self, Arena *arena, const Maximum *maximum,
                                    Monitor *monitor, Error *err);

/* A cost's rise r stands for `root` = sqrt(N (exp(2 r / N) - 1)) standard errors, where N is the
 * count that the spread was estimated from; in a linear model that is exact. An interval ends at
 * `target`, which holds Student's quantile and the residuals' correlation. */
typedef struct {
    double count, dof, target;
} Yardstick;

/* For a shared unknown; or with NONE, for the noise. */
Yardstick yardstick_of(const Uncertainty *self, int unknown);

static inline double root_of_rise(Yardstick yardstick, double rise) {
    rise = fmax(rise, 0);
    return sqrt(isinf(yardstick.count) ? 2 * rise
                                       : yardstick.count * expm1(2 * rise / yardstick.count));
}
static inline double rise_of_root(Yardstick yardstick, double root) {
    return isinf(yardstick.count) ? square(root) / 2
                                  : yardstick.count * log1p(square(root) / yardstick.count) / 2;
}

/* The param that a shared unknown is the entry of. A spread has one too. */
const Param *unknown_param(const Uncertainty *self, int unknown);
/* A large change of that entry. */
double unknown_reach(const Uncertainty *self, int unknown);

/* Fills (count, size) with the maximum, and then with pairs on either side of it whose covariance
 * is the estimate's. A point that the data reject is drawn in until they do not. */
[[nodiscard]] bool draw_members(const Uncertainty *self, const Executor *executor, uint64_t seed,
                                int count, double *draws, Error *err);
