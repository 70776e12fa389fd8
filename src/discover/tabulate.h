/* Some nodes of a plain graph at many points, a point to each lane. */
#pragma once

#include "backend/kernels.h"
#include "graph/derivative.h"

typedef struct {
    const Kernels *kernels;
    Program program;
    Row *frame;
    int *rows, roots;
    SparseJacobian jacobian; /* of the roots */
    Node *sources;           /* of its partials: variables, and entries of theta */
} Tabulator;

typedef struct {
    int inputs;
    int slopes_by; /* the first inputs, which partials are taken by */
    bool by_theta;
} Tabulation;

/* Failure shows in the graph's arena. */
Tabulator tabulator_new(const Kernels *kernels, Graph *graph, Tabulation wanted, const int *roots,
                        int count);

/* The roots, and then their partials. */
static inline int tabulator_width(const Tabulator *self) {
    return self->roots + self->jacobian.count;
}

/* Each input has `points` values. `table` is (width, points). */
void tabulate(const Tabulator *self, const double *theta, const double *const *inputs,
              size_t points, double *table);
