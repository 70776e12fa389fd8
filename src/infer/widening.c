#include "infer/widening.h"

constexpr double KNOT_RATIO = 5;
/* Standard deviations of the logarithm: in a new record, and of its change from row to row. */
constexpr double FIRST_DOUBT = 0.4;
constexpr double DRIFT = 0.01;
/* Of the horizon. If errors are correlated by 1 - s at a share s of it, misses are by about
 * (1 - s)^4, and this is the integral of that over both sides. */
constexpr double SHARED_MISSES = 0.4;
/* A column that stands still is never missed, and must not shrink its band for ever. */
constexpr Bounds LOG_FACTORS = {-3, 5};

size_t knot_rows(int knot) {
    return (size_t)pow(KNOT_RATIO, knot);
}

double widening_at(const Model *model, int output, size_t ahead) {
    if (!model->calibration.widenings) return 1;
    double place = fmin(log((double)ahead) / log(KNOT_RATIO), AHEAD_KNOTS - 1);
    int knot = min_int((int)place, AHEAD_KNOTS - 2);
    const double *pair = model->calibration.widenings + output * AHEAD_KNOTS + knot;
    return pair[0] * pow(pair[1] / pair[0], place - knot);
}

/* Predictions that overlap share their errors, so several misses count as one. */
Adaptation adaptation_new(double level, size_t ahead) {
    double z = normal_half_width(level);
    return (Adaptation){0, square(FIRST_DOUBT), 1 - level, z * exp(-z * z / 2) * sqrt(M_2_PI),
                        level * (1 - level) * fmax(SHARED_MISSES * (double)ahead, 1)};
}

void adaptation_observe(Adaptation *self, bool missed) {
    double gain =
        self->variance * self->slope / (self->variance * square(self->slope) + self->noise);
    self->log_factor =
        clamp(self->log_factor + gain * (missed - self->rate), LOG_FACTORS.low, LOG_FACTORS.high);
    self->variance = self->variance * (1 - gain * self->slope) + square(DRIFT);
}
