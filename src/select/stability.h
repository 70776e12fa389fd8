/* Whether a model stays bounded where the data did. Held-out rows are too few and too near the
 * others to show that, so it also runs for several horizons, on the record's own inputs there and
 * back. Those have the same range and the same spectrum in either direction. */
#pragma once

#include "select/partition.h"

/* Up to `length` rows of the longest span, forward and in reverse by turns, `rows` in all. Only the
 * first pass's measured cells are a response. Failure shows in the arena. */
Series there_and_back(Arena *arena, const Partition *partition, size_t length, size_t rows);

/* Never for a model with no net, nor for one that leaves only noise: those say themselves whether
 * the plant is stable. Nor, without inputs, unless the data have come back often enough to show
 * that they are bounded. */
[[nodiscard]] bool runs_away(const Partition *partition, const Model *model, const Member *member,
                             bool *wild, Error *err);
