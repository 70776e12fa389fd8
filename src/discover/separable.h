/* Fits one sum to a response by variable projection: the coefficients are solved for, and
 * Levenberg-Marquardt moves only the laws' inner constants. */
#pragma once

#include "discover/response.h"

constexpr int MOST_TANGENTS = 12;
constexpr int MOST_COLUMNS = MOST_SUMMANDS + MOST_TANGENTS;

typedef struct {
    Sum sum;
    const double *columns[MOST_SUMMANDS]; /* of its terms; nullptr where not yet known */
    double *tangents; /* (tangent_count, cells): its slopes by the inner constants */
    int tangent_count;
    double *residual;            /* (cells) */
    double worth[MOST_SUMMANDS]; /* how far the squares would rise without each term */
    double squares;
    double variance;          /* the least of the groups', times the caution */
    double deviance;          /* -2 log of the likelihood, with each group's variance fitted */
    double form_price, price; /* without and with that of cancelling */
} SumFit;

typedef struct {
    Arena *arena;
    const Response *response;
    double *target;
    double *floors; /* (groups): squares that no sum can be seen to remove */
    double *basis;  /* (MOST_COLUMNS + 1, cells) */
    double *values, *tables, *columns;
    double target_squares;
} Separable;

/* The target is the response of the `present` sum, less the misfit. Failure shows in the arena. */
Separable separable_new(Arena *arena, const Response *response, const Sum *present);

/* Sets out from the fit's sum and the columns that it knows. False if its terms are not
 * independent, or not finite. */
bool separable_fit(Separable *self, SumFit *fit);

/* Leaves in `basis` orthonormal rows that span a fit's columns and tangents, and then its residual.
 * Returns their rank. */
int separable_span(Separable *self, const SumFit *fit);

static inline double fit_cost(const SumFit *fit) {
    return fit->deviance + fit->price;
}
