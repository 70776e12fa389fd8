/* Expressions as one list of nodes. A node comes after its operands, and equal nodes are shared. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

constexpr int MAX_STATES = 64;
constexpr int MAX_INPUTS = 64;
constexpr int MAX_NODES = 1 << 17;
constexpr int NO_NODE = -1;

typedef enum : int {
    /* Leaves. For a state, an input or a param, `a` says which; OP_NET is output `b` of net `a`. */
    OP_NUMBER,
    OP_TIME,
    OP_STATE,
    OP_INPUT,
    OP_PARAM,
    OP_NET,
    /* One operand. */
    OP_SQRT,
    OP_EXP,
    OP_LOG,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_ABS,
    OP_SIGN,
    OP_FLOOR,
    /* Two operands. */
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_POW,
    OP_MIN,
    OP_MAX,
    OP_ATAN2,
    /* Only in compiled programs. */
    OP_CONFINE, /* a move from a > 0 to b, bent so that it stays above 0 */
    OP_AFFINE,  /* scale * a + shift */
    OP_MUL_ADD  /* scale * a * b + c */
} Op;

static inline int op_operands(Op op) {
    if (op == OP_AFFINE) return 1;
    return op < OP_SQRT ? 0 : op < OP_ADD ? 1 : op < OP_MUL_ADD ? 2 : 3;
}

/* What a node depends on. Bit i stands for state or input i. */
typedef struct {
    uint64_t states, inputs;
    bool time, params, nets;
} Uses;

Uses uses_union(Uses a, Uses b);

typedef struct {
    Op op;
    int a, b;
    double number;
    Uses uses;
} Node;

typedef struct {
    Arena *arena;
    Node *nodes;
    int count;
    int *table; /* open hashing: node + 1, or 0 */
    size_t table_size;
    bool full;
} Tape;

/* Each returns a node. Once memory or MAX_NODES has run out they return node 0, the number zero. */
int tape_number(Tape *tape, double value);
int tape_leaf(Tape *tape, Op op, int index);
int tape_net(Tape *tape, int net, int output, Uses arguments);
int tape_unary(Tape *tape, Op op, int a);
int tape_binary(Tape *tape, Op op, int a, int b);
int tape_affine(Tape *tape, double scale, int a, double shift);
int tape_sigmoid(Tape *tape, int a);

/* The plain, one-number form of an operator. */
double op_value(Op op, double a, double b);

/* Fills `values` for every node, given those of the leaves other than numbers. */
void tape_evaluate(const Tape *tape, double *values);
