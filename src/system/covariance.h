/* A system that also carries the covariance P of its own states, as in an extended Kalman filter:
 *
 *     P' = A P + P A' + Q,    where A is the rates' Jacobian, and Q holds the disturbances.
 *
 * P's entries are more states, so a rollout gives them with error control and sensitivities. */
#pragma once

#include "system/system.h"

/* For each column there are these outputs, and then P times the location's gradient. A cell is
 * compared with `location`, which is the prediction or its logarithm, at that `variance`. */
enum : int {
    READING_VALUE,
    READING_ARGUMENTS,                                   /* of its noise law */
    READING_DOUBT = READING_ARGUMENTS + NOISE_ARGUMENTS, /* the variance of the value */
    READING_LOCATION,
    READING_VARIANCE,
    READING_GAINS
};

typedef struct {
    /* Its states are [states | effects | drifts | P's lower triangle]. The columns' outputs are
     * followed by the value and the variance of each quantity, and then by each drift's own
     * variance. */
    System system;
    int n; /* the states that P is of */
    int quantities;
} Widened;

/* A quantity: a state that is no column, or else a `let`. */
typedef struct {
    const char *name; /* nullptr after the last */
    int state, node;
} Unmeasured;

Unmeasured quantity_at(const System *system, int index);
int quantity_count(const System *system);

/* `noise` is the standard deviation of each column that has no law. With no `quantities`, the
 * outputs are only the columns'. */
[[nodiscard]] bool system_widen(Arena *arena, const System *system, int params_at,
                                const double *noise, bool quantities, Widened *widened, Error *err);

static inline int covariance_at(int n, int i, int k) {
    return n + (i > k ? i * (i + 1) / 2 + k : k * (k + 1) / 2 + i);
}

/* The law that a cell's location follows. Counts are taken to be normal. */
static inline const NoiseLaw *location_law(const NoiseLaw *law) {
    return !law || law->counts || law == &LOGNORMAL ? &NORMAL : law->positive ? &LAPLACE : law;
}
