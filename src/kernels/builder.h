/* Writes programs. Each `emit` appends an instruction and returns the row of its value. */
#pragma once

#include "kernels/program.h"

typedef struct {
    Arena *arena;
    Program program;
    int states;
} Builder;

/* The first `states` of the inputs are those that VARIES_WITH_STATE refers to. */
Builder builder_begin(Arena *arena, int inputs, int states);

int emit_number(Builder *builder, double value);
int emit_param(Builder *builder, int entry);
int emit_affine(Builder *builder, double scale, int a, double shift);
/* As emit_affine, but emits nothing for the identity. */
int emit_scaled(Builder *builder, double scale, int a, double shift);
int emit_unary(Builder *builder, Op op, int a);
int emit_binary(Builder *builder, Op op, int a, int b);
/* scale * a * b + c */
int emit_mul_add(Builder *builder, double scale, int a, int b, int c);
/* Reads its features from the rows emitted last, and returns the first of its outputs. */
int emit_network(Builder *builder, const Network *network);

/* The program whose outputs are these rows, in order. */
Program builder_finish(Builder *builder, const int *outputs, int count);

/* The same work with no reverse pass to follow: the networks share their storage, which then stays
 * in the cache. */
Program program_for_values(Arena *arena, Program program);

/* The instructions that a reverse pass from one output reaches. It uses the whole's frames. */
Program program_slice(Arena *arena, Program program, int output);

/* Which features join which layer: bit l of a mask is layer l, where layer 0 is the first. */
typedef struct {
    const int *widths; /* of the hidden layers */
    int depth;
    Activation activation;
    const unsigned *joins; /* a mask for each feature */
    int features, outputs;
} NetworkShape;

/* Lays a network out with its weights from `*theta_size` on, and moves that past them. */
Network network_lay_out(Arena *arena, NetworkShape shape, int *theta_size);
