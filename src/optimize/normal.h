/* The normal equations of an objective, in float64. Jacobian rows are folded in a block at a time,
 * so memory does not grow with the residuals.
 *
 * With J = [J_theta | J_locals] and the residuals r, write X = [J_theta | J_locals | r]. */
#pragma once

#include "optimize/objective.h"

typedef struct {
    Objective *objective;
    int width;  /* of X */
    int stride; /* of `gram` */
    /* The lower triangle of X'X, summed over all items; so its last row holds J'r. */
    double *gram;
    /* Per item, the rows of its own X'X that belong to its locals: (items, locals, width). */
    double *local;

    Row *x, *panels, *local_sums;
    int buffered;
} Normal;

/* With room for `items` at a time. */
[[nodiscard]] bool normal_init(Normal *normal, Arena *arena, Objective *objective, size_t items,
                               Error *err);

/* Sets `local` from item slot `slot` on, and adds to `gram` if the objective has a size. */
void normal_add_group(Normal *normal, Group group, size_t slot);

/* For all of the objective's items. `locals` is (items, locals). */
void normal_build(Normal *normal, const double *theta, const double *locals);

/* The group of the objective's items from `first` on; `items` is its storage. */
Group group_from(const Objective *objective, size_t first, const double *theta,
                 const double *locals, uint32_t items[MAX_LANES]);
