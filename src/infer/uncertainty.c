#include "infer/uncertainty.h"

#include "base/linear.h"
#include "base/special.h"

#include <string.h>

/* Of each unknown's own curvature, so that a flat direction has a large variance and not none. */
constexpr double RIDGE = 1e-11;
constexpr int MOST_RETREATS = 8;
/* A drawn point may be this many times as far out as the curvature said. */
constexpr double TOLERATED = 1.5;

static const Param SPREAD = {.initial = 1, .bounds = {0, INFINITY}, .effect = NONE};

const Param *unknown_param(const Uncertainty *self, int unknown) {
    const Estimation *estimation = self->posterior->likelihood.estimation;
    return unknown < estimation->system->param_count ? estimation->params + unknown : &SPREAD;
}

double unknown_reach(const Uncertainty *self, int unknown) {
    if (is_bounded(unknown_param(self, unknown)->bounds)) return 1;
    return fmax(fabs(self->posterior->at.x[unknown]),
                self->posterior->likelihood.estimation->sizes[unknown]);
}

static void observe_fit(Uncertainty *self) {
    Likelihood *likelihood = &self->posterior->likelihood;
    fill(self->deviations, likelihood->series->rows * likelihood->series->outputs, NAN);
    likelihood->deviations = self->deviations;
    likelihood->spreads = self->spreads;
    likelihood->states = self->states;
    posterior_evaluate(self->posterior);
    likelihood->deviations = nullptr;
    likelihood->states = nullptr;
    self->correlation = posterior_correlation(self->posterior);
    for (int j = 0; j < likelihood->series->outputs; j++)
        self->cells += (double)likelihood->residuals[j].count;
}

/* A param that only sizes the noise uses up none of the cells. */
static void count_unknowns(Uncertainty *self, Arena *arena) {
    const Posterior *posterior = self->posterior;
    const Estimation *estimation = posterior->likelihood.estimation;
    const System *system = estimation->system;
    const Curvature *curvature = &posterior->scoring.curvature;
    bool *in_noise = NEW(arena, bool, self->size);
    arena->failed |= in_noise && !system_mark_noise_params(system, in_noise);
    for (int j = 0; j < system->output_count; j++)
        if (uses_form(&posterior->likelihood, j))
            self->noise_unknowns += form_size(posterior->at.forms + j);
    for (int i = 0; in_noise && i < self->size; i++) {
        self->noise_unknowns += in_noise[i];
        self->unknowns += !in_noise[i] && !self->idle[i];
    }
    for (size_t w = 0; w < posterior->at.windows.count; w++)
        for (int l = 0; l < estimation->starts; l++)
            self->unknowns += posterior->laplace
                                  ? system->states[estimation->estimated[l]].start == NO_NODE
                                  : *curvature_at(curvature, w, self->size + l, self->size + l) > 0;
    for (int i = 0; i < system->param_count; i++)
        if (system->params[i].unshrunk)
            self->unknowns += level_count(estimation, system->params[i].effect);
}

/* Where rounding leaves the curvature indefinite, the ridge grows. */
static bool invert(Uncertainty *self) {
    Scoring *scoring = &self->posterior->scoring;
    size_t bytes = (size_t)self->size * self->size * sizeof(double);
    for (int tries = 0; tries < MOST_RETREATS; tries++) {
        if (!scoring_reduce(scoring, RIDGE * exp10(2 * tries))) continue;
        memcpy(self->information, scoring->reduced, bytes);
        if (!cholesky(memcpy(self->covariance, scoring->reduced, bytes), self->size)) continue;
        invert_factored(self->covariance, self->size);
        return true;
    }
    return false;
}

bool uncertainty_init(Uncertainty *self, Arena *arena, const Maximum *maximum, Monitor *monitor,
                      Error *err) {
    const Series *series = maximum->estimation->series;
    Posterior *posterior = posterior_new(arena, maximum->estimation, &maximum->estimate, monitor);
    if (!posterior) return fail_memory(err);
    size_t size = (size_t)posterior->scoring.curvature.shared;
    *self = (Uncertainty){
        posterior,
        (maximum->variant ? maximum->variant->given : maximum->estimation)->system->param_count,
        (int)size,
        NEW(arena, double, (size * size)),
        NEW(arena, double, (size * size)),
        NEW(arena, bool, size),
        .deviations = NEW(arena, double, series->rows * series->outputs),
        NEW(arena, Moments, series->outputs),
        NEW(arena, Moments, maximum->estimation->system->state_count)};
    if (!arena_ok(arena, err)) return false;
    bool curved = scoring_linearise(&posterior->scoring, posterior->at.x) && invert(self);
    for (int i = 0; i < self->size; i++)
        self->idle[i] = !curved || *curvature_at(&posterior->scoring.curvature, 0, i, i) == 0;
    observe_fit(self);
    count_unknowns(self, arena);
    return arena_ok(arena, err) && monitor_check(monitor, err);
}

