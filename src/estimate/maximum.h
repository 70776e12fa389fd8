/* The most probable params of equations that have no net, and the noise that they did not state.
 * A sample of the rows finds the basin, and the last iterations see them all. */
#pragma once

#include "estimate/multistart.h"
#include "estimate/variant.h"

typedef struct {
    const Executor *executor;
    uint64_t seed;
    double budget;   /* of work */
    bool until_late; /* the search goes on past that, while it is unsettled and has time */
    bool robust;     /* heavy tails may be chosen */
} SearchSettings;

typedef struct {
    const Estimation *estimation; /* the caller's, or a variant's */
    Estimate estimate;
    Variant *variant;
    Scatter scatter;
    /* Each may be nullptr. One replaces that in all forecasts, and one in those from recent rows.
     */
    const Scatter *tracking, *row_by_row;
    double *misses; /* (outputs): if disturbances were chosen, how far the path is off without */
    Minima minima;  /* without disturbances or random effects */
    int starts, hits;
    bool late, unbeatable;
} Maximum;

void maximum_take(Maximum *maximum, Variant *variant);
/* To a posterior of its own estimation, whose estimate must last. */
[[nodiscard]] bool maximum_move(Maximum *maximum, const Posterior *posterior, Error *err);

/* On any failure but that of memory, the estimate is the best so far, if its cost is finite. */
[[nodiscard]] bool find_maximum(Arena *arena, const Estimation *estimation, SearchSettings settings,
                                Maximum *maximum, Error *err);

/* Goes on until nothing is gained, and a tighter tolerance leaves the cost as it is. */
void polish(Posterior *posterior);
