/* Variations of the leader: the same form, read or trained in another way. */
#pragma once

#include "select/selection.h"

/* Tries smooth inputs, and bounds where a column seems to saturate. A trait that clearly helps
 * stays with every later candidate. */
[[nodiscard]] bool try_traits(Selection *selection, Error *err);

/* Residuals that run together carry less information than they seem to. The remedies are longer
 * windows, over which they average out, and another strength of the prior on the weights. */
[[nodiscard]] bool try_remedies(Selection *selection, Error *err);
