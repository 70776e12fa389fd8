/* Some nodes of a plain graph as a function of one point, in float64, with its derivatives. Each
 * program is compiled when it is first needed; if memory runs out then, the values are NaN. */
#pragma once

#include "backend/kernels.h"
#include "backend/quad.h"

/* Of tangents. */
typedef struct {
    int count;
    const int *columns; /* the one that moves each entry of theta, or -1; nullptr if none does */
} Directions;

/* What the mappings of one graph share. */
typedef struct {
    Graph graph;
    const Network *networks;
    const Kernels *kernels;
    double *point;
    int size;      /* of the point */
    int states;    /* its first variables */
    int variables; /* those, and the next that derivatives are taken by */

    const double *theta;
    unsigned binding; /* add 1 whenever theta's entries change */
    Directions directions;
    int held;        /* the point's last variables, which seldom change */
    bool interprets; /* it makes no more native code for a point, which would allocate */
} Evaluator;

/* One kind of partial derivative, row by row. */
typedef struct {
    int *first, *columns, *slots, count;
} Partials;

/* d(root)/d(weights) = frame[slope] * scale * the `count` numbers from frame[gradient] on. */
typedef struct {
    int root, slope, gradient, first, count;
    double scale;
} WeightPartial;

typedef struct {
    Program program;
    int moving; /* where its code begins to read more than theta and the held variables */
    double *frame;
    Quad *quads;                       /* a frame for four points */
    int *rows, row_count;              /* of the roots, and then of the slopes */
    NativeCode *native, *native_quads; /* of the moving code; or nullptr */
    int runs;                          /* before there is any for a point */
    unsigned binding, quad_binding;
    Partials by_state, by_other, by_theta;
    WeightPartial *by_weights;
    int weight_partials;
} Routine;

/* The derivatives that a routine takes.  */
enum : unsigned { BY_STATES = 1, BY_OTHERS = 2, BY_THETA = 4 };

typedef struct {
    Evaluator *evaluator;
    int *roots, count;
    Routine routines[2 * BY_THETA];
    const Routine *linearised;
} Mapping;

/* Its roots are ZERO, for the caller to set. */
Mapping mapping_new(Evaluator *evaluator, int count);

/* Brings all but the moving code of its values' routine up to date, once that has been built. */
void mapping_hold(Mapping *mapping);

void mapping_values(Mapping *mapping, double *values);
/* The same, and prepares the next four. `tangents` are needed for the last alone. */
void mapping_linearise(Mapping *mapping, double *values, bool tangents);

/* The same, with no more derivatives than these. */
void mapping_differentiate(Mapping *mapping, double *values, unsigned by);

/* At four points, which differ in the variables that are not held. The graph must call no network.
 * The results are in the routine's quads; it is nullptr if memory ran out. */
const Routine *mapping_at_quads(Mapping *mapping, const Quad *moving, unsigned by);

/* Its sparsity is the same at every point. */
SparseRows mapping_jacobian(const Mapping *mapping);
/* How fast one root changes while the states and the other variables move at these speeds. */
double mapping_speed(const Mapping *mapping, int root, const double *states, const double *others);
/* (count, variables) */
void mapping_dense_jacobian(const Mapping *mapping, double *jacobian);
/* (count, directions), given those of the states and of the other variables; nullptr for zeros. */
void mapping_tangents(const Mapping *mapping, const double *states, const double *others,
                      double *tangents);

/* The same along other directions than the evaluator's. */
void mapping_tangents_along(const Mapping *mapping, Directions directions, const double *states,
                            const double *others, double *tangents);
