/* Other ways to write a black box, in which its formulas may be shorter. Each is a draft with nets.
 * Failure shows in the arena. */
#pragma once

#include "select/partition.h"

constexpr int MOST_DRAFTS = 6;

typedef struct {
    System *at[MOST_DRAFTS + 1];
    int count;
} Drafts;

/* Hidden states have no coordinates of their own: any change of them fits as well, and makes the
 * terms dense. So each is taken to be a column's derivative. These are the ways to share them out
 * among the columns, or the most even one if there are too many. */
Drafts drafts_with_derivatives(Arena *arena, const Partition *partition, int hidden);

/* If sums of the columns stay constant within the spans, but for noise: systems in which some rates
 * follow from the others, and so keep those sums exactly. */
Drafts drafts_that_conserve(Arena *arena, const Partition *partition, Spans spans);
