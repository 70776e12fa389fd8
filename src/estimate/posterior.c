#include "estimate/posterior.h"

#include "estimate/laplace.h"
#include "estimate/links.h"
#include "estimate/projection.h"

#include <string.h>

/* In one step a logarithm moves by at most this. */
constexpr double LONGEST_LOG_STEP = 2.5;
/* And by at most this share of its way to a bound. */
constexpr double NEARER = 0.95;
/* The solver's tolerance is this share of the residuals, within these limits. */
constexpr double TOLERANCE_SHARE = 1e-3;
constexpr Bounds TOLERANCES = {1e-12, 1e-4};
/* A filter forgets its errors, so it seldom needs a tighter one; a fit ends by checking that. */
constexpr double FILTER_TOLERANCE = 1e-6;
constexpr int FORM_ITERATIONS = 4;
/* A race is judged every so many iterations, by where so many more laps at that pace would end. */
constexpr int LAP = 8;
constexpr double LAPS_OF_HOPE = 12;

static const Bounds POSITIVE = {0, INFINITY};

size_t estimate_size(const Estimation *estimation, const Estimate *estimate) {
    const System *system = estimation->system;
    return (size_t)system->param_count + (estimate->latents
                                              ? (size_t)system->effect_count
                                              : estimate->windows.count * estimation->starts);
}

Estimate estimate_copy(Arena *arena, const Estimation *estimation, const Estimate *estimate) {
    Estimate copy = *estimate;
    copy.windows.at = CLONE(arena, Span, copy.windows.at, copy.windows.count);
    copy.x = CLONE(arena, double, copy.x, estimate_size(estimation, estimate));
    copy.forms = CLONE(arena, NoiseForm, copy.forms, estimation->series->outputs);
    if (copy.latents)
        copy.latents =
            CLONE(arena, double, copy.latents,
                  copy.windows.count *(estimation->system->effect_count + estimation->starts));
    return copy;
}

static Bounds start_bounds(const Estimation *estimation, int start) {
    return estimation->system->states[estimation->estimated[start]].bounds;
}

/* Coleman and Li's scaling: an unknown that is pressed toward a bound gains the curvature that
 * would stop it there, so that the others' steps do not count on its going further. */
static double pressure(Bounds bounds, double value, double gradient) {
    return fabs(gradient) / fmax(gradient > 0 ? value - bounds.low : bounds.high - value, 1e-150);
}

static void scatter(const Posterior *self, WindowTerm term, Curvature *curvature) {
    const Estimation *estimation = self->likelihood.estimation;
    int p = estimation->system->param_count, size = p + estimation->starts, count = 0;
    int first_start = curvature->shared + curvature->own - estimation->starts;
    struct {
        int unknown, direction;
    } links[size + estimation->system->effect_count + 1];
    for (int a = 0; a < size; a++) {
        links[count++] = (typeof(*links)){a < p ? term.params_at + a : first_start + a - p, a};
        if (a < p && term.effects && estimation->params[a].effect != NONE)
            links[count++] = (typeof(*links)){term.effect_slots[estimation->params[a].effect], a};
    }
    for (int i = 0; i < count; i++) {
        int a = links[i].direction, unknown = links[i].unknown;
        double gradient = self->information[size * size + a];
        curvature->gradient[unknown_at(curvature, term.block, unknown)] +=
            self->slopes[a] * gradient;
        for (int k = 0; k <= i; k++)
            *curvature_at(curvature, term.block, unknown, links[k].unknown) +=
                self->slopes[a] * self->information[a * size + links[k].direction] *
                self->slopes[links[k].direction];
        if (a >= p)
            *curvature_at(curvature, term.block, unknown, unknown) +=
                pressure(start_bounds(estimation, a - p), term.starts[a - p], gradient);
    }
}

double posterior_add_window(Posterior *self, WindowTerm term, Curvature *curvature) {
    const Estimation *estimation = self->likelihood.estimation;
    for (int i = 0; i < estimation->system->param_count; i++) {
        const Param *param = estimation->params + i;
        double entry = term.params[i] +
                       (term.effects && param->effect != NONE ? term.effects[param->effect] : 0);
        self->values[i] = param_value(param, entry);
        if (curvature) self->slopes[i] = param_slope(param, entry);
    }
    double cost = likelihood_of_window(&self->likelihood, term.span, self->values, term.starts,
                                       curvature ? self->information : nullptr);
    if (curvature && isfinite(cost)) scatter(self, term, curvature);
    return cost;
}

double add_prior(const Param *param, double entry, int unknown, Curvature *curvature) {
    if (!param->prior.law && !curvature) return 0;
    double value = param_value(param, entry), link = param_slope(param, entry);
    PriorCost prior =
        param->prior.law ? param->prior.law->cost(value, param->prior.arguments) : (PriorCost){};
    if (!curvature || link == 0) return prior.cost;
    double gradient = (curvature->gradient[unknown] += link * prior.slope) / link;
    double pressed = pressure(param->bounds, value, gradient);
    if (param->bounds.low > 0)
        pressed = pressure((Bounds){log(param->bounds.low), log(param->bounds.high)}, log(value),
                           gradient * value) /
                  square(value);
    *curvature_at(curvature, 0, unknown, unknown) += square(link) * (prior.curvature + pressed);
    return prior.cost;
}

