/* Explicit Runge-Kutta methods. One tableau drives a rollout, a step across lanes with its reverse
 * pass, and the exported code. */
#pragma once

#include "model/model.h"

/* The rates at the step's end count as one more stage, which is also the next step's first. */
constexpr int MAX_STAGES = 16;
constexpr int MAX_DENSE_TERMS = 4;

typedef struct {
    int stages, order;
    int dense_stages, dense_terms;    /* those stages follow the end, and only serve `dense` */
    double a[MAX_STAGES][MAX_STAGES]; /* row `stages` gives the step's end */
    double c[MAX_STAGES];
    /* The local error is e = h * the sum of error[s] * k[s]. If a rougher estimate r is given in
     * the same way, it is e^2 / max(e, r / 10), which falls as fast as the method's own. */
    double error[MAX_STAGES], rough_error[MAX_STAGES];
    /* With d[i] = h * the sum of dense[i][s] * k[s], the cubic through both ends and their rates is
     * corrected by s^2 (1 - s)^2 (d0 + s (d1 + (1 - s) (d2 + s d3))). */
    double dense[MAX_DENSE_TERMS][MAX_STAGES];
} Tableau;

const Tableau *tableau_named(SolverName name);
const Tableau *tableau_eighth_order(void);

/* How many equal steps cross `interval`, if none may be much longer than `longest`. */
static inline double steps_across(double interval, double longest) {
    return interval > 1.25 * longest ? ceil(interval / longest - 0.25) : interval > 0;
}
