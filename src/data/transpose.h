/* Tables whose times run across the columns, as a plate reader's do. */
#pragma once

#include "data/table.h"

/* Turns such records so that time runs down the rows, and leaves others as they are. `orientation`
 * is an Orientation. */
[[nodiscard]] bool records_transpose(Arena *arena, Table *table, int orientation, Records *records,
                                     Error *err);
