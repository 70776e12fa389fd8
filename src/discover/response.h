/* The choice of one unknown function as a regression. With all else linearised, the whitened misfit
 * is linear in that function's values at some points:
 *
 *     misfit + respond(new values - present values) + the nuisance columns' multiples.
 *
 * So any term has a column, whatever stands between the function and the data. */
#pragma once

#include "discover/collocation.h"
#include "discover/prices.h"

typedef struct Response {
    Pricing pricing;
    bool only_noise; /* the present sum leaves nothing else, so no other can fit much better */
    double caution;  /* how many cells count as one, which divides the deviance */
    size_t points;
    double *variables; /* (variables, points) */
    Moments *values;   /* (variables) */

    /* The cells lie in groups of equal length, each with a variance of its own. */
    size_t cells;
    int groups;
    double *sizes; /* (groups): how many of its cells are not empty */
    double *misfit;
    double *nuisance; /* (nuisances, cells): orthonormal */
    int nuisances;

    /* From (count, points) to (count, cells). */
    void (*respond)(const struct Response *self, const double *values, int count, double *columns);
    void *subject;
} Response;

/* Of a collocation that is linearised, and for as long as it stays so. Neighbouring innovations are
 * summed, within the time that the fastest column takes to move: terms move them together, so that
 * loses little. Failure shows in the arena. */
Response response_along_path(Arena *arena, Collocation *collocation, Pricing pricing,
                             double correlation);

/* Of a function that is known at some points. The formula's own sum must be empty. */
Response response_of_values(Arena *arena, Pricing pricing, size_t points, double *variables,
                            const double *values);

/* Columns with the nuisance taken out. */
void response_columns(const Response *self, const double *values, int count, double *columns);

/* Makes `column` the next of `rank` orthonormal rows, and sets its (rank + 1) `parts` along them.
 * False if it adds nothing to them. */
bool orthonormalise(double *column, const double *rows, int rank, size_t length, double *parts);
