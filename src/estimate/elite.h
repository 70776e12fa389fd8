/* The best few of the different minima that a search has found. Where minima are many, the good
 * ones share most of their values, so a start near one of them does better than a fresh one. */
#pragma once

#include "base/arena.h"
#include "base/random.h"

typedef struct {
    int size, count;
    double *members; /* (count, [cost | size numbers]), the best first */
} Elite;

/* Failure shows in the arena. */
Elite elite_new(Arena *arena, int size);
void elite_offer(Elite *self, double cost, const double *x);
/* Of one that is not empty. The better are the likelier. */
const double *elite_pick(const Elite *self, Random *random);
