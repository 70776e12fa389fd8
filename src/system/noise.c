#include "system/noise.h"

#include "base/numbers.h"
#include "base/special.h"

#include <string.h>

constexpr double HALF_LOG_TWO_PI = 0.91893853320467274;
/* A prediction that the solver has rounded to 0, or just under, still allows a count. */
constexpr double LEAST_MEAN = 1e-12;

/* For a shape, whose derivative would need the digamma function. */
static double slope_by_difference(const NoiseLaw *law, double y, const double *at, int index) {
    double moved[NOISE_PARAMETERS], step = 1e-4 * at[index];
    memcpy(moved, at, sizeof moved);
    moved[index] += step;
    double above = law->cost(y, moved);
    moved[index] -= 2 * step;
    return (above - law->cost(y, moved)) / (2 * step);
}

static double draw_by_inversion(const NoiseLaw *law, Random *random, const double *at) {
    return noise_quantile(law, random_between(random, 1e-16, 1), at);
}

/* ---- normal(sd) ---- */

static double normal_cost(double y, const double *at) {
    return square((y - at[0]) / at[1]) / 2 + log(fabs(at[1])) + HALF_LOG_TWO_PI;
}
static NoiseSlopes normal_slopes(double y, const double *at) {
    double weight = 1 / at[1], z = (y - at[0]) * weight;
    return (NoiseSlopes){{-z * weight, (1 - z * z) * weight}, {square(weight), 2 * square(weight)}};
}
static double normal_cdf(double y, const double *at) {
    return erfc((at[0] - y) / (M_SQRT2 * fabs(at[1]))) / 2;
}
static double scale_as_spread(const double *at) {
    return fabs(at[1]);
}
static double normal_draw(Random *random, const double *at) {
    return at[0] + at[1] * random_normal(random);
}
const NoiseLaw NORMAL = {"normal",      1,          false,           false,      normal_cost,
                         normal_slopes, normal_cdf, scale_as_spread, normal_draw};

/* ---- lognormal(sd): the prediction is the median, and sd is of the logarithm ---- */

static double logarithmic_cost(const NoiseLaw *law, double y, const double *at) {
    return y > 0 && at[0] > 0 ? law->cost(log(y), (double[]){log(at[0]), at[1]}) + log(y)
                              : INFINITY;
}
static NoiseSlopes logarithmic_slopes(const NoiseLaw *law, double y, const double *at) {
    NoiseSlopes slopes = law->slopes(log(y), (double[]){log(at[0]), at[1]});
    slopes.slope[0] /= at[0];
    slopes.curvature[0] /= square(at[0]);
    return slopes;
}
static double logarithmic_cdf(const NoiseLaw *law, double y, const double *at) {
    return y > 0 && at[0] > 0 ? law->cdf(log(y), (double[]){log(at[0]), at[1]})
                              : y >= 0 && at[0] <= 0;
}

static double lognormal_cost(double y, const double *at) {
    return logarithmic_cost(&NORMAL, y, at);
}
static NoiseSlopes lognormal_slopes(double y, const double *at) {
    return logarithmic_slopes(&NORMAL, y, at);
}
static double lognormal_cdf(double y, const double *at) {
    return logarithmic_cdf(&NORMAL, y, at);
}
static double lognormal_spread(const double *at) {
    return fabs(at[0] * at[1]);
}
static double lognormal_draw(Random *random, const double *at) {
    return at[0] * exp(at[1] * random_normal(random));
}
const NoiseLaw LOGNORMAL = {"lognormal",    1,
                            false,          true,
                            lognormal_cost, lognormal_slopes,
                            lognormal_cdf,  lognormal_spread,
                            lognormal_draw};

/* ---- poisson ---- */

