/* What a search sees of the data: no suspect or censored cells, and where the rows are far closer
 * than the dynamics need, local averages of them. The last iterations go back to the whole. */
#pragma once

#include "select/problem.h"
#include "select/suspects.h"

/* It points into itself. */
typedef struct {
    const Problem *whole;
    Suspects suspects;
    Series sound; /* every row, with those cells emptied */
    Summary sound_summary;
    size_t stride; /* of those rows to one of the search's */
    Series coarse;
    Summary coarse_summary;
    Problem problem; /* the search's */
} Subsample;

[[nodiscard]] bool subsample_make(Arena *arena, const Problem *whole, bool suspicious,
                                  Subsample *self, Error *err);
