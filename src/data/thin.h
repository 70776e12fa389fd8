/* Fewer rows for records that are sampled far faster than their dynamics. */
#pragma once

#include "data/summary.h"

/* Keeps every `stride`th row of each run, and the rows where a stepwise input switches.
 *
 * The rows between are not lost: a noisy column's kept value is that of a cubic fitted around it,
 * and a `held` input  becomes its mean over the longer step. */
[[nodiscard]] bool series_thin(Arena *arena, const Series *series, const Summary *summary,
                               size_t stride, const bool *held, Series *thinned, Error *err);