/* A typical value and a spread are known from as many levels as there are, however many cells. */
Yardstick yardstick_of(const Uncertainty *self, int unknown) {
    const Estimation *estimation = self->posterior->likelihood.estimation;
    int p = estimation->system->param_count, effect = unknown == NONE ? NONE
                                                      : unknown < p
                                                          ? estimation->params[unknown].effect
                                                          : unknown - p;
    double count = self->cells, dof = count - self->unknowns, correlation = self->correlation;
    if (effect != NONE && self->posterior->laplace) {
        count = level_count(estimation, effect);
        dof = count - 1;
        correlation = 1;
    } else if (self->noise_unknowns == 0) {
        return (Yardstick){INFINITY, INFINITY,
                           normal_half_width(INTERVAL_LEVEL) * sqrt(correlation)};
    }
    if (dof < 1) return (Yardstick){count, 0, INFINITY};
    double independent = fmax(dof / correlation, 1);
    return (Yardstick){count, independent,
                       student_half_width(INTERVAL_LEVEL, independent) * sqrt(count / independent)};
}

typedef struct {
    const Uncertainty *uncertainty;
    const double *steps; /* (pairs, size) */
    double *draws;
    double expected; /* each step's length in standard errors */
} Drawing;

[[nodiscard]] static bool draw_member(Job *job, const void *context) {
    const Drawing *drawing = context;
    const Uncertainty *self = drawing->uncertainty;
    const Posterior *best = self->posterior;
    size_t size = (size_t)self->size, count = unknown_count(&best->scoring.curvature);
    Posterior *posterior =
        posterior_new(&job->arena, best->likelihood.estimation, &best->at, job->monitor);
    double *step = NEW(&job->arena, double, count),
           *draw = drawing->draws + (1 + job->index) * size, share = job->index % 2 ? -1 : 1;
    if (!arena_ok(&job->arena, job->err)) return false;
    memcpy(draw, best->at.x, size * sizeof *draw);
    for (int tries = 0; tries < MOST_RETREATS; tries++) {
        for (size_t i = 0; i < size; i++)
            step[i] = share * drawing->steps[job->index / 2 * size + i];
        scoring_follow(&best->scoring, step);
        posterior->scoring.problem.move(posterior, best->at.x, step, posterior->at.x);
        double excess =
            sqrt(2 * fmax(posterior_evaluate(posterior) - best->at.cost, 0)) / drawing->expected;
        if (excess < TOLERATED) return memcpy(draw, posterior->at.x, size * sizeof *draw);
        share /= fmin(sqrt(TOLERATED * excess), 4);
    }
    return true;
}

/* Rows of one standard error along each principal axis. No unknown moves far beyond its reach. */
static double *principal_axes(const Uncertainty *self, Arena *arena, double variance) {
    int n = self->size;
    double *scaled = NEW(arena, double, (size_t)n *n), *units = NEW(arena, double, n);
    for (int i = 0; !arena->failed && i < n; i++) {
        units[i] = self->idle[i] ? 0
                                 : 1 / sqrt(self->information[i * (n + 1)] / variance +
                                            n / square(unknown_reach(self, i)));
        for (int k = 0; k <= i; k++)
            scaled[i * n + k] = scaled[k * n + i] =
                k == i ? 1 : units[i] * self->information[i * n + k] / variance * units[k];
    }
    double *axes = arena->failed ? nullptr : CLONE(arena, double, scaled, (size_t)n *n);
    if (!axes || !symmetric_eigenvectors(arena, axes, n)) return nullptr;
    for (double *axis = axes; axis != axes + n * n; axis += n) {
        double curvature = 0;
        for (int i = 0; i < n; i++)
            curvature += axis[i] * dot(scaled + i * n, axis, (size_t)n);
        for (int i = 0; i < n; i++)
            axis[i] *= units[i] / sqrt(fmax(curvature, RIDGE));
    }
    return axes;
}

/* With fewer pairs than axes, each takes several, with random signs. */
bool draw_members(const Uncertainty *self, const Executor *executor, uint64_t seed, int count,
                  double *draws, Error *err) {
    Arena arena = {};
    Random random = random_stream(seed, 0);
    int n = self->size, pairs = count / 2;
    double variance = self->correlation,
           *axes = n ? principal_axes(self, &arena, variance) : nullptr,
           *steps = NEW(&arena, double, (size_t)pairs *n);
    for (int k = 0; axes && steps && pairs && k < max_int(n, pairs); k++) {
        double weight = (random_bits(&random) & 1 ? 1 : -1) * sqrt(min_int(n, pairs));
        for (int i = 0; i < n; i++)
            steps[k % pairs * n + i] += weight * axes[k % n * n + i];
    }
    memcpy(draws, self->posterior->at.x, (size_t)n * sizeof *draws);
    Drawing drawing = {self, steps, draws, sqrt(variance * (n + pairs))};
    JobList jobs = {.count = (size_t)count - 1, .run = draw_member, .context = &drawing};
    bool ok = arena_ok(&arena, err) && jobs_run(executor, &jobs, err);
    arena_free(&arena);
    return ok;
}
