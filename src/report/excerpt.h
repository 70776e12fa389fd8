/* The part of a series that a page draws. */
#pragma once

#include "data/series.h"
#include "system/system.h"

/* A copy with a run for each span. A span of fewer than `least_rows` gains about that many empty
 * rows, spread over its time, so that a path through them looks smooth. Failure shows in the arena.
 */
Series series_excerpt(Arena *arena, const System *system, const Series *whole, Spans spans,
                      size_t least_rows);
