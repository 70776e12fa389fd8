/* The fit of equations that leave only params unknown: by likelihood, with intervals. */
#pragma once

#include "commands/levels.h"
#include "infer/verdict.h"

/* An expert's options name a way of training, and so go to learn_model. */
bool is_estimation(const Problem *problem);

/* nullptr on failure; but with ODEFIT_CANCELLED, the best model so far if there is one. */
[[nodiscard]] Model *estimate_model(const Problem *problem, const Dataset *dataset, Error *err);

/* What the stages have found. */
typedef struct {
    const Problem *problem;
    Levels levels;
    Maximum maximum;
    Uncertainty uncertainty;
    Profiles profiles;
    double *draws; /* (members, the uncertainty's size) */
    int members;
    Names warnings;
} Estimated;
