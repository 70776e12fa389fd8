/* Carries S = d(state) / d(theta, start) along a walk, to give each residual's Jacobian row.
 *
 * A reverse pass through one step for each state gives the step's own derivatives A (by the state)
 * and B (by theta). Then S <- A S + B. */
#pragma once

#include "integrate/lanes.h"

/* What an output depends on. */
typedef struct {
    int first, end; /* of the states */
    bool theta;
} Reads;

typedef struct {
    Lanes *batch;
    int size;  /* the leading entries of theta that are followed: all of the field's, or none */
    int width; /* size + states */
    Row *now, *next;            /* (states, width) */
    Row *by_state;              /* (states, states): A */
    Program *steps, *residuals; /* slices: for each state, and each output */
    Reads *reads;               /* (outputs) */
} Sensitivity;

[[nodiscard]] bool sensitivity_init(Sensitivity *sensitivity, Lanes *batch, int size, Error *err);

/* Lets a copy follow a copy of the walk. Failure shows in that one's arena. */
void sensitivity_take_workspace(Sensitivity *sensitivity, Lanes *batch);

/* A walk's `follow`, for walks that are given their starts. */
void sensitivity_follow(void *follower, const Program *program, const Row *frame);

/* The derivatives of one residual at the walk's row: (size + states) rows. */
void sensitivity_of_residual(Sensitivity *sensitivity, int output, Row *jacobian);
