/* What a switch's guard says about its mode. `guards` are the values of the regime's. */
#pragma once

#include "integrate/timeline.h"

static inline int slide_of(const Rollout *self, int k) {
    return self->flow.regime->leaders[k];
}

/* The guard; or for a switch that slides, the share of its other side. */
static inline double watched(const Rollout *self, const double *guards, int k) {
    return slide_of(self, k) == NONE ? guards[k] - self->offsets[k]
                                     : guards[self->flow.switch_count + slide_of(self, k)];
}

static inline bool is_outside(const Rollout *self, int k, double value) {
    if (slide_of(self, k) != NONE) return !(value >= 0 && value <= 1);
    return !isnan(value) && op_value(self->flow.switches[k].op, value, 0, 0) != self->flow.modes[k];
}

static inline bool has_left(const Rollout *self, const double *guards, int k) {
    return is_outside(self, k, watched(self, guards, k));
}

/* Of the mode's interval, for a value outside it. */
static inline double nearest_edge(const Rollout *self, int k, double value) {
    if (slide_of(self, k) != NONE) return value > 1;
    return self->flow.switches[k].op == OP_FLOOR
               ? self->flow.modes[k] + (value > self->flow.modes[k])
               : 0;
}
