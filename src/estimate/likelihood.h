/* The negative log-likelihood of the cells in a window, along one rollout, with its gradient and
 * its Fisher information by the params' own values and the window's start. */
#pragma once

#include "data/summary.h"
#include "estimate/noise_forms.h"
#include "integrate/rollout.h"

/* What all estimates from one system and one series share. */
typedef struct {
    const System *system;
    const Model *model; /* of that system, with the params' values themselves as theta */
    const Series *series;
    const Summary *summary;
    Param *params;  /* the system's, with links that do not depend on a guess */
    double *sizes;  /* [params | states]: how large each is likely to be */
    int *estimated; /* the states that each window has a start for */
    int starts;
    bool may_shoot; /* windows may begin within runs */

    /* The caller may set these. */
    const int
        *levels; /* (runs, effects): runs with one number share the effect; NONE for its own */
    int all_levels;
} Estimation;

/* The flow's point at each row that counted, from which the outputs can be had again. */
typedef struct {
    size_t *rows, count, room;
    double *points;
} PathRecord;

typedef struct {
    const Estimation *estimation;
    const Series *series;
    Arena *arena;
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
    double *latents;
} Likelihood;

/* The estimation's model is freed with the arena. */
[[nodiscard]] bool estimation_init(Estimation *estimation, Arena *arena, const System *system,
                                   const Series *series, const Summary *summary, Error *err);

/* `series` may have other cells than the estimation's. Failure shows in the arena. */
Likelihood likelihood_new(Arena *arena, const Estimation *estimation, const Series *series,
                          Monitor *monitor);

static inline const NoiseLaw *likelihood_law(const Likelihood *likelihood, int output) {
    const NoiseLaw *stated = likelihood->estimation->system->outputs[output].noise.law;
    return stated && !likelihood->unstated ? stated : likelihood->forms[output].law;
}
static inline bool uses_form(const Likelihood *likelihood, int output) {
    return likelihood->unstated || !likelihood->estimation->system->outputs[output].noise.law;
}

/* How many values an effect has. */
double level_count(const Estimation *estimation, int effect);

/* Whether the unknowns could fit every cell of this column, which then cannot show its noise. */
bool is_saturated(const Estimation *estimation, int output);

/* Whether it has so many more that heavy tails could not hide all but the few that they fit. */
bool may_have_outliers(const Estimation *estimation, int output);

void likelihood_forget_residuals(Likelihood *likelihood);

/* Infinite if the path fails. Unless it is nullptr, `information` is set to the lower triangle of
 * [params | starts] squared, and then one more row with the gradient. */
double likelihood_of_window(Likelihood *likelihood, Span window, const double *values,
                            const double *starts, double *information);

/* The same over the record, with values that differ only in params that do not move the path. The
 * information is along `directions`, if there are any. */
double likelihood_of_record(Likelihood *self, const double *values, Directions directions,
                            double *information);

/* What the data say of a window's start; hidden states are put at `hidden`, which is (states). */
void guess_start(const Estimation *estimation, const Series *series, Span window,
                 const double *hidden, double *starts);
