#include "solve/sensitivity.h"

#include <string.h>

static Program *slices(Arena *arena, Program program, int count) {
    Program *parts = NEW(arena, Program, count);
    for (int i = 0; parts && i < count; i++)
        parts[i] = program_slice(arena, program, i);
    return parts;
}

bool sensitivity_init(Sensitivity *sensitivity, Walk *walk, int size, Error *err) {
    Arena *arena = walk->arena;
    int states = walk->model->equations.state_count, width = size + states;
    *sensitivity =
        (Sensitivity){.walk = walk,
                      .size = size,
                      .width = width,
                      .now = NEW(arena, Row, (size_t)states * width),
                      .next = NEW(arena, Row, (size_t)states * width),
                      .by_state = NEW(arena, Row, states * states),
                      .steps = slices(arena, walk->step, states),
                      .residuals = slices(arena, walk->observation, walk->series->outputs)};
    return arena_ok(arena, err);
}

/* The derivatives of one of a program's outputs by theta, and by the states that it was given. */
static void differentiate(const Sensitivity *sensitivity, const Program *program, const Row *frame,
                          int output, Row *total, Row *by_state) {
    const Walk *walk = sensitivity->walk;
    memset(total, 0, (size_t)sensitivity->width * sizeof(Row));
    walk->kernels->fill(walk->adjoint + program->output + output, 1);
    walk_pull_back(walk, program, frame,
                   (Pullback){.jacobian = sensitivity->size ? total : nullptr}, by_state);
}

/* totals += A S, over the states from `first` to `end`. */
static void add_chained(const Sensitivity *sensitivity, Row *totals, int rows, int first, int end) {
    const Walk *walk = sensitivity->walk;
    LaneProduct product = {.y = totals,
                           .a = sensitivity->by_state + first,
                           .x = sensitivity->now + first * sensitivity->width,
                           .a_row = walk->model->equations.state_count,
                           .a_depth = 1,
                           .rows = rows,
                           .depth = end - first,
                           .columns = sensitivity->width};
    walk->kernels->add_lane_product(product, walk->lanes);
}

void sensitivity_follow(void *follower, const Program *program, const Row *frame) {
    Sensitivity *sensitivity = follower;
    int states = sensitivity->walk->model->equations.state_count;
    bool starts = program == sensitivity->walk->start;
    Row *next = sensitivity->next, *total = next;
    for (int i = 0; i < states; i++, total += sensitivity->width)
        if (starts)
            differentiate(sensitivity, program, frame, i, total, total + sensitivity->size);
        else
            differentiate(sensitivity, sensitivity->steps + i, frame, i, total,
                          sensitivity->by_state + i * states);
    if (!starts) add_chained(sensitivity, next, states, 0, states);
    sensitivity->next = sensitivity->now;
    sensitivity->now = next;
}

void sensitivity_of_residual(Sensitivity *sensitivity, int output, Row *jacobian) {
    const Walk *walk = sensitivity->walk;
    const Equations *eq = &walk->model->equations;
    uint64_t read = eq->tape.nodes[eq->outputs[output].value].uses.states;
    differentiate(sensitivity, sensitivity->residuals + output, walk->observed, output, jacobian,
                  sensitivity->by_state);
    if (read)
        add_chained(sensitivity, jacobian, 1, __builtin_ctzll(read), 64 - __builtin_clzll(read));
}
