/* Judges a member by free runs over trials. */
#pragma once

#include "infer/bands.h"
#include "select/partition.h"

constexpr int HORIZONS = 3;

/* Squared errors over the columns' scales, within the first ninth, the first third, and all of the
 * horizon. */
typedef struct {
    double squares[HORIZONS], cells[HORIZONS];
} Tally;

[[nodiscard]] bool tally_member(const Partition *partition, const Model *model,
                                const Member *member, Trials trials, Tally *tally, Error *err);

/* The score of (trials' rows, outputs) `values`; with nullptr, of always forecasting the mean. */
double forecast_error(const Partition *partition, Trials trials, const double *values);
/* Over all folds, of always forecasting the mean; NaN if they hold no cell. */
double constant_score(const Partition *partition);
/* Their geometric mean, so that one hard fold does not decide alone. */
double score_over_folds(const double *scores, int count);

/* The geometric mean over the horizons of the root mean square error. Short horizons keep a chaotic
 * system's candidates apart, and long ones expose drift. */
double tally_score(const Tally *tally);

/* Appends the misses of the members' mean, to calibrate bands by. */
[[nodiscard]] bool add_misses(Arena *arena, const Partition *partition, const Fitted *members,
                              int count, Trials trials, Misses *misses, Error *err);
