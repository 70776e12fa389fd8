/* Multiple shooting: the rows are cut into windows, each with a start of its own. */
#pragma once

#include "estimate/refine.h"
#include "estimate/train.h"
#include "estimate/whitening.h"
#include "optimize/lm.h"

typedef struct {
    const Training *training;
    Series series; /* the training's, or with its resampled measurements */
    Member *member;
    Tracker *tracker;
    Trajectory *whole, *starts_only; /* with and without theta in the Jacobian */
    LmProblem problem;
    LocalPrior prior;
    Misfit misfit;
    double *column_cells,
        *column_squares; /* (outputs): of the windows; of the misfit, once traced */

    Whitening *whitenings; /* (outputs): likewise */

    double *path; /* (series rows, latents): the fitted states, within the windows */
    bool has_path;
    double looseness; /* of the prior on the starts */
} Shooting;

[[nodiscard]] bool shooting_init(Shooting *shooting, const Training *training, Member *member,
                                 Tracker *tracker);

/* Takes new windows. Their starts come from the path so far, or else from the data and the
 * encoder, and are then fitted to the rows if `refine`. Windows that still run away are halved. */
[[nodiscard]] bool shooting_cut(Shooting *shooting, Spans windows, bool refine);

/* Runs LM, and makes the steps finer while that changes the fit. */
[[nodiscard]] bool shooting_fit(Shooting *shooting, int iterations);

/* Whether finer steps would change the fit; if so, takes them. */
[[nodiscard]] bool shooting_refine_steps(Shooting *shooting);

/* Records the path, and what it says of the states and the noise. */
[[nodiscard]] bool shooting_trace(Shooting *shooting);

/* Once traced: the mean squared residual in the columns' own scales, whatever their weights. */
double shooting_standard_loss(const Shooting *shooting);

/* Weighs each column by its residuals, and sets how far runs differ. `*moved` is the largest
 * change, as a logarithm. */
[[nodiscard]] bool shooting_reweigh(Shooting *shooting, double *moved);
/* A change that is not worth another fit. */
constexpr double SETTLED_WEIGHTS = 0.3;

/* Sets `run_states`, which is (runs, latents), from all of each run's windows. */
[[nodiscard]] bool shooting_run_states(Shooting *shooting, double *run_states);

/* Its weights and params, and every window's start. */
static inline double shooting_unknowns(const Shooting *shooting) {
    const Objective *objective = &shooting->whole->objective;
    return (double)(objective->size + objective->items * objective->locals);
}
