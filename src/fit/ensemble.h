/* From the chosen candidates to the finished model: its members and its bands. */
#pragma once

#include "select/blend.h"

#define STIFFNESS_ADVICE                                                                           \
    "The equations may be stiff, or blow up from these starting values; try others, bounds, or "   \
    "more --substeps"

/* Trains the members on all of the final rows. `score` is the leader's best member's, on the first
 * fold's trials. */
bool ensemble_train(Arena *arena, const View *view, const Blend *blend, double *score, Error *err);

/* Calibrates the bands, keeps each run's own params, and undoes the view's thinning. The leader's
 * model then takes the others' over, as its allies. */
bool ensemble_finish(Arena *arena, const View *view, const Blend *blend, Error *err);

/* For a fit that was cancelled: at once, a model from the members that the search has trained. */
bool ensemble_salvage(const View *view, const Candidate *candidate, Error *err);
