#include "model/compile.h"

#include <string.h>

constexpr int NO_ROW = -1;

Compiler compiler_begin(Arena *arena, const Model *model, int extra) {
    const Equations *eq = &model->equations;
    Compiler compiler = {.model = model,
                         .builder =
                             builder_begin(arena, point_rows(model) + extra, eq->state_count),
                         .given.time = eq->state_count,
                         .extra = point_rows(model),
                         .rows = NEW(arena, int, eq->tape.count),
                         .nets = NEW(arena, int, eq->net_count),
                         .readers = NEW(arena, int, eq->tape.count)};
    for (int i = 0; i < eq->state_count; i++)
        compiler.given.states[i] = i;
    for (int i = 0; i < eq->input_count; i++)
        compiler.given.inputs[i] = eq->state_count + 1 + i;
    for (int i = 0; compiler.rows && i < eq->tape.count; i++)
        compiler.rows[i] = NO_ROW;
    return compiler;
}

/* Numbers are emitted only where an instruction cannot absorb them. */
static int row_of(Compiler *compiler, int node) {
    if (compiler->rows[node] == NO_ROW)
        compiler->rows[node] =
            emit_number(&compiler->builder, compiler->model->equations.tape.nodes[node].number);
    return compiler->rows[node];
}

static int compile_net(Compiler *compiler, int index, int output) {
    const Model *model = compiler->model;
    const Network *network = model->networks + index;
    const Net *net = model->equations.nets + index;
    const Affine *units = model->scaling.nets;
    for (int n = 0; n < index; n++)
        units += model->networks[n].features + model->networks[n].outputs;
    if (compiler->nets[index] == NO_ROW) {
        for (int i = 0; i < network->features; i++)
            row_of(compiler, net_feature(&model->equations, net, i));
        for (int i = 0; i < network->features; i++)
            emit_affine(&compiler->builder, 1 / units[i].scale,
                        compiler->rows[net_feature(&model->equations, net, i)],
                        -units[i].shift / units[i].scale);
        compiler->nets[index] = emit_network(&compiler->builder, network);
    }
    Affine unit = units[network->features + output];
    return emit_scaled(&compiler->builder, unit.scale, compiler->nets[index] + output, unit.shift);
}

static int compile_fused(Compiler *compiler, double sign, const Node *product, int addend) {
    int a = row_of(compiler, product->a), b = row_of(compiler, product->b);
    return emit_mul_add(&compiler->builder, sign, a, b, row_of(compiler, addend));
}

static int compile_binary(Compiler *compiler, const Node *node) {
    Builder *builder = &compiler->builder;
    const Node *nodes = compiler->model->equations.tape.nodes;
    if (!compiler->readers[node->a]) return compile_fused(compiler, 1, nodes + node->a, node->b);
    if (!compiler->readers[node->b])
        return compile_fused(compiler, node->op == OP_SUB ? -1 : 1, nodes + node->b, node->a);
    bool left = nodes[node->a].op == OP_NUMBER, right = nodes[node->b].op == OP_NUMBER;
    double number = nodes[left ? node->a : node->b].number;
    int other = compiler->rows[left ? node->b : node->a];
    if (left || right) {
        if (node->op == OP_ADD) return emit_affine(builder, 1, other, number);
        if (node->op == OP_MUL) return emit_affine(builder, number, other, 0);
        if (node->op == OP_SUB)
            return emit_affine(builder, left ? -1 : 1, other, left ? number : -number);
    }
    int a = row_of(compiler, node->a);
    return emit_binary(builder, node->op, a, row_of(compiler, node->b));
}

static int compile_node(Compiler *compiler, const Node *node, const Point *at) {
    switch (node->op) {
    case OP_NUMBER: return NO_ROW;
    case OP_TIME: return at->time;
    case OP_STATE: return at->states[node->a];
    case OP_INPUT: return at->inputs[node->a];
    case OP_PARAM: return emit_param(&compiler->builder, compiler->model->params_at + node->a);
    case OP_NET: return compile_net(compiler, node->a, node->b);
    default:
        return op_operands(node->op) == 1
                   ? emit_unary(&compiler->builder, node->op, compiler->rows[node->a])
                   : compile_binary(compiler, node);
    }
}

