/* Event tables in NONMEM's layout, where a row is a dose, an observation or another event. */
#pragma once

#include "data/clock.h"

/* Rewrites such a table so that its columns mean what they seem to: DV has only the observations
 * and AMT only the doses, with a row for each additional dose, and a reset starts a new run. Sets
 * `*subjects` to the name of its ID column, if it has one. Other tables stay as they are. */
[[nodiscard]] bool nonmem_read(Arena *arena, Table *table, const TimeColumn *time,
                               const char **subjects, Error *err);
