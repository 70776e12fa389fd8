/* How far a new measurement may lie from a forecast. Its variance is
 *
 *     noise + start + max(the members' variance, excess(horizon)),
 *
 * where the excess is what held-out forecasts needed, beyond the first two, to cover 95%. */
#pragma once

#include "model/model.h"

/* One held-out cell. */
typedef struct {
    int output;
    double horizon; /* since the last row seen */
    double error;
    double variance; /* of the noise and the start */
} Miss;

typedef struct {
    Miss *at;
    size_t count;
} Misses;

[[nodiscard]] bool bands_calibrate(Model *model, Misses misses, Error *err);

/* With no time to calibrate: errors of twice `score` scales, from `horizon` on. */
void bands_assume(Model *model, double horizon, double score);
double bands_excess(const Model *model, int output, double horizon);

/* `mean` + `reach`, kept within a state's bounds unless the training data crossed them. */
double bands_edge(const Model *model, int output, double mean, double reach);

/* A variance that is as uninformed as the training range; a wild member cannot push past it. */
double bands_ceiling(const Model *model, int output);
