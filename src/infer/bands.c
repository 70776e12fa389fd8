#include "infer/bands.h"
#include "base/special.h"

constexpr int LEAST_MISSES_PER_KNOT = 30;
constexpr int HIGHEST_POWER = 2;
constexpr double LEAST_LOUDNESS = 1e-3;

double bands_ceiling(const Model *model, int output) {
    Bounds range = model->roles.output_ranges[output];
    return square(range.high - range.low) / 2;
}

double noise_loudness(const Model *model, int output, const double *at) {
    const NoiseLaw *law = model->system.outputs[output].noise.law;
    double loudness = law ? fabs(law->spread(at)) / model->members[model->best].noise[output] : 1;
    return isfinite(loudness) ? fmax(loudness, LEAST_LOUDNESS) : 1;
}

Band band_new(const Model *model, int output, double level) {
    const NoiseLaw *law = model->system.outputs[output].noise.law;
    const Inference *inference = &model->inference;

    double z = normal_half_width(level);
    return (Band){model,
                  output,
                  law ? law : &NORMAL,
                  level,
                  z,
                  isinf(inference->dof)
                      ? 1
                      : inference->inflation * student_half_width(level, inference->dof) / z,
                  NAN};
}

static Bounds noise_edges(Band *band, const double *at) {
    const NoiseLaw *law = band->law;
    if (law->counts)
        return (Bounds){noise_quantile(law, (1 - band->level) / 2, at),
                        noise_quantile(law, (1 + band->level) / 2, at)};
    if (band->dof != at[2]) {
        double upper = noise_quantile(law, (1 + band->level) / 2,
                                      (double[]){law->positive, 1, band->dof = at[2]});
        band->unit_reach = law->positive ? log(upper) : upper;
    }
    double reach = band->widening * band->unit_reach * fabs(at[1]);
    return law->positive ? (Bounds){at[0] * exp(-reach), at[0] * exp(reach)}
                         : (Bounds){at[0] - reach, at[0] + reach};
}

Bounds band_edges(Band *band, const double *at, double variance) {
    const Model *model = band->model;
    int state = model->system.outputs[band->output].state;
    Bounds bounds = state == NONE ? UNBOUNDED : model->system.states[state].bounds,
           range = model->roles.output_ranges[band->output];
    Bounds noise = noise_edges(band, at);
    double squares = square(band->widening * band->z) * variance;
    double low = at[0] - sqrt(square(at[0] - noise.low) + squares),
           high = at[0] + sqrt(square(noise.high - at[0]) + squares);
    if (band->law->counts)
        low = fmin(round(low), floor(at[0])), high = fmax(round(high), ceil(at[0]));
    if (range.low < bounds.low) bounds.low = -INFINITY;
    if (range.high > bounds.high) bounds.high = INFINITY;
    if (band->law->positive) bounds.low = fmax(bounds.low, 0);
    return (Bounds){clamp(low, bounds.low, bounds.high), clamp(high, bounds.low, bounds.high)};
}

/* Each knot covers twice the horizons of the one before, or more if misses are few. */
static void place_knots(Calibration *calibration, Misses misses, int outputs, double *horizons) {
    for (size_t i = 0; i < misses.count; i++)
        horizons[i] = misses.at[i].horizon;
    double fewest = fmin(1, LEAST_MISSES_PER_KNOT * outputs / (double)misses.count);
    int knots = min_int(BAND_KNOTS, 1 + (int)log2(1 / fewest));
    calibration->knots = 0;
    for (int k = 0; k < knots; k++) {
        double horizon = quantile(horizons, misses.count, ldexp(1, k + 1 - knots));
        if (horizon > (calibration->knots ? calibration->horizons[calibration->knots - 1] : 0))
            calibration->horizons[calibration->knots++] = horizon;
    }
}

/* The least excess that covers the level among one knot's misses. As in conformal prediction, few
 * misses ask for a higher quantile. */
