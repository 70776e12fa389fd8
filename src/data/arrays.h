/* A table from a caller's arrays, as if they had been read from a file. */
#pragma once

#include "data/table.h"

[[nodiscard]] bool table_from_arrays(Arena *arena, const odefit_column *columns, size_t width,
                                     size_t rows, Table *table, Error *err);
