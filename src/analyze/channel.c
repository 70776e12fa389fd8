#include "analyze/channel.h"

#include "base/numbers.h"

constexpr double SETTLED = 0.02;
/* In time constants: how long a mode takes to die out, and how far an unstable one is followed. */
constexpr double DYING = 12;
constexpr double GROWING = 3;
constexpr double PERIODS_SHOWN = 20;
/* A step response is sampled to measure it: within these counts, so often in each period. */
constexpr int FEWEST_SAMPLES = 2000;
constexpr int MOST_SAMPLES = 100'000;
constexpr double SAMPLES_PER_PERIOD = 200;
constexpr int BANDWIDTH_SAMPLES = 400;
constexpr int BISECTIONS = 40;

/* What the poles say of the time scales. Sizes of 0 count for none. */
typedef struct {
    double dying;   /* the time until all the stable modes have died out */
    double growth;  /* the largest real part */
    double ringing; /* the largest imaginary part */
    double slowest_ringing, lag;
    Bounds sizes;
} Scales;

static Scales scales_of(Channel channel) {
    Scales scales = {.growth = -INFINITY, .sizes = {INFINITY, 0}};
    for (const Transfer *path = channel.paths; path != channel.paths + channel.count; path++) {
        scales.lag = path->lag;
        for (const double complex *pole = path->poles; pole != path->poles + path->n; pole++) {
            if (creal(*pole) < 0) scales.dying = fmax(scales.dying, -DYING / creal(*pole));
            if (creal(*pole) > scales.growth) scales.slowest_ringing = fabs(cimag(*pole));
            scales.growth = fmax(scales.growth, creal(*pole));
            scales.ringing = fmax(scales.ringing, cimag(*pole));
            if (cabs(*pole) > path->still)
                scales.sizes = (Bounds){fmin(scales.sizes.low, cabs(*pole)),
                                        fmax(scales.sizes.high, cabs(*pole))};
        }
    }
    return scales;
}

void channel_step(Arena *arena, Channel channel, double horizon, int count, double *y) {
    fill(y, (size_t)count, 0);
    for (int p = 0; p < channel.count; p++)
        transfer_add_step(arena, channel.paths + p, horizon / (count - 1), count, y);
}

/* In samples, where y passes the level between this one and the one before. */
static double passing(const double *y, int k, double level) {
    return k ? k - (y[k] - level) / (y[k] - y[k - 1]) : 0;
}

static double first_reaching(const double *y, int count, double level) {
    for (int k = 0; k < count; k++)
        if (y[k] >= level) return passing(y, k, level);
    return NAN;
}

/* The times are from the dead time's end. Returns false if it has not settled by `horizon`. */
static bool measure_step(Arena *arena, Channel channel, double horizon, double *traits) {
    int count = (int)clamp(horizon * scales_of(channel).ringing / (2 * M_PI) * SAMPLES_PER_PERIOD,
                           FEWEST_SAMPLES, MOST_SAMPLES),
        settled = 0;
    double *y = NEW(arena, double, count), dt = horizon / (count - 1), peak = 1;
    if (!y) return true;
    channel_step(arena, channel, horizon, count, y);
    for (int k = 0; k < count; k++) {
        peak = fmax(peak, y[k] /= traits[TRAIT_GAIN]);
        if (fabs(y[k] - 1) > SETTLED) settled = k + 1;
    }
    traits[TRAIT_RISE_TIME] = dt * (first_reaching(y, count, 0.9) - first_reaching(y, count, 0.1));
    traits[TRAIT_OVERSHOOT] = peak - 1 > 1e-9 ? peak - 1 : 0;
    traits[TRAIT_SETTLING_TIME] =
        settled == count ? NAN
        : settled        ? dt * passing(y, settled, 1 + copysign(SETTLED, y[settled - 1] - 1))
                         : 0;
    arena_release(arena, y);
    return settled < count;
}

/* Many like lags in a row settle later than their poles say, and a slow mode may be too faint to
 * count. So the horizon is moved until the response fills it. */
static void find_step_traits(Arena *arena, Channel channel, double *traits) {
    Channel prompt = {CLONE(arena, Transfer, channel.paths, channel.count), channel.count};
    if (!prompt.paths) return;
    for (int p = 0; p < channel.count; p++)
        prompt.paths[p].lag -= traits[TRAIT_DEAD_TIME];
    double horizon = scales_of(prompt).dying + 2 * scales_of(prompt).lag, overshoot = 0;
    traits[TRAIT_RISE_TIME] = traits[TRAIT_SETTLING_TIME] = 0;
    for (int attempt = 0; horizon > 0 && attempt < 10; attempt++) {
        bool settles = measure_step(arena, prompt, horizon, traits);
        overshoot = fmax(overshoot, traits[TRAIT_OVERSHOOT]);
        if (settles && traits[TRAIT_SETTLING_TIME] > horizon / 8) break;
        horizon = settles ? 2 * traits[TRAIT_SETTLING_TIME] : 4 * horizon;
    }
    traits[TRAIT_OVERSHOOT] = overshoot;
    traits[TRAIT_SETTLING_TIME] += traits[TRAIT_DEAD_TIME];
}

