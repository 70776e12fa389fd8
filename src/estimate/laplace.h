/* Integrates random effects out by Laplace's method, with Fisher's information H for the curvature:
 *
 *     cost = min over effects of (cells + effects^2 / (2 spread^2) + log spread) + log det H / 2.
 *
 * Starts and unshrunk effects are minimised over and not integrated. Runs that share no effect are
 * separate problems, so the work grows in proportion to the runs. */
#pragma once

#include "estimate/posterior.h"

typedef struct Laplace Laplace;

/* Failure shows in the arena. */
Laplace *laplace_new(Arena *arena, Posterior *posterior);

/* Sets out from the posterior's latents, and leaves the residuals at the effects that it found. */
double laplace_cost(Laplace *self, const double *x, Curvature *curvature);
/* Makes those effects the posterior's. */
void laplace_keep(Laplace *self);
