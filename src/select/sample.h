/* Fewer rows that show as much. */
#pragma once

#include "select/partition.h"

/* About `rows`, in blocks. Half of the blocks are evenly spread. Each of the others is the one
 * least like all those taken, which keeps the rare events. */
Spans representative(Arena *arena, const Partition *partition, Spans spans, size_t rows);

/* Where a drive and its response repeat, held-out rows would be copies of training rows, and a
 * model that has only learned the motion would win. So the search sees one period. */
Spans without_repeats(Arena *arena, const Partition *partition, Spans spans);
