/* How a candidate is to be trained: the solver's step, the windows, the optimisers and
 * the tries. */
#pragma once

#include "select/candidate.h"

/* From the data, wherever the user has no wish. */
void schedule_choose(const View *view, Candidate *candidate);
/* Turns that into a recipe's or the user's exact training. */
void schedule_as_given(const View *view, Candidate *candidate);

/* The effort's allowance for one LM step, over what it costs with this many weights; at most 1. */
double lm_affordability(const View *view, int weights);

bool trains_on_derivatives(const View *view, Form form);

/* How many rows a start is estimated from, where it may not see its whole window. */
size_t rows_for_a_start(const View *view, const Model *model);
