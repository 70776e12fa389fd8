/* Formulas for the shapes of a candidate's trained networks. Each fold's come from its own member
 * and training rows. This needs no collocation, so it serves any equations. */
#pragma once

#include "discover/sums.h"
#include "select/candidate.h"

/* A network's wiggles are not all real, so there are formulas of several lengths. */
constexpr int LENGTHS = 3;

typedef struct {
    Formula formulas[LENGTHS][MOST_FOLDS]; /* from the longest down */
    const double *paths[MOST_FOLDS];       /* see PathPoints.states */
} Distilled;

/* `unknowns` are those of the candidate's model. A formula's cost is infinite if its member's path
 * is not finite. */
[[nodiscard]] bool distil(Arena *arena, const Partition *partition, const Candidate *candidate,
                          const Unknowns *unknowns, Distilled *distilled, Error *err);
