/* A rollout over rows that come one at a time. It keeps only those that it may still read. */
#pragma once

#include "integrate/rollout.h"

/* Failure shows in the arena. */
typedef struct {
    Arena *arena;
    Series series;    /* of one run; what is measured is left to the caller */
    Rollout *rollout; /* of that series */
    size_t room;      /* for rows; at first 0 */
} Stream;

/* Once the rollout has been begun: makes room for the past that its delays read, at rows `step`
 * apart, and compiles what a later row might be the first to call for. */
void stream_prepare(Stream *self, double step);

/* Returns the new row. `inputs` is followed by the dose columns, in which
 * NaN is no dose. Unless it is the first, the rollout must stand at the row before, and may then go
 * on to this one. */
size_t stream_append(Stream *self, double time, const double *inputs, bool first);
