/* The fit of black boxes and of equations with nets: a search among forms, and then an ensemble. */
#pragma once

#include "data/layout.h"
#include "select/problem.h"

/* nullptr on failure; but with ODEFIT_CANCELLED, the best model so far if there is one. */
[[nodiscard]] Model *learn_model(const Problem *given, const Layout *layout, Error *err);