static void count_readers(Compiler *compiler, const int *roots, int count) {
    const Equations *eq = &compiler->model->equations;
    int *readers = memset(compiler->readers, 0, (size_t)eq->tape.count * sizeof *readers);
    for (int i = 0; i < count; i++)
        readers[roots[i]]++;
    for (int i = eq->tape.count - 1; i >= 0; i--) {
        const Node *node = eq->tape.nodes + i;
        if (!readers[i]) continue;
        if (op_operands(node->op)) readers[node->a]++, readers[node->b]++;
        for (int f = 0; node->op == OP_NET && f < compiler->model->networks[node->a].features; f++)
            readers[net_feature(eq, eq->nets + node->a, f)]++;
    }
}

static bool is_constant(const Node *node) {
    return !node->uses.states && !node->uses.inputs && !node->uses.time && !node->uses.nets;
}

/* A product that is only added or subtracted, once, gets no row: that becomes a multiply-add. */
static void fuse_products(Compiler *compiler) {
    const Tape *tape = &compiler->model->equations.tape;
    for (int i = 0; i < tape->count; i++) {
        const int operands[] = {tape->nodes[i].b, tape->nodes[i].a};
        int fusable = tape->nodes[i].op == OP_ADD ? 2 : tape->nodes[i].op == OP_SUB;
        for (int k = 0; k < fusable && compiler->readers[i]; k++) {
            const Node *node = tape->nodes + operands[k];
            if (node->op != OP_MUL || compiler->readers[operands[k]] != 1 || is_constant(node))
                continue;
            compiler->readers[operands[k]] = 0;
            break;
        }
    }
}

/* Replaces each of the nodes `roots` by the row of its value at a point. */
static void compile_nodes(Compiler *compiler, const Point *at, int *roots, int count) {
    const Equations *eq = &compiler->model->equations;
    if (compiler->builder.arena->failed) return;
    count_readers(compiler, roots, count);
    fuse_products(compiler);
    for (int n = 0; n < eq->net_count; n++)
        compiler->nets[n] = NO_ROW;
    for (int i = 0; i < eq->tape.count; i++) {
        if (!is_constant(eq->tape.nodes + i)) compiler->rows[i] = NO_ROW;
        if (compiler->readers[i] && compiler->rows[i] == NO_ROW)
            compiler->rows[i] = compile_node(compiler, eq->tape.nodes + i, at);
    }
    for (int i = 0; i < count; i++)
        roots[i] = row_of(compiler, roots[i]);
}

void compile_rates(Compiler *compiler, const Point *at, int *rates) {
    const Equations *eq = &compiler->model->equations;
    for (int i = 0; i < eq->state_count; i++)
        rates[i] = eq->states[i].rate;
    compile_nodes(compiler, at, rates, eq->state_count);
}

/* `side` is 1 for a lower bound and -1 for an upper one. */
static int confine_to(Builder *builder, double bound, double side, int from, int to) {
    if (isinf(bound)) return to;
    if (bound == 0 && side == 1) return emit_binary(builder, OP_CONFINE, from, to);
    int room = emit_affine(builder, side, from, -side * bound);
    int left =
        emit_binary(builder, OP_CONFINE, room, emit_affine(builder, side, to, -side * bound));
    return emit_affine(builder, side, left, bound);
}

int compile_confined(Compiler *compiler, int state, int from, int to) {
    Bounds bounds = compiler->model->equations.states[state].bounds;
    to = confine_to(&compiler->builder, bounds.low, 1, from, to);
    return confine_to(&compiler->builder, bounds.high, -1, from, to);
}

Program compile_field(Arena *arena, const Model *model) {
    const Equations *eq = &model->equations;
    int rows[2 * MAX_STATES], count = 0;
    Compiler compiler = compiler_begin(arena, model, 0);
    compiler.builder.states = point_rows(model);
    for (int i = 0; i < eq->state_count; i++)
        rows[count++] = eq->states[i].rate;
    for (int j = 0; j < eq->output_count; j++)
        rows[count++] = eq->outputs[j].value;
    compile_nodes(&compiler, &compiler.given, rows, count);
    return builder_finish(&compiler.builder, rows, count);
}