static double count_mean(const double *at) {
    return at[0] < LEAST_MEAN ? LEAST_MEAN : at[0];
}
static double poisson_cost(double y, const double *at) {
    return y < 0 ? INFINITY
                 : fmax(fabs(at[0]), LEAST_MEAN) - y * log(count_mean(at)) + log_gamma(y + 1);
}
static NoiseSlopes poisson_slopes(double y, const double *at) {
    return (NoiseSlopes){{at[0] < 0 ? -1 : 1 - y / count_mean(at)},
                         {1 / fmax(fabs(at[0]), LEAST_MEAN)}};
}
static double poisson_cdf(double y, const double *at) {
    return y < 0 ? 0 : upper_gamma(floor(y) + 1, count_mean(at));
}
static double poisson_spread(const double *at) {
    return sqrt(count_mean(at));
}
static double poisson_draw(Random *random, const double *at) {
    return draw_by_inversion(&POISSON, random, at);
}
const NoiseLaw POISSON = {"poisson",      0,           true,           true,        poisson_cost,
                          poisson_slopes, poisson_cdf, poisson_spread, poisson_draw};

/* ---- negbin(k): the variance is m + m^2 / k ---- */

static double negbin_cost(double y, const double *at) {
    double m = count_mean(at), k = at[1];
    if (y < 0 || !(k > 0)) return INFINITY;
    return log_gamma(k) + log_gamma(y + 1) - log_gamma(y + k) + k * log1p(m / k) +
           y * log1p(k / m) + fmax(-at[0], 0);
}
static double negbin_spread(const double *at) {
    return sqrt(count_mean(at) * (1 + count_mean(at) / at[1]));
}
/* The curvature by k is that of a normal law with the same variance. */
static NoiseSlopes negbin_slopes(double y, const double *at) {
    double m = count_mean(at), k = at[1], variance = square(negbin_spread(at));
    return (NoiseSlopes){
        {at[0] < 0 ? -1 : (m - y) / variance, slope_by_difference(&NEGBIN, y, at, 1)},
        {1 / fmax(variance, -at[0]), square(m / (k * (k + m))) / 2}};
}
static double negbin_cdf(double y, const double *at) {
    return y < 0 ? 0 : incomplete_beta(at[1], floor(y) + 1, at[1] / (at[1] + count_mean(at)));
}
static double negbin_draw(Random *random, const double *at) {
    return draw_by_inversion(&NEGBIN, random, at);
}
const NoiseLaw NEGBIN = {"negbin",      1,          true,          true,       negbin_cost,
                         negbin_slopes, negbin_cdf, negbin_spread, negbin_draw};

/* ---- laplace(b) ---- */

static double laplace_cost(double y, const double *at) {
    return fabs((y - at[0]) / at[1]) + log(2 * fabs(at[1]));
}
static NoiseSlopes laplace_slopes(double y, const double *at) {
    double b = fabs(at[1]), z = fmax(fabs(y - at[0]) / b, 1e-3);
    return (NoiseSlopes){{(at[0] - y) / (z * b * b), (1 - z) / at[1]},
                         {1 / (z * b * b), 1 / (b * b)}};
}
static double laplace_cdf(double y, const double *at) {
    double tail = exp(-fabs((y - at[0]) / at[1])) / 2;
    return y > at[0] ? 1 - tail : tail;
}
static double laplace_spread(const double *at) {
    return M_SQRT2 * fabs(at[1]);
}
static double laplace_draw(Random *random, const double *at) {
    return draw_by_inversion(&LAPLACE, random, at);
}
const NoiseLaw LAPLACE = {"laplace",      1,           false,          false,       laplace_cost,
                          laplace_slopes, laplace_cdf, laplace_spread, laplace_draw};

/* ---- loglaplace(b): as lognormal is to normal ---- */

static double loglaplace_cost(double y, const double *at) {
    return logarithmic_cost(&LAPLACE, y, at);
}
static NoiseSlopes loglaplace_slopes(double y, const double *at) {
    return logarithmic_slopes(&LAPLACE, y, at);
}
static double loglaplace_cdf(double y, const double *at) {
    return logarithmic_cdf(&LAPLACE, y, at);
}
static double loglaplace_spread(const double *at) {
    return fabs(at[0]) * laplace_spread(at);
}
static double loglaplace_draw(Random *random, const double *at) {
    return at[0] * exp(laplace_draw(random, (double[NOISE_PARAMETERS]){0, at[1]}));
}
const NoiseLaw LOGLAPLACE = {"loglaplace",    1,
                             false,           true,
                             loglaplace_cost, loglaplace_slopes,
                             loglaplace_cdf,  loglaplace_spread,
                             loglaplace_draw};

