/* The public functions of a field. */
#include "commands/use.h"
#include "integrate/field.h"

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
    return index < (size_t)field->moving ? field->field.model->system.states[index].name
                                         : nullptr;
}

const char *odefit_field_input(const odefit_field *field, size_t index) {
    const System *system = &field->field.model->system;
    return index < (size_t)system->input_count ? system->inputs[index].name : nullptr;
}

static uint64_t evaluate(odefit_field *field, double t, const double *states, const double *inputs,
                         double *rates) {
    const System *system = &field->field.model->system;
    memcpy(field->point, states, field->moving * sizeof *states);
    field->point[system->state_count] = t;
    for (int i = 0; i < system->input_count; i++)
        field->point[system->state_count + 1 + i] = inputs[i];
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
