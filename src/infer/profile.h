/* Confidence intervals by profile likelihood: an unknown is moved out, with all others refitted,
 * until the data reject it. Where the curvature foretells the cost at its own interval's end, that
 * end stands with no refit. */
#pragma once

#include "infer/uncertainty.h"

typedef struct {
    Interval *intervals; /* (the uncertainty's size) */
    int unfinished;      /* ends that the curvature gave because the work or the time was spent */
    double *better;      /* shared unknowns at which the cost was clearly lower; or nullptr */
} Profiles;

[[nodiscard]] bool profile_unknowns(Arena *arena, const Uncertainty *uncertainty,
                                    SearchSettings settings, Profiles *profiles, Error *err);
