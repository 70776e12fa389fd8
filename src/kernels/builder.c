#include "kernels/builder.h"

#include "base/numbers.h"

#include <string.h>

Builder builder_begin(Arena *arena, int inputs, int states) {
    return (Builder){arena, {.inputs = inputs, .values = inputs}, states};
}

/* Rows and instructions are in the same order, so the writer of a row is found by bisection. */
static unsigned row_varies(const Builder *builder, int row) {
    const Program *program = &builder->program;
    if (row < program->inputs || !program->length)
        return row < builder->states ? VARIES_WITH_STATE : 0;
    int low = 0, high = program->length - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (program->code[middle].out <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return program->code[low].varies;
}

static int emit(Builder *builder, Instruction in) {
    Program *program = &builder->program;
    const int operands[] = {in.a, in.b, in.c};
    for (int i = 0; i < COUNT_OF(operands) && i < op_operands(in.op); i++)
        in.varies |= row_varies(builder, operands[i]);
    in.out = program->values;
    program->values += in.network ? in.network->outputs : 1;
    (void)PUSH(builder->arena, program->code, program->length, in);
    return in.out;
}

int emit_number(Builder *builder, double value) {
    return emit(builder, (Instruction){.op = OP_NUMBER, .shift = value});
}

int emit_param(Builder *builder, int entry) {
    return emit(builder,
                (Instruction){.op = OP_PARAM, .entry = entry, .varies = VARIES_WITH_THETA});
}

int emit_affine(Builder *builder, double scale, int a, double shift) {
    return emit(builder, (Instruction){.op = OP_AFFINE, .a = a, .scale = scale, .shift = shift});
}

int emit_scaled(Builder *builder, double scale, int a, double shift) {
    return scale == 1 && shift == 0 ? a : emit_affine(builder, scale, a, shift);
}

int emit_unary(Builder *builder, Op op, int a) {
    return emit(builder, (Instruction){.op = op, .a = a});
}

int emit_binary(Builder *builder, Op op, int a, int b) {
    return emit(builder, (Instruction){.op = op, .a = a, .b = b});
}

int emit_mul_add(Builder *builder, double scale, int a, int b, int c) {
    return emit(builder, (Instruction){.op = OP_MUL_ADD, .a = a, .b = b, .c = c, .scale = scale});
}

int emit_network(Builder *builder, const Network *network) {
    Instruction in = {
        .op = OP_NET, .network = network, .a = builder->program.values - network->features};
    for (int i = 0; i < network->features; i++)
        in.features_vary |= row_varies(builder, in.a + i);
    in.varies = in.features_vary | VARIES_WITH_THETA;
    return emit(builder, in);
}

Program builder_finish(Builder *builder, const int *outputs, int count) {
    Program *program = &builder->program;
    bool in_place = program->values - count >= program->inputs;
    for (int i = 0; i < count; i++)
        in_place &= outputs[i] == program->values - count + i;
    for (int i = 0; i < count && !in_place; i++)
        emit_affine(builder, 1, outputs[i], 0);
    program->output = program->values - count;
    program->output_count = count;
    program->rows = program->values;
    for (int i = 0; i < program->length; i++) {
        Instruction *in = program->code + i;
        if (!in->network) continue;
        in->b = program->rows;
        program->rows += in->network->storage;
        program->scratch = max_int(program->scratch, network_scratch(in->network));
    }
    return *program;
}

Program program_for_values(Arena *arena, Program program) {
    program.code = CLONE(arena, Instruction, program.code, program.length);
    for (int i = 0; program.code && i < program.length; i++)
        if (program.code[i].network) program.code[i].b = program.values;
    program.values_only = true;
    return program;
}

Program program_slice(Arena *arena, Program program, int output) {
    bool *live = NEW(arena, bool, program.values);
    Instruction *code = NEW(arena, Instruction, program.length), *first = code + program.length;
    if (arena->failed) return program;
    live[program.output + output] = true;
    for (int at = program.length - 1; at >= 0; at--) {
        const Instruction *in = program.code + at;
        if (!memchr(live + in->out, true, in->network ? in->network->outputs : 1)) continue;
        const int operands[] = {in->a, in->b, in->c};
        for (int i = 0; i < COUNT_OF(operands) && i < op_operands(in->op); i++)
            live[operands[i]] = true;
        if (in->network) memset(live + in->a, true, (size_t)in->network->features);
        *--first = *in;
    }
    program.length -= (int)(first - code);
    program.code = CLONE(arena, Instruction, first, program.length);
    arena_release(arena, code);
    arena_release(arena, live);
    return program;
}

Network network_lay_out(Arena *arena, NetworkShape shape, int *theta_size) {
    Network network = {.layers = NEW(arena, Layer, shape.depth + 1),
                       .layer_count = shape.depth + 1,
                       .activation = shape.activation,
                       .features = shape.features,
                       .outputs = shape.outputs};
    for (int l = 0; l <= shape.depth; l++) {
        int *joined = NEW(arena, int, shape.features), count = 0;
        if (arena->failed) return (Network){};
        for (int i = 0; i < shape.features; i++)
            if (shape.joins[i] >> l & 1) joined[count++] = i;
        Layer layer = {.inputs = (l ? shape.widths[l - 1] : 0) + count,
                       .outputs = l < shape.depth ? shape.widths[l] : shape.outputs,
                       .joined = joined,
                       .joined_count = count,
                       .weights = *theta_size,
                       .x = network.storage};
        network.storage += layer.inputs;
        if (l < shape.depth && shape.activation != ACTIVATION_RELU) {
            layer.slopes = network.storage;
            network.storage += layer.outputs;
        }
        network.widest = max_int(network.widest, max_int(layer.inputs, layer.outputs));
        *theta_size += (layer.inputs + 1) * layer.outputs;
        network.layers[l] = layer;
    }
    return network;
}
