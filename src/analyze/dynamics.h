/* What one member's field is like, with the inputs held and the random effects at their means. */
#pragma once

#include "integrate/field.h"

constexpr int MOST_EQUILIBRIA = 12;
constexpr int MOST_EXPONENTS = 12;

/* The field near a point. Eigenvalues go from the largest real part down. */
typedef struct {
    double *point;
    double *outputs;
    double *real, *imaginary; /* (states) */
} Linearisation;

typedef struct {
    Arena arena; /* holds the arrays */
    Fitted fitted;
    int states;
    double *usual; /* (point): the user's values, and otherwise the training data's mean */
    Bounds *box;   /* (states): where equilibria are sought */
    Linearisation equilibria[MOST_EQUILIBRIA], at_usual;
    int equilibrium_count;
    double exponents[MOST_EXPONENTS]; /* the largest; NaN if no run lasts */
    double duration;                  /* of the runs that they are averaged over */
    bool chatters;                    /* a run ended as its switches piled up */
} Dynamics;

static inline int exponent_count(const Dynamics *dynamics) {
    return min_int(dynamics->states, MOST_EXPONENTS);
}

static inline double box_width(const Dynamics *dynamics, int state) {
    return fmax(dynamics->box[state].high - dynamics->box[state].low, 1e-300);
}

/* Of [rates | outputs] by the point. */
static inline size_t jacobian_size(const Model *model) {
    return (size_t)field_value_count(model) * point_size(&model->system);
}

/* False if the field is not finite there, or if memory ran out. */
bool linearise_at(Arena *arena, Field *field, const double *point, Linearisation *linearisation);

/* By damped Newton steps from points all over the box. */
[[nodiscard]] bool find_equilibria(Job *job, Field *field, Dynamics *dynamics);

/* Follows small changes along runs from near the usual point, and keeps them at right angles to
 * each other (Benettin's method). With no data to go by, the box grows to hold the runs. */
[[nodiscard]] bool find_exponents(Job *job, Dynamics *dynamics);
