/* Finds outliers: one or two cells far off a path that is smooth on both sides of them. Squared
 * errors would let a few of those outweigh all the other rows. */
#pragma once

#include "data/summary.h"

typedef struct {
    size_t count, first_row;
} Outliers;

/* Empties those cells of one measured column, unless they are too many to be accidents. */
[[nodiscard]] bool outliers_remove(Series *series, const Summary *summary, int output,
                                   Outliers *outliers, Error *err);
