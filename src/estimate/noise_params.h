/* The params that only noise laws read. They do not move the path, so they are fitted to it. */
#pragma once

#include "estimate/reweighting.h"

typedef struct {
    int *at, count; /* entries of theta */
} NoiseParams;

/* Failure shows in the arena. */
NoiseParams noise_params_find(Arena *arena, const Model *model);

/* Sets them and their errors in the member, by the likelihood of the cells that are no outliers.
 * `path` is (rows, latents). */
[[nodiscard]] bool noise_params_fit(NoiseParams params, Reweighting *cells, const double *path,
                                    Member *member, Error *err);

/* Between members of models that were made from the same equations. */
void noise_params_copy(NoiseParams params, Fitted from, const Model *model, Member *member);
