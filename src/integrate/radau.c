/* The three-stage Radau IIA method: of order 5, L-stable, and a collocation method.
 *
 * The stages Z solve A^-1 Z / h = f(y + Z). With A^-1 = T diag([a -b; b a], g) T^-1 and W = T^-1 Z,
 * a simplified Newton step is one real and one complex system:
 *
 *     ((a + ib)/h - J) dW12 = (T^-1 f)12 - (a + ib) W12 / h,   (g/h - J) dW3 = (T^-1 f)3 - g W3 /
 * h.
 *
 * The sensitivities' stages solve the same equations, which for them are linear, so they follow
 * with the same factors once the states' have converged. See Hairer and Wanner, Solving Ordinary
 * Differential Equations II, section IV.8.
 *
 * For the states, a quad holds the three stages and the step's start. For the sensitivities it
 * holds four directions, which go through the whole step before the next four do. */
#include "integrate/factors.h"
#include "integrate/stepper.h"

static constexpr double NODES[] = {0.15505102572168219, 0.64494897427831781, 1};
constexpr double G = 3.6378342527444957;
constexpr double A = 2.6810828736277521;
constexpr double B = 3.0504301992474106;
static constexpr double T[][RADAU_STAGES] = {
    {-0.14125529502095421, -0.03002919410514742, 0.09443876248897524},
    {0.20412935229379993, 0.38294211275726194, 0.25021312296533331},
    {1, 0, 1}};
static constexpr double T_INVERSE[][RADAU_STAGES] = {
    {-4.1787185915519047, -0.32768282076106239, 0.47662355450055045},
    {-0.50287263494578688, 2.5719269498556054, -0.59603920482822492},
    {4.1787185915519047, 0.32768282076106239, 0.52337644549944955}};
/* T^-1 A^-1 */
static constexpr double SLOPES[][RADAU_STAGES] = {
    {-9.669512977505944, -8.724028436822335, 3.0960432394824395},
    {-14.095132594995745, 5.895975725255404, -0.14412361975453436},
    {15.201485624927754, 1.192055789400528, 1.9039567605175602}};
/* An embedded formula of order 3 differs by (g/h - J)^-1 (f(y) + the sum of these times Z / h). */
static constexpr double EMBEDDED[] = {-10.048809399827416, 1.3821427331607489, -1. / 3};

/* Newton stops within this share of the tolerance, and a new Jacobian is due once it contracts
 * more slowly than the second. */
constexpr double NEWTON_SHARE = 0.05;
constexpr double SLOW_CONTRACTION = 0.01;
constexpr int MOST_ITERATIONS = 8;

constexpr int START = RADAU_STAGES; /* its lane */

/* What an attempt's iterations share. */
typedef struct {
    Stepper *stepper;
    const StageFactors *factors;
    SparseRows pattern; /* of the Jacobian */
    double times[QUAD];
    double ahead[RADAU_STAGES][RADAU_STAGES]; /* the stages' first guesses, from the earlier ones */
    double tolerance;                         /* of the error estimate */
    bool twice;                               /* it may take a second pass */
    int first;                                /* of the directions in hand */
    double contraction;
} Attempt;

static bool allocate(Stepper *stepper, size_t entries) {
    Radau *radau = &stepper->radau;
    Arena *arena = stepper->flow->evaluator.graph.arena;
    size_t n = (size_t)stepper->n, width = (size_t)stepper->most_directions;
    radau->jacobian = arena_reserve(arena, radau->jacobian, width ? entries : 0, sizeof(Quad));
    if (radau->forcing) return !arena->failed;
    for (int i = 0; i < RADAU_STAGES; i++) {
        radau->stages[i] = NEW(arena, double, n * (1 + width) + QUAD);
        radau->earlier[i] = NEW(arena, double, n * (1 + width) + QUAD);
    }
    radau->points = NEW(arena, Quad, n + 1);
    radau->rates = NEW(arena, Quad, n);
    radau->moves = NEW(arena, Quad, n * RADAU_STAGES);
    radau->tangents = NEW(arena, Quad, n * RADAU_STAGES);
    radau->work = NEW(arena, Quad, n * RADAU_STAGES);
    radau->forcing = NEW(arena, double, QUAD *(n * width + 1));
    return !arena->failed;
}

