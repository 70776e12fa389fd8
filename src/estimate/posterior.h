/* The negative log posterior of equations that have no net, as a problem for Fisher scoring.
 *
 * A param is searched through its link, so it never leaves its bounds. Noise forms are refitted
 * after each step. Random effects are integrated out by Laplace's method. */
#pragma once

#include "estimate/likelihood.h"
#include "optimize/scoring.h"
#include "system/expand.h"

typedef struct {
    Spans windows;
    size_t stride; /* only every so many rows count */
    /* [params | (windows, starts)]; or with `latents`, [params | each effect's log spread]. */
    double *x;
    /* (runs, [effects | starts]), where the windows are the runs; or nullptr to pool the runs. */
    double *latents;
    NoiseForm *forms; /* (outputs) */
    double tolerance, cost;
    const double *links; /* between the windows, as links.h says; or nullptr */
} Estimate;

typedef struct {
    Likelihood likelihood;
    Scoring scoring;
    Estimate at;
    struct Laplace *laplace;
    struct Projection *projection; /* the caller may set this */
    double prior_cost;             /* within the last cost; with the links' */
    /* A minimisation gives up once it has no hope of reaching the first, or has done the second. */
    double rival_cost, most_work;
    double earlier_cost;
    const double *path; /* (rows, states): where all new windows start; or nullptr */
    double *values, *slopes, *information;
} Posterior;

size_t estimate_size(const Estimation *estimation, const Estimate *estimate);
/* Failure shows in the arena. */
Estimate estimate_copy(Arena *arena, const Estimation *estimation, const Estimate *estimate);
/* For the params of `estimation`. */
static inline double estimate_value(const Estimation *estimation, const Estimate *estimate,
                                    int param) {
    return param_value(estimation->params + param, estimate->x[param]);
}

/* Works on a copy of `from`. nullptr if memory ran out. */
Posterior *posterior_new(Arena *arena, const Estimation *estimation, const Estimate *from,
                         Monitor *monitor);

/* A window that begins where one did keeps that start; the others guess theirs, with `hidden` for
 * states that the data say nothing of. */
void posterior_set_windows(Posterior *self, Spans windows, const double *hidden);

/* Each leaves the cost in the estimate, and returns it. */
double posterior_minimise(Posterior *self, int iterations, double enough);
/* This leaves the residuals in the likelihood too, and refits nothing. */
double posterior_evaluate(Posterior *self);

/* Each window's own, under the forms of `other`. Failure shows in the arena. */
double *posterior_window_costs(Posterior *self, const Estimate *other);

/* Of the column whose residuals run together most, after an evaluation. */
double posterior_correlation(const Posterior *self);

/* ---- For Laplace's method ---- */

/* One window's cost, with these entries for its params. Unless `curvature` is nullptr, it gains
 * that window as `block`: param i moves with the unknowns `params_at` + i and `effect_slots`[its
 * effect], and the starts are the block's last. */
typedef struct {
    Span span;
    size_t block;
    const double *params, *effects, *starts; /* `effects` may be nullptr */
    int params_at;
    const int *effect_slots;
} WindowTerm;

double posterior_add_window(Posterior *self, WindowTerm term, Curvature *curvature);
/* out = starts + step, within the states' bounds. */
void move_starts(const Estimation *estimation, const double *starts, const double *step,
                 double *out);
/* The same for a param's entry, or an effect on it. */
double move_entry(const Param *param, double entry, double step);

/* The same for a param that has no effect on it. */
double move_param(const Param *param, double entry, double step);
/* The cost of its prior. Its unknown's curvature gains that, and the pressure of its bounds. */
double add_prior(const Param *param, double entry, int unknown, Curvature *curvature);
