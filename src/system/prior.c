#include "system/prior.h"

#include "base/numbers.h"
#include "base/special.h"
#include "system/noise.h"

/* ---- (centre, spread) ---- */

/* Student's law with one degree of freedom is Cauchy's. */
static PriorCost centred_cost(const NoiseLaw *law, double value, const double *arguments) {
    const double at[NOISE_PARAMETERS] = {arguments[0], arguments[1], 1};
    NoiseSlopes slopes = law->slopes(value, at);
    return (PriorCost){law->cost(value, at), -slopes.slope[0], slopes.curvature[0]};
}
static PriorCost normal_cost(double value, const double *arguments) {
    return centred_cost(&NORMAL, value, arguments);
}
static PriorCost laplace_cost(double value, const double *arguments) {
    return centred_cost(&LAPLACE, value, arguments);
}
static PriorCost cauchy_cost(double value, const double *arguments) {
    return centred_cost(&STUDENT, value, arguments);
}
static double near_centre(Random *random, const double *arguments) {
    return arguments[0] + arguments[1] * random_normal(random);
}

/* ---- The same, of the logarithm ---- */

static PriorCost of_logarithm(PriorCost own, double value) {
    return (PriorCost){own.cost + log(value), (own.slope + 1) / value,
                       own.curvature / square(value)};
}
static PriorCost lognormal_cost(double value, const double *arguments) {
    return of_logarithm(normal_cost(log(value), arguments), value);
}
static PriorCost loglaplace_cost(double value, const double *arguments) {
    return of_logarithm(laplace_cost(log(value), arguments), value);
}
/* Up to a constant, which the bounds decide. */
static PriorCost loguniform_cost(double value, const double *) {
    return of_logarithm((PriorCost){}, value);
}
static double near_median(Random *random, const double *arguments) {
    return exp(near_centre(random, arguments));
}

/* ---- gamma(shape, scale) and rayleigh(scale) ---- */

static PriorCost gamma_cost(double value, const double *arguments) {
    double shape = arguments[0], z = value / arguments[1];
    return of_logarithm((PriorCost){z - shape * log(z) + log_gamma(shape), z - shape, z}, value);
}
static double near_gamma_mean(Random *random, const double *arguments) {
    return arguments[0] * arguments[1] * exp(random_normal(random) / sqrt(1 + arguments[0]));
}
static PriorCost rayleigh_cost(double value, const double *arguments) {
    double z = square(value / arguments[0]);
    return of_logarithm((PriorCost){z / 2 - log(z), z - 2, 2 * z}, value);
}
static double near_scale(Random *random, const double *arguments) {
    return arguments[0] * exp(random_normal(random) / 2);
}

const PriorLaw PRIOR_LAWS[] = {{"normal", 2, true, false, normal_cost, near_centre},
                               {"laplace", 2, true, false, laplace_cost, near_centre},
                               {"cauchy", 2, true, false, cauchy_cost, near_centre},
                               {"lognormal", 2, true, true, lognormal_cost, near_median},
                               {"loglaplace", 2, true, true, loglaplace_cost, near_median},
                               {"loguniform", 0, false, true, loguniform_cost, nullptr},
                               {"gamma", 2, false, true, gamma_cost, near_gamma_mean},
                               {"rayleigh", 1, false, true, rayleigh_cost, near_scale},
                               {}};
