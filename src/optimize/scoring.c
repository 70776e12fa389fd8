#include "optimize/scoring.h"

#include "base/linear.h"
#include "base/numbers.h"

#include <string.h>

constexpr double FIRST_DAMPING = 1e-3;
constexpr double LEAST_DAMPING = 1e-13;
/* An unknown is damped by the largest curvature that it has shown, which fades by this factor. */
constexpr double MEMORY = 0.25;
constexpr int MOST_REJECTIONS = 10;

Scoring scoring_new(Arena *arena, ScoringProblem problem, int shared, int own) {
    size_t square = (size_t)shared * shared;
    return (Scoring){arena,
                     problem,
                     {shared, own, .gram = NEW(arena, double, square)},
                     NEW(arena, bool, shared + own),
                     .reduced = NEW(arena, double, square)};
}

void scoring_set_blocks(Scoring *self, size_t blocks) {
    Curvature *curvature = &self->curvature;
    curvature->blocks = blocks;
    size_t count = unknown_count(curvature), rows = blocks * curvature->own;
    const struct {
        double **array;
        size_t size;
    } parts[] = {{&curvature->cross, rows * (curvature->shared + curvature->own)},
                 {&curvature->gradient, count},
                 {&self->metric, count},
                 {&self->step, count},
                 {&self->trial, count},
                 {&self->factors, rows * curvature->own},
                 {&self->eliminated, rows * curvature->shared}};
    for (int i = 0; i < COUNT_OF(parts); i++)
        *parts[i].array =
            arena_reserve(self->arena, *parts[i].array, parts[i].size, sizeof(double));
    if (!self->arena->failed) fill(self->metric, count, 0);
}

static void hold(Curvature *curvature, int index) {
    for (int other = 0; index < curvature->shared && other < curvature->shared; other++)
        *curvature_at(curvature, 0, index, other) = 0;
    if (index < curvature->shared) curvature->gradient[index] = 0;
    for (size_t block = 0; block < curvature->blocks; block++) {
        curvature->gradient[unknown_at(curvature, block, index)] = 0;
        for (int other = index < curvature->shared ? curvature->shared : 0;
             other < curvature->shared + curvature->own; other++)
            *curvature_at(curvature, block, index, other) = 0;
    }
}

bool scoring_linearise(Scoring *self, const double *x) {
    Curvature *curvature = &self->curvature;
    size_t p = (size_t)curvature->shared, q = (size_t)curvature->own,
           count = unknown_count(curvature);
    if (self->arena->failed) return false;
    fill(curvature->gram, p * p, 0);
    fill(curvature->cross, (count - p) * (p + q), 0);
    fill(curvature->gradient, count, 0);
    if (!isfinite(self->problem.cost(self->problem.subject, x, curvature))) return false;
    for (size_t i = 0; i < p + q; i++)
        if (self->held[i]) hold(curvature, (int)i);
    for (size_t i = 0; i < count; i++) {
        double *own = i < p ? curvature->gram + i * (p + 1)
                            : curvature->cross + (i - p) * (p + q) + p + (i - p) % q;
        self->metric[i] = fmax(*own, MEMORY * self->metric[i]);
    }
    return true;
}

/* One with no curvature has no gradient either, so any pivot leaves it where it is. */
static double damped(const Scoring *self, size_t unknown, double diagonal, double damping) {
    return diagonal > 0 ? diagonal + fmax(damping, LEAST_DAMPING) * self->metric[unknown] : 1;
}

/* With a block's own curvature L L' and Z = L^-1 (its cross terms), the shared curvature loses Z'Z.
 */
bool scoring_reduce(Scoring *self, double damping) {
    const Curvature *curvature = &self->curvature;
    size_t p = (size_t)curvature->shared, q = (size_t)curvature->own, rows = curvature->blocks * q;
    memcpy(self->reduced, curvature->gram, p * p * sizeof(double));
    for (size_t i = 0; i < p; i++)
        self->reduced[i * (p + 1)] = damped(self, i, self->reduced[i * (p + 1)], damping);
    for (size_t row = 0; row < rows; row++) {
        double *factor = self->factors + row * q;
        memcpy(self->eliminated + row * p, curvature->cross + row * (p + q), p * sizeof(double));
        memcpy(factor, curvature->cross + row * (p + q) + p, q * sizeof(double));
        factor[row % q] = damped(self, p + row, factor[row % q], damping);
    }
    for (size_t row = 0; row < rows; row += q) {
        if (!cholesky(self->factors + row * q, (int)q)) return false;
        solve_lower(self->factors + row * q, (int)q, self->eliminated + row * p, (int)p);
    }
    add_outer_products(self->reduced, (int)p, -1, self->eliminated, (int)rows);
    return true;
}

