/* From trained members to a model that forecasts. */
#pragma once

#include "select/blend.h"

/* Calibrates the bands, keeps each run's own params, and undoes the view's thinning. The leader's
 * model then takes the others' over, as its allies. */
[[nodiscard]] bool ensemble_finish(Arena *arena, const View *view, const Blend *blend, Error *err);

/* For a fit that was cancelled: at once, a model from the members that the search has trained. */
[[nodiscard]] bool ensemble_salvage(const View *view, const Candidate *candidate, Error *err);
