/* A linear system from one input to one output: G(s) = (c (sI - H)^-1 b + d) exp(-s lag). */
#pragma once

#include "base/arena.h"

#include <complex.h>

/* It has only the modes that the input moves and the output shows. H is upper Hessenberg, and b
 * is `b` times the first unit vector. Roots go from the largest real part down. */
typedef struct {
    int n, zero_count;
    double *h, *c, b, d, lag; /* (n, n), (n) */
    double complex *poles, *zeros;
    double still; /* a rate below this is only rounding */
} Transfer;

/* x' = A x + b u and y = c x + d u, with n states of like sizes. */
typedef struct {
    int n;
    const double *a, *b, *c;
    double d;
} StateSpace;

/* In all of these, failure shows in the arena. */
Transfer transfer_of(Arena *arena, StateSpace system, double lag);

/* Without the factor for the lag. */
double complex transfer_at(Arena *arena, const Transfer *self, double complex s);
/* G(0); infinite if it integrates. */
double transfer_gain(Arena *arena, const Transfer *self);
/* Adds the response to a unit step at time 0, at the `count` times 0, dt, 2 dt, ... */
void transfer_add_step(Arena *arena, const Transfer *self, double dt, int count, double *y);
