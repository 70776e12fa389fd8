/* What the data say about the state at the first row of a window. */
#pragma once

#include "integrate/programs.h"

/* Writes the inputs of the start program, `stride` apart.
 *
 * With `given` states, those of the plain program. With nullptr, those of the encoded one: measured
 * states are read from the window, and the others are `usual` (nullptr for their scaling's shift).
 */
void start_inputs(const Model *model, const Series *series, Span window, const double *given,
                  const double *usual, double *inputs, int stride);

/* A start is first fitted to this many rows, which have few false minima. */
constexpr int FIRST_STAGE_ROWS = 12;

/* The column whose slope is the first guess at this state, or NONE. Dry friction would trap a
 * velocity that set out from rest. */
int velocity_column(const Model *model, int state);
/* Of a column, between the window's first row and a later one. NaN if there are not two. */
double early_slope(const Series *series, Span window, int output);
