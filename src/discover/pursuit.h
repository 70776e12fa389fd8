/* Seeks the formula that some rows make most probable.
 *
 * It sets out with no terms, and process noise in their place. One unknown function at a time, the
 * fit is linearised, a beam search proposes sums, and the best are settled; one that lowers the
 * cost is kept. As terms explain the motion the process noise falls, so what begins as gradient
 * matching ends as a fit of trajectories. */
#pragma once

#include "discover/beam.h"
#include "discover/settle.h"

typedef struct {
    Job *job;
    const Partition *partition;
    const Unknowns *unknowns;
    Laws laws;
    Collocation *collocation;
    Scope *scopes; /* one for all unknown functions, or one for each */
    int scope_count;
    Formula formula, trial, kept;
    Path path, trial_path, kept_path;
    double *costs; /* (2, scopes): the formula's and the trial's, without their prices */
    /* (unknowns), once it has run: the process noise within a step, as a share of the rates that
     * each function drives; 0 where none is needed. */
    double *leftover;
    Formula leading; /* once it has run: without the terms that only free runs call for */
    bool hopeless;   /* once it has run: no formula comes near */
} Pursuit;

/* Whether collocation can follow the system. */
bool can_pursue(const Unknowns *unknowns);

/* All of it lies in the job's arena, and the pursuit must stay where it is. `path` is (the series'
 * rows, latents), where the hidden states are first taken to be; or nullptr. */
[[nodiscard]] bool pursuit_init(Pursuit *self, Job *job, const Partition *partition,
                                const Unknowns *unknowns, Spans spans, const double *path);

/* Takes the formula in place of its own, if that is better once it is settled. */
[[nodiscard]] bool pursuit_offer(Pursuit *self, const Formula *formula);

[[nodiscard]] bool pursuit_run(Pursuit *self);

static inline Pricing pursuit_pricing(const Pursuit *self, const Formula *formula, int unknown) {
    return (Pricing){self->unknowns, &self->laws, formula, unknown, self->collocation->mesh.cells};
}

static inline Scope pursuit_scope(const Pursuit *self, int unknown) {
    return self->scopes[self->scope_count > 1 ? unknown : 0];
}

/* Settles the formula, and leaves its regression for one function in `arena`. False if the formula
 * is not finite, or memory ran out. */
bool pursuit_linearise(Pursuit *self, Arena *arena, int unknown, Response *response);

/* Leaves in `trial` the formula with another sum, settled, and returns its scope's cost. */
double pursuit_try(Pursuit *self, int unknown, const Sum *sum);

/* How much better `trial` is, in the cost. It differs in one function, or with NONE in any. */
double pursuit_gain(const Pursuit *self, int unknown);
