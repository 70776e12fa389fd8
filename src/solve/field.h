/* One member's rates and outputs at single points, and their derivatives. */
#pragma once

#include "model/compile.h"

typedef struct {
    const Model *model;
    const double *theta;
    Program program; /* point -> [rates | outputs] */
    Row *frame, *adjoint, *scratch;
} Field;

[[nodiscard]] bool field_init(Field *field, Arena *arena, const Model *model, const double *theta,
                              Error *err);

/* `point` is [states | t | inputs], and `values` gets the first `count` of [rates | outputs]. */
void field_evaluate(const Field *field, const double *point, double *values, int count);

/* Moves the first `count` states of `point` into their bounds, and gives their rates. Returns the
 * states that rest at a bound, a bit each: their rates are 0. */
uint64_t field_bounded_rates(const Field *field, double *point, double *rates, int count);

/* At the point last evaluated: (count, point rows), the derivatives of those values. */
void field_jacobian(const Field *field, double *jacobian, int count);
