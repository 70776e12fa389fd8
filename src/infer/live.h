/* The best member's filter, on rows that come one at a time. */
#pragma once

#include "infer/filtering.h"
#include "integrate/stream.h"

typedef struct {
    Tracking tracking;
    Stream stream; /* its one row of measurements is the first */
    bool started;
    double *states, *covariance, *predicted; /* (states), (states, states), (outputs) */
} LiveFilter;

/* `self` must not move afterwards. */
[[nodiscard]] bool live_init(LiveFilter *self, Arena *arena, const Model *model, Error *err);
/* `inputs` is followed by the dose columns. */
[[nodiscard]] bool live_step(LiveFilter *self, double time, const double *inputs,
                             const double *measured, Error *err);
