/* The three-stage Radau IIA method: of order 5, L-stable, and a collocation method.
 *
 * The stages Z solve A^-1 Z / h = f(y + Z). With A^-1 = T diag(g, [a -b; b a]) T^-1 and W = T^-1 Z,
 * a simplified Newton step is one real and one complex system:
 *
 *     (g/h - J) dW1 = (T^-1 f)1 - g W1 / h,   ((a + ib)/h - J) dW23 = (T^-1 f)23 - (a + ib) W23 /
 * h.
 *
 * The sensitivities' stages solve the same equations, which for them are linear, so they follow
 * with the same factors once the states' have converged. See Hairer and Wanner, Solving Ordinary
 * Differential Equations II, section IV.8. */
#include "integrate/shifted.h"
#include "integrate/stepper.h"

static constexpr double NODES[] = {0.15505102572168219, 0.64494897427831781, 1};
constexpr double G = 3.6378342527444957;
constexpr double A = 2.6810828736277521;
constexpr double B = 3.0504301992474106;
static constexpr double T[][RADAU_STAGES] = {
    {0.09443876248897524, -0.14125529502095421, -0.03002919410514742},
    {0.25021312296533331, 0.20412935229379993, 0.38294211275726194},
    {1, 1, 0}};
static constexpr double T_INVERSE[][RADAU_STAGES] = {
    {4.1787185915519047, 0.32768282076106239, 0.52337644549944955},
    {-4.1787185915519047, -0.32768282076106239, 0.47662355450055045},
    {-0.50287263494578688, 2.5719269498556054, -0.59603920482822492}};
/* An embedded formula of order 3 differs by (g/h - J)^-1 (f(y) + the sum of these times Z / h). */
static constexpr double EMBEDDED[] = {-10.048809399827416, 1.3821427331607489, -1. / 3};

/* Newton stops within this share of the tolerance, and a new Jacobian is due once it contracts
 * more slowly than the second. */
constexpr double NEWTON_SHARE = 0.05;
constexpr double SLOW_CONTRACTION = 0.01;
constexpr int MOST_ITERATIONS = 8;

static bool allocate(Stepper *stepper) {
    Radau *radau = &stepper->radau;
    const Evaluator *evaluator = &stepper->flow->evaluator;
    double **sets[] = {radau->stages, radau->earlier, radau->transformed, radau->work};
    for (int at = 0; at < COUNT_OF(sets) * RADAU_STAGES; at++) {
        double **vector = sets[at / RADAU_STAGES] + at % RADAU_STAGES;
        if (!*vector)
            *vector = NEW(evaluator->graph.arena, double,
                          (size_t)stepper->n * (1 + evaluator->directions));
    }
    return !evaluator->graph.arena->failed;
}

static bool update_jacobian(Stepper *stepper) {
    Flow *flow = stepper->flow;
    Regime *regime = flow->regime;
    if (!flow_jacobian(flow, stepper->begin, stepper->initial, stepper->error) ||
        !allocate(stepper))
        return false;
    stepper->radau.spectral_radius = shifted_spectral_radius(regime->jacobian, stepper->scales);
    stepper->radau.regime = regime;
    stepper->radau.jacobian_is_fresh = true;
    stepper->radau.factored_length = 0;
    return true;
}

/* The cubic through 0 and the stages, at a fraction of their step. */
static void collocation_weights(double s, double *weights) {
    for (int i = 0; i < RADAU_STAGES; i++) {
        weights[i] = s / NODES[i];
        for (int j = 0; j < RADAU_STAGES; j++)
            if (j != i) weights[i] *= (s - NODES[j]) / (NODES[i] - NODES[j]);
    }
}

static void extrapolate_stages(Stepper *stepper) {
    Radau *radau = &stepper->radau;
    for (int i = 0; i < RADAU_STAGES; i++) {
        double weights[RADAU_STAGES] = {};
        if (radau->earlier_length > 0)
            collocation_weights(1 + NODES[i] * stepper->length / radau->earlier_length, weights);
        weights[RADAU_STAGES - 1] -= 1;
        combine(stepper, radau->stages[i], nullptr, weights, radau->earlier,
                radau->earlier_length > 0 ? RADAU_STAGES : 0, stepper->size);
    }
    for (int i = 0; i < RADAU_STAGES; i++)
        combine(stepper, radau->transformed[i], nullptr, T_INVERSE[i], radau->stages, RADAU_STAGES,
                stepper->size);
}

