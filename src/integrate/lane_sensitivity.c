#include "integrate/lane_sensitivity.h"

#include <string.h>

static Program *slices(Arena *arena, Program program, int count) {
    Program *parts = NEW(arena, Program, count);
    for (int i = 0; parts && i < count; i++)
        parts[i] = program_slice(arena, program, i);
    return parts;
}

static Reads find_reads(const Program *slice, int states) {
    Reads reads = {states};
    for (const Instruction *in = slice->code; in != slice->code + slice->length; in++) {
        const int operands[] = {in->a, in->b, in->c};
        reads.theta |= in->varies & VARIES_WITH_THETA;
        for (int i = 0; i < op_operands(in->op); i++) {
            if (operands[i] >= states || !(in->varies & VARIES_WITH_STATE)) continue;
            reads.first = min_int(reads.first, operands[i]);
            reads.end = max_int(reads.end, operands[i] + 1);
        }
    }
    reads.first = min_int(reads.first, reads.end);
    return reads;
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
    sensitivity->reads = NEW(arena, Reads, batch->series->outputs);
    bool made = !arena->failed && sensitivity->residuals && sensitivity->reads;
    for (int j = 0; made && j < batch->series->outputs; j++)
        sensitivity->reads[j] = find_reads(sensitivity->residuals + j, states);
    return arena_ok(arena, err);
}

/* The derivatives of one of a program's outputs by theta, unless `total` is nullptr, and by the
 * states that it was given. */
static void differentiate(const Sensitivity *sensitivity, const Program *program, const Row *frame,
                          int output, Row *total, Row *by_state) {
    const Lanes *batch = sensitivity->batch;
    if (total) memset(total, 0, (size_t)sensitivity->width * sizeof(Row));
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
    Reads reads = sensitivity->reads[output];
    Row *direct = reads.theta ? jacobian : nullptr;
    differentiate(sensitivity, sensitivity->residuals + output, batch->observed, output, direct,
                  sensitivity->by_state);
    chain(sensitivity, jacobian, direct, sensitivity->by_state, 1, reads.first, reads.end);
}
