/* What one member's field is like, with the inputs held. Only the states that move take part. */
#pragma once

#include "integrate/field.h"

constexpr int MOST_EQUILIBRIA = 12;

/* The field near a point. Eigenvalues go from the largest real part down. */
typedef struct {
    double point[MAX_POINT_ROWS];
    double values[2 * MAX_STATES]; /* [rates | outputs] */
    double *jacobian;              /* of the values, by the point */
    double real[MAX_STATES], imaginary[MAX_STATES];
} Local;

typedef struct {
    Arena arena; /* holds the Jacobians */
    Fitted fitted;
    int states;
    double usual[MAX_POINT_ROWS]; /* the user's values, and otherwise the training data's mean */
    Bounds box[MAX_STATES];       /* where equilibria are sought */
    Local equilibria[MOST_EQUILIBRIA], linearised;
    int equilibrium_count;
    double exponents[MAX_STATES]; /* NaN if the solutions do not stay bounded */
    double duration;              /* of each run that they are averaged over */
} Dynamics;

static inline int jacobian_size(const Model *model) {
    return (model->system.state_count + model->system.output_count) * point_size(&model->system);
}

/* Fills in the rest from `local->point`. False if the field is not finite there. */
bool linearise_at(Arena *arena, const Field *field, Local *local);

/* By damped Newton steps from points all over the box. */
void find_equilibria(Arena *arena, const Field *field, Dynamics *dynamics);

/* Follows small changes along runs from near the usual point, and keeps them at right angles to
 * each other (Benettin's method). With no data to go by, the box grows to hold the runs. */
[[nodiscard]] bool find_exponents(Job *job, const Field *field, Dynamics *dynamics);
