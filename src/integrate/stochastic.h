/* A simulation that draws its disturbances and its noise. Over each step the states are drawn from
 * the normal law that the filter's covariance gives, which for linear equations is exact. */
#pragma once

#include "integrate/simulate.h"

/* As `simulate`, with `substeps` draws in each output step. A column's state holds its noisy value.
 */
[[nodiscard]] bool simulate_stochastic(const Model *model, const Simulation *simulation,
                                       Random *random, double *table, size_t *reached, Error *err);
