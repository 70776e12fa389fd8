/* Equations, with what they leave unsaid about their scatter stated in params of its own. Variants
 * are fitted side by side, and compared by the Bayesian criterion. */
#pragma once

#include "estimate/posterior.h"

/* A Disturbance with its numbers; `time` is 0 for a white one. */
typedef struct {
    int target;
    bool measured;
    double size, time;
} DisturbanceForm;

constexpr int MOST_DISTURBANCE_FORMS = 32;

typedef struct {
    NoiseForm *forms; /* (outputs): for those whose noise is not stated */
    DisturbanceForm disturbances[MOST_DISTURBANCE_FORMS];
    int count;
} Scatter;

/* Adds it to a draft, with its numbers written in. */
void scatter_state(const Scatter *scatter, System *system);

typedef struct {
    Arena arena;
    const Estimation *given;
    Scatter scatter;
    System system; /* the given one, and then the params of the forms and of the disturbances */
    Estimation estimation;
    Estimate estimate;
} Variant;

/* With a copy of `scatter`. It is freed with the arena. nullptr if memory ran out. */
Variant *variant_new(Arena *arena, const Estimation *given, const Scatter *scatter);

/* Makes its system, and its estimate from one of the given params and then `from_params` in all.
 * The scatter's params start at its numbers. */
[[nodiscard]] bool variant_build(Variant *self, const Estimate *from, int from_params, Error *err);

/* Takes the posterior's estimate, and the scatter's numbers from that. */
[[nodiscard]] bool variant_keep(Variant *self, const Posterior *posterior, Error *err);

/* What the criterion charges for each number that is fitted to these rows. */
double price_of_a_number(const Estimate *estimate);
double variant_criterion(const Variant *self);
