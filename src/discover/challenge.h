/* Sets a black box against the user's equations, where those leave more than noise. It never takes
 * their place; but if it is clearly better on held-out rows, the model gets a warning that names
 * the rate that fits worst. */
#pragma once

#include "select/candidate.h"

/* Of a candidate that has its scores. */
[[nodiscard]] bool challenge_candidate(const Partition *partition, const Candidate *own,
                                       Model *model, Error *err);

/* Of equations with no net, which have been estimated. */
[[nodiscard]] bool challenge_estimate(const Problem *problem, Model *model, Error *err);
