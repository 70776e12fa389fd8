/* Formulas in place of nets, as candidates. */
#pragma once

#include "discover/discover.h"
#include "select/selection.h"

[[nodiscard]] bool enter_found_terms(Selection *selection, Order order, Discoveries *found,
                                     Error *err);
