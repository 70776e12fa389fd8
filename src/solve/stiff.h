/* Stiff simulation, by CVODE's backward differentiation formulas with the exact Jacobian. */
#pragma once

#include "solve/simulate.h"

typedef struct Stiff Stiff;

typedef struct {
    /* Errors count against each state, or against its `floors` entry. nullptr if memory ran out. */
    Stiff *(*create)(const Model *model, const Simulation *simulation, const double *floors);
    void (*destroy)(Stiff *stiff);
    /* Begins at `time`, which counts from the start, within the inputs' `row`. No step passes
     * `stop`. */
    void (*restart)(Stiff *stiff, size_t row, double time, double stop, const double *states);
    /* Goes on to `until`, or part of the way if that takes many steps. False if it fails. */
    bool (*advance)(Stiff *stiff, double until, double *time, double *states);
} StiffSolver;

/* nullptr in a build without SUNDIALS. */
extern const StiffSolver *const STIFF_SOLVER;
