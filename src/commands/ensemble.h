/* From the chosen candidates to their trained members. */
#pragma once

#include "select/blend.h"

#define DIVERGENCE_ADVICE "The equations blow up from these starting values; try others, or bounds"

/* Trains the members on all of the final rows. `score` is the leader's best member's, on the first
 * fold's trials. */
[[nodiscard]] bool ensemble_train(Arena *arena, const Partition *partition, const Blend *blend,
                                  double *score, Error *err);
