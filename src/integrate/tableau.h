/* Explicit Runge-Kutta methods. One tableau drives a rollout, a step across lanes with its reverse
 * pass, and the exported code. */
#pragma once

#include "model/model.h"

/* The rates at the step's end count as one more stage, which is also the next step's first. */
constexpr int MAX_STAGES = 7;

typedef struct {
    int stages, order;
    double a[MAX_STAGES][MAX_STAGES]; /* row `stages` gives the step's end */
    double c[MAX_STAGES];
    /* The local error is h * the sum of error[s] * k[s]. `dense` corrects the cubic through both
     * ends and their rates, by h s^2 (1 - s)^2 * the sum of dense[s] * k[s]. */
    double error[MAX_STAGES], dense[MAX_STAGES];
} Tableau;

const Tableau *tableau_named(SolverName name);

/* How many equal steps cross `interval`, if none may be much longer than `longest`. */
static inline double steps_across(double interval, double longest) {
    return interval > 1.25 * longest ? ceil(interval / longest - 0.25) : interval > 0;
}
