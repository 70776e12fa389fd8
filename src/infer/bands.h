/* How far a new measurement may lie from a forecast. On each side, the noise law's own reach is
 * added in quadrature to that of a normal law with the variance
 *
 *     start + max(the members' variance, excess(horizon)),
 *
 * where the excess is what other forecasts needed, beyond the noise and the start, to cover 95%.
 * Where the noise grows with the prediction, the excess may grow as a power of it. */
#pragma once

#include "model/model.h"

constexpr double CALIBRATED_LEVEL = 0.95;

/* One held-out cell. */
typedef struct {
    int output;
    double horizon; /* since the last row seen */
    double error;
    double variance; /* of the noise and the start */
    double loudness;
} Miss;

typedef struct {
    Miss *at;
    size_t count;
} Misses;

[[nodiscard]] bool bands_calibrate(Model *model, Misses misses, Error *err);

/* With no time to calibrate: errors of twice `score` scales, from `horizon` on. */
void bands_assume(Model *model, double horizon, double score);
/* The noise's spread over its usual one. `at` holds the forecast and the law's arguments. */
double noise_loudness(const Model *model, int output, const double *at);
double bands_excess(const Model *model, int output, double horizon, double loudness);

typedef struct {
    const Model *model;
    int output;
    const NoiseLaw *law;
    double level, z, widening; /* that last for a spread that few cells gave */
    double dof, unit_reach;    /* the last that the law had, and its reach for a scale of 1 */
} Band;

Band band_new(const Model *model, int output, double level);
/* `at` holds the forecast and the law's arguments. The edges keep within a state's bounds, unless
 * the training data crossed them. */
Bounds band_edges(Band *band, const double *at, double variance);

/* A variance that is as uninformed as the training range; a wild member cannot push past it. */
double bands_ceiling(const Model *model, int output);
