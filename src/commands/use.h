/* Putting a model to work on tables and options. Each function gives a result even when it fails
 * with ODEFIT_DIVERGED, and nullptr on any other failure. */
#pragma once

#include "commands/dataset.h"
#include "data/result.h"
#include "infer/estimates.h"

/* A forecast with the data that it is of. The series may run on past the tables' rows. */
typedef struct {
    Dataset dataset;
    Series series;
    const char **stamps; /* for the rows past the tables', their times as text */
    Forecast forecast;
    Quantities quantities; /* if they were asked for */
    size_t ahead;
    double level;

} DataForecast;

static inline size_t scoring_warmup(const Model *model, const Options *options) {
    return (size_t)(options->settings.warmup == UNSET ? model->starting.warmup
                                                      : options->settings.warmup);
}

/* Reports members that were left out, and forecasts that leave the training data. */
[[nodiscard]] bool predicted_make(Arena *arena, const Model *model, Tables tables,
                                  const Options *options, size_t warmup, DataForecast *predicted,
                                  Error *err);

/* False, with ODEFIT_DIVERGED, if any run's forecast stops early. */
[[nodiscard]] bool predicted_check(const DataForecast *predicted, Error *err);

/* It takes the forecast's cells, and the series', from the arena that they were made in. */
[[nodiscard]] Result *forecast_result(Arena *arena, const Model *model, DataForecast *predicted,
                                      Error *err);
[[nodiscard]] Result *score_result(const Model *model, const DataForecast *predicted, Error *err);
/* `inputs` may be empty, and --inputs replaces them. */
[[nodiscard]] Result *simulation_result(const Model *model, Tables inputs, const Options *options,
                                        Error *err);

/* The member that --member names, or the best. */
[[nodiscard]] bool choose_member(const Model *model, const Options *options, Fitted *fitted,
                                 Error *err);
