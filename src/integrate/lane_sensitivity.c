#include "integrate/lane_sensitivity.h"

#include <string.h>

static Program *slices(Arena *arena, Program program, int count) {
    Program *parts = NEW(arena, Program, count);
    for (int i = 0; parts && i < count; i++)
        parts[i] = program_slice(arena, program, i);
    return parts;
}

static void find_reads(const Program *slice, int states, int range[2]) {
    range[0] = states;
    for (const Instruction *in = slice->code; in != slice->code + slice->length; in++) {
        const int operands[] = {in->a, in->b, in->c};
        for (int i = 0; i < op_operands(in->op); i++) {
            if (operands[i] >= states || !(in->varies & VARIES_WITH_STATE)) continue;
            range[0] = min_int(range[0], operands[i]);
            range[1] = max_int(range[1], operands[i] + 1);
        }
    }
}

void sensitivity_take_workspace(Sensitivity *sensitivity, Lanes *batch) {
    size_t states = (size_t)latent_count(&batch->model->system);
    sensitivity->batch = batch;
    sensitivity->now = NEW(batch->arena, Row, states * sensitivity->width);
    sensitivity->next = NEW(batch->arena, Row, states * sensitivity->width);
    sensitivity->by_state = NEW(batch->arena, Row, states * states);
}

bool sensitivity_init(Sensitivity *sensitivity, Lanes *batch, int size, Error *err) {
    Arena *arena = batch->arena;
    int states = latent_count(&batch->model->system);
    Program sloped = compile_native_step(arena, batch->model, batch->kernels, size);
    if (sloped.native) lanes_follow_by(batch, sloped);
    *sensitivity =
        (Sensitivity){.size = size,
                      .width = size + states,
                      .steps = slices(arena, batch->step, sloped.native ? 0 : states),
                      .residuals = slices(arena, batch->observation, batch->series->outputs)};
    sensitivity_take_workspace(sensitivity, batch);
    sensitivity->reads = NEW(arena, typeof(*sensitivity->reads), batch->series->outputs);
    bool made = !arena->failed && sensitivity->residuals && sensitivity->reads;
    for (int j = 0; made && j < batch->series->outputs; j++)
        find_reads(sensitivity->residuals + j, states, sensitivity->reads[j]);
    return arena_ok(arena, err);
}

/* The derivatives of one of a program's outputs by theta, and by the states that it was given. */
static void differentiate(const Sensitivity *sensitivity, const Program *program, const Row *frame,
                          int output, Row *total, Row *by_state) {
    const Lanes *batch = sensitivity->batch;
    memset(total, 0, (size_t)sensitivity->width * sizeof(Row));
    batch->kernels->fill(batch->adjoint + program->output + output, 1);
    lanes_pull_back(batch, program, frame,
                    (Pullback){.jacobian = sensitivity->size ? total : nullptr}, by_state);
}

/* totals = B + A S, over the states from `first` to `end`. */
static void chain(const Sensitivity *sensitivity, Row *totals, const Row *b, const Row *a, int rows,
                  int first, int end) {
    const Lanes *batch = sensitivity->batch;
    LaneProduct product = {.y = totals,
                           .base = b,
                           .a = a + first,
                           .x = sensitivity->now + first * sensitivity->width,
                           .a_row = latent_count(&batch->model->system),
                           .a_depth = 1,
                           .rows = rows,
                           .depth = end - first,
                           .columns = sensitivity->width};
    batch->kernels->add_lane_product(product, batch->lanes);
}

void sensitivity_follow(void *follower, const Program *program, const Row *frame) {
    Sensitivity *sensitivity = follower;
    int states = latent_count(&sensitivity->batch->model->system);
    bool starts = program == sensitivity->batch->start;
    Row *next = sensitivity->next, *total = next;
    const Row *b = program->native ? frame + program->output + states : next;
    for (int i = 0; i < states && !program->native; i++, total += sensitivity->width)
        if (starts)
            differentiate(sensitivity, program, frame, i, total, total + sensitivity->size);
        else
            differentiate(sensitivity, sensitivity->steps + i, frame, i, total,
                          sensitivity->by_state + i * states);
    if (!starts)
        chain(sensitivity, next, b,
              program->native ? b + states * sensitivity->width : sensitivity->by_state, states, 0,
              states);
    sensitivity->next = sensitivity->now;
    sensitivity->now = next;
}

void sensitivity_of_residual(Sensitivity *sensitivity, int output, Row *jacobian) {
    const Lanes *batch = sensitivity->batch;
    const int *read = sensitivity->reads[output];
    differentiate(sensitivity, sensitivity->residuals + output, batch->observed, output, jacobian,
                  sensitivity->by_state);
    if (read[0] < read[1])
        chain(sensitivity, jacobian, jacobian, sensitivity->by_state, 1, read[0], read[1]);
}
