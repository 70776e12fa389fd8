#include "solve/field.h"

bool field_init(Field *field, Arena *arena, const Model *model, const double *theta, Error *err) {
    Program program = compile_field(arena, model);
    *field = (Field){model,
                     theta,
                     program,
                     NEW(arena, Row, program.rows),
                     NEW(arena, Row, program.values),
                     NEW(arena, Row, program.scratch)};
    return arena_ok(arena, err);
}

void field_evaluate(const Field *field, const double *point, double *values, int count) {
    for (int i = 0; i < field->program.inputs; i++)
        memcpy(field->frame + i, point + i, sizeof *point);
    field->model->kernels.f64->forward(&field->program, field->theta, field->frame, 1);
    for (int i = 0; i < count; i++)
        values[i] = lane_value(field->frame + field->program.output + i, 0);
}

uint64_t field_bounded_rates(const Field *field, double *point, double *rates, int count) {
    const State *states = field->model->equations.states;
    uint64_t resting = 0;
    for (int i = 0; i < count; i++)
        point[i] = clamp(point[i], states[i].bounds.low, states[i].bounds.high);
    field_evaluate(field, point, rates, count);
    for (int i = 0; i < count; i++)
        if (point[i] == (rates[i] < 0 ? states[i].bounds.low : states[i].bounds.high) &&
            rates[i] != 0 && !isnan(rates[i])) {
            rates[i] = 0;
            resting |= UINT64_C(1) << i;
        }
    return resting;
}

void field_jacobian(const Field *field, double *jacobian, int count) {
    const Kernels *kernels = field->model->kernels.f64;
    const Program *program = &field->program;
    Pullback pullback = {field->adjoint, field->scratch, .wrt = VARIES_WITH_STATE};
    for (int i = 0; i < count; i++) {
        kernels->fill(field->adjoint + program->output + i, 1);
        kernels->reverse(program, field->theta, field->frame, &pullback, 1);
        for (int k = 0; k < program->inputs; k++)
            *jacobian++ = lane_value(field->adjoint + k, 0);
        memset(field->adjoint, 0, (size_t)program->inputs * sizeof(Row));
    }
}
