/* From trained members to a model that forecasts. */
#pragma once

#include "select/blend.h"

/* Calibrates the bands, keeps each run's own params, and undoes the partition's thinning. The
 * leader's model then takes the others' over, as its components. */
[[nodiscard]] bool ensemble_finish(Arena *arena, const Partition *partition, const Blend *blend,
                                   Error *err);

/* For a fit that was cancelled: at once, a model from the members that the search has trained. */
[[nodiscard]] bool ensemble_salvage(const Partition *partition, const Candidate *candidate,
                                    Error *err);
