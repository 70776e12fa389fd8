#include "optimize/scoring.h"

#include "base/numbers.h"
#include "optimize/schur.h"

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
                 {&self->diagonal, count},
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

static double own_curvature(const Curvature *curvature, size_t i) {
    size_t p = (size_t)curvature->shared, q = (size_t)curvature->own;
    return i < p ? curvature->gram[i * (p + 1)]
                 : curvature->cross[(i - p) * (p + q) + p + (i - p) % q];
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
    for (size_t i = 0; i < count; i++)
        self->metric[i] = fmax(own_curvature(curvature, i), MEMORY * self->metric[i]);
    return true;
}

static Schur schur_of(const Scoring *self) {
    const Curvature *curvature = &self->curvature;
    size_t p = (size_t)curvature->shared, q = (size_t)curvature->own;
    return (Schur){p, q,     curvature->blocks, curvature->gram, curvature->cross,
                   p, p + q, self->reduced,     self->factors,   self->eliminated};
}

/* An unknown with no curvature has no gradient either, so any pivot leaves it where it is. */
bool scoring_reduce(Scoring *self, double damping) {
    Schur schur = schur_of(self);
    for (size_t i = 0; i < unknown_count(&self->curvature); i++) {
        double own = own_curvature(&self->curvature, i);
        self->diagonal[i] = own > 0 ? fmax(damping, LEAST_DAMPING) * self->metric[i] : 1 - own;
    }
    return schur_reduce(&schur, self->diagonal);
}

void scoring_follow(const Scoring *self, double *step) {
    Schur schur = schur_of(self);
    fill(step + schur.shared, schur.blocks * schur.own, 0);
    schur_substitute(&schur, step);
}

/* Finds the damped step, and returns the gain that the quadratic model predicts; NaN for none. */
static double propose(Scoring *self, double damping) {
    Schur schur = schur_of(self);
    if (!scoring_reduce(self, damping)) return NAN;
    return schur_step(&schur, self->curvature.gradient, self->metric, damping, self->step) / 2;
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
        *damping = fmax(*damping * damping_factor(before - tried, predicted), LEAST_DAMPING);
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
