/* An axis: its range, its ticks, and where a value falls on it. */
#pragma once

#include "base/numbers.h"
#include "data/clock.h"

constexpr int MOST_TICKS = 16;

typedef struct {
    const char *label;
    bool log;
    Names categories;   /* if any, they stand at 0, 1, 2, ... */
    const Clock *clock; /* if it is dated, the ticks are dates */
} Axis;

typedef struct {
    Axis axis;
    double low, high; /* as logarithms, on a log axis */
    int tick_count;
    double ticks[MOST_TICKS];
    Phrase tick_labels[MOST_TICKS];
} Scale;

/* NaN for a value that has no place on the axis. */
double axis_coordinate(const Axis *axis, double value);

/* For coordinates from `low` to `high`, with room for about `wanted` ticks. */
Scale scale_make(Axis axis, double low, double high, int wanted);

/* From 0 to 1 along the axis. */
static inline double scale_share(const Scale *scale, double coordinate) {
    return (coordinate - scale->low) / (scale->high - scale->low);
}
