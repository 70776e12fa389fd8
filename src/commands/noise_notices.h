/* What fits and forecasts say of the noise. */
#pragma once

#include "data/layout.h"
#include "system/system.h"

/* The law that was chosen for a column. */
void announce_noise(Arena *arena, Monitor *monitor, const System *system, int output);

void announce_disturbance(Arena *arena, Monitor *monitor, const System *system, int index);

/* Lists a column's outliers by file and line, if it has any. `outlying` is (rows, outputs). */
void announce_outliers(Arena *arena, Monitor *monitor, const Layout *layout, const System *system,
                       int output, const bool *outlying);
