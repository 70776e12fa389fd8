/* Turns a model's expressions into instructions.
 *
 * Every program of a model begins its inputs with the point [states | t | inputs]. */
#pragma once

#include "kernels/builder.h"
#include "model/model.h"

constexpr int MAX_POINT_ROWS = MAX_STATES + 1 + MAX_INPUTS;

/* The rows that hold a point. */
typedef struct {
    int states[MAX_STATES], time, inputs[MAX_INPUTS];
} Point;

typedef struct {
    const Model *model;
    Builder builder;
    Point given;  /* the program's own first inputs */
    int extra;    /* the first input after them */
    int *rows;    /* per node; those that no point changes are kept between calls */
    int *nets;    /* per net: the row of its first output */
    int *readers; /* per node: how many needed nodes or roots read it */
} Compiler;

static inline int point_rows(const Model *model) {
    return model->equations.state_count + 1 + model->equations.input_count;
}

/* For a program with `extra` inputs after the point. Failure shows in the arena. */
Compiler compiler_begin(Arena *arena, const Model *model, int extra);

void compile_rates(Compiler *compiler, const Point *at, int *rates);
/* Bends the move `from` -> `to` of a state so that it stays within the state's bounds. */
int compile_confined(Compiler *compiler, int state, int from, int to);

/* point -> [rates | outputs], with derivatives by all of the point. */
Program compile_field(Arena *arena, const Model *model);

/* [point | targets | weights] -> [(outputs - targets) * weights | outputs] */
Program compile_observation(Arena *arena, const Model *model);

/* [point | targets] -> (rates - targets) / their scales */
Program compile_rate_errors(Arena *arena, const Model *model);

/* [point | first] -> states: where `first` is 1, the `start` lines replace the given states.
 * With the encoder, [point | first | gates | features]: it first adds gate * its output. */
Program compile_start(Arena *arena, const Model *model, bool encoded);

/* [point | first | gates | features | targets] -> (encoded states - targets) / their scales */
Program compile_start_errors(Arena *arena, const Model *model);

/* The inputs of the encoded start program. */
int encoded_start_rows(const Model *model);