static double posterior_cost(void *subject, const double *x, Curvature *curvature) {
    Posterior *self = subject;
    Likelihood *likelihood = &self->likelihood;
    const Estimation *estimation = likelihood->estimation;
    int p = estimation->system->param_count, n = estimation->starts;
    const double *starts = x + p;
    double cost = 0;
    likelihood->forms = self->at.forms;
    likelihood->stride = self->at.stride;
    likelihood->rollout->stepper.tolerance = self->at.tolerance =
        fmin(self->at.tolerance, TOLERANCES.high);
    if (curvature) likelihood->growth = 0;
    likelihood_forget_residuals(likelihood);
    likelihood->record.count = 0;
    if (self->laplace) cost = laplace_cost(self->laplace, x, curvature);
    for (size_t w = 0; !self->laplace && w < self->at.windows.count && isfinite(cost); w++)
        cost += posterior_add_window(
            self,
            (WindowTerm){self->at.windows.at[w], w, x, nullptr, starts + w * estimation->starts},
            curvature);
    self->prior_cost = 0;
    for (size_t w = 0; self->at.links && w < self->at.windows.count; w++)
        self->prior_cost +=
            add_link(self->at.links + w * n * (p + n + 1), p, n,
                     (WindowTerm){.block = w, x, .starts = starts + w * n}, curvature);
    for (int i = 0; i < estimation->system->param_count; i++)
        self->prior_cost += add_prior(estimation->params + i, x[i], i, curvature);
    cost += self->prior_cost;
    return isfinite(cost) ? cost : INFINITY;
}

double move_entry(const Param *param, double entry, double step) {
    if (!is_bounded(param->bounds)) return entry + step;
    return entry + clamp(step, -LONGEST_LOG_STEP, LONGEST_LOG_STEP);
}

/* Near a bound a link is flat, so the step is taken in the logarithm of the value itself. */
double move_param(const Param *param, double entry, double step) {
    Bounds bounds = param->bounds;
    double value = param_value(param, entry), moved = move_entry(param, entry, step);
    if (bounds.low > 0 && step != 0) {
        double change = step * param_slope(param, entry) / value,
               room = log((change < 0 ? bounds.low : bounds.high) / value);
        moved = param_free(param, value * exp(copysign(fmin(fmin(fabs(change), NEARER * fabs(room)),
                                                            LONGEST_LOG_STEP),
                                                       change)));
    }
    value = param_value(param, moved);
    return value > bounds.low && value < bounds.high ? moved : entry;
}

void move_starts(const Estimation *estimation, const double *starts, const double *step,
                 double *out) {
    for (int l = 0; l < estimation->starts; l++)
        out[l] = within_bounds(start_bounds(estimation, l), starts[l], starts[l] + step[l]);
}

static void posterior_move(void *subject, const double *x, const double *step, double *out) {
    const Posterior *self = subject;
    const Estimation *estimation = self->likelihood.estimation;
    int p = estimation->system->param_count, shared = self->scoring.curvature.shared;
    for (int i = 0; i < shared; i++) {
        const Param *param =
            i < p ? estimation->params + i : &(Param){.initial = 1, .bounds = POSITIVE};
        out[i] = move_param(param, x[i], step[i]);
    }
    for (size_t at = (size_t)shared; at < unknown_count(&self->scoring.curvature);
         at += estimation->starts)
        move_starts(estimation, x + at, step + at, out + at);
}

static double wanted_tolerance(const Likelihood *likelihood) {
    double least = 1;
    for (int j = 0; j < likelihood->series->outputs; j++) {
        const OutputSummary *column = likelihood->estimation->summary->outputs + j;
        Residuals cells = likelihood->residuals[j];
        least = fmin(least, (mean_residual(cells) + cells.floor) /
                                (column->scale + fabs(column->values.mean)));
    }
    return clamp(exp10(floor(log10(TOLERANCE_SHARE * least) + 0.5)),
                 likelihood->filter ? FILTER_TOLERANCE : TOLERANCES.low, TOLERANCES.high);
}

static double posterior_accept(void *subject, double cost) {
    Posterior *self = subject;
    Likelihood *likelihood = &self->likelihood;
    double tolerance = wanted_tolerance(likelihood);
    if (self->laplace) {
        laplace_keep(self->laplace);
        return cost;
    }
    if (tolerance < self->at.tolerance) {
        self->at.tolerance = tolerance;
        cost = posterior_cost(self, self->at.x, nullptr);
    }
    if (isinf(cost)) return cost;
    cost = self->prior_cost;
    for (int j = 0; j < likelihood->series->outputs; j++) {
        if (uses_form(likelihood, j))
            form_fit(self->at.forms + j, likelihood->residuals[j], FORM_ITERATIONS);
        cost += uses_form(likelihood, j) ? form_cost(self->at.forms + j, likelihood->residuals[j])
                                         : likelihood->costs[j];
    }
    return cost;
}

