/* The noise law of each cell along a path. */
#pragma once

#include "integrate/lanes.h"

typedef struct {
    const Model *model;
    const Series *series;
    Program program;
    Row *frame;
    /* At the row in hand: (outputs, NOISE_PARAMETERS). A column with no stated law is normal, with
     * the member's noise. */
    double *at;
} CellNoise;

/* Failure shows in the arena. */
CellNoise cell_noise_new(Arena *arena, const Model *model, const Series *series);
void cell_noise_evaluate(CellNoise *self, const Member *member, size_t row, const double *latents);

static inline const NoiseLaw *output_law(const System *system, int output) {
    return system->outputs[output].noise.law ? system->outputs[output].noise.law : &NORMAL;
}

/* No cell is weighed as if its noise were less, which keeps the equations well conditioned. */
double least_noise(const Model *model, int output);
/* No law's spread is less: the solver's own error is about this. */
static inline double solver_noise(const Model *model, int output) {
    return 1e-12 * model->scaling.outputs[output].scale;
}

/* Weights in inverse proportion to the columns' noise. The worst column's is 1 / its scale. */
void weigh_by_noise(const Model *model, const double *noise, double *weights);
