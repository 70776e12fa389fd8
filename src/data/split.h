/* Text split into records of cells, by whichever separator it uses. */
#pragma once

#include "data/records.h"

/* Writes the cells over `text`. Blank lines give no record. */
[[nodiscard]] bool records_split(Arena *arena, Bytes text, const char *path, int threads,
                                 Records *records, Error *err);