Program compile_observation(Arena *arena, const Model *model) {
    int count = model->equations.output_count, rows[2 * MAX_STATES];
    int *residuals = rows, *outputs = rows + count;
    Compiler compiler = compiler_begin(arena, model, 2 * count);
    for (int j = 0; j < count; j++)
        outputs[j] = model->equations.outputs[j].value;
    compile_nodes(&compiler, &compiler.given, outputs, count);
    for (int j = 0; j < count; j++)
        residuals[j] = emit_binary(&compiler.builder, OP_SUB, outputs[j], compiler.extra + j);
    for (int j = 0; j < count; j++)
        residuals[j] =
            emit_binary(&compiler.builder, OP_MUL, residuals[j], compiler.extra + count + j);
    for (int j = 0; j < count; j++)
        outputs[j] = emit_affine(&compiler.builder, 1, outputs[j], 0);
    return builder_finish(&compiler.builder, rows, 2 * count);
}

/* The targets are the last inputs. */
static Program finish_with_errors(Compiler *compiler, int *rows, const Affine *units) {
    Builder *builder = &compiler->builder;
    int count = compiler->model->equations.state_count;
    for (int i = 0; i < count; i++)
        rows[i] = emit_binary(builder, OP_SUB, rows[i], builder->program.inputs - count + i);
    for (int i = 0; i < count; i++)
        rows[i] = emit_scaled(builder, 1 / units[i].scale, rows[i], 0);
    return builder_finish(builder, rows, count);
}

Program compile_rate_errors(Arena *arena, const Model *model) {
    int rows[MAX_STATES] = {};
    Compiler compiler = compiler_begin(arena, model, model->equations.state_count);
    compile_rates(&compiler, &compiler.given, rows);
    return finish_with_errors(&compiler, rows, model->scaling.rates);
}

int encoded_start_rows(const Model *model) {
    return point_rows(model) + 1 + model->equations.state_count + model->encoder.features;
}

static void compile_encoder(Compiler *compiler, Point *at) {
    const Model *model = compiler->model;
    Builder *builder = &compiler->builder;
    int states = model->equations.state_count, gates = compiler->extra + 1;
    for (int i = 0; i < model->encoder.features; i++)
        emit_affine(builder, 1, gates + states + i, 0);
    int output = emit_network(builder, &model->encoder);
    for (int i = 0; i < states; i++) {
        if (!model_encodes(model, i)) continue;
        int change = emit_affine(builder, model->scaling.states[i].scale, output++, 0);
        at->states[i] =
            compile_confined(compiler, i, i, emit_mul_add(builder, 1, gates + i, change, i));
    }
}

/* Each `start` line sees the states that the lines of earlier states have set. */
static void compile_start_lines(Compiler *compiler, Point *at) {
    const Equations *eq = &compiler->model->equations;
    Builder *builder = &compiler->builder;
    for (int i = 0; i < eq->state_count; i++) {
        int value = eq->states[i].start, first = compiler->extra;
        if (value == NO_NODE) continue;
        compile_nodes(compiler, at, &value, 1);
        Bounds bounds = eq->states[i].bounds;
        if (isfinite(bounds.low))
            value = emit_binary(builder, OP_MAX, value, emit_number(builder, bounds.low));
        if (isfinite(bounds.high))
            value = emit_binary(builder, OP_MIN, value, emit_number(builder, bounds.high));
        int kept = emit_binary(builder, OP_MUL, emit_affine(builder, -1, first, 1), at->states[i]);
        at->states[i] = emit_mul_add(builder, 1, first, value, kept);
    }
}

Program compile_start(Arena *arena, const Model *model, bool encoded) {
    Compiler compiler =
        compiler_begin(arena, model, encoded ? encoded_start_rows(model) - point_rows(model) : 1);
    Point at = compiler.given;
    if (encoded && model->architecture.encoder_rows) compile_encoder(&compiler, &at);
    compile_start_lines(&compiler, &at);
    return builder_finish(&compiler.builder, at.states, model->equations.state_count);
}

Program compile_start_errors(Arena *arena, const Model *model) {
    int extra = encoded_start_rows(model) - point_rows(model) + model->equations.state_count;
    Compiler compiler = compiler_begin(arena, model, extra);
    Point at = compiler.given;
    compile_encoder(&compiler, &at);
    return finish_with_errors(&compiler, at.states, model->scaling.states);
}
