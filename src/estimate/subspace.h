/* A linear model straight from the data, with no iteration: subspace identification.
 *
 * The state at a time is the few combinations of its past that best predict its future. Regressing
 * each state on the one before gives a discrete model, and Tustin's map a continuous one. */
#pragma once

#include "estimate/state_space.h"

/* The columns are resampled `spacing` apart. With too few rows the linear model stays as it was. */
[[nodiscard]] bool state_space_from_data(StateSpace *linear, const Model *model,
                                         const Series *series, Spans spans, double spacing,
                                         Error *err);
