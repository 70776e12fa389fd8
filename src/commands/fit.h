/* The stages of a fit, in order. */
#pragma once

#include "commands/dataset.h"

/* For a fit that tried no linear model: the score of one with as many states, on the
 * same trials. */
[[nodiscard]] bool score_linear_model(const Dataset *dataset, const Options *options,
                                      const Model *model, double *score, Error *err);

/* nullptr on failure; but with ODEFIT_CANCELLED, the best model so far if there is one. */
[[nodiscard]] Model *fit_tables(Tables tables, const Options *options, Error *err);
