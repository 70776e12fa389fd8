/* One trajectory from a known start, on a regular grid of output times. */
#pragma once

#include "solve/step.h"

typedef struct {
    SolverName solver;
    double tolerance; /* of the adaptive method, relative to each state */
    int substeps;     /* of a fixed-step method, in each output step */
    const double *theta;
    const double *start;  /* (states); NaN where a `start` line gives it */
    const Series *inputs; /* one run, whose first row is the start; the solver stops at each row */
    double step;
    size_t rows;
    Monitor *monitor; /* which may cancel; or nullptr */
} Simulation;

/* What a row of the result holds: [t | states | inputs | outputs]. */
int simulation_width(const Model *model);

/* Fills (rows, width) `table`, and counts the rows that it reached. If the solution leaves the
 * finite numbers or stalls first, that is an ODEFIT_DIVERGED error. */
[[nodiscard]] bool simulate(const Model *model, const Simulation *simulation, double *table,
                            size_t *reached, Error *err);