/* Without the factor for the shortest lag. */
static double complex prompt_value(Arena *arena, Channel channel, double frequency) {
    double complex sum = 0, s = frequency * I;
    for (const Transfer *path = channel.paths; path != channel.paths + channel.count; path++)
        sum += transfer_at(arena, path, s) * cexp(s * (channel.paths->lag - path->lag));
    return sum;
}

static double bandwidth_of(Arena *arena, Channel channel, double gain) {
    double grid[BANDWIDTH_SAMPLES], level = fabs(gain) * M_SQRT1_2, low = 0, high = NAN;
    channel_frequencies(channel, 1, BANDWIDTH_SAMPLES, grid);
    for (int k = 0; isnan(high) && k < BANDWIDTH_SAMPLES + BISECTIONS; k++) {
        double frequency = k < BANDWIDTH_SAMPLES ? grid[k] : 2 * low;
        *(cabs(prompt_value(arena, channel, frequency)) < level ? &high : &low) = frequency;
    }
    for (int k = 0; !isnan(high) && k < BISECTIONS; k++) {
        double middle = (low + high) / 2;
        *(cabs(prompt_value(arena, channel, middle)) < level ? &high : &low) = middle;
    }
    return high;
}

void channel_traits(Arena *arena, Channel channel, double traits[TRAITS]) {
    fill(traits, TRAITS, NAN);
    traits[TRAIT_GAIN] = 0;
    for (int p = 0; p < channel.count; p++)
        traits[TRAIT_GAIN] += transfer_gain(arena, channel.paths + p);
    if (!channel.count) return;
    traits[TRAIT_DEAD_TIME] = channel.paths->lag;
    if (traits[TRAIT_GAIN] == 0 || !isfinite(traits[TRAIT_GAIN])) return;
    traits[TRAIT_BANDWIDTH] = bandwidth_of(arena, channel, traits[TRAIT_GAIN]);
    if (scales_of(channel).growth < 0) find_step_traits(arena, channel, traits);
}

double channel_horizon(Channel channel, const double traits[TRAITS]) {
    Scales scales = scales_of(channel);
    double horizon = scales.growth > 0                 ? GROWING / scales.growth
                     : traits[TRAIT_SETTLING_TIME] > 0 ? 1.5 * traits[TRAIT_SETTLING_TIME]
                     : scales.dying > 0                ? scales.dying / 2
                     : scales.slowest_ringing > 0      ? INFINITY
                                                       : 0;
    return fmax(fmin(horizon, PERIODS_SHOWN * 2 * M_PI / scales.slowest_ringing), 2 * scales.lag);
}

/* From well below the slowest pole to above the fastest, but no further than a lag's phase can
 * be read. */
void channel_frequencies(Channel channel, double usual, int count, double *frequencies) {
    Scales scales = scales_of(channel);
    Bounds sizes = scales.sizes;
    if (sizes.high == 0) sizes.low = sizes.high = scales.lag > 0 ? 1 / scales.lag : usual;
    double low = fmin(sizes.low, 1 / scales.lag) / 30,
           high = fmin(10 * sizes.high, fmax(4 * M_PI / scales.lag, 3 * sizes.low)),
           step = log(high / low) / (count - 1);
    for (int k = 0; k < count; k++)
        frequencies[k] = low * exp(k * step);
    for (const Transfer *path = channel.paths; path != channel.paths + channel.count; path++)
        for (const double complex *pole = path->poles; pole != path->poles + path->n; pole++)
            if (cimag(*pole) > low && cimag(*pole) < high && creal(*pole) != 0)
                frequencies[lround(log(cimag(*pole) / low) / step)] = cimag(*pole);
}

/* An undamped pair of poles turns the phase by half a circle at once. That counts as a lag. */
void channel_bode(Arena *arena, Channel channel, const double *frequencies, int count,
                  double *magnitudes, double *phases) {
    double phase = -M_PI / 4, lag = channel.count ? channel.paths->lag : 0;
    for (int k = 0; k < count; k++) {
        double complex value = prompt_value(arena, channel, frequencies[k]);
        magnitudes[k] = cabs(value);
        if (magnitudes[k] > 0 && isfinite(magnitudes[k]))
            phase += remainder(carg(value) - phase + 1e-6, 2 * M_PI) - 1e-6;
        phases[k] = magnitudes[k] > 0 ? (phase - frequencies[k] * lag) * 180 / M_PI : NAN;
    }
}