/* ---- student(sd, dof): sd is the scale of Student's t ---- */

static double student_cost(double y, const double *at) {
    static thread_local double known_dof, constant;
    double dof = at[2];
    if (!(dof > 0)) return INFINITY;
    if (dof != known_dof)
        constant =
            log_gamma((known_dof = dof) / 2) - log_gamma((dof + 1) / 2) + log(dof * M_PI) / 2;
    return (dof + 1) / 2 * log1p(square((y - at[0]) / at[1]) / dof) + log(fabs(at[1])) + constant;
}
static NoiseSlopes student_slopes(double y, const double *at) {
    double dof = at[2], z = (y - at[0]) / at[1], weight = (dof + 1) / (dof + z * z),
           precision = 1 / square(at[1]);
    return (NoiseSlopes){{-weight * z / at[1], (1 - weight * z * z) / at[1],
                          slope_by_difference(&STUDENT, y, at, 2)},
                         {weight * precision, 2 * dof / (dof + 3) * precision,
                          3.5 / (square(dof) * (dof + 1) * (dof + 3))}};
}
static double student_law_cdf(double y, const double *at) {
    return student_cdf((y - at[0]) / fabs(at[1]), at[2]);
}
static double student_draw(Random *random, const double *at) {
    return draw_by_inversion(&STUDENT, random, at);
}
const NoiseLaw STUDENT = {
    "student",       2,           false, false, student_cost, student_slopes, student_law_cdf,
    scale_as_spread, student_draw};

const NoiseLaw *const NOISE_LAWS[] = {&NORMAL,  &LOGNORMAL,  &POISSON, &NEGBIN,
                                      &LAPLACE, &LOGLAPLACE, &STUDENT, nullptr};

double noise_quantile(const NoiseLaw *law, double probability, const double *at) {
    double spread = law->spread(at), low = at[0], high = at[0];
    if (!(spread > 0 && isfinite(spread + at[0]))) return at[0];
    for (double reach = spread; law->cdf(low, at) >= probability && isfinite(low); reach *= 2)
        low -= reach;
    for (double reach = spread; law->cdf(high, at) < probability && isfinite(high); reach *= 2)
        high += reach;
    if (law->counts) low = floor(low), high = floor(high);
    for (;;) {
        double middle = law->counts ? floor((low + high) / 2) : (low + high) / 2;
        if (!(middle > low && middle < high) || (!law->counts && high - low < 1e-10 * spread))
            return high;
        *(law->cdf(middle, at) < probability ? &low : &high) = middle;
    }
}

/* Far out in a tail, the probability is about the density times the tail's own width. */
double censored_cost(const NoiseLaw *law, double limit, int side, const double *at) {
    double under = law->cdf(side < 0 && law->counts ? ceil(limit) - 1 : limit, at),
           probability = side < 0 ? under : 1 - under;
    if (probability > 1e-12) return -log(probability);
    double spread = law->spread(at), cost = law->cost(limit, at);
    return fmax(law->counts ? cost
                            : cost + log(fabs(law->slopes(limit, at).slope[0]) + 1e-300 / spread),
                -log(1e-12));
}

NoiseSlopes censored_slopes(const NoiseLaw *law, double limit, int side, const double *at) {
    NoiseSlopes slopes = {};
    double here = censored_cost(law, limit, side, at);
    for (int i = 0; i <= law->arguments; i++) {
        double moved[NOISE_PARAMETERS], step = 1e-3 * (i ? at[i] : law->spread(at));
        memcpy(moved, at, sizeof moved);
        moved[i] += step;
        double above = censored_cost(law, limit, side, moved);
        moved[i] -= 2 * step;
        double below = censored_cost(law, limit, side, moved);
        slopes.slope[i] = (above - below) / (2 * step);
        slopes.curvature[i] = fabs(above - 2 * here + below) / square(step);
    }
    return slopes;
}
