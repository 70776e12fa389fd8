/* Samples of the state and its derivative, estimated from fully measured rows. */
#pragma once

#include "integrate/programs.h"
#include "optimize/regression.h"

/* The order of a forward difference; even orders are centred. */
constexpr int FORWARD_DIFFERENCE = 1;
constexpr int HIGH_ORDER = 8;

/* Each sample is [point | rates]. A row gives one if it and its neighbours have no empty cell, and
 * no held input switches among them. */
Samples derivative_samples(Arena *arena, const Model *model, const Series *series, Spans spans,
                           int order);

/* The `count` samples that lie farthest apart, so that rare transients count as much as the
 * attractor. */
Samples spread_samples(Arena *arena, const Model *model, Samples samples, size_t count);
