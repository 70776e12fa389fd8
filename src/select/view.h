/* The data as the search sees them: thinned, sampled, and split into folds. */
#pragma once

#include "forecast/predict.h"
#include "select/problem.h"

constexpr int MOST_FOLDS = 4;

typedef struct {
    Spans train;
    Trials trials; /* forecasts of rows that `train` leaves out */
} Fold;

typedef struct {
    const Problem *problem;
    const Series *series;
    const Profile *profile;
    size_t stride; /* the data's rows to one of these */
    Spans searched, final;
    Fold folds[MOST_FOLDS];
    int fold_count;
    bool held_out;    /* false if the trials had to use training rows */
    size_t pace;      /* rows in which the fastest column moves by its own scale */
    size_t horizon;   /* rows that a trial runs freely */
    size_t warmup;    /* rows that a start needs */
    size_t look_back; /* rows that are worth using for one */
    bool whole_runs;  /* windows must start at first rows, where the equations pin the state */
    double noise;     /* the columns' root mean square, over their scales */
    /* Why derivatives cannot be estimated well, or nullptr if they can. */
    const char *against_derivatives;
} View;

/* With a given training, the view is all of the data as they are. */
[[nodiscard]] bool view_make(Arena *arena, const Problem *problem, View *view, Error *err);

/* With more columns than this, a fit of any dense model takes seconds. */
static inline bool is_wide(const View *view) {
    return view->series->outputs > 5;
}

/* Whether some input changes within a run. */
static inline bool is_driven(const View *view) {
    for (int i = 0; i < view->series->inputs; i++)
        if (!view->profile->inputs[i].covariate) return true;
    return false;
}
