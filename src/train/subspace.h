/* A linear model straight from the data, with no iteration: subspace identification.
 *
 * The state at a time is the few combinations of its past that best predict its future. Regressing
 * each state on the one before gives a discrete model, and Tustin's map a continuous one. */
#pragma once

#include "train/sketch.h"

/* The columns are resampled `spacing` apart. With too few rows the sketch stays as it was. */
[[nodiscard]] bool sketch_from_data(Sketch *sketch, const Model *model, const Series *series,
                                    Spans spans, double spacing, Error *err);
