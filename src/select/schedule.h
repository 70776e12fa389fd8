/* How a candidate is to be trained: the solver's step, the windows, the optimisers and
 * the tries. */
#pragma once

#include "select/candidate.h"

/* From the data, wherever the user has no setting. */
void schedule_choose(const Partition *partition, Candidate *candidate);
/* Turns that into a recipe's or the user's exact training. */
void schedule_as_given(const Partition *partition, Candidate *candidate);

/* The effort's allowance for one LM step, over what it costs with this many weights; at most 1. */
double lm_affordability(const Partition *partition, int weights);

bool trains_on_derivatives(const Partition *partition, Form form);

/* How many rows a start is estimated from, where it may not see its whole window. 0, for all, if it
 * holds random effects: any row may be the one that shows them. */
size_t rows_for_a_start(const Partition *partition, const Model *model);
