/* What the best member's filter gives beside a free run: predictions a few rows ahead, and the
 * quantities that no column holds. */
#pragma once

#include "infer/filtering.h"
#include "infer/forecast.h"

/* Each row from the rows up to `ahead` before it. The first `warmup` rows are never scored from. */
[[nodiscard]] bool forecast_ahead(Arena *arena, const Model *model, const Series *series,
                                  size_t warmup, size_t ahead, double level,
                                  const Executor *executor, Forecast *forecast, Error *err);

/* Of one column. NaN where no cell is that far ahead. */
typedef struct {
    double rmse;
    double widening;    /* the factor that the filter's own band needs, to cover 95% */
    double independent; /* how many predictions there were room for, end to end */
} AheadScore;

/* Of a sample of the same predictions within the trials; `scores` is (outputs). */
[[nodiscard]] bool score_ahead(const Model *model, const Series *series, Trials trials,
                               size_t ahead, const Executor *executor, AheadScore *scores,
                               Error *err);

/* Smoothed over the rows that forecast_series sees, and running freely after them. */
[[nodiscard]] bool forecast_quantities(Arena *arena, const Model *model, const Series *series,
                                       size_t warmup, const Executor *executor,
                                       Quantities *quantities, Error *err);
