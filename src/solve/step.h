/* One Runge-Kutta step, compiled into a program: the kernels then give its reverse pass. */
#pragma once

#include "model/compile.h"
#include "solve/tableau.h"

/* The rows of a step's frame that hold each stage's rates. */
typedef int StageRows[MAX_STAGES][MAX_STATES];

/* Over a step, an input is u + c1 s + c2 s^2 + c3 s^3 for s in [0, 1].
 *
 * [point | h | each input's c, as many as its degree] -> the next states */
Program compile_step(Arena *arena, const Model *model, const Tableau *tableau, StageRows rates);

/* Writes a step's inputs from t on, `stride` apart. The step starts `offset` after `row` and does
 * not pass the next row, so no stage reads the next value of a held input. */
void step_inputs(const Model *model, const Series *series, size_t row, double offset, double h,
                 double *inputs, int stride);

/* How many equal steps cross `interval`, if none may be much longer than `longest`. */
static inline double steps_across(double interval, double longest) {
    return interval > 1.25 * longest ? ceil(interval / longest - 0.25) : interval > 0;
}
