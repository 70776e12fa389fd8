#include "backend/compile.h"

#include "base/numbers.h"
#include "graph/derivative.h"

#include <string.h>

/* What is known of a node. */
typedef struct {
    int readers;
    int row;    /* NO_ROW until it is emitted */
    int output; /* the row that it should be written to, or NO_ROW */
    int store;  /* of a call: counted from the start of the storage */
    int slopes[OPERANDS];
    unsigned varies;
    bool absorbed; /* a product that is part of its one reader's instruction */
} Slot;

typedef struct {
    Instruction *at;
    int count;
} Code;

typedef struct {
    Arena *scratch;
    Graph *graph;
    Compilation settings;
    Slot *slots;
    Code constants, body;
    int rows, storage, scratch_rows;
    bool in_slopes; /* nothing passes back through what is emitted now */
} Compiler;

/* Of a function; the reverse pass knows arithmetic by itself. */
static bool keeps_slopes(Op op) {
    return op >= OP_DIV && op < OP_LIST;
}

static int take_rows(Compiler *self, int count) {
    return (self->rows += count) - count;
}

/* For `node`, whose dependence it takes. */
static int emit_at(Compiler *self, int node, int out, Instruction in) {
    Code *code = node_at(self->graph, node)->uses & USES_VARIABLE ? &self->body : &self->constants;
    in.out = out;
    in.varies = self->in_slopes ? 0 : self->slots[node].varies;
    memcpy(in.slopes, self->slots[node].slopes, sizeof in.slopes); /* nodes, until the end */
    (void)PUSH(self->scratch, code->at, code->count, in);
    return out;
}

static int emit(Compiler *self, int node, Instruction in) {
    int wanted = self->slots[node].output;
    return emit_at(self, node, wanted == NO_ROW ? take_rows(self, 1) : wanted, in);
}

/* Numbers are emitted only where an instruction cannot absorb them. */
static int row_of(Compiler *self, int node) {
    if (node == NO_NODE) return 0;
    Slot *slot = self->slots + node;
    if (slot->row == NO_ROW)
        slot->row =
            emit(self, node, (Instruction){OP_NUMBER, .shift = node_at(self->graph, node)->number});
    return slot->row;
}

static int emit_call(Compiler *self, int index, Node call) {
    const Network *network = self->settings.networks + call.index;
    int first = take_rows(self, network->features), list = call.a;
    for (int f = network->features; f-- > 0; list = node_at(self->graph, list)->a) {
        int feature = node_at(self->graph, list)->b;
        Affine unit = network_unit(network, f);
        emit_at(self, feature, first + f,
                (Instruction){OP_AFFINE, .a = row_of(self, feature), .scale = 1 / unit.scale,
                              .shift = -unit.shift / unit.scale});
    }
    self->slots[index].store = self->storage;
    self->storage += network->storage;
    self->scratch_rows = max_int(self->scratch_rows, network_scratch(network));
    return emit_at(self, index, take_rows(self, network->outputs),
                   (Instruction){OP_CALL, .features_vary = self->slots[call.a].varies, .a = first,
                                 .b = self->slots[index].store, .network = network});
}

static int emit_of_network(Compiler *self, int index, Node node) {
    const Node *call =
        node_at(self->graph, node.op == OP_SLOPE ? node_at(self->graph, node.a)->a : node.a);
    const Network *network = self->settings.networks + call->index;
    int features = network->features,
        weights = self->settings.by_weights ? network_weights(network) : 0;
    if (node.op == OP_CALL_SLOPES)
        return emit_at(self, index, take_rows(self, network->outputs * (features + weights)),
                       (Instruction){OP_CALL_SLOPES, .b = self->slots[node.a].store,
                                     .entry = weights, .network = network});
    int output = node.op == OP_SLOPE ? node.index / features : node.index;
    int row = self->slots[node.a].row + node.index + (node.op == OP_SLOPE ? output * weights : 0);
    Affine unit = network_unit(network, features + output);
    if (node.op == OP_SLOPE)
        unit = (Affine){0, unit.scale / network_unit(network, node.index % features).scale};
    if (unit.scale == 1 && unit.shift == 0) return row;
    return emit(self, index,
                (Instruction){OP_AFFINE, .a = row, .scale = unit.scale, .shift = unit.shift});
}

