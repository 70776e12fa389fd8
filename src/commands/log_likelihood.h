/* The log-likelihood of data under a model, or under equations at their stated values. What the
 * model does not hold is fitted to those data: the runs' starts, and any noise that is not stated.
 */
#pragma once

#include "commands/dataset.h"
#include "data/result.h"

[[nodiscard]] bool model_log_likelihood(const Model *model, const Dataset *dataset,
                                        const Executor *executor, double *log_likelihood,
                                        Error *err);

/* One row. nullptr on failure. */
[[nodiscard]] Result *log_likelihood_result(Arena *arena, const Model *model, Tables tables,
                                            const Options *options, Error *err);
