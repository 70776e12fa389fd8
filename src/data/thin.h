/* Fewer rows for records that are sampled far faster than their dynamics. */
#pragma once

#include "data/profile.h"

/* Keeps every `stride`th row of each run, and the rows where a stepwise input switches.
 *
 * The rows between are not lost: a noisy column's kept value is that of a cubic fitted around it,
 * and a `held` input (bit i for input i) becomes its mean over the longer step. */
[[nodiscard]] bool series_thin(Arena *arena, const Series *series, const Profile *profile,
                               size_t stride, uint64_t held, Series *thinned, Error *err);
