/* How sure the form of a formula is. */
#pragma once

#include "discover/pursuit.h"

constexpr int MOST_RIVALS = 3;

/* Both lie within a job's result. */
typedef struct {
    double *shares; /* (unknowns, MOST_SUMMANDS): see TermShare. The first is NaN until they are
                       found */
    Formula rivals[MOST_RIVALS]; /* each one's cost is how far it is behind; infinite for none */
} Doubts;

size_t doubts_size(const Unknowns *unknowns);
Doubts doubts_at(double *at, const Unknowns *unknowns);

/* Of the pursuit's formula. */
[[nodiscard]] bool doubts_find(Pursuit *pursuit, Doubts *doubts);

/* In the words of the system that `writing` gives. Failure shows in the arena. */
Structure doubts_describe(Arena *arena, const Doubts *doubts, const Formula *formula,
                          Writing writing);
