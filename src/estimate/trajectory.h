/* The objective whose items are windows, with a residual for each measured cell. Its paths are
 * rollouts, one at a time; or in the cheap phase fixed steps, a window to each lane. */
#pragma once

#include "integrate/lane_sensitivity.h"
#include "integrate/rollout.h"
#include "optimize/objective.h"

typedef struct {
    Objective objective;
    const Model *model;
    const Series *series;
    int *estimated;  /* (locals): which latent variable each local is */
    double *weights; /* (outputs) */
    Spans windows;
    size_t most_rows; /* windows are cut to this many rows */

    /* The group in hand: */
    Span spans[MAX_LANES];
    size_t row; /* within them */
    Group group;

    Lanes batch;
    Sensitivity sensitivity;
    Rollout *rollout;
    bool rolls, lost; /* whether paths are rollouts; and this one has failed */
    const Member *member;
    double *latents;
    Row *residuals;
} Trajectory;

/* Jacobians cover the first `size` entries of theta. The member gives the states' usual values and
 * sizes. If every window will begin its run, `anchored` leaves the states that have `start` lines
 * out of the locals, and paths are then always rollouts. nullptr if memory ran out. */
Trajectory *trajectory_new(Arena *arena, const Model *model, const Member *member,
                           const Series *series, const Kernels *kernels, int size, bool anchored);

void trajectory_set_windows(Trajectory *trajectory, Spans windows);
/* Failure shows in the arena. Rollouts need float64 kernels. */
void trajectory_set_stepping(Trajectory *self, Stepping stepping);
void trajectory_set_monitor(Trajectory *trajectory, Monitor *monitor);

/* The starts that the data and the encoder give: (windows, locals). */
void trajectory_guess_starts(Trajectory *self, const double *theta, double *starts);

/* At the row in hand; NaN once a rollout has failed. */
double trajectory_latent(const Trajectory *self, int latent, int lane);
double trajectory_output(const Trajectory *self, int output, int lane);