static bool update_jacobian(Stepper *stepper) {
    Flow *flow = stepper->flow;
    Regime *regime = flow->regime;
    if (!flow_jacobian(flow, stepper->begin, stepper->initial, stepper->error)) return false;
    if (!regime->factors)
        regime->factors = factors_new(flow->evaluator.graph.arena, regime->jacobian);
    if (!allocate(stepper, (size_t)shifted_rows(regime->jacobian).first[stepper->n])) return false;
    stepper->radau.spectral_radius = shifted_spectral_radius(regime->jacobian, stepper->scales);
    stepper->radau.regime = regime;
    stepper->radau.jacobian_is_fresh = true;
    stepper->radau.factored_length = 0;
    return true;
}

/* The cubic through 0 and the stages, at a fraction of their step. */
static void collocation_weights(double s, double *weights) {
    for (int i = 0; i < RADAU_STAGES; i++) {
        weights[i] = s * (1 / NODES[i]);
        for (int j = 0; j < RADAU_STAGES; j++)
            if (j != i) weights[i] *= (s - NODES[j]) * (1 / (NODES[i] - NODES[j]));
    }
}

/* With a contraction c, what is left after a change d is about d c / (1 - c). */
static bool converge(Attempt *self, double (*iterate)(Attempt *self, int iteration)) {
    double before = INFINITY;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        double change = iterate(self, iteration), c = iteration
                                                          ? self->contraction = change / before
                                                          : self->stepper->radau.usual_contraction;
        if (change < NEWTON_SHARE || change * c < NEWTON_SHARE * (1 - c)) return true;
        if (!isfinite(change) || (c >= 1 && iteration > 1)) return false;
        before = change;
    }
    return false;
}

/* The sum of the lanes of x, each times a column of a matrix. */
#define COLUMN(matrix, j) ((Quad){(matrix)[0][j], (matrix)[1][j], (matrix)[2][j]})
#define ACROSS(matrix, x)                                                                          \
    (COLUMN(matrix, 0) * (x)[0] + COLUMN(matrix, 1) * (x)[1] + COLUMN(matrix, 2) * (x)[2])
/* One row of it times three quads. */
#define ALONG(row, x) ((row)[0] * (x)[0] + (row)[1] * (x)[1] + (row)[2] * (x)[2])

/* ---- The states ---- */

WIDE static void guess_states(const Attempt *self) {
    const Stepper *stepper = self->stepper;
    const Radau *radau = &stepper->radau;
    for (int i = 0; i < stepper->n; i++) {
        const double earlier[] = {radau->earlier[0][i], radau->earlier[1][i], radau->earlier[2][i]};
        radau->moves[i] = (Quad){};
        if (radau->earlier_length > 0) radau->moves[i] = ACROSS(self->ahead, earlier);
        radau->points[i] = stepper->initial[i] + radau->moves[i];
    }
}

/* Returns the size of the change. */
WIDE static double iterate_states(Attempt *self, int iteration) {
    Stepper *stepper = self->stepper;
    const Radau radau = stepper->radau;
    const int n = stepper->n;
    const double *initial = stepper->initial, speed = 1 / stepper->length;
    double *y = stepper->y;
    Quad worst = {}, poison = {};
    if (!flow_rates_at(stepper->flow, self->times, radau.points, radau.rates)) return INFINITY;
    for (int i = 0; i < n; i++)
        radau.work[i] = ACROSS(T_INVERSE, radau.rates[i]) - speed * ACROSS(SLOPES, radau.moves[i]);
    factors_solve(self->factors, radau.work);
    for (int i = 0; i < n; i++) {
        radau.points[i] = initial[i] + (radau.moves[i] += ACROSS(T, radau.work[i]));
        y[i] = radau.points[i][RADAU_STAGES - 1];
    }
    if (!iteration) weigh_states(stepper, y, stepper->tolerance);
    for (int i = 0; i < n; i++) {
        Quad change = QUAD_ABS(radau.work[i]) * stepper->weights[i];
        worst = QUAD_MAX(change, worst);
        poison += 0 * change;
    }
    worst = QUAD_MAX(worst, (Quad){} + worst[1]);
    return poison[0] + poison[2] + (worst[0] > worst[2] ? worst[0] : worst[2]);
}

/* Where a stiff component is off its slow path, as after a jump, a second pass damps that out of
 * the estimate. */
