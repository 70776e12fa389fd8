/* The best member's filter, on rows that come one at a time. */
#pragma once

#include "infer/filtering.h"

typedef struct {
    Tracking tracking;
    Series series; /* a run's first row, the last row, and the new one */
    bool started;
    double *y;                      /* the wide state */
    double *covariance, *predicted; /* (states, states), (outputs) */
} LiveFilter;

/* `self` must not move afterwards. */
[[nodiscard]] bool live_init(LiveFilter *self, Arena *arena, const Model *model, Error *err);
[[nodiscard]] bool live_step(LiveFilter *self, double time, const double *inputs,
                             const double *measured, Error *err);
