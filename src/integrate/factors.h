/* The sparse LU factors of s I - J for a complex and a real shift at once, as an implicit step
 * needs them. A quad holds both numbers, as (real part, imaginary part, real number, 0).
 *
 * The pivots stay on the diagonal. If they are poor, Newton's method fails and the step is cut,
 * which makes them better. */
#pragma once

#include "backend/quad.h"
#include "integrate/shifted.h"

/* Step i eliminates the unknown order[i]. Its entries of L are [first[i], middle[i]), and those of
 * U go on to first[i + 1]; `columns` are the unknowns that they multiply. */
typedef struct StageFactors {
    int n, *order, *first, *middle, *columns;
    int *steps;             /* the inverse of `order` */
    Quad *entries, *pivots; /* the pivots are inverted, and go by unknown */
    Quad *row;
    SparseRows jacobian;
} StageFactors;

/* It reads the Jacobian's values at each factorisation. nullptr if memory ran out. */
StageFactors *factors_new(Arena *arena, const ShiftedJacobian *jacobian);
/* False if a pivot is 0. */
[[nodiscard]] bool factors_compute(StageFactors *self, const Quad *shifts);

/* These overwrite (n) right sides with their solutions. Each quad holds both kinds of number... */
void factors_solve(const StageFactors *self, Quad *x);
/* ...or four real ones... */
void factors_solve_real(const StageFactors *self, Quad *x);
/* ...or three quads hold four of each: the real parts, the imaginary parts and the real numbers. */
void factors_solve_apart(const StageFactors *self, Quad (*x)[3]);
