/* Whether a model stays bounded on inputs that it has not met. Held-out rows are too few and
 * too near the others to show that, so it also runs on the record's own inputs in reverse, there
 * and back. Those have the same range and the same spectrum. */
#pragma once

#include "select/partition.h"

/* The rows of the longest span in reverse and then forward again, for as long as `rows`. Its
 * measured cells are those of the rows, and not the response. Failure shows in the arena. */
Series reversed_inputs(Arena *arena, const Partition *partition, size_t rows);

/* Never for a model with no net, nor for one that leaves only noise: those say themselves
 * whether the plant is stable. */
[[nodiscard]] bool runs_away(const Partition *partition, const Model *model, const Member *member,
                             bool *wild, Error *err);
