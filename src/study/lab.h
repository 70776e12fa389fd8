/* What the studies share: simulated data, fits that can be resumed, and one progress bar. */
#pragma once

#include "fit/options.h"
#include "forecast/predict.h"
#include "report/page.h"

typedef struct {
    Arena arena;
    const Options *options;
    const char *directory;
    Journal journal;
    Error *err;
    Monitor outer, inner;        /* the caller's, and the one that each fit reports to */
    double total, done, current; /* work: in all, finished, and in the fit now running */
} Lab;

/* `starts` is (runs, given): the leading states; `start` lines give the rest. */
bool lab_simulate(Lab *lab, const char *name, const double *starts, size_t runs, int given,
                  double step, size_t rows, Series *series, Names *columns);

/* The same rows, with only the first `outputs` columns. */
Series lab_columns(Lab *lab, const Series *series, int outputs);

/* By the code that `fit` uses. `work` is its share of `total`. nullptr on failure. */
Model *lab_fit(Lab *lab, const char *name, const char *equations, const Series *series,
               Wishes wishes, double work);

/* A member's free run from the first rows of each run: (rows, outputs), and (rows, states). */
bool lab_predict(Lab *lab, const Model *model, const Member *member, const Series *series,
                 Prediction *prediction);

/* Writes results.csv and report.html, and frees the result. */
bool lab_publish(Lab *lab, Result *result, Text *page);

bool study_injection(Lab *lab);
bool study_hidden_state(Lab *lab);

[[nodiscard]] bool study_run(const char *name, const char *directory, const Options *options,
                             Error *err);
