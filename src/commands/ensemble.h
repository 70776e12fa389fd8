/* From the chosen candidates to their trained members. */
#pragma once

#include "commands/every_row.h"
#include "select/blend.h"

#define DIVERGENCE_ADVICE "The equations blow up from these starting values; try others, or bounds"

/* Trains the members on the final rows, and then on all. `score` is the leader's best member's, on
 * the first fold's trials. */
[[nodiscard]] bool ensemble_train(Arena *arena, EveryRow *rows, const Blend *blend, double *score,
                                  Error *err);
