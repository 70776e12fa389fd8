/* Variable projection: scales, offsets and spreads only enter the outputs, so after each path they
 * are fitted at little cost, and the search is in effect over the other params alone. */
#pragma once

#include "estimate/posterior.h"

typedef struct Projection Projection;

/* nullptr if no param is of that kind, or if memory ran out. */
Projection *projection_new(Arena *arena, Posterior *posterior);

/* After the posterior's cost has been taken at x: fits those params, and returns the new cost. */
double projection_refit(Projection *self, double *x, double cost);
