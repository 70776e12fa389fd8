/* What the likelihood says of a fit, beyond its best values. */
#pragma once

#include "base/text.h"

constexpr double INTERVAL_LEVEL = 0.95;
constexpr int PROFILE_POINTS = 21;

/* Of a param, or of a random effect's spread. */
typedef struct {
    double low, high; /* NaN where the data set no limit */
    /* The profile: how far the cost rises when all else is refitted, at values in rising order. */
    int points;
    double values[PROFILE_POINTS], rises[PROFILE_POINTS];
    double threshold; /* the rise at which the interval ends */
} Interval;

typedef struct {
    double log_likelihood; /* of the training data; NaN if it is not known */
    int unknowns;          /* that were fitted to them */
    Names warnings;        /* why the fit cannot be trusted */

    /* Only of equations that have no net; `intervals` is otherwise nullptr. */
    Interval *intervals;   /* [params | effects] */
    double *correlations;  /* (params, params) */
    double dof, inflation; /* of the noise's estimate, and the factor that unbiases its spread */
    int starts, hits;      /* starting points, and those that reached the best minimum */

    /* The effects of `per COLUMN`. A level's name is its effect's number, ':' and its label. */
    Names levels;
    double *level_effects;
} Inference;

static inline double inference_aic(const Inference *inference) {
    return 2 * (inference->unknowns - inference->log_likelihood);
}
