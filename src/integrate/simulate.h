/* One trajectory from a known start, on a regular grid of output times. */
#pragma once

#include "integrate/rollout.h"

typedef struct {
    SolverName solver;
    double tolerance; /* of the adaptive method, relative to each state */
    int substeps;     /* of a fixed-step method, in each output step */
    const double *theta;
    const double *start;  /* (latents) */
    const bool *given;    /* (states): those that no `start` line replaces; or nullptr */
    const Series *inputs; /* one run, whose first row is the start */
    double step;
    size_t rows;
    Monitor *monitor; /* which may cancel; or nullptr */
} Simulation;

/* 0.3, and not 3 * 0.1 = 0.30000000000000004, on a grid whose times are at most `largest` in size.
 */
double decimal_time(double time, double largest, double step);

/* The `index`th output time. `*row` is an input row at or before it, and moves on. */
double simulation_time(const Simulation *simulation, size_t index, size_t *row);

/* Goes to a time on the way to the `index`th output, and tells the monitor. */
[[nodiscard]] bool simulation_reach(Rollout *rollout, const Simulation *simulation, size_t index,
                                    double time);

/* What a row of the result holds: [t | states | inputs | outputs | reported names]. */
int simulation_width(const Model *model);

/* Fills (rows, width) `table`, and counts the rows that it reached. If the solution leaves the
 * finite numbers or stalls first, that is an ODEFIT_DIVERGED error. */
[[nodiscard]] bool simulate(const Model *model, const Simulation *simulation, double *table,
                            size_t *reached, Error *err);
