/* A trained model is only near the truth, so its filter's variance is not that of its errors. Its
 * bands get a factor for each horizon, which then follows the misses of the record in hand, as in
 * adaptive conformal inference. */
#pragma once

#include "model/model.h"

/* In rows. */
size_t knot_rows(int knot);
/* 1 for a model that has no factors. */
double widening_at(const Model *model, int output, size_t ahead);

/* A scalar Kalman filter on the logarithm of a further factor. It observes whether a band missed.
 */
typedef struct {
    double log_factor, variance;
    double rate;  /* of misses that is wanted */
    double slope; /* how fast that falls with the logarithm */
    double noise; /* the variance of one observation */
} Adaptation;

Adaptation adaptation_new(double level, size_t ahead);
void adaptation_observe(Adaptation *self, bool missed);
