/* What one member's field is like, with the inputs held and the random effects at their means. */
#pragma once

#include "integrate/field.h"

constexpr int MOST_EQUILIBRIA = 12;
constexpr int MOST_EXPONENTS = 12;

/* The spread is the members' standard deviation. It is NaN where they cannot be compared: each has
 * its own coordinates for the states that a network invented. */
typedef struct {
    double value, spread;
} Quantity;

static inline Quantity quantity(double value, const Moments *all) {
    return (Quantity){value, all->count > 1 ? sqrt(all->squares / (double)(all->count - 1)) : NAN};
}

/* After one more member's value, unless it has none. */
static inline Quantity quantity_with(double value, Moments *all, double more) {
    if (isfinite(more)) moments_add(all, more);
    return quantity(value, all);
}

/* A column of B: an input, as it was `lag` ago. */
typedef struct {
    int input;
    double lag;
} InputColumn;

/* The field near a point. Eigenvalues go from the largest real part down. */
typedef struct {
    double *point;
    double *outputs;
    double *real, *imaginary; /* (states) */
} Linearisation;

typedef struct {
    Arena arena; /* holds the arrays */
    /* As it was given, and without delays: a delayed input is then one more input, after the
     * `inputs`, and a delayed state has an approximant. */
    Fitted given, fitted;
    int states, inputs;
    InputColumn *columns;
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

/* Whether it is among those that have been found. */
bool is_equilibrium(const Dynamics *dynamics, const double *point);

/* By damped Newton steps from points all over the box. */
[[nodiscard]] bool find_equilibria(Job *job, Field *field, Dynamics *dynamics);

/* Follows small changes along runs from near the usual point, and keeps them at right angles to
 * each other (Benettin's method). With no data to go by, the box grows to hold the runs. */
[[nodiscard]] bool find_exponents(Job *job, Dynamics *dynamics);
