/* A run's random effects, from all of its windows. Each window estimates them by itself, as m with
 * the precision P, of which the prior's is Q. The run has the precision Q + sum (P - Q), and the
 * mean that solves it for sum P m. */
#pragma once

#include "estimate/prior.h"

typedef struct {
    double *means, *variances; /* (runs, effects) */
    size_t *windows;           /* (runs): how many each has */
} RunEffects;

/* `starts` and `factors` are as refine_starts gives them. Failure shows in the arena. */
RunEffects pool_effects(Arena *arena, const Trajectory *trajectory, const LocalPrior *prior,
                        const double *starts, const double *factors);
