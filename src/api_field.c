/* The public functions of a field. */
#include "fit/use.h"
#include "solve/field.h"

#include <stdlib.h>

struct odefit_field {
    Arena arena;
    Field field;
    int moving;
    double point[MAX_POINT_ROWS], *jacobian;
};

odefit_status odefit_field_new(const odefit_model *model, const odefit_options *options,
                               odefit_field **field, odefit_error *error) {
    Fitted fitted;
    *field = nullptr;
    *error = (Error){};
    if (!choose_member(model, options, &fitted, error)) return error->status;
    odefit_field *self = calloc(1, sizeof *self);
    if (!self) return (void)fail_memory(error), error->status;
    self->moving = moving_states(fitted.model);
    self->jacobian = NEW(&self->arena, double, (self->moving * point_rows(fitted.model)));
    if (field_init(&self->field, &self->arena, fitted.model, fitted.member->theta, error))
        *field = self;
    else
        odefit_field_free(self);
    return error->status;
}

void odefit_field_free(odefit_field *field) {
    if (field) arena_free(&field->arena);
    free(field);
}

const char *odefit_field_state(const odefit_field *field, size_t index) {
    return index < (size_t)field->moving ? field->field.model->equations.states[index].name
                                         : nullptr;
}

const char *odefit_field_input(const odefit_field *field, size_t index) {
    const Equations *eq = &field->field.model->equations;
    return index < (size_t)eq->input_count ? eq->inputs[index].name : nullptr;
}

static uint64_t evaluate(odefit_field *field, double t, const double *states, const double *inputs,
                         double *rates) {
    const Equations *eq = &field->field.model->equations;
    memcpy(field->point, states, field->moving * sizeof *states);
    field->point[eq->state_count] = t;
    for (int i = 0; i < eq->input_count; i++)
        field->point[eq->state_count + 1 + i] = inputs[i];
    return field_bounded_rates(&field->field, field->point, rates, field->moving);
}

void odefit_field_rates(odefit_field *field, double t, const double *states, const double *inputs,
                        double *rates) {
    evaluate(field, t, states, inputs, rates);
}

void odefit_field_jacobian(odefit_field *field, double t, const double *states,
                           const double *inputs, double *jacobian) {
    double rates[MAX_STATES];
    uint64_t resting = evaluate(field, t, states, inputs, rates);
    field_jacobian(&field->field, field->jacobian, field->moving);
    for (int i = 0; i < field->moving; i++)
        for (int k = 0; k < field->moving; k++)
            *jacobian++ =
                resting >> i & 1 ? 0 : field->jacobian[i * field->field.program.inputs + k];
}
