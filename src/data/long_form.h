/* Tables in long form, where each row holds one value and says which quantity it is of. */
#pragma once

#include "data/layout.h"

/* Gives such a table a column for each quantity, and sets `*variable` to the name of the column
 * that named them. Other tables stay as they are. */
[[nodiscard]] bool table_widen(Arena *arena, Table *table, const TimeColumn *time,
                               Grouping grouping, const char **variable, Error *err);
