#include "analyze/dynamics.h"
#include "base/linear.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

/* In widths of the box: a step that has converged, equilibria that are the same, and the margin
 * that one may lie outside by. */
constexpr double CONVERGED = 1e-11;
constexpr double SAME = 1e-4;
constexpr double MARGIN = 0.05;

/* A step costs the cube of the states, so past 100 of them there are fewer searches. */
constexpr int MOST_SEARCHES = 200;
constexpr int FEWEST_SEARCHES = 2;
constexpr double MOST_WORK = 2e8;
constexpr int MOST_STEPS = 60;

bool linearise_at(Arena *arena, Field *field, const double *point, Linearisation *linearisation) {
    const System *system = &field->model->system;
    size_t n = (size_t)system->state_count, width = (size_t)point_size(system);
    double *a = NEW(arena, double, jacobian_size(field->model));
    if (!a) return false;
    const double *outputs = field_linearise(field, point, a) + latent_count(system);
    double *real = NEW(arena, double, n), *imaginary = NEW(arena, double, n);
    *linearisation =
        (Linearisation){CLONE(arena, double, point, width),
                        CLONE(arena, double, outputs, system->output_count), real, imaginary};
    if (arena->failed) return false;
    for (size_t i = 0; i < n; i++)
        memmove(a + i * n, a + i * width, n * sizeof *a);
    bool finite = isfinite(dot(a, a, n * n)) && eigenvalues(arena, a, (int)n, real, imaginary);
    if (!finite) fill(real, n, NAN), fill(imaginary, n, NAN);
    arena_release(arena, a);
    return finite;
}

/* States, rates and steps are in widths of the box. */
typedef struct {
    Field *field;
    const Dynamics *dynamics;
    Monitor *monitor;
    double *point, *trial;
    double *jacobian, *gram, *step;
} Newton;

static double misfit_at(const Newton *self, const double *point) {
    const double *rates = field_evaluate(self->field, point);
    double sum = 0;
    for (int i = 0; i < self->dynamics->states; i++)
        sum += square(rates[i] / box_width(self->dynamics, i));
    return sum;
}

/* (J'J + damping diag(J'J)) step = -J' rates. Returns the trace of J'J, or 0 if there is
 * no step. */
static double damped_step(const Newton *self, double damping) {
    int n = self->dynamics->states, width = point_size(&self->field->model->system);
    const double *rates = field_linearise(self->field, self->point, self->jacobian);
    fill(self->gram, (size_t)n * n, 0);
    fill(self->step, (size_t)n, 0);
    for (int i = 0; i < n; i++) {
        double *row = self->jacobian + i * n, weight = 1 / box_width(self->dynamics, i);
        for (int k = 0; k < n; k++) {
            row[k] = self->jacobian[i * width + k] * box_width(self->dynamics, k) * weight;
            self->step[k] -= row[k] * rates[i] * weight;
        }
    }
    double trace = dot(self->jacobian, self->jacobian, (size_t)n * n);
    add_outer_products(self->gram, n, 1, self->jacobian, n);
    for (int i = 0; i < n; i++)
        self->gram[i * n + i] += damping * self->gram[i * n + i] + 1e-15 * trace / n;
    if (!cholesky(self->gram, n)) return 0;
    solve_factored(self->gram, n, self->step, 1);
    return trace;
}

/* Small rates are not enough: where the field is stiff, a slow mode may still have far to go. */
static bool converge(const Newton *self) {
    const State *states = self->field->model->system.states;
    int n = self->dynamics->states;
    double damping = 1e-3;
    bool small = false;
    for (int attempt = 0; attempt < MOST_STEPS && damping < 1e6 && monitor_continues(self->monitor);
         attempt++) {
        double misfit = misfit_at(self, self->point), trace = damped_step(self, damping);
        if (!(trace > 0)) return false;
        small = misfit <= square(CONVERGED) * trace;
        if (small && dot(self->step, self->step, (size_t)n) <= square(CONVERGED)) break;
        for (int i = 0; i < n; i++)
            self->trial[i] = clamp(self->point[i] + self->step[i] * box_width(self->dynamics, i),
                                   states[i].bounds.low, states[i].bounds.high);
        bool better = misfit_at(self, self->trial) < misfit;
        if (better) memcpy(self->point, self->trial, (size_t)n * sizeof(double));
        damping *= better ? 0.05 : 10;
    }
    return small;
}

static bool lies_within(Bounds range, double value) {
    return fabs(value - clamp(value, range.low, range.high)) <= MARGIN * (range.high - range.low);
}

bool is_equilibrium(const Dynamics *dynamics, const double *point) {
    for (int e = 0; e < dynamics->equilibrium_count; e++) {
        double distance = 0;
        for (int i = 0; i < dynamics->states; i++)
            distance +=
                square((point[i] - dynamics->equilibria[e].point[i]) / box_width(dynamics, i));
        if (distance <= square(SAME)) return true;
    }
    return false;
}

static bool is_new_and_within(const Newton *self) {
    const Dynamics *dynamics = self->dynamics;
    const Model *model = self->field->model;
    const double *outputs = field_evaluate(self->field, self->point) + latent_count(&model->system);
    bool wanted = true;
    for (int j = 0; j < model->system.output_count && model_is_fitted(model); j++)
        wanted &= lies_within(model->roles.output_ranges[j], outputs[j]);
    for (int i = 0; i < dynamics->states; i++)
        wanted &= lies_within(dynamics->box[i], self->point[i]);
    return wanted && !is_equilibrium(dynamics, self->point);
}

static int by_first_state(const void *a, const void *b) {
    double x = ((const Linearisation *)a)->point[0], y = ((const Linearisation *)b)->point[0];
    return (x > y) - (x < y);
}

bool find_equilibria(Job *job, Field *field, Dynamics *dynamics) {
    Arena *arena = &job->arena;
    int n = dynamics->states, width = point_size(&field->model->system);
    int searches = (int)clamp(MOST_WORK / pow(n, 3), FEWEST_SEARCHES, MOST_SEARCHES);
    Newton self = {field,
                   dynamics,
                   job->monitor,
                   CLONE(arena, double, dynamics->usual, width),
                   CLONE(arena, double, dynamics->usual, width),
                   NEW(arena, double, jacobian_size(field->model)),
                   NEW(arena, double, (n * n)),
                   NEW(arena, double, n)};
    Random random = {};
    for (int s = 0; s < searches && dynamics->equilibrium_count < MOST_EQUILIBRIA && !arena->failed;
         s++) {
        for (int i = 0; s && i < n; i++)
            self.point[i] = random_between(&random, dynamics->box[i].low, dynamics->box[i].high);
        if (!converge(&self) || !is_new_and_within(&self)) continue;
        for (int i = 0; i < n; i++)
            if (fabs(self.point[i]) < 10 * CONVERGED * box_width(dynamics, i)) self.point[i] = 0;
        dynamics->equilibrium_count +=
            linearise_at(&dynamics->arena, field, self.point,
                         dynamics->equilibria + dynamics->equilibrium_count);
    }
    qsort(dynamics->equilibria, (size_t)dynamics->equilibrium_count, sizeof(Linearisation),
          by_first_state);
    return arena_ok(arena, job->err) && monitor_check(job->monitor, job->err);
}