static bool posterior_goes_on(void *subject, int iteration, double cost) {
    Posterior *self = subject;
    Monitor *monitor = self->likelihood.rollout->monitor;
    if (!monitor_continues(monitor) || monitor_is_late(monitor) ||
        self->likelihood.work > self->most_work)
        return false;
    if (iteration % LAP) return true;
    double pace = self->earlier_cost - cost;
    self->earlier_cost = cost;
    return iteration <= LAP || cost - LAPS_OF_HOPE * pace < self->rival_cost + 1;
}

static double posterior_refit(void *subject, double *x, double cost) {
    Posterior *self = subject;
    return self->projection ? projection_refit(self->projection, x, cost) : cost;
}

Posterior *posterior_new(Arena *arena, const Estimation *estimation, const Estimate *from,
                         Monitor *monitor) {
    const System *system = estimation->system;
    int p = system->param_count, size = p + estimation->starts;
    Posterior *self = NEW(arena, Posterior, 1);
    if (!self) return nullptr;
    ScoringProblem problem = {
        self, posterior_cost, posterior_move, posterior_accept, posterior_goes_on, posterior_refit};
    *self = (Posterior){likelihood_new(arena, estimation, monitor),
                        scoring_new(arena, problem, p + (from->latents ? system->effect_count : 0),
                                    estimation->starts),
                        estimate_copy(arena, estimation, from),
                        .rival_cost = INFINITY,
                        .most_work = INFINITY,
                        .values = NEW(arena, double, p),
                        .slopes = NEW(arena, double, size),
                        .information = NEW(arena, double, (size_t)size *(size + 1))};
    scoring_set_blocks(&self->scoring, from->latents ? 0 : from->windows.count);
    if (!arena->failed && from->latents) self->laplace = laplace_new(arena, self);
    if (arena->failed) return nullptr;
    fill(self->slopes, (size_t)size, 1);
    if (estimation->holding == HOLD_DYNAMICS &&
        !system_mark_noise_params(system, self->scoring.held))
        return arena->failed = true, nullptr;
    for (int i = 0; estimation->holding != HOLD_NONE && i < p; i++)
        self->scoring.held[i] = !self->scoring.held[i];
    return self;
}

void posterior_set_windows(Posterior *self, Spans windows, const double *hidden) {
    const Estimation *estimation = self->likelihood.estimation;
    size_t p = (size_t)estimation->system->param_count, s = (size_t)estimation->starts, old = 0;
    double *x = NEW(self->likelihood.arena, double, p + windows.count * s);
    Spans before = self->at.windows;
    if (self->likelihood.arena->failed) return;
    memcpy(x, self->at.x, p * sizeof *x);
    for (size_t w = 0; w < windows.count; w++) {
        while (old < before.count && before.at[old].begin < windows.at[w].begin)
            old++;
        if (!self->path && old < before.count && before.at[old].begin == windows.at[w].begin)
            memcpy(x + p + w * s, self->at.x + p + old * s, s * sizeof *x);
        else
            for (size_t l = 0; l < s; l++)
                x[p + w * s + l] =
                    self->path ? self->path[windows.at[w].begin * estimation->system->state_count +
                                            estimation->estimated[l]]
                               : guess_state(estimation, windows.at[w], estimation->estimated[l],
                                             hidden[estimation->estimated[l]]);
    }
    self->at.x = x;
    self->at.windows = windows;
    self->at.links = nullptr;
    scoring_set_blocks(&self->scoring, windows.count);
}

double posterior_minimise(Posterior *self, int iterations, double enough) {
    return self->at.cost = scoring_minimise(&self->scoring, self->at.x, iterations, enough);
}

double posterior_evaluate(Posterior *self) {
    return self->at.cost = self->likelihood.arena->failed
                               ? INFINITY
                               : posterior_cost(self, self->at.x, nullptr);
}

double *posterior_window_costs(Posterior *self, const Estimate *other) {
    const Estimation *estimation = self->likelihood.estimation;
    const double *starts = self->at.x + estimation->system->param_count;
    double *costs = NEW(self->likelihood.arena, double, self->at.windows.count);
    self->likelihood.forms = other->forms;
    self->likelihood.silent = true;
    for (size_t w = 0; costs && w < self->at.windows.count; w++)
        costs[w] = posterior_add_window(self,
                                        (WindowTerm){self->at.windows.at[w], w, self->at.x, nullptr,
                                                     starts + w * estimation->starts},
                                        nullptr);
    self->likelihood.silent = false;
    return costs;
}

double posterior_correlation(const Posterior *self) {
    double most = 1;
    for (int j = 0; j < self->likelihood.series->outputs; j++)
        most = fmax(most, residual_correlation(self->likelihood.residuals[j]));
    return most;
}
