/* Finds glitches: one or two cells far off a path that is smooth on both sides of them. Squared
 * errors would let a few of those outweigh all the other rows. */
#pragma once

#include "data/profile.h"

typedef struct {
    size_t count, first_row;
} Glitches;

/* Empties those cells of one measured column, unless they are too many to be accidents. */
[[nodiscard]] bool glitches_remove(Series *series, const Profile *profile, int output,
                                   Glitches *glitches, Error *err);
