/* The ensemble's forecast of every row of a series. */
#pragma once

#include "infer/predict.h"

constexpr int SEE_EVERYTHING = 0;

typedef struct {
    size_t seen; /* the first row that runs freely */
    size_t end;  /* the first row after a divergence, or the run's end */
    int lost;    /* members left out because they diverged */
    /* The first row outside the training data's range, or the run's end, and the column there. */
    size_t outside;
    const char *outside_column;
} RunOutcome;

typedef struct {
    double *mean, *deviation; /* (rows, outputs); NaN after a divergence */
    RunOutcome *runs;
} Forecast;

/* Each run's first `warmup` rows are seen. */
[[nodiscard]] bool forecast_series(Arena *arena, const Model *model, const Series *series,
                                   size_t warmup, const Executor *executor, Forecast *forecast,
                                   Error *err);

typedef struct {
    size_t cells;
    double rmse, nrmse, coverage; /* infinite errors if the forecast diverged */
} Score;

/* Over the rows that ran freely. `z` is the band's half width in standard deviations. */
Score forecast_score(const Model *model, const Forecast *forecast, const Series *series, size_t run,
                     int output, double z);
