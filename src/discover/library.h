/* The terms that discovery may choose from, and equations made of them. */
#pragma once

#include "discover/regressors.h"

typedef enum : int {
    FAMILY_QUADRATIC,
    FAMILY_POLYNOMIAL,
    FAMILY_FUNCTIONS,
    FAMILY_SATURATING,
    FAMILIES
} Family;

typedef struct {
    int node;
    double complexity; /* raises its price, so that a tie goes to the plainer term */
    int shape;         /* the constant within it, such as K in x/(K + x); or NONE */
    double size;       /* its root mean square over the data */
    int only_state;    /* if it reads just one; or NONE */
} LibraryTerm;

typedef struct {
    const Regressors *regressors;
    const Partition *partition;
    const System *system; /* which holds the terms, and whose last params are the shapes */
    LibraryTerm *terms;   /* the first is the constant */
    double *shapes;
    int count, shape_count;
    int *states, state_count; /* those whose rates are open */

} Library;

/* No terms if the family adds nothing here, or is too large for the data. */
[[nodiscard]] bool library_make(Arena *arena, const Regressors *regressors, Family family,
                                Library *library, Error *err);

/* (searched rows, terms + states): each term at each row, and then the open states. Sets the terms'
 * sizes. nullptr on failure. */
[[nodiscard]] double *library_evaluate(Arena *arena, Library *library, Error *err);

/* A param for each of the (open states, terms) `coefficients` that is not 0. Or, unless `offered`
 * is nullptr, for each that is not 0 there, in units of library_unit and after every shape. The
 * states in `with_net`, unless that is nullptr, get a net too. nullptr if memory ran out. */
System *library_system(Arena *arena, const Library *library, const double *coefficients,
                       const double *offered, const bool *with_net);

/* Whether it has too many coefficients for trajectories to weigh them all. */
static inline bool library_is_large(const Library *library) {
    constexpr int MOST_COEFFICIENTS = 500;
    return library->count * library->state_count > MOST_COEFFICIENTS;
}

/* The coefficient at which a term would be as large as the rate. */
double library_unit(const Library *library, int state, int term);
bool library_uses_shape(const Library *library, const double *coefficients, int shape);
