/* Explicit Runge-Kutta methods. One tableau drives the step, and so its reverse pass too. */
#pragma once

#include "model/model.h"

constexpr int MAX_STAGES = 7;

typedef struct {
    int stages, order;
    double a[MAX_STAGES][MAX_STAGES], b[MAX_STAGES], c[MAX_STAGES];
    /* An adaptive method's local error is h * sum of error[s] * k[s]. Its last stage is at the
     * step's end. */
    bool adaptive;
    double error[MAX_STAGES], dense[MAX_STAGES];
} Tableau;

const Tableau *tableau_named(SolverName name);
