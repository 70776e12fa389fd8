/* A table from a caller's arrays, as if they had been read from a file. */
#pragma once

#include "data/table.h"

[[nodiscard]] bool table_from_arrays(Arena *arena, const odefit_column *columns, size_t width,
                                     size_t rows, Table *table, Error *err);

/* States a column's unit, in place of any in its name. */
[[nodiscard]] bool table_set_unit(Arena *arena, Table *table, size_t column, const char *unit,
                                  Error *err);
