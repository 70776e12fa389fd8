/* The stages of a fit, in order. */
#pragma once

#include "fit/dataset.h"

/* `key` names the work, if its members are to be checkpointed. NULL on failure. */
Model *fit_problem(const Problem *problem, const char *key, Error *err);

/* For a fit that tried no linear model: the score of one with as many states, on the same trials.
 */
bool score_linear_model(const Dataset *dataset, const Options *options, const Model *model,
                        double *score, Error *err);

Model *fit_tables(Tables tables, const Options *options, Error *err);
