/* What a formula pays, in -2 log of its probability: log(cells) for each constant, as in the
 * Bayesian criterion, and twice the surprise of each term's form under a prior on forms. */
#pragma once

#include "discover/sums.h"

/* One unknown function within a formula. */
typedef struct {
    const Unknowns *unknowns;
    const Laws *laws;
    const Formula *formula;
    int unknown;
    double cells;
} Pricing;

/* As if nothing like it had been seen. */
double term_surprise(const Pricing *self, const Summand *term);

/* Whether another function of the formula has it. */
bool factor_is_shared(const Pricing *self, const Factor *factor);

/* Beside the first `terms` of `sum`, and the formula's other functions. */
double term_price(const Pricing *self, const Sum *sum, int terms, const Summand *term);
double sum_price(const Pricing *self, const Sum *sum);
/* For large terms that all but cancel, which the first does not count. */
double cancelling_price(const Sum *sum);
/* Of all of its functions, and the system's own params. */
double formula_price(Pricing pricing);

/* As much as a plain term. */
double price_of_process_noise(double cells);
