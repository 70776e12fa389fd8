/* Suspects: one or two cells far off a path that is smooth around them. A search sets them aside,
 * as a few could outweigh all the other rows. Only a fitted model can say whether they are
 * outliers. */
#pragma once

#include "data/summary.h"

/* Pushes one column's, as places in `measured`; but none if they are too many to be accidents. */
typedef struct {
    size_t *at, count;
} Suspects;

[[nodiscard]] bool suspects_find(Arena *arena, const Series *series, const Summary *summary,
                                 int output, Suspects *suspects, Error *err);
