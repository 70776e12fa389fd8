/* The one statistic that models are judged by: the log score of free runs over held-out rows.
 *
 * The errors of each column, within each horizon, are taken as normal with a variance of their own.
 * The mean log score is then the logarithm of the geometric mean of those errors' sizes. */
#pragma once

#include "infer/bands.h"
#include "select/constants.h"
#include "select/partition.h"

/* One fold's. */
typedef struct {
    double error; /* that geometric mean, over the columns' scales; NaN with no cells */
    double blocks[SCORE_BLOCKS]; /* each block's log score, less their mean */
    double runs_away;            /* 1 if the member does, and it is then scored as the mean is */
} LogScore;

/* Of (trials' rows, outputs) `values`; with nullptr, of always forecasting the mean. */
LogScore score_forecast(const Partition *partition, Trials trials, const double *values);

[[nodiscard]] bool score_member(const Partition *partition, const Model *model,
                                const Member *member, Trials trials, LogScore *score, Error *err);

double error_over_folds(const LogScore *scores, int folds);
/* Of always forecasting the mean; NaN if the folds hold no cell. */
double constant_score(const Partition *partition);

/* The mean of the blocks' paired differences, a - b, over its standard error. */
double standard_errors_behind(const LogScore *a, const LogScore *b, int folds);

/* Appends the misses of the members' mean, to calibrate bands by. */
[[nodiscard]] bool add_misses(Arena *arena, const Partition *partition, const Fitted *members,
                              int count, Trials trials, Misses *misses, Error *err);
