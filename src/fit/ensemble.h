/* From the chosen candidates to their trained members. */
#pragma once

#include "select/blend.h"

#define STIFFNESS_ADVICE                                                                           \
    "The equations may be stiff, or blow up from these starting values; try others, bounds, or "   \
    "more --substeps"

/* Trains the members on all of the final rows. `score` is the leader's best member's, on the first
 * fold's trials. */
[[nodiscard]] bool ensemble_train(Arena *arena, const View *view, const Blend *blend, double *score,
                                  Error *err);
