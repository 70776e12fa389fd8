/* What is believed before the residuals are seen: independent normal distributions. */
#pragma once

#include "estimate/trajectory.h"
#include "optimize/lm.h"

/* For the trajectory's locals. Failure shows in the arena. */
LocalPrior start_prior_new(Arena *arena, const Trajectory *trajectory);
/* About the member's training states, with spreads `looseness` times theirs. A random effect keeps
 * its own spread: that is what shrinks it. */
void start_prior_set(LocalPrior *prior, const Trajectory *trajectory, double looseness);

/* For a model's field, with its priors. */
LmProblem field_problem(const Model *model, const Member *member, Objective *objective,
                        double penalty);
