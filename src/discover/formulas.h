/* Formulas in place of nets, as candidates. */
#pragma once

#include "discover/discover.h"
#include "select/selection.h"

/* Whether the terms give the columns' rates, or the rates of their rates. */
typedef enum : int { FIRST_ORDER, SECOND_ORDER } Order;

bool can_discover(const Partition *partition);

[[nodiscard]] bool enter_found_terms(Selection *selection, Order order, Discoveries *found,
                                     Error *err);

/* Of the best network that was given the problem's own equations, if a network leads. */
[[nodiscard]] bool enter_network_formulas(Selection *selection, Error *err);
