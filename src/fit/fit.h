/* The stages of a fit, in order. */
#pragma once

#include "fit/options.h"

/* `key` names the work, if its members are to be checkpointed. NULL on failure. */
Model *fit_problem(const Problem *problem, const char *key, Error *err);

Model *fit_tables(Tables tables, const Options *options, Error *err);
