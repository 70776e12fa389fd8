#include "solve/sensitivity.h"

#include <string.h>

bool sensitivity_init(Sensitivity *sensitivity, Walk *walk, int size, Error *err) {
    size_t states = (size_t)walk->model->equations.state_count, rows = states * (size + states);
    *sensitivity = (Sensitivity){walk, size, NEW(walk->arena, Row, rows),
                                 NEW(walk->arena, Row, rows), NEW(walk->arena, Row, states)};
    return arena_ok(walk->arena, err);
}

static bool is_zero(const Walk *walk, const Row *row) {
    return walk->kernels->sum_squares(row, 1, walk->lanes) == 0;
}

/* The total derivative of one of a program's outputs. */
static void differentiate(Sensitivity *sensitivity, const Program *program, const Row *frame,
                          int output, Row *total) {
    const Walk *walk = sensitivity->walk;
    int states = walk->model->equations.state_count, width = sensitivity->size + states;
    memset(total, 0, (size_t)width * sizeof(Row));
    walk->kernels->fill(walk->adjoint + program->output + output, 1);
    walk_pull_back(walk, program, frame, (Pullback){.jacobian = sensitivity->size ? total : NULL},
                   program == walk->start ? total + sensitivity->size : sensitivity->by_state);
    if (program == walk->start) return;
    int first = 0, end = states;
    while (first < end && is_zero(walk, sensitivity->by_state + first))
        first++;
    while (first < end && is_zero(walk, sensitivity->by_state + end - 1))
        end--;
    walk->kernels->add_products(total, sensitivity->by_state + first,
                                sensitivity->now + first * width, end - first, width, walk->lanes);
}

void sensitivity_follow(void *follower, const Program *program, const Row *frame) {
    Sensitivity *sensitivity = follower;
    int states = sensitivity->walk->model->equations.state_count;
    Row *next = sensitivity->next;
    for (int i = 0; i < states; i++)
        differentiate(sensitivity, program, frame, i, next + i * (sensitivity->size + states));
    sensitivity->next = sensitivity->now;
    sensitivity->now = next;
}

void sensitivity_of_residual(Sensitivity *sensitivity, int output, Row *jacobian) {
    const Walk *walk = sensitivity->walk;
    differentiate(sensitivity, &walk->observation, walk->observed, output, jacobian);
}
