/* One member's predictions through a Kalman filter: smoothed over the rows that it may see, and
 * running freely after them, with the variances that the model itself gives. */
#pragma once

#include "infer/predict.h"
#include "integrate/filter.h"

/* The quantities of covariance.h: each array is (rows, quantities). */
typedef struct {
    double *values, *variances;
} Quantities;

/* Fills the prediction's values, start variance, states, noise and outliers. It reads `starts`, if
 * there are any, as the centres of the prior. A `rough` one leaves the seen rows unsmoothed. */
[[nodiscard]] bool predict_filtered(Fitted fitted, const Series *series, Trials trials,
                                    Prediction prediction, Quantities quantities, Error *err);

/* Each row is predicted from the rows up to `ahead` before it; those with none are left as they
 * are. Of the rows that are predicted from, this takes every `shares`th from `share` on. */
typedef struct {
    size_t ahead, share, shares;
} Horizon;

[[nodiscard]] bool predict_ahead(Fitted fitted, const Series *series, Trial trial, Horizon horizon,
                                 Prediction prediction, Error *err);

/* By the search of a free run, over the window's rows. `start` is (latents). */
[[nodiscard]] bool find_start(Fitted fitted, const Series *series, Span window, Monitor *monitor,
                              double *start, Error *err);
/* How unsure a filter should be of such a start, in spreads of the training states. Infinite for
 * estimated equations, whose filter keeps the prior that makes its bands exact. */
double found_doubt(Fitted fitted);

/* ---- For those two, and for live data ---- */

typedef struct {
    Fitted fitted;
    Filter *filter;
    double *means, *spreads; /* (latents) */
    bool *far;               /* (outputs): its last cell was far from its prediction */
    bool every_cell;
    double doubt; /* no start is less sure than this, in spreads of the training states */
} Tracking;

[[nodiscard]] bool tracking_init(Tracking *self, Arena *arena, Fitted fitted, const Series *series,
                                 bool quantities, Following following, Error *err);
/* From what the member knows of its training states, about `centres` if those are not nullptr. */
[[nodiscard]] bool tracking_begin(Tracking *self, Span window, const double *centres);
constexpr double OUTLYING = 6; /* in spreads of the innovation */
/* Whether the cell is to be used. A lone one that is far off is not. */
bool tracking_accepts(Tracking *self, int output, Innovation *cell);