WIDE static double finish_states(const Attempt *self) {
    Stepper *stepper = self->stepper;
    const Radau *radau = &stepper->radau;
    double *error = stepper->error, *rates = stepper->rates[1], speed = 1 / stepper->length;
    for (int i = 0; i < stepper->n; i++) {
        rates[i] = radau->rates[i][START];
        for (int s = 0; s < RADAU_STAGES; s++)
            radau->stages[s][i] = radau->moves[i][s];
    }
    for (bool again = self->twice;; again = false) {
        for (int i = 0; i < stepper->n; i++)
            radau->work[i] = (Quad){} + (rates[i] + speed * ALONG(EMBEDDED, radau->moves[i]));
        factors_solve_real(self->factors, radau->work);
        for (int i = 0; i < stepper->n; i++)
            error[i] = radau->work[i][0];
        double ratio = state_error(stepper, error, stepper->y, self->tolerance);
        if (ratio <= 1 || !again || isinf(ratio)) return ratio;
        for (int i = 0; i < stepper->n; i++)
            error[i] += stepper->initial[i];
        flow_rates(stepper->flow, stepper->begin, error, rates, 0);
    }
}

/* ---- The sensitivities ---- */

/* Of a vector [x | S], or of `forcing` at a lane. The last quad of a row may run on into the next
 * row. Those lanes are ignored, and written again later, as the directions are taken backward. */
WITHIN_WIDE Quad *quad_of(const Attempt *self, double *vector, int state, int lane) {
    size_t n = (size_t)self->stepper->n, width = (size_t)self->stepper->directions;
    return (Quad *)(vector + (lane == NONE ? n : lane * n * width) + state * width + self->first);
}

WIDE static void guess_tangents(const Attempt *self) {
    const Stepper *stepper = self->stepper;
    const Radau radau = stepper->radau;
    for (int i = 0; i < stepper->n; i++) {
        Quad start = *quad_of(self, stepper->initial, i, NONE), earlier[RADAU_STAGES] = {};
        for (int s = 0; radau.earlier_length > 0 && s < RADAU_STAGES; s++)
            earlier[s] = *quad_of(self, radau.earlier[s], i, NONE);
        for (int s = 0, at = i * RADAU_STAGES; s < RADAU_STAGES; s++)
            radau.tangents[at + s] = start + (radau.moves[at + s] = ALONG(self->ahead[s], earlier));
    }
}

WIDE static double iterate_tangents(Attempt *attempt, int) {
    const Attempt self = *attempt;
    const Radau radau = self.stepper->radau;
    const int n = self.stepper->n;
    const double speed = 1 / self.stepper->length;
    for (int i = 0; i < n; i++) {
        Quad rates[RADAU_STAGES], *moves = radau.moves + i * RADAU_STAGES;
        for (int s = 0; s < RADAU_STAGES; s++)
            rates[s] = *quad_of(&self, radau.forcing, i, s);
        for (int e = self.pattern.first[i], end = self.pattern.first[i + 1]; e < end; e++)
            for (int s = 0; s < RADAU_STAGES; s++)
                rates[s] += radau.jacobian[e][s] *
                            radau.tangents[self.pattern.columns[e] * RADAU_STAGES + s];
        for (int s = 0; s < RADAU_STAGES; s++)
            radau.work[i * RADAU_STAGES + s] =
                ALONG(T_INVERSE[s], rates) - speed * ALONG(SLOPES[s], moves);
    }
    factors_solve_apart(self.factors, (Quad(*)[RADAU_STAGES])radau.work);
    for (int at = 0; at < n * RADAU_STAGES; at += RADAU_STAGES) {
        const Quad solved[] = {radau.work[at], radau.work[at + 1], radau.work[at + 2]};
        for (int s = 0; s < RADAU_STAGES; s++) {
            Quad change = ALONG(T[s], solved);
            radau.moves[at + s] += change;
            radau.tangents[at + s] += change;
        }
        radau.work[at] = (QUAD_ABS(solved[0]) + QUAD_ABS(solved[1]) + QUAD_ABS(solved[2])) / 2;
    }
    return quad_error(self.stepper, self.first, (double *)radau.work,
                      (double *)(radau.tangents + RADAU_STAGES - 1), (size_t)QUAD * RADAU_STAGES,
                      self.stepper->tolerance);
}

