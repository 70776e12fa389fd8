/* How measurements scatter around a prediction. A law is a row of a table: fitting, bands and
 * simulation all read it. Its parameters are the prediction and then its own arguments. */
#pragma once

#include "base/random.h"

constexpr int NOISE_ARGUMENTS = 2;
constexpr int NOISE_PARAMETERS = 1 + NOISE_ARGUMENTS;

/* The cost's derivative by each parameter, and the curvature that a search should assume: Fisher's
 * information or, for heavy tails, the weight of reweighted least squares. */
typedef struct {
    double slope[NOISE_PARAMETERS], curvature[NOISE_PARAMETERS];
} NoiseSlopes;

typedef struct {
    const char *name;
    int arguments;
    bool counts;   /* it gives whole numbers */
    bool positive; /* it gives none below 0 */
    /* The negative log density, with all its constants. Infinite where `y` is impossible. */
    double (*cost)(double y, const double *at);
    NoiseSlopes (*slopes)(double y, const double *at);
    double (*cdf)(double y, const double *at);
    double (*spread)(
        const double *at); /* the standard deviation; of heavy tails, that of the core */
    double (*draw)(Random *random, const double *at);
} NoiseLaw;

extern const NoiseLaw NORMAL, LOGNORMAL, POISSON, NEGBIN, LAPLACE, LOGLAPLACE, STUDENT;
/* Ends with nullptr. */
extern const NoiseLaw *const NOISE_LAWS[];

static inline bool is_logarithmic(const NoiseLaw *law) {
    return law->positive && !law->counts;
}

/* The least y whose cdf reaches `probability`. */
double noise_quantile(const NoiseLaw *law, double probability, const double *at);

/* For a cell that is only known to be under `limit` (`side` -1) or over it (1). */
double censored_cost(const NoiseLaw *law, double limit, int side, const double *at);
NoiseSlopes censored_slopes(const NoiseLaw *law, double limit, int side, const double *at);