static Instruction arithmetic(Compiler *self, Node node) {
    const Node *right = node_at(self->graph, node.b);
    if (right->op == OP_NUMBER && node.op == OP_MUL)
        return (Instruction){OP_AFFINE, .a = row_of(self, node.a), .scale = right->number};
    if (!self->slots[node.a].absorbed && !self->slots[node.b].absorbed)
        return right->op == OP_NUMBER
                   ? (Instruction){OP_AFFINE, .a = row_of(self, node.a), .scale = 1,
                                   .shift = right->number}
                   : (Instruction){node.op, .a = row_of(self, node.a), .b = row_of(self, node.b)};
    bool on_right = self->slots[node.b].absorbed;
    const Node *product = on_right ? right : node_at(self->graph, node.a),
               *factor = node_at(self->graph, product->b);
    int a = row_of(self, product->a);
    if (right->op == OP_NUMBER && factor->op == OP_NUMBER)
        return (Instruction){OP_AFFINE, .a = a, .scale = factor->number, .shift = right->number};
    int b = row_of(self, product->b);
    return (Instruction){OP_MUL_ADD, .a = a, .b = b, .c = row_of(self, on_right ? node.a : node.b),
                         .scale = node.op == OP_SUB ? -1 : 1};
}

static int emit_node(Compiler *self, int index) {
    Node node = self->graph->nodes[index];
    switch (node.op) {
    case OP_NUMBER:
    case OP_LIST: return self->slots[index].row;
    case OP_VARIABLE: return node.index;
    case OP_THETA: return emit(self, index, (Instruction){OP_THETA, .entry = node.index});
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        return self->slots[index].absorbed ? NO_ROW : emit(self, index, arithmetic(self, node));
    case OP_CALL: return emit_call(self, index, node);
    case OP_OUTPUT:
    case OP_CALL_SLOPES:
    case OP_SLOPE: return emit_of_network(self, index, node);
    default:
        Instruction in = {node.op};
        in.a = row_of(self, node.a), in.b = row_of(self, node.b), in.c = row_of(self, node.c);
        if (node.op == OP_TABLE || node.op == OP_TABLE_SLOPE)
            in.table = self->graph->tables + node.index;
        return emit(self, index, in);
    }
}

static void note_nodes(Compiler *self, Nodes nodes) {
    self->slots =
        arena_reserve(self->scratch, self->slots, (size_t)self->graph->count, sizeof(Slot));
    for (int i = 0; i < nodes.count && !self->scratch->failed; i++) {
        const Node *node = node_at(self->graph, nodes.at[i]);
        Slot slot = {.row = NO_ROW, .output = NO_ROW, .slopes = {NO_NODE, NO_NODE, NO_NODE}};
        if (node->op == OP_THETA || node->op == OP_CALL) slot.varies = VARIES_WITH_THETA;
        if (node->op == OP_VARIABLE && node->index < self->settings.states)
            slot.varies = VARIES_WITH_STATE;
        for (int k = 0; k < OPERANDS; k++) {
            if (node->operands[k] == NO_NODE) continue;
            self->slots[node->operands[k]].readers++;
            slot.varies |= self->slots[node->operands[k]].varies;
        }
        self->slots[nodes.at[i]] = slot;
    }
}

static void note_root(Compiler *self, Traversal *traversal, int root) {
    note_nodes(self, traverse(traversal, self->graph, root));
    if (!self->scratch->failed) self->slots[root].readers++;
}

static void note_slopes(Compiler *self, Traversal *traversal) {
    for (int i = 0, count = traversal->count; i < count; i++)
        for (int k = 0; k < OPERANDS && !self->scratch->failed; k++) {
            int index = traversal->order[i], operand = node_at(self->graph, index)->operands[k];
            if (!keeps_slopes(node_at(self->graph, index)->op) || operand == NO_NODE ||
                !self->slots[operand].varies)
                continue;
            int slope = graph_slope(self->graph, index, k);
            if (slope == ZERO) continue;
            note_root(self, traversal, slope);
            self->slots[index].slopes[k] = slope;
        }
}

/* A product that is only added or subtracted, once, gets no row: that becomes a multiply-add. */
static void absorb_products(Compiler *self, const Traversal *traversal) {
    for (int i = 0; i < traversal->count; i++) {
        const Node *sum = node_at(self->graph, traversal->order[i]);
        const int operands[] = {sum->b, sum->a};
        for (int k = 0; k < (sum->op == OP_ADD ? 2 : sum->op == OP_SUB); k++) {
            const Node *node = node_at(self->graph, operands[k]);
            Slot *slot = self->slots + operands[k];
            if ((slot->absorbed = node->op == OP_MUL && slot->readers == 1 &&
                                  !((node->uses ^ sum->uses) & USES_VARIABLE)))
                break;
        }
    }
}

