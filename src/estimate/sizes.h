/* How large the params and the hidden states must be for the equations to balance on these data.
 *
 * The logarithm of each node's size is linear in those of the unknowns. The terms of a sum should
 * be alike in size, the argument of a function about 1, a rate that of the data, and an output its
 * column's; least squares over all of those gives sizes that follow any change of units. */
#pragma once

#include "data/summary.h"
#include "model/model.h"

/* `model` has the values of the params of `given` as its theta. `sizes` is [params | states]. */
[[nodiscard]] bool balance_sizes(const Model *model, const System *given, const Series *series,
                                 const Summary *summary, double *sizes, Error *err);
