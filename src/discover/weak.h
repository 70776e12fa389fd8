/* A first choice of terms, by regression in the weak form.
 *
 * For a bump w over a few rows, sum of w dx = sum of w f(x) dt. No derivative is estimated, so
 * noise averages out. The choice is made on many resamplings of the bumps, and the terms that most
 * of them agree on start the choice on all of the data. */
#pragma once

#include "base/random.h"
#include "discover/library.h"

typedef struct {
    double leading_cost; /* lower where few terms leave little */
    double cost;         /* what was minimised, summed over the states; lower is better */
} WeakFacts;

typedef struct {
    double *coefficients; /* (open states, terms) */
    double *leading;      /* the same, for only the terms that carry much of a rate */
    double *offered;      /* the same: not 0 for the terms that are worth a second look */
    double *leftover;    /* (open states): the share of the rate's sum of squares that leading terms
                            leave */
    double *unexplained; /* (open states): not 0 where that is more than noise */
    WeakFacts facts;
} WeakFit;

/* `table` is from library_evaluate. The caller provides the fit's arrays. With `bags` 0, there is
 * no resampling. */
[[nodiscard]] bool weak_fit(Arena *arena, const Library *library, const double *table, int bags,
                            Random *random, WeakFit *fit, Error *err);

/* The most terms that one rate may have. */
constexpr int MOST_TERMS_PER_RATE = 10;

/* A term's price, in those of a linear one. */
static inline double price_factor(const LibraryTerm *term) {
    return 1 + 0.2 * term->complexity;
}
