/* The public functions of a field. */
#include "commands/use.h"
#include "integrate/field.h"
#include "model/pade.h"

#include <stdlib.h>

struct odefit_field {
    Arena arena;
    Field field;
    double *point, *jacobian;
};

odefit_status odefit_field_new(const odefit_model *model, const odefit_options *options,
                               odefit_field **field, odefit_error *error) {
    Fitted fitted;
    *field = nullptr;
    *error = (Error){};
    if (!choose_member(model, options, &fitted, error)) return error->status;
    odefit_field *self = calloc(1, sizeof *self);
    if (!self) return (void)fail_memory(error), error->status;
    bool ok = replace_delays(&self->arena, &fitted, 1, USUAL_PADE, error);
    size_t width = (size_t)point_size(&fitted.model->system);
    self->point = NEW(&self->arena, double, width);
    self->jacobian = NEW(&self->arena, double, field_value_count(fitted.model) * width);
    if (ok && field_init(&self->field, &self->arena, fitted.model, fitted.member->theta, error))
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
    const System *system = &field->field.model->system;
    return index < (size_t)system->state_count ? system->states[index].name : nullptr;
}

const char *odefit_field_input(const odefit_field *field, size_t index) {
    const System *system = &field->field.model->system;
    return index < (size_t)system->input_count ? system->inputs[index].name : nullptr;
}

/* The equations see each state within its bounds, and no random effect. */
static const System *set_point(odefit_field *field, double t, const double *states,
                               const double *inputs) {
    const System *system = &field->field.model->system;
    for (int i = 0; i < system->state_count; i++)
        field->point[i] =
            clamp(states[i], system->states[i].bounds.low, system->states[i].bounds.high);
    field->point[latent_count(system)] = t;
    for (int i = 0; i < system->input_count; i++)
        field->point[latent_count(system) + 1 + i] = inputs[i];
    return system;
}

void odefit_field_rates(odefit_field *field, double t, const double *states, const double *inputs,
                        double *rates) {
    const System *system = set_point(field, t, states, inputs);
    const double *values = field_evaluate(&field->field, field->point);
    for (int i = 0; i < system->state_count; i++)
        rates[i] =
            rests_at_bound(system->states[i].bounds, field->point[i], values[i]) ? 0 : values[i];
}

void odefit_field_jacobian(odefit_field *field, double t, const double *states,
                           const double *inputs, double *jacobian) {
    const System *system = set_point(field, t, states, inputs);
    const double *values = field_linearise(&field->field, field->point, field->jacobian);
    for (int i = 0; i < system->state_count; i++) {
        bool rests = rests_at_bound(system->states[i].bounds, field->point[i], values[i]);
        for (int k = 0; k < system->state_count; k++)
            *jacobian++ = rests ? 0 : field->jacobian[i * point_size(system) + k];
    }
}
