/* Takes one trained member to every row, under a noise law. In turn, the law is fitted to the path,
 * the cells are weighed by the law, and the path is fitted to the weighted cells. */
#pragma once

#include "estimate/noise_forms.h"
#include "estimate/noise_params.h"
#include "estimate/train.h"

typedef struct {
    Model *model;        /* gains the laws that are chosen, other than a constant normal one */
    const System *given; /* which says what laws were stated */
    const Series *sound; /* the cells that a search saw */
    bool chooses;        /* among laws, where none is stated */
    Reweighting cells;
    NoiseForm *forms; /* (outputs) */
    NoiseParams params;
    double log_likelihood; /* along the windows' paths, of the cells that are no outliers */
    bool stale; /* in and out: the least-squares problem is not the one that members were trained on
                 */
} Refit;

/* Failure shows in the arena. */
Refit refit_new(Arena *arena, Model *model, const System *given, const Series *series,
                const Series *sound, bool robust);

/* `training` is on the working cells, and goes on `from` a member. If its path does not stay
 * finite, or the problem is not stale, the training loss is infinite. */
[[nodiscard]] bool refit_member(Refit *self, const Training *training, Member *member, Job *job);

/* Sets (runs, latents) `run_states` from all of each run's rows. */
[[nodiscard]] bool fit_run_states(const Training *training, double *run_states, Job *job);
