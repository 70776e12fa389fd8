/* An order of the states that keeps a Jacobian's entries near its diagonal. */
#pragma once

#include "base/arena.h"

typedef struct {
    int row, column;
} Entry;

/* By the reverse method of Cuthill and McKee. Sets the n `places`, and returns the farthest that an
 * entry then lies from the diagonal. Entries outside the n by n matrix are passed over. Failure
 * shows in the arena. */
int order_in_band(Arena *arena, const Entry *entries, int count, int n, int *places);
