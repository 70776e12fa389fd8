#include "language/tape.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

constexpr int LARGEST_MULTIPLIED_POWER = 32;

Uses uses_union(Uses a, Uses b) {
    return (Uses){a.states | b.states, a.inputs | b.inputs, a.time || b.time, a.params || b.params,
                  a.nets || b.nets};
}

static int *table_entry(const Tape *tape, const Node *node) {
    uint64_t bits;
    memcpy(&bits, &node->number, sizeof bits);
    Random hash = {bits ^ ((uint64_t)node->op << 48) ^ ((uint64_t)node->a << 24) ^ node->b};
    for (size_t at = random_bits(&hash);; at++) {
        int *entry = tape->table + at % tape->table_size;
        const Node *old = *entry ? tape->nodes + *entry - 1 : nullptr;
        if (!old || (old->op == node->op && old->a == node->a && old->b == node->b &&
                     old->number == node->number))
            return entry;
    }
}

static bool grow_table(Tape *tape) {
    size_t size = 8 * (size_t)tape->count + 256;
    int *table = NEW(tape->arena, int, size);
    if (!table) return false;
    arena_release(tape->arena, tape->table);
    tape->table = table;
    tape->table_size = size;
    for (int i = 0; i < tape->count; i++)
        *table_entry(tape, tape->nodes + i) = i + 1;
    return true;
}

static int intern(Tape *tape, Node node) {
    if (2 * (size_t)tape->count >= tape->table_size && !grow_table(tape)) return 0;
    int *entry = table_entry(tape, &node);
    if (*entry) return *entry - 1;
    tape->full = tape->count == MAX_NODES;
    if (tape->full || !PUSH(tape->arena, tape->nodes, tape->count, node)) return 0;
    return (*entry = tape->count) - 1;
}

int tape_number(Tape *tape, double value) {
    return intern(tape, (Node){.op = OP_NUMBER, .number = value});
}

int tape_leaf(Tape *tape, Op op, int index) {
    Uses uses = {.time = op == OP_TIME, .params = op == OP_PARAM};
    if (op == OP_STATE) uses.states = UINT64_C(1) << index;
    if (op == OP_INPUT) uses.inputs = UINT64_C(1) << index;
    return intern(tape, (Node){.op = op, .a = index, .uses = uses});
}

int tape_net(Tape *tape, int net, int output, Uses arguments) {
    arguments.nets = true;
    return intern(tape, (Node){.op = OP_NET, .a = net, .b = output, .uses = arguments});
}

int tape_unary(Tape *tape, Op op, int a) {
    Node operand = tape->nodes[a];
    if (operand.op == OP_NUMBER) return tape_number(tape, op_value(op, operand.number, 0));
    return intern(tape, (Node){.op = op, .a = a, .uses = operand.uses});
}

/* Multiplying is faster than pow, and holds for a negative base. */
static int whole_power(Tape *tape, int base, int power) {
    if (power < 0)
        return tape_binary(tape, OP_DIV, tape_number(tape, 1), whole_power(tape, base, -power));
    if (power < 2) return power ? base : tape_number(tape, 1);
    int half = whole_power(tape, base, power / 2), even = tape_binary(tape, OP_MUL, half, half);
    return power % 2 ? tape_binary(tape, OP_MUL, even, base) : even;
}

int tape_binary(Tape *tape, Op op, int a, int b) {
    Node left = tape->nodes[a], right = tape->nodes[b];
    if (left.op == OP_NUMBER && right.op == OP_NUMBER)
        return tape_number(tape, op_value(op, left.number, right.number));
    if (right.op == OP_NUMBER) {
        double number = right.number;
        if ((op == OP_ADD && number == 0) || (op == OP_MUL && number == 1)) return a;
        if (op == OP_POW && number == 0.5) return tape_unary(tape, OP_SQRT, a);
        if (op == OP_POW && number == floor(number) && fabs(number) <= LARGEST_MULTIPLIED_POWER)
            return whole_power(tape, a, (int)number);
    }
    return intern(tape,
                  (Node){.op = op, .a = a, .b = b, .uses = uses_union(left.uses, right.uses)});
}

int tape_affine(Tape *tape, double scale, int a, double shift) {
    int scaled = tape_binary(tape, OP_MUL, a, tape_number(tape, scale));
    return tape_binary(tape, OP_ADD, scaled, tape_number(tape, shift));
}

/* 1 / (1 + exp(-a)), in a form whose derivative never overflows. */
int tape_sigmoid(Tape *tape, int a) {
    return tape_affine(tape, 0.5, tape_unary(tape, OP_TANH, tape_affine(tape, 0.5, a, 0)), 0.5);
}

double op_value(Op op, double a, double b) {
    switch (op) {
    case OP_SQRT: return sqrt(a);
    case OP_EXP: return exp(a);
    case OP_LOG: return log(a);
    case OP_SIN: return sin(a);
    case OP_COS: return cos(a);
    case OP_TAN: return tan(a);
    case OP_ASIN: return asin(a);
    case OP_ACOS: return acos(a);
    case OP_ATAN: return atan(a);
    case OP_SINH: return sinh(a);
    case OP_COSH: return cosh(a);
    case OP_TANH: return tanh(a);
    case OP_ABS: return fabs(a);
    case OP_SIGN: return (a > 0) - (a < 0);
    case OP_FLOOR: return floor(a);
    case OP_ADD: return a + b;
    case OP_SUB: return a - b;
    case OP_MUL: return a * b;
    case OP_DIV: return a / b;
    case OP_POW: return pow(a, b);
    case OP_MIN: return b < a ? b : a;
    case OP_MAX: return b > a ? b : a;
    case OP_ATAN2: return atan2(a, b);
    case OP_CONFINE: return b < a / 2 ? a * a / (4 * (a - b)) : b;
    default: return NAN;
    }
}

void tape_evaluate(const Tape *tape, double *values) {
    for (int i = 0; i < tape->count; i++) {
        const Node *node = tape->nodes + i;
        if (node->op == OP_NUMBER) values[i] = node->number;
        if (op_operands(node->op)) values[i] = op_value(node->op, values[node->a], values[node->b]);
    }
}
