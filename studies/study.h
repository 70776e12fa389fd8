/* What the studies share: simulated data, fits that can be resumed, and one progress bar. They
 * reach models only through odefit.h. Each call that fails has set the study's error. */
#pragma once

#include "report/page.h"

typedef struct {
    Arena arena; /* it owns every handle that these functions give */
    const odefit_options *options;
    const char *directory, *checkpoint;
    Error *err;
    double total, done, current; /* work: in all, finished, and in the fit now running */
} Study;

/* Runs on one grid of times, one after another. */
typedef struct {
    size_t runs, rows; /* the rows of each */
    const double *time;
    Names names;
    const double **columns; /* each (runs, rows), as the time is */
} Trajectories;

/* An option and its value. A list of them ends in {}. */
typedef struct {
    const char *name, *value;
} Setting;

/* A whole number among the caller's options. */
int study_option(const Study *study, const char *name, int otherwise);

typedef struct {
    const double *at; /* (runs, given): the leading states; `start` lines give the rest */
    size_t runs;
    int given;
} Starts;

[[nodiscard]] bool study_simulate(Study *study, const char *system, Starts starts, double step,
                                  size_t rows, Trajectories *truth);

/* nullptr on failure. */
[[nodiscard]] const odefit_data *study_data(Study *study, const Trajectories *trajectories);

/* An ensemble, with each member's final losses. */
typedef struct {
    const odefit_model *model;
    int members, best; /* members count from 0 */
    const double *train_loss, *validation_loss;
} Fit;

/* With the caller's options, and then these. `work` is its share of the total. */
[[nodiscard]] bool study_fit(Study *study, const odefit_data *data, const Setting *settings,
                             double work, Fit *fit);

typedef struct {
    size_t count;
    const double *train, *validation;
} LossCurves;

[[nodiscard]] bool study_losses(Study *study, const Fit *fit, int member, LossCurves *curves);

/* A member's free runs, from the first rows of each run. The columns are the data's, and then the
 * hidden states. */
[[nodiscard]] bool study_forecast(Study *study, const Fit *fit, int member, const odefit_data *data,
                                  size_t runs, Trajectories *forecast);

/* Writes results.csv and report.html, and frees the result. */
[[nodiscard]] bool study_publish(Study *study, Result *result, Text *page);
