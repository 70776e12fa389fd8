/* A linear model that varies with time, as a regression. At nodes k = 0, 1, ...
 *
 *     z[k + 1] = M[k] z[k] + forcing[k] + process noise,
 *     misfit[k] = C[k] z[k] + direct[k] + noise.
 *
 * The Kalman filter turns misfits into independent innovations of variance 1. These are linear in
 * the forcing, so one set of gains serves any number of forcings. Half of an interval's process
 * noise enters at each of its ends. */
#pragma once

#include "backend/quad.h"
#include "base/arena.h"

/* The usual sizes get loops of a known length. */
#define BY_SIZE(n, function, ...)                                                                  \
    ((n) == 1   ? function(__VA_ARGS__, 1)                                                         \
     : (n) == 2 ? function(__VA_ARGS__, 2)                                                         \
     : (n) == 3 ? function(__VA_ARGS__, 3)                                                         \
                : function(__VA_ARGS__, n))

/* One number for each of several forcings. */
constexpr int BATCH = 2 * QUAD;
typedef union {
    double at[BATCH];
    Quad halves[2];
} Batch;

static inline void batch_add(Batch *to, double scale, const Batch *from) {
    to->halves[0] += scale * from->halves[0];
    to->halves[1] += scale * from->halves[1];
}

typedef struct {
    int states, outputs;
    size_t nodes;
    const bool *first;  /* (nodes): it begins a run */
    double *transition; /* (nodes, states, states): M */
    double *process;    /* (nodes, states): the variance over the interval that follows */
    double *reads;      /* (nodes, outputs, states): C */
    double *variance;   /* (nodes, outputs); infinite where nothing is measured */
    double *prior;      /* (states): the variance at a run's first node */

    double *covariance; /* (nodes, states, states): before the node's measurements */
    double *gains;      /* (nodes, outputs, states): by the innovation of variance 1 */
    double *weights;    /* (nodes, outputs): 1 / the innovation's spread, or 0 */
} Kalman;

/* With room for that many states and outputs. Failure shows in the arena. */
Kalman kalman_new(Arena *arena, int states, int outputs, size_t nodes, const bool *first);

/* Sets the last three arrays, and returns the logarithm of the determinant of the misfits'
 * covariance. */
double kalman_factor(Kalman *self);

typedef struct {
    /* (nodes, states). M is 0 at a run's last node, so there it gives z in the next run. */
    const Batch *forcing;
    const Batch *direct; /* (nodes, outputs), or nullptr */
    const Batch *start;  /* (states): z at node 0; or nullptr */
} Forcing;

/* `innovations` is (nodes, outputs). `predicted` is (nodes, states), for the first of the batch; or
 * nullptr. */
void kalman_whiten(const Kalman *self, Forcing forcing, Batch *innovations, double *predicted);

/* For one variance: the square of the smoothed noise over it, and the expectation of that, each
 * divided by the variance. The log-likelihood's slope is half their difference. */
typedef struct {
    double seen, expected;
} Evidence;

/* Turns the `predicted` states into those that all the misfits give. `process` is (nodes, states)
 * and `noise` is (nodes, outputs). */
void kalman_smooth(const Kalman *self, const Batch *innovations, double *predicted,
                   Evidence *process, Evidence *noise);

/* How far a small change of the states grows over all the nodes, as a logarithm: the largest
 * Lyapunov exponent, times the duration. */
double kalman_growth(const Kalman *self);