WIDE static double finish_tangents(const Attempt *attempt) {
    const Attempt self = *attempt;
    Stepper *stepper = self.stepper;
    const Radau radau = stepper->radau;
    const int n = stepper->n;
    const double speed = 1 / stepper->length;
    Quad *from = radau.work, *ends = from + n, *error = ends + n;
    for (int i = 0; i < n; i++) {
        from[i] = *quad_of(&self, stepper->initial, i, NONE);
        *quad_of(&self, stepper->y, i, NONE) = ends[i] =
            from[i] + radau.moves[(i + 1) * RADAU_STAGES - 1];
        for (int s = 0; s < RADAU_STAGES; s++)
            *quad_of(&self, radau.stages[s], i, NONE) = radau.moves[i * RADAU_STAGES + s];
    }
    for (bool again = self.twice;; again = false) {
        for (int i = 0; i < n; i++) {
            Quad sum = *quad_of(&self, radau.forcing, i, START) +
                       speed * ALONG(EMBEDDED, radau.moves + i * RADAU_STAGES);
            for (int e = self.pattern.first[i], end = self.pattern.first[i + 1]; e < end; e++)
                sum += radau.jacobian[e][START] * from[self.pattern.columns[e]];
            error[i] = sum;
        }
        factors_solve_real(self.factors, error);
        double ratio =
            quad_error(stepper, self.first, (double *)error, (double *)ends, QUAD, self.tolerance);
        if (ratio <= 1 || !again || isinf(ratio)) return ratio;
        for (int i = 0; i < n; i++)
            from[i] += error[i];
    }
}

/* Returns the error's ratio, or NaN. */
static double follow_tangents(Attempt *self, double ratio) {
    Stepper *stepper = self->stepper;
    Radau *radau = &stepper->radau;
    if (!flow_slopes_at(stepper->flow, self->times, radau->points, radau->jacobian, radau->forcing))
        return NAN;
    weigh_tangents(stepper);
    for (self->first = (stepper->directions - 1) / QUAD * QUAD; self->first >= 0 && ratio <= 1;
         self->first -= QUAD) {
        guess_tangents(self);
        if (!converge(self, iterate_tangents)) return NAN;
        ratio = fmax(ratio, finish_tangents(self));
    }
    return ratio;
}

/* The estimate is of order 3 and the method of order 5, so it may be allowed more. */
static Attempt plan_attempt(Stepper *stepper, bool after_rejection) {
    Radau *radau = &stepper->radau;
    const Partials *pattern = &radau->regime->rates.routines[BY_STATES].by_state;
    if (radau->tolerance != stepper->tolerance) {
        radau->tolerance = stepper->tolerance;
        radau->allowed = fmax(stepper->tolerance, 0.3 * pow(stepper->tolerance, 0.85));
    }
    Attempt self = {stepper,
                    radau->regime->factors,
                    {stepper->n, pattern->first, pattern->columns},
                    .tolerance = radau->allowed,
                    .twice = after_rejection || radau->earlier_length == 0};
    for (int s = 0; s < RADAU_STAGES; s++) {
        self.times[s] = stepper->begin + NODES[s] * stepper->length;
        if (radau->earlier_length > 0)
            collocation_weights(1 + NODES[s] * stepper->length / radau->earlier_length,
                                self.ahead[s]);
        self.ahead[s][RADAU_STAGES - 1] -= 1;
    }
    self.times[START] = stepper->begin;
    return self;
}

double radau_attempt(Stepper *stepper, bool after_rejection) {
    Radau *radau = &stepper->radau;
    double h = stepper->length;
    bool stale =
        radau->regime != stepper->flow->regime || (after_rejection && !radau->jacobian_is_fresh);
    if (stale && !update_jacobian(stepper)) return NAN;
    if (fabs(h - radau->factored_length) > 1e-6 * h) {
        radau->factored_length = 0;
        if (!factors_compute(radau->regime->factors, &(Quad){A / h, B / h, G / h})) return NAN;
        radau->factored_length = h;
    }
    Attempt self = plan_attempt(stepper, after_rejection);
    guess_states(&self);
    if (!converge(&self, iterate_states)) return radau->usual_contraction = 1, NAN;
    radau->contraction = self.contraction;
    /* While it is not measured it is trusted ever less. */
    radau->usual_contraction =
        self.contraction > 0 ? 2 * self.contraction : 4 * radau->usual_contraction + 1e-6;
    double ratio = finish_states(&self);
    return stepper->directions && ratio <= 1 ? follow_tangents(&self, ratio) : ratio;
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
