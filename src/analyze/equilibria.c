#include "analyze/dynamics.h"
#include "base/linear.h"
#include "base/random.h"

#include <stdlib.h>

/* In widths of the box: a step that has converged, equilibria that are the same, and the margin
 * that one may lie outside by. */
constexpr double CONVERGED = 1e-11;
constexpr double SAME = 1e-4;
constexpr double MARGIN = 0.05;

constexpr int SEARCHES = 200;
constexpr int MOST_STEPS = 60;

bool linearise_at(Arena *arena, const Field *field, Local *local) {
    const Model *model = field->model;
    int n = moving_states(model), rows = field->program.output_count, width = point_size(&model->system);
    double *a = NEW(arena, double, (n * n));
    local->jacobian = NEW(arena, double, (rows * width));
    if (arena->failed) return false;
    field_evaluate(field, local->point, local->values, rows);
    field_jacobian(field, local->jacobian, rows);
    for (int i = 0; i < n; i++)
        memcpy(a + i * n, local->jacobian + i * width, n * sizeof *a);
    bool finite = isfinite(dot(a, a, (size_t)n * n)) &&
                  eigenvalues(arena, a, n, local->real, local->imaginary);
    if (!finite) fill(local->real, (size_t)n, NAN), fill(local->imaginary, (size_t)n, NAN);
    arena_release(arena, a);
    return finite;
}

typedef struct {
    const Field *field;
    const Dynamics *dynamics;
    double widths[MAX_STATES];
    double *jacobian, *gram;
} Newton;

/* The rates, in widths of the box. */
static double misfit_at(const Newton *self, const double *point, double *rates) {
    int n = self->dynamics->states;
    field_evaluate(self->field, point, rates, n);
    for (int i = 0; i < n; i++)
        rates[i] /= self->widths[i];
    return dot(rates, rates, (size_t)n);
}

/* (J'J + damping diag(J'J)) step = -J' rates. Returns the trace of J'J, or 0 if there is
 * no step. */
static double damped_step(const Newton *self, const double *rates, double damping, double *step) {
    int n = self->dynamics->states, width = self->field->program.inputs;
    double trace = 0;
    field_jacobian(self->field, self->jacobian, n);
    fill(self->gram, (size_t)n * n, 0);
    fill(step, (size_t)n, 0);
    for (int i = 0; i < n; i++) {
        double *row = self->jacobian + i * width;
        for (int k = 0; k < n; k++) {
            row[k] *= self->widths[k] / self->widths[i];
            step[k] -= row[k] * rates[i];
        }
        trace += dot(row, row, (size_t)n);
        add_outer_products(self->gram, n, 1, row, 1);
    }
    for (int i = 0; i < n; i++)
        self->gram[i * n + i] += damping * self->gram[i * n + i] + 1e-15 * trace;
    if (!cholesky(self->gram, n)) return 0;
    solve_factored(self->gram, n, step, 1);
    return trace;
}

static bool converge(const Newton *self, double *point) {
    const State *states = self->field->model->system.states;
    double rates[MAX_STATES], step[MAX_STATES], trial[MAX_POINT_ROWS], damping = 1e-3;
    for (int attempt = 0; attempt < MOST_STEPS && damping < 1e6; attempt++) {
        double misfit = misfit_at(self, point, rates),
               trace = damped_step(self, rates, damping, step);
        if (!(trace > 0)) return false;
        if (misfit <= square(CONVERGED) * trace) return true;
        memcpy(trial, point, sizeof trial);
        for (int i = 0; i < self->dynamics->states; i++)
            trial[i] = clamp(point[i] + step[i] * self->widths[i], states[i].bounds.low,
                             states[i].bounds.high);
        bool better = misfit_at(self, trial, rates) < misfit;
        if (better) memcpy(point, trial, sizeof trial);
        damping *= better ? 0.05 : 10;
    }
    return false;
}

static bool lies_within(Bounds range, double value) {
    return fabs(value - clamp(value, range.low, range.high)) <= MARGIN * (range.high - range.low);
}

static bool is_new_and_within(const Newton *self, const double *point) {
    const Dynamics *dynamics = self->dynamics;
    const Model *model = self->field->model;
    double values[2 * MAX_STATES];
    bool wanted = true;
    field_evaluate(self->field, point, values, self->field->program.output_count);
    for (int j = 0; j < model->system.output_count && model_is_fitted(model); j++)
        wanted &=
            lies_within(model->roles.output_ranges[j], values[model->system.state_count + j]);
    for (int i = 0; i < dynamics->states; i++)
        wanted &= lies_within(dynamics->box[i], point[i]);
    for (int e = 0; e < dynamics->equilibrium_count; e++) {
        double distance = 0;
        for (int i = 0; i < dynamics->states; i++)
            distance += square((point[i] - dynamics->equilibria[e].point[i]) / self->widths[i]);
        wanted &= distance > square(SAME);
    }
    return wanted;
}

static int by_first_state(const void *a, const void *b) {
    double x = ((const Local *)a)->point[0], y = ((const Local *)b)->point[0];
    return (x > y) - (x < y);
}

void find_equilibria(Arena *arena, const Field *field, Dynamics *dynamics) {
    int n = dynamics->states;
    Newton self = {field, dynamics, .jacobian = NEW(arena, double, n * field->program.inputs),
                   .gram = NEW(arena, double, (n * n))};
    Random random = {};
    for (int i = 0; i < n; i++)
        self.widths[i] = fmax(dynamics->box[i].high - dynamics->box[i].low, 1e-300);
    for (int s = 0; s < SEARCHES && dynamics->equilibrium_count < MOST_EQUILIBRIA && !arena->failed;
         s++) {
        Local *local = dynamics->equilibria + dynamics->equilibrium_count;
        memcpy(local->point, dynamics->usual, sizeof local->point);
        for (int i = 0; s && i < n; i++)
            local->point[i] = random_between(&random, dynamics->box[i].low, dynamics->box[i].high);
        if (!converge(&self, local->point) || !is_new_and_within(&self, local->point)) continue;
        for (int i = 0; i < n; i++)
            if (fabs(local->point[i]) < 10 * CONVERGED * self.widths[i]) local->point[i] = 0;
        dynamics->equilibrium_count += linearise_at(arena, field, local);
    }
    qsort(dynamics->equilibria, (size_t)dynamics->equilibrium_count, sizeof(Local), by_first_state);
}
