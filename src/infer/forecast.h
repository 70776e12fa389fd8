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
    /* (rows, outputs); NaN after a divergence. The band is for a new measurement. */
    double *mean, *deviation, *low, *high;
    bool *outliers; /* (rows, outputs): seen cells that were left out */
    RunOutcome *runs;
} Forecast;

/* Failure shows in the arena. */
Forecast forecast_new(Arena *arena, const Series *series);

/* Trials that predict every row once, each to its own place in the series. */
Trials forecast_trials(Arena *arena, const Model *model, const Series *series, size_t warmup);

/* Each run's first `warmup` rows are seen. */
[[nodiscard]] bool forecast_series(Arena *arena, const Model *model, const Series *series,
                                   size_t warmup, double level, const Executor *executor,
                                   Forecast *forecast, Error *err);

typedef struct {
    size_t cells;
    double rmse, nrmse, coverage; /* infinite errors if the forecast diverged */
    double persistence;           /* the rmse of repeating the last value that could be seen */
} Score;

/* Over the rows that ran freely; each from `ahead` rows before, unless that is 0. */
Score forecast_score(const Forecast *forecast, const Series *series, size_t run, int output,
                     size_t ahead);

/* Of the best member, with every row seen. */
[[nodiscard]] bool forecast_log_likelihood(const Model *model, const Series *series,
                                           const Executor *executor, double *log_likelihood,
                                           Error *err);
