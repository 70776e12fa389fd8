/* Fisher scoring under any noise law, as iteratively reweighted least squares. Around a path, a
 * cell stands in as the working value prediction - slope / curvature, with the weight
 * sqrt(curvature).
 *
 * An outlier has no weight. It is a cell that the law all but rules out, and whose neighbours do
 * not share its residual: errors that run together are the model's own. */
#pragma once

#include "estimate/cell_noise.h"

typedef struct {
    const Series *series;
    /* The least-squares problem. Its weights are relative to 1 / the member's noise. */
    Series working;
    CellNoise noise;
    bool robust; /* or else no cell is an outlier */
    /* (rows from working.cells_from, outputs): */
    double *predicted, *spreads;
    bool *improbable, *outlying;
    double moved; /* the largest change since the caller cleared it: of a log weight, or of a value
                     in spreads */
} Reweighting;

/* A change that is not worth another fit. */
constexpr double SETTLED_CELLS = 0.1;

/* Failure shows in the arena. */
Reweighting reweighting_new(Arena *arena, const Model *model, const Series *series, bool robust);
/* Makes room for these spans, in which every cell then counts as it was measured. */
void reweighting_reset(Reweighting *self, Arena *arena, Spans spans);

/* Weighs a row's cells, given the path's latent variables there. */
void reweigh_row(Reweighting *self, const Member *member, size_t row, const double *latents);
/* Once all its rows are weighed. A wild cell may have dragged the path far from all the others, so
 * if the path is `doubted`, cells are also judged by their neighbours' values alone. */
void leave_out_outliers(Reweighting *self, Span span, bool doubted);

static inline size_t cell_index(const Reweighting *self, size_t row, int output) {
    return (row - self->working.cells_from) * self->series->outputs + output;
}
