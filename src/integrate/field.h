/* One member's rates and outputs at single points, and their derivatives. A switch simply has its
 * value there. The point is [latents | t | inputs], and the values are [rates | outputs], with a
 * rate for each latent variable. */
#pragma once

#include "backend/mapping.h"
#include "model/model.h"

typedef struct {
    const Model *model;
    Evaluator evaluator;
    Mapping mapping;
    double *values;
} Field;

/* The field must then stay where it is. */
[[nodiscard]] bool field_init(Field *field, Arena *arena, const Model *model, const double *theta,
                              Error *err);

static inline int field_value_count(const Model *model) {
    return latent_count(&model->system) + model->system.output_count;
}

/* The values, until the next call. */
const double *field_evaluate(Field *field, const double *point);
/* The same, and the (values, point) `jacobian`. */
const double *field_linearise(Field *field, const double *point, double *jacobian);

/* Whether a state lies at a bound and pushes against it, so that it rests there. */
static inline bool rests_at_bound(Bounds bounds, double state, double rate) {
    return (rate < 0 && state <= bounds.low) || (rate > 0 && state >= bounds.high);
}
