/* Sparse least squares, from the normal equations: chooses the columns that minimise
 *
 *     (the residual sum of squares) + (the sum of their prices). */
#pragma once

#include "base/arena.h"

typedef struct {
    int size;
    const double *gram;   /* (size, size): X'X; only the lower triangle is read */
    const double *side;   /* X'y */
    const double *prices; /* a column whose price is 0 is always in */
    int most;             /* columns */
} SubsetProblem;

/* `chosen` holds a first guess, and then the choice. Unchosen coefficients are 0. `*explained` is
 * the sum of squares that the choice removes. */
[[nodiscard]] bool choose_subset(const SubsetProblem *problem, bool *chosen, double *coefficients,
                                 double *explained, Error *err);
