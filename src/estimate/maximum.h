/* The most probable params of equations that have no net, and the noise that they did not state.
 * A sample of the rows finds the basin, and the last iterations see them all. */
#pragma once

#include "estimate/multistart.h"

typedef struct {
    const Executor *executor;
    uint64_t seed;
    double budget;   /* of work */
    bool until_late; /* the search goes on past that, while it is unsettled and has time */
    bool robust;     /* heavy tails may be chosen */
} SearchSettings;

typedef struct {
    /* The caller's; or one whose system states the chosen noise too, in params after the caller's.
     */
    const Estimation *estimation;
    Estimate estimate;
    NoiseForm *forms; /* (outputs): for those whose noise the caller's system does not state */
    int starts, hits;
    bool late, unbeatable;
} Maximum;

/* On any failure but that of memory, the estimate is the best so far, if its cost is finite. */
[[nodiscard]] bool find_maximum(Arena *arena, const Estimation *estimation, SearchSettings settings,
                                Maximum *maximum, Error *err);

/* Goes on until nothing is gained, and a tighter tolerance leaves the cost as it is. */
void polish(Posterior *posterior);
