/* The negative log-likelihood of the cells in a window, along one rollout, with its gradient and
 * its Fisher information by the params' own values and the window's start. */
#pragma once

#include "estimate/estimation.h"
#include "estimate/noise_forms.h"
#include "integrate/filter.h"

/* The flow's point at each row that counted, from which the outputs can be had again. */
typedef struct {
    size_t *rows, count, room;
    double *points;
} PathRecord;

typedef struct {
    const Estimation *estimation;
    const Series *series;
    Arena *arena;
    Filter *filter; /* if the system is disturbed; the rollout is then its own */
    Rollout *rollout;
    NoiseForm *forms; /* (outputs): for those whose noise is not stated, or for all if `unstated` */
    bool unstated;
    size_t stride; /* only every so many rows count */

    bool silent;          /* windows add nothing to what follows, but their work */
    Residuals *residuals; /* (outputs): appended to by each window */
    double *costs;        /* (outputs): of those residuals */
    double *deviations;   /* (rows, outputs): of each cell, in spreads; or nullptr */
    Moments *spreads;     /* (outputs): gain each cell's spread, with the deviations */
    Moments *states;      /* (states): gain the path; or nullptr */
    double work;          /* steps times states times directions, so far */
    double growth;        /* gains the logarithm of how far each window amplifies its start */
    PathRecord record;    /* appended to by each window; its count goes on past its room */
    double *theta, *latents;
} Likelihood;

/* Failure shows in the arena. */
Likelihood likelihood_new(Arena *arena, const Estimation *estimation, Monitor *monitor);

static inline bool uses_form(const Likelihood *likelihood, int output) {
    return !likelihood->filter &&
           (likelihood->unstated || !likelihood->estimation->system->outputs[output].noise.law);
}
static inline const NoiseLaw *likelihood_law(const Likelihood *likelihood, int output) {
    const NoiseLaw *stated = likelihood->estimation->system->outputs[output].noise.law;
    return uses_form(likelihood, output) ? likelihood->forms[output].law : stated;
}
void likelihood_forget_residuals(Likelihood *self);

/* Infinite if the path fails. Unless it is nullptr, `information` is set to the lower triangle of
 * [params | starts] squared, and then one more row with the gradient. */
double likelihood_of_window(Likelihood *self, Span window, const double *values,
                            const double *starts, double *information);

/* The same over the record, with values that differ only in params that do not move the path. The
 * information is along `directions`, if there are any. */
double likelihood_of_record(Likelihood *self, const double *values, Directions directions,
                            double *information);

/* Of a disturbed system: (rows, states), filled within the windows; nullptr if the filter fails.
 * The likelihood is of no further use. */
const double *likelihood_smoothed_path(Likelihood *self, Spans windows, const double *values);