static double needed_excess(const Model *model, Misses misses, int output, int knot, double *needs,
                            double *weight) {
    const double *horizons = model->calibration.horizons;
    double z = normal_half_width(CALIBRATED_LEVEL), ceiling = bands_ceiling(model, output);
    size_t count = 0;
    for (const Miss *miss = misses.at; miss != misses.at + misses.count; miss++)
        if (miss->output == output && miss->horizon <= horizons[knot] &&
            (!knot || miss->horizon > horizons[knot - 1]))
            needs[count++] =
                (isfinite(miss->error)
                     ? clamp(square(miss->error / z) - fmin(miss->variance, ceiling), 0, ceiling)
                     : ceiling) /
                pow(miss->loudness, model->calibration.powers[output]);
    *weight = (double)count;
    return count ? quantile(needs, count, fmin(1, CALIBRATED_LEVEL * (1 + 1. / (double)count))) : 0;
}

/* The nearest rising sequence, by pooling neighbours that fall. */
static void make_rising(double *values, const double *weights, int count) {
    for (int last = 1; last < count; last++) {
        double sum = values[last] * weights[last], weight = weights[last];
        int first = last;
        while (first && values[first - 1] * weight >= sum) {
            first--;
            sum += values[first] * weights[first];
            weight += weights[first];
        }
        if (weight > 0) fill(values + first, (size_t)last - first + 1, sum / weight);
    }
}

/* Returns the mean logarithm of the variances that the misses' bands then have. */
static double calibrate_column(Model *model, Misses misses, int output, double power,
                               double *work) {
    Calibration *calibration = &model->calibration;
    double *excess = calibration->excess + output * BAND_KNOTS, weights[BAND_KNOTS] = {};
    Moments logs = {};
    calibration->powers[output] = power;
    for (int k = 0; k < calibration->knots; k++)
        excess[k] = needed_excess(model, misses, output, k, work, weights + k);
    make_rising(excess, weights, calibration->knots);
    for (const Miss *miss = misses.at; miss != misses.at + misses.count; miss++)
        if (miss->output == output)
            moments_add(&logs, log(miss->variance +
                                   bands_excess(model, output, miss->horizon, miss->loudness)));
    return logs.mean;
}

/* Every power covers the level, so the one with the narrowest bands is taken. */
bool bands_calibrate(Model *model, Misses misses, Error *err) {
    Arena arena = {};
    double *work = NEW(&arena, double, misses.count);
    bool ok = arena_ok(&arena, err);
    if (ok && misses.count)
        place_knots(&model->calibration, misses, model->system.output_count, work);
    for (int j = 0; ok && j < model->system.output_count; j++) {
        double least = calibrate_column(model, misses, j, 0, work);
        int best = 0;
        for (int power = 1; model->system.outputs[j].noise.law && power <= HIGHEST_POWER; power++) {
            double width = calibrate_column(model, misses, j, power, work);
            if (width < least) least = width, best = power;
        }
        if (best != model->calibration.powers[j]) calibrate_column(model, misses, j, best, work);
    }
    arena_free(&arena);
    return ok;
}

void bands_assume(Model *model, double horizon, double score) {
    Calibration *calibration = &model->calibration;
    calibration->knots = 2;
    calibration->horizons[0] = horizon;
    calibration->horizons[1] = 2 * horizon;
    for (int j = 0; j < model->system.output_count; j++)
        fill(calibration->excess + j * BAND_KNOTS, 2,
             fmin(square(2 * score * model->scaling.outputs[j].scale), bands_ceiling(model, j)));
}

/* Between knots the standard deviation is linear. Past them it goes on as a power of the horizon:
 * the one that the last knots show, which is 0 where errors have levelled off. */
static double usual_excess(const Model *model, int output, double horizon) {
    const Calibration *calibration = &model->calibration;
    const double *excess = calibration->excess + output * BAND_KNOTS, *at = calibration->horizons;
    int last = calibration->knots - 1, k = 0;
    if (last < 0 || horizon <= 0 || excess[last] == 0) return 0;
    if (horizon > at[last]) {
        int early = max_int(last - 2, 0);
        double power = last ? log(excess[last] / excess[early]) / log(at[last] / at[early]) : 1;
        return excess[last] * pow(horizon / at[last], clamp(power, 0, 2));
    }
    while (horizon > at[k])
        k++;
    if (!k) return excess[0];
    double part = fmin(2 * (horizon - at[k - 1]) / (at[k] - at[k - 1]), 1);
    return square((1 - part) * sqrt(excess[k - 1]) + part * sqrt(excess[k]));
}

double bands_excess(const Model *model, int output, double horizon, double loudness) {
    return fmin(usual_excess(model, output, horizon) *
                    pow(loudness, model->calibration.powers[output]),
                bands_ceiling(model, output));
}
