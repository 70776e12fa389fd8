/* Multiple shooting: the rows are cut into windows, each with a start of its own. */
#pragma once

#include "train/lm.h"
#include "train/refine.h"
#include "train/train.h"

typedef struct {
    const Lesson *lesson;
    Series series; /* the lesson's, or with its shaken measurements */
    Member *member;
    Tracker *tracker;
    Trajectory *whole, *starts_only; /* with and without theta in the Jacobian */
    LmProblem problem;
    StartPrior prior;
    Misfit misfit;

    double *path; /* (series rows, states): the fitted states, within the windows */
    bool has_path;
    double looseness; /* of the prior on the starts */
} Shooting;

[[nodiscard]] bool shooting_init(Shooting *shooting, const Lesson *lesson, Member *member,
                                 Tracker *tracker);

/* Takes new windows. Their starts come from the path so far, or else from the data and the
 * encoder, and are then fitted to the rows if `refine`. Windows that still run away are halved. */
[[nodiscard]] bool shooting_cut(Shooting *shooting, Spans windows, bool refine);

/* Runs LM, and halves the solver's step while that changes the fit. */
[[nodiscard]] bool shooting_fit(Shooting *shooting, int iterations);

/* Whether half the solver's step would change the fit; if so, takes it. */
[[nodiscard]] bool shooting_halve_step(Shooting *shooting);

/* Records the path, and what it says of the states and the noise. */
[[nodiscard]] bool shooting_trace(Shooting *shooting);

/* Weighs each column by its residuals, and sets how far runs differ. `*moved` is the largest
 * change, as a logarithm. */
[[nodiscard]] bool shooting_reweigh(Shooting *shooting, double *moved);
