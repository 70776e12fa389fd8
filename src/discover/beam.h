/* Searches the sums that one unknown function could be, by a floating beam search.
 *
 * For each number of constants it keeps the best few sums, polynomials apart from the others. Each
 * of those in turn gains the terms that promise most, and loses each of its own. */
#pragma once

#include "discover/separable.h"

/* More terms than this in one function are no explanation. */
constexpr int MOST_TERMS = 10;

typedef struct {
    SumFit *at; /* all that were fitted, from the least cost up */
    int count;
    Separable separable;
} Ranking;

/* Failure shows in the arena. */
Ranking beam_search(Arena *arena, const Response *response, bool plain);

/* If every price were this many times as high. There must be a fit. */
const SumFit *best_at_price(Ranking ranking, double factor);