/* One iteration on the states, or with `directions` on the sensitivities. Returns its size. */
static double iterate(Stepper *stepper, int directions) {
    Radau *radau = &stepper->radau;
    double h = stepper->length, **w = radau->transformed, **rates = stepper->rates + 1,
           **change = radau->work, worst = 0;
    size_t first = directions ? (size_t)stepper->n : 0,
           end = directions ? stepper->size : (size_t)stepper->n;
    const double shifts[][RADAU_STAGES] = {{G, 0, 0}, {0, A, -B}, {0, B, A}};
    for (int i = 0; i < RADAU_STAGES; i++) {
        combine(stepper, stepper->y, stepper->initial, &(double){1}, radau->stages + i, 1, end);
        flow_rates(stepper->flow, stepper->begin + NODES[i] * h, stepper->y, rates[i], directions);
    }
    for (int i = 0; i < RADAU_STAGES; i++)
        combine(stepper, change[i], nullptr,
                (double[]){T_INVERSE[i][0], T_INVERSE[i][1], T_INVERSE[i][2], -shifts[i][0] / h,
                           -shifts[i][1] / h, -shifts[i][2] / h},
                (double *[]){rates[0], rates[1], rates[2], w[0], w[1], w[2]}, 2 * RADAU_STAGES,
                end);
    shifted_solve(radau->regime->jacobian, change[0], nullptr, directions);
    shifted_solve(radau->regime->jacobian, change[1], change[2], directions);
    for (int i = 0; i < RADAU_STAGES; i++)
        combine(stepper, w[i] + first, w[i] + first, &(double){1}, &(double *){change[i] + first},
                1, end - first);
    for (int i = 0; i < RADAU_STAGES; i++)
        combine(stepper, radau->stages[i], nullptr, T[i], w, RADAU_STAGES, end);
    combine(stepper, stepper->y, stepper->initial, &(double){1}, radau->stages + RADAU_STAGES - 1,
            1, end);
    for (int i = 0; i < RADAU_STAGES; i++)
        worst = fmax(worst, (directions ? tangent_error : state_error)(
                                stepper, change[i], stepper->y, stepper->tolerance));
    return worst;
}

/* With a contraction c, what is left after a change d is about d c / (1 - c). */
static bool converge(Stepper *stepper, int directions) {
    double before = INFINITY, contraction = 0.5;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        double change = iterate(stepper, directions);
        if (iteration) contraction = change / before;
        if (iteration && !directions) stepper->radau.contraction = contraction;
        if (change < NEWTON_SHARE ||
            (contraction < 1 && change * contraction / (1 - contraction) < NEWTON_SHARE))
            return true;
        if (isinf(change) || (contraction >= 1 && iteration > 1)) return false;
        before = change;
    }
    return false;
}

/* The estimate is of order 3 and the method of order 5, so it may be allowed more. Where a stiff
 * component is off its slow path, as after a jump, a second pass damps that out of the estimate. */
static double estimate_error(Stepper *stepper, int directions, bool twice) {
    Radau *radau = &stepper->radau;
    size_t size = directions ? stepper->size : (size_t)stepper->n;
    double h = stepper->length, *error = stepper->error,
           tolerance = fmax(stepper->tolerance, 0.3 * pow(stepper->tolerance, 0.85));
    for (const double *rates = stepper->rates[0];; rates = stepper->rates[1], twice = false) {
        combine(stepper, error, rates,
                (double[]){EMBEDDED[0] / h, EMBEDDED[1] / h, EMBEDDED[2] / h}, radau->stages,
                RADAU_STAGES, size);
        shifted_solve(radau->regime->jacobian, error, nullptr, directions);
        double ratio =
            (directions ? tangent_error : state_error)(stepper, error, stepper->y, tolerance);
        if (ratio <= 1 || !twice || isinf(ratio)) return ratio;
        if (directions) fill(error, (size_t)stepper->n, 0);
        combine(stepper, radau->work[0], stepper->initial, &(double){1}, &error, 1, size);
        flow_rates(stepper->flow, stepper->begin, radau->work[0], stepper->rates[1], directions);
    }
}

double radau_attempt(Stepper *stepper, bool after_rejection) {
    Radau *radau = &stepper->radau;
    double h = stepper->length;
    bool stale =
        radau->regime != stepper->flow->regime || (after_rejection && !radau->jacobian_is_fresh);
    if (stale && !update_jacobian(stepper)) return NAN;
    ShiftedJacobian *jacobian = radau->regime->jacobian;
    if (fabs(h - radau->factored_length) > 1e-6 * h) {
        radau->factored_length = 0;
        if (!shifted_factor(jacobian, G / h, 0) || !shifted_factor(jacobian, A / h, B / h))
            return NAN;
        radau->factored_length = h;
    }
    bool twice = after_rejection || radau->earlier_length == 0;
    radau->contraction = 0;
    extrapolate_stages(stepper);
    if (!converge(stepper, 0)) return NAN;
    double ratio = estimate_error(stepper, 0, twice);
    if (!stepper->directions || ratio > 1) return ratio;
    return converge(stepper, stepper->directions)
               ? fmax(ratio, estimate_error(stepper, stepper->directions, twice))
               : NAN;
}

void radau_accept(Stepper *stepper) {
    Radau *radau = &stepper->radau;
    for (int i = 0; i < RADAU_STAGES; i++) {
        double *swapped = radau->earlier[i];
        radau->earlier[i] = radau->stages[i];
        radau->stages[i] = swapped;
    }
    radau->earlier_length = stepper->length;
    radau->jacobian_is_fresh = false;
    if (radau->contraction > SLOW_CONTRACTION) radau->regime = nullptr;
}

void radau_interpolate(const Stepper *stepper, double fraction, double *y, size_t size) {
    double weights[RADAU_STAGES];
    collocation_weights(fraction, weights);
    combine(stepper, y, stepper->initial, weights, stepper->radau.earlier, RADAU_STAGES, size);
}