static void emit_range(Compiler *self, const int *order, int from, int to) {
    for (int i = from; i < to; i++)
        self->slots[order[i]].row = emit_node(self, order[i]);
}

static void emit_outputs(Compiler *self, const int *order, int length, const int *roots,
                         int count) {
    int *rows = self->settings.rows, first = take_rows(self, rows ? 0 : count);
    for (int i = 0; !rows && i < count; i++)
        self->slots[roots[i]].output = first + i;
    emit_range(self, order, 0, length);
    for (int i = 0; i < count; i++) {
        int row = row_of(self, roots[i]);
        if (rows)
            rows[i] = row;
        else if (row != first + i)
            emit_at(self, roots[i], first + i, (Instruction){OP_AFFINE, .a = row, .scale = 1});
    }
}

static Program assemble(Compiler *self, Arena *arena, int outputs_end, int count) {
    const Code *parts[] = {&self->constants, &self->body};
    for (int i = 0; i < self->constants.count + self->body.count; i++)
        for (int k = 0; k < OPERANDS; k++) { /* which may add a number to the constants */
            int at = i < self->body.count ? i : i - self->body.count,
                node = parts[i < self->body.count]->at[at].slopes[k];
            int row = node == NO_NODE ? NO_ROW : row_of(self, node);
            parts[i < self->body.count]->at[at].slopes[k] = row;
        }
    Program program = {.code = NEW(arena, Instruction, self->constants.count + self->body.count),
                       .constants = self->constants.count,
                       .outputs_end = self->constants.count + outputs_end,
                       .inputs = self->settings.inputs,
                       .output = self->settings.inputs,
                       .output_count = count,
                       .values = self->rows,
                       .rows = self->rows + self->storage,
                       .scratch = self->scratch_rows};
    for (int p = 0; program.code && p < COUNT_OF(parts); p++)
        for (int i = 0; i < parts[p]->count; i++) {
            Instruction in = parts[p]->at[i];
            if (in.op == OP_CALL || in.op == OP_CALL_SLOPES) in.b += program.values;
            program.code[program.length++] = in;
        }
    return program;
}

Program compile(Arena *arena, Graph *graph, Compilation settings, const int *roots, int count) {
    Arena scratch = {.failed = arena->failed || graph->arena->failed};
    Compiler self = {&scratch, graph, settings, .rows = settings.inputs};
    Traversal traversal = {.arena = &scratch};
    Program program = {.inputs = settings.inputs};
    for (int i = 0; i < count && !scratch.failed; i++)
        note_root(&self, &traversal, roots[i]);
    int length = traversal.count;
    if (settings.reversible) note_slopes(&self, &traversal);
    if (!scratch.failed && !graph->arena->failed) {
        absorb_products(&self, &traversal);
        emit_outputs(&self, traversal.order, length, roots, count);
        int outputs_end = self.body.count;
        self.in_slopes = true;
        emit_range(&self, traversal.order, length, traversal.count);
        program = assemble(&self, arena, outputs_end, count);
    }
    arena->failed |= scratch.failed || graph->arena->failed;
    arena_free(&scratch);
    return program;
}

Program program_for_values(Arena *arena, Program program) {
    program.code = CLONE(arena, Instruction, program.code, program.length = program.outputs_end);
    for (int i = 0; program.code && i < program.length; i++)
        if (program.code[i].op == OP_CALL) program.code[i].b = program.values;
    program.values_only = true;
    return program;
}

Program program_slice(Arena *arena, Program program, int output) {
    bool *live = NEW(arena, bool, program.values);
    Instruction *code = NEW(arena, Instruction, program.outputs_end),
                *first = code + program.outputs_end;
    if (arena->failed) return program;
    live[program.output + output] = true;
    for (int at = program.outputs_end - 1; at >= 0; at--) {
        const Instruction *in = program.code + at;
        bool calls = in->op == OP_CALL;
        if (!memchr(live + in->out, true, calls ? in->network->outputs : 1)) continue;
        if (calls)
            memset(live + in->a, true, (size_t)in->network->features);
        else /* an operand that it lacks is row 0, which is an input */
            live[in->a] = live[in->b] = live[in->c] = true;
        *--first = *in;
    }
    program.length = program.outputs_end -= (int)(first - code);
    program.code = CLONE(arena, Instruction, first, program.length);
    arena_release(arena, code);
    arena_release(arena, live);
    return program;
}
