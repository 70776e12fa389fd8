/* From one starting point to a minimum. Over a long run, a small error in a rate becomes a large
 * one in phase, and the cost has many false minima; so two approaches begin with shorter paths. */
#pragma once

#include "estimate/posterior.h"

typedef enum : int {
    APPROACH_DIRECT,
    /* Multiple shooting. The first windows are so short that they match the rates in their integral
     * form; neighbours are then joined, until they are whole runs or chaos forbids it. */
    APPROACH_SHOOTING,
    APPROACH_PREFIX /* the first rows of each run, and then ever more */
} Approach;

/* Ends with the posterior's windows covering `spans`. `hidden` is for posterior_set_windows. */
double descend(Posterior *self, Spans spans, const double *hidden, Approach approach);
