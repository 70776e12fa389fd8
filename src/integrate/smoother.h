/* The fixed-interval smoother of Bryson and Frazier, as Bierman modified it. It inverts nothing, so
 * a covariance may be singular. Going back, an adjoint l and its information L give
 *
 *     x + P l    and    P - P L P
 *
 * for the smoothed state and covariance, from the filtered x and P. */
#pragma once

#include "integrate/filter.h"

/* Start from {arena, filter}, with a filter that follows its states. Failure shows in the arena. */
typedef struct {
    Arena *arena;
    Filter *filter;
    double *rows, *work; /* each row is [transition | filtered y | each column's correction] */
    size_t count;
} Smoother;

void smoother_begin(Smoother *self, size_t rows);

/* At each row: on reaching it, for each cell, and after them all. */
[[nodiscard]] bool smoother_arrive(Smoother *self);
[[nodiscard]] bool smoother_correct(Smoother *self, int output, Innovation innovation);
void smoother_leave(Smoother *self);

void smoother_sweep_back(Smoother *self);
/* The wide state at its `index`th row: filtered, and smoothed once it has swept back. */
double *smoother_state(const Smoother *self, size_t index);
/* Puts the filter at the smoothed state of its `index`th row, which it has reached again. */
[[nodiscard]] bool smoother_impose(Smoother *self, size_t index);