/* The own part of `step` holds L^-1 (its right side). */
static void substitute_back(const Scoring *self, double *step) {
    size_t p = (size_t)self->curvature.shared, q = (size_t)self->curvature.own;
    for (size_t row = 0; row < self->curvature.blocks * q; row += q) {
        for (size_t l = row; l < row + q; l++)
            step[p + l] -= dot(self->eliminated + l * p, step, p);
        solve_upper(self->factors + row * q, (int)q, step + p + row, 1);
    }
}

void scoring_follow(const Scoring *self, double *step) {
    fill(step + self->curvature.shared, self->curvature.blocks * self->curvature.own, 0);
    substitute_back(self, step);
}

/* Finds the damped step, and returns the gain that the quadratic model predicts; NaN for none. */
static double propose(Scoring *self, double damping) {
    const Curvature *curvature = &self->curvature;
    size_t p = (size_t)curvature->shared, q = (size_t)curvature->own,
           count = unknown_count(curvature);
    double *step = self->step, gain = 0;
    if (!scoring_reduce(self, damping) || !cholesky(self->reduced, (int)p)) return NAN;
    for (size_t i = 0; i < count; i++)
        step[i] = -curvature->gradient[i];
    for (size_t row = 0; row < count - p; row++) {
        if (row % q == 0) solve_lower(self->factors + row * q, (int)q, step + p + row, 1);
        for (size_t i = 0; i < p; i++)
            step[i] -= self->eliminated[row * p + i] * step[p + row];
    }
    solve_factored(self->reduced, (int)p, step, 1);
    substitute_back(self, step);
    for (size_t i = 0; i < count; i++)
        gain += step[i] * (damping * self->metric[i] * step[i] - curvature->gradient[i]) / 2;
    return gain;
}

static double try_point(const ScoringProblem *problem, double *x) {
    double cost = problem->cost(problem->subject, x, nullptr);
    return problem->refit ? problem->refit(problem->subject, x, cost) : cost;
}

/* Raises the damping until a step lowers the cost. Returns the gain, or 0 if there is none. */
static double improve(Scoring *self, double *x, double *cost, double *damping, double enough) {
    const ScoringProblem *problem = &self->problem;
    double growth = 4;
    for (int attempt = 0; attempt < MOST_REJECTIONS; attempt++, *damping *= growth, growth *= 2) {
        double predicted = propose(self, *damping);
        if (attempt && predicted < enough) break;
        if (!(predicted > 0)) continue;
        problem->move(problem->subject, x, self->step, self->trial);
        double tried = try_point(problem, self->trial), before = *cost;
        if (!(tried < before)) continue;
        /* Nielsen's rule: the better the prediction held, the less damping. */
        *damping = fmax(*damping * fmax(1 - pow(2 * (before - tried) / predicted - 1, 3), 0.1),
                        LEAST_DAMPING);
        memcpy(x, self->trial, unknown_count(&self->curvature) * sizeof *x);
        *cost = problem->accept ? problem->accept(problem->subject, tried) : tried;
        return before - *cost;
    }
    return 0;
}

double scoring_minimise(Scoring *self, double *x, int iterations, double enough) {
    const ScoringProblem *problem = &self->problem;
    double cost = self->arena->failed ? INFINITY : try_point(problem, x), damping = FIRST_DAMPING;
    if (!isfinite(cost)) return INFINITY;
    if (problem->accept) cost = problem->accept(problem->subject, cost);
    fill(self->metric, unknown_count(&self->curvature), 0);
    for (int iteration = 0, idle = 0; iteration < iterations; iteration++) {
        if ((problem->goes_on && !problem->goes_on(problem->subject, iteration, cost)) ||
            !scoring_linearise(self, x))
            break;
        /* A damped step gains little along a flat valley, so the undamped one decides. */
        if (propose(self, 1e3 * LEAST_DAMPING) < enough) break;
        double before = damping, gain = improve(self, x, &cost, &damping, enough);
        idle = gain < enough && !(damping < before / 2 && damping > 1e3 * LEAST_DAMPING) ? idle + 1
                                                                                         : 0;
        if (gain == 0 || idle == 2) break;
    }
    return cost;
}
