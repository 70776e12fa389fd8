/* What a trained model's nets do along the data. */
#pragma once

#include "discover/sums.h"

/* Points of a member's path: [latents | t | inputs | dose cells]. */
typedef struct {
    double *states; /* (the series' rows, latents): NaN outside the spans */
    double *at;     /* (count, size) */
    size_t count, size;
} PathPoints;

/* Up to `most` of them, evenly spread over the spans, in which every row is seen. */
[[nodiscard]] bool path_points(Arena *arena, Fitted fitted, const Series *series, Spans spans,
                               size_t most, PathPoints *points, Error *err);

/* (variables + unknowns, points): the nets' arguments, and then their values. nullptr if memory ran
 * out. */
double *nets_along(Arena *arena, const Unknowns *unknowns, const Member *member, PathPoints points);

/* One argument of one net moves, and all else stays as it is at a point. */
typedef struct {
    int unknown, argument;
    const double *point;
    const double *places; /* of that argument */
    size_t count;
} Slice;

/* Sets the (count) `values`. Failure shows in the arena. */
void net_slice(Arena *arena, const Unknowns *unknowns, const Member *member, Slice slice,
               double *values);
