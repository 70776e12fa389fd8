/* What the linear model leaves out along a move d, pulled back to the unknowns:
 *
 *     J' (r(x + d) - r(x) - J d),  which is about J' r'' / 2.
 *
 * Where X is kept, that takes one pass for values. Otherwise (r(x + d) + r(x - d)) / 2 - r(x) goes
 * through a reverse pass, which records a whole item. */
#pragma once

#include "optimize/normal.h"

/* Of one worker. */
typedef struct {
    double *sum;         /* (size): of its part */
    Row *moves, *pulled; /* (lanes, stride): [d | 1], and the sums over each lane's rows */
    Row *seeds;
} RemainderSpace;

/* All arrays are [theta | (items, locals)]. */
typedef struct {
    const Normal *normal;             /* built at x */
    const double *x, *ahead, *behind; /* x + d, and x - d */
    double *out;
    RemainderSpace spaces[MOST_WORKERS];
} Remainder;

/* Failure shows in the crew. */
void remainder_find(Remainder *remainder, Crew *crew);
