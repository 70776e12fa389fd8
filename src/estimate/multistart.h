/* Descends from many starting points, a wave at a time, until enough of them agree on the best
 * minimum or the work is spent. The first points are the user's guesses and the sizes that the
 * data give; the others scatter ever wider around them, on a log scale, or around the minima found.
 */
#pragma once

#include "estimate/descent.h"

/* Whether the residuals look like noise; whether they are also so many that this means much; and
 * whether they also leave no room for a better fit. */
typedef enum : int { UNEXPLAINED, PLAUSIBLE, EXPLAINED, UNBEATABLE } Adequacy;

/* Where the starts of a race ended: each is [criterion | the params' values]. */
typedef struct {
    double *at;
    int count;
    double share; /* of the rows, that they were fitted to */
} Minima;

typedef struct {
    Arena *arena;
    const Estimation *estimation;
    const Executor *executor;
    uint64_t seed;
    double budget; /* of work, for all races together */

    Estimate best; /* its forms, and its params once its cost is finite, are set out from */
    Adequacy adequacy;
    bool hinted;                    /* it came from the guesses, or from an earlier race */
    int starts, fresh_starts, hits; /* in the last race */
    int drawn;                      /* starting points, in all races */
    double work;
    bool until_late; /* the caller may set this: the budget does not end a race */
    double deadline; /* by seconds_now */
    bool late;       /* the time limit has passed */
    Minima minima;   /* of the last race that had more than one start */
} Multistart;

/* With no params yet, and additive noise. Failure shows in the arena. */
Multistart multistart_new(Arena *arena, const Estimation *estimation, const Executor *executor,
                          uint64_t seed, double budget);

/* Fits every `stride`th row of `spans`. With `alone`, only the best so far goes on. */
[[nodiscard]] bool multistart_race(Multistart *self, Spans spans, size_t stride, bool alone,
                                   Error *err);
