#include "solve/step.h"

static int input_degree(const Input *input) {
    return input->interpolation == INPUT_SMOOTH ? 3 : input->interpolation == INPUT_LINEAR;
}

/* x + h * sum of weights[s] * rates[s], within the bounds. */
static void advance(Compiler *compiler, const double *weights, int stages, StageRows rates,
                    int *states) {
    const Equations *eq = &compiler->model->equations;
    Builder *builder = &compiler->builder;
    for (int i = 0; i < eq->state_count; i++)
        states[i] = i;
    for (int s = 0; s < stages; s++)
        for (int i = 0; i < eq->state_count && weights[s] != 0; i++)
            if (eq->states[i].kind != STATE_PER_RUN)
                states[i] =
                    emit_mul_add(builder, weights[s], compiler->extra, rates[s][i], states[i]);
    for (int i = 0; stages && i < eq->state_count; i++)
        states[i] = compile_confined(compiler, i, i, states[i]);
}

static void move_clock(Compiler *compiler, double fraction, Point *at) {
    const Equations *eq = &compiler->model->equations;
    Builder *builder = &compiler->builder;
    int h = compiler->extra, coefficient = h + 1, s = NONE;
    for (int i = 0; i < eq->input_count; i++) {
        int degree = input_degree(eq->inputs + i), value = coefficient + degree - 1;
        if (degree && s == NONE) s = emit_number(builder, fraction);
        for (int d = degree - 1; d > 0; d--)
            value = emit_mul_add(builder, 1, value, s, coefficient + d - 1);
        if (degree) at->inputs[i] = emit_mul_add(builder, 1, value, s, compiler->given.inputs[i]);
        coefficient += degree;
    }
    if (equations_use_time(eq))
        at->time =
            emit_mul_add(builder, 1, emit_number(builder, fraction), h, compiler->given.time);
}

Program compile_step(Arena *arena, const Model *model, const Tableau *tableau, StageRows rates) {
    const Equations *eq = &model->equations;
    int extra = 1;
    for (int i = 0; i < eq->input_count; i++)
        extra += input_degree(eq->inputs + i);
    Compiler compiler = compiler_begin(arena, model, extra);
    Point at = compiler.given;
    for (int s = 0; s < tableau->stages; s++) {
        if (s && tableau->c[s] != tableau->c[s - 1]) move_clock(&compiler, tableau->c[s], &at);
        advance(&compiler, tableau->a[s], s, rates, at.states);
        compile_rates(&compiler, &at, rates[s]);
    }

    if (!tableau->adaptive) /* otherwise the last stage is at the step's end */
        advance(&compiler, tableau->b, tableau->stages, rates, at.states);
    return builder_finish(&compiler.builder, at.states, eq->state_count);
}

/* The cubic in the time since `row`, through both ends with the spline's slopes. */
static void interval_polynomial(const Series *series, size_t row, int input, int degree,
                                double *p) {
    size_t here = row * series->inputs + input, next = here + series->inputs;
    double span = series->time[row + 1] - series->time[row];
    p[1] = (series->input[next] - series->input[here]) / span;
    if (degree == 1) return;
    p[2] = (3 * p[1] - 2 * series->slope[here] - series->slope[next]) / span;
    p[3] = (series->slope[here] + series->slope[next] - 2 * p[1]) / square(span);
    p[1] = series->slope[here];
}

void step_inputs(const Model *model, const Series *series, size_t row, double offset, double h,
                 double *inputs, int stride) {
    const Equations *eq = &model->equations;
    double *values = inputs + stride, *rest = values + eq->input_count * stride;
    *inputs = series->epoch + series->time[row] + offset;
    *rest = h;
    for (int i = 0; i < eq->input_count; i++) {
        int degree = input_degree(eq->inputs + i);
        double p[4] = {input_at(series, row)[i]}, x = offset;
        if (degree && (h > 0 || offset > 0)) interval_polynomial(series, row, i, degree, p);
        double shifted[] = {h * (p[1] + x * (2 * p[2] + 3 * x * p[3])),
                            h * h * (p[2] + 3 * x * p[3]), h * h * h * p[3]};
        values[i * stride] = p[0] + x * (p[1] + x * (p[2] + x * p[3]));
        for (int d = 0; d < degree; d++)
            *(rest += stride) = shifted[d];
    }
}
