/* The objective whose items are windows: a residual for each measured cell along a walk. */
#pragma once

#include "solve/sensitivity.h"
#include "train/objective.h"

typedef struct {
    Objective objective;
    Walk walk;
    Sensitivity sensitivity;
    Spans windows;
    size_t most_rows; /* windows are cut to this many rows */
} Trajectory;

/* Jacobians cover the first `size` entries of theta. nullptr if memory ran out. */
Trajectory *trajectory_new(Arena *arena, const Model *model, const Series *series,
                           const Kernels *kernels, int size);

void trajectory_set_windows(Trajectory *trajectory, Spans windows);
