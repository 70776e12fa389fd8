/* Formulas in place of nets, as candidates. */
#pragma once

#include "discover/discover.h"
#include "select/selection.h"

/* Only a black box gets `added` states, which are derivatives of its columns. */
[[nodiscard]] bool enter_found_terms(Selection *selection, int added, Discoveries *found,
                                     Error *err);

/* Of the best network that has the leader's states, if a network leads. */
[[nodiscard]] bool enter_network_formulas(Selection *selection, Error *err);
