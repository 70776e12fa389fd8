/* From trained members to a model that forecasts. */
#pragma once

#include "commands/every_row.h"
#include "select/blend.h"

/* States the noise, keeps each run's own params, and calibrates the bands. The leader's model then
 * takes the others' over, as its components. */
[[nodiscard]] bool ensemble_finish(Arena *arena, const EveryRow *rows, const Blend *blend,
                                   Error *err);

/* For a fit that was cancelled: at once, a model from the members that the search has trained. */
[[nodiscard]] bool ensemble_salvage(const EveryRow *rows, const Candidate *candidate, Error *err);
