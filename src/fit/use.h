/* Putting a model to work on tables and options. Each function gives a result even when it fails
 * with ODEFIT_DIVERGED, and NULL on any other failure. */
#pragma once

#include "data/result.h"
#include "fit/dataset.h"
#include "forecast/forecast.h"

/* A forecast with the data that it is of. The series may run on past the tables' rows. */
typedef struct {
    Dataset dataset;
    Series series;
    const char **stamps; /* for the rows past the tables', their times as text */
    Forecast forecast;
    double z; /* the band's half width, in standard deviations */
} Outlook;

/* Reports members that were left out, and forecasts that leave the training data. */
bool outlook_make(Arena *arena, const Model *model, Tables tables, const Options *options,
                  size_t warmup, Outlook *outlook, Error *err);

/* False, with ODEFIT_DIVERGED, if any run's forecast stops early. */
bool outlook_check(const Outlook *outlook, Error *err);

Result *forecast_result(const Model *model, const Outlook *outlook, Error *err);
Result *score_result(const Model *model, const Outlook *outlook, Error *err);
Result *simulation_result(const Model *model, const Options *options, Error *err);

/* The member that --member names, or the best. NULL if there is no such member. */
const Member *chosen_member(const Model *model, const Options *options, Error *err);
