/* The terms that a search may add, with their columns. */
#pragma once

#include "discover/response.h"

typedef struct {
    Summand *terms;
    int count;
    double *columns; /* (count, cells) */
    double *squares; /* (count): of each column; 0 where it is of no use */
    double *prices;  /* (count) */
} Dictionary;

/* Failure shows in the arena. */

/* The least surprising terms, as many as there is room for: monomials, injected terms, the other
 * functions' factors, and unless it is `plain`, laws on grids of their constants. */
Dictionary dictionary_of_likeliest(Arena *arena, const Response *response, bool plain);

/* The sum's own laws, times other monomials. */
Dictionary dictionary_of_kin(Arena *arena, const Response *response, const Sum *sum);

/* Each of the sum's terms, times one more law. */
Dictionary dictionary_of_growths(Arena *arena, const Response *response, const Sum *sum);

/* Sets (points) `values` to the term's monomial. */
void monomial_tabulate(const Response *response, const Summand *term, double *values);
/* `table` is as for law_tabulate. */
void factor_tabulate(const Response *response, const Factor *factor, double *table);

/* Its (points) values; nullptr if memory ran out. */
double *sum_tabulate(Arena *arena, const Response *response, const Sum *sum);
