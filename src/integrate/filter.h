/* An extended Kalman filter: a rollout that carries its covariance, and that measurements correct.
 * Fits, forecasts and live data all use this one. */
#pragma once

#include "integrate/rollout.h"
#include "system/covariance.h"

/* What the rollout's sensitivities are to. Those to the states are for a smoother to reset. */
typedef enum : int { FOLLOW_NOTHING, FOLLOW_PARAMS, FOLLOW_STATES } Following;

typedef struct {
    const Model *model;
    Model wide; /* the same, with the widened system */
    Rollout *rollout;
    int n, quantities;
    Following following;
    double covariance_tolerance; /* the caller may set this, and the rollout's own */

    double *start, *gains;
} Filter;

/* See system_widen for `noise` and `quantities`. nullptr on failure. */
[[nodiscard]] Filter *filter_new(Arena *arena, const Model *model, const Series *series,
                                 const double *noise, bool quantities, Following following,
                                 Error *err);

/* Independent normal laws for the latent variables at a window's first row. Where the equations
 * give a start, it holds exactly. */
typedef struct {
    const double *means, *spreads;
} Belief;

[[nodiscard]] bool filter_begin(Filter *self, const double *theta, Span window, Belief belief,
                                bool sensitive);

/* Steps end at this row, so that it can be corrected. */
[[nodiscard]] bool filter_to_row(Filter *self, size_t row);

/* A column's outputs, as covariance.h lists them; and where they begin among the rollout's. */
static inline int reading_at(const Filter *filter, int output) {
    return output * (READING_GAINS + filter->n);
}
static inline const double *filter_reading(const Filter *filter, int output) {
    return filter->rollout->outputs + reading_at(filter, output);
}

/* A cell as its location's law sees it. */
typedef struct {
    const NoiseLaw *law;
    double y, at[NOISE_PARAMETERS];
    int censored;
} Innovation;

Innovation filter_innovation(const Filter *self, int output, double y, int censored);

/* With the reading's gains c: x += step c, and P -= weight c c'. For a normal law these are the
 * innovation over its variance, and one over that; for others, the law's slope and curvature. */
typedef struct {
    double step, weight;
} Correction;

Correction correction_of(Innovation cell);
[[nodiscard]] bool filter_correct(Filter *self, int output, Innovation innovation);

/* After the caller has changed the stepper's `y`. */
[[nodiscard]] bool filter_resume(Filter *self);
