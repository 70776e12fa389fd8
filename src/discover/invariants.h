/* What a fitted model keeps: quantities that stay constant, and columns that stay positive. */
#pragma once

#include "select/partition.h"

/* Sums of monomials, logarithms and cosines of the states that the rates keep exactly, and of which
 * none is a function of the others. The text is the model's. */
[[nodiscard]] bool find_conserved(Model *model, const Member *member, Error *err);

/* Bounds a state at 0 where its column comes to rest near 0 without crossing it, but its rate would
 * let it cross. */
[[nodiscard]] bool keep_positive(const Partition *partition, Model *model, const Member *member,
                                 Error *err);
