/* Some of the rows, for the early part of a search. */
#pragma once

#include "estimate/estimation.h"

typedef struct {
    Spans spans;
    size_t stride; /* only every so many rows count */
} Sample;

/* About `wanted` rows that hold a measurement. If it `may_skip`, it skips rows while the fastest
 * column stays resolved; and then it cuts runs short, or drops them. */
Sample sample_rows(Arena *arena, const Estimation *estimation, double wanted, bool may_skip);

static inline bool sample_is_all(Sample sample, const Series *series) {
    return sample.stride == 1 && spans_rows(sample.spans) == series->rows;
}
