/* Estimates each window's start from its rows by Gauss-Newton, with the weights held. Windows are
 * damped one by one, so no window's result depends on another's. */
#pragma once

#include "estimate/prior.h"
#include "estimate/trajectory.h"

typedef struct {
    const double *theta;
    const LocalPrior *prior;
    const double *centres; /* (windows, locals): replaces the prior's; or nullptr */
    double variance;       /* of a weighted residual */
    bool from_afar;        /* the starts may be poor, so fit the windows' first rows first */
    size_t most_rows;      /* of each window that may be used; 0 for all */
    double *factors;  /* (windows, locals, locals): L of each start's precision L L'; or nullptr */
    const bool *held; /* (windows, locals): those that stay at their centres; or nullptr */
    double *costs;    /* (windows): each one's, in variances; or nullptr */
} Refinement;

/* `trajectory` must have size 0. */
[[nodiscard]] bool refine_starts(Trajectory *trajectory, const Refinement *refinement,
                                 double *starts, Error *err);
