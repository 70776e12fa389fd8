/* Expressions as one directed acyclic graph. A node comes after its operands, and equal nodes are
 * shared. Every `int` that stands for an expression is a node. */
#pragma once

#include "base/arena.h"
#include "graph/operators.h"

constexpr int NO_NODE = -1;
constexpr int ZERO = 0; /* the first node of every graph */
constexpr int OPERANDS = 3;

/* What a node depends on, a bit each. */
enum : unsigned {
    USES_VARIABLE = 1, /* a plain variable, or a state */
    USES_TIME = 2,
    USES_INPUT = 4,
    USES_DOSE = 8,
    USES_THETA = 16, /* an entry of theta, or a param */
    USES_NET = 32
};

typedef struct {
    Op op;
    union {
        struct {
            int a, b, c;
        };
        int operands[OPERANDS]; /* NO_NODE where there is none */
    };
    int index;
    unsigned uses;
    double number;
} Node;

typedef struct {
    Arena *arena;
    Node *nodes;
    int count;
    int *slots; /* open hashing: node + 1, or 0 */
    size_t slot_count;
    const Lookup *tables;
} Graph;

/* Failure shows in the arena, and from then on every new node is ZERO. */
Graph graph_new(Arena *arena);
Graph graph_copy(Arena *arena, const Graph *graph);

/* These keep what they are given as it is. */
int graph_number(Graph *graph, double value);
int graph_leaf(Graph *graph, Op op, int index);
int graph_indexed(Graph *graph, Op op, int a, int index);
int graph_written(Graph *graph, Op op, int a, int b, int c);
int graph_list(Graph *graph, const int *items, int count);

/* These take plain operators, and simplify. */
int graph_unary(Graph *graph, Op op, int a);
int graph_binary(Graph *graph, Op op, int a, int b);
int graph_if(Graph *graph, int condition, int yes, int no);
int graph_affine(Graph *graph, double scale, int a, double shift);
int graph_sigmoid(Graph *graph, int a);

static inline int graph_add(Graph *graph, int a, int b) {
    return graph_binary(graph, OP_ADD, a, b);
}
static inline int graph_sub(Graph *graph, int a, int b) {
    return graph_binary(graph, OP_SUB, a, b);
}
static inline int graph_mul(Graph *graph, int a, int b) {
    return graph_binary(graph, OP_MUL, a, b);
}
static inline int graph_div(Graph *graph, int a, int b) {
    return graph_binary(graph, OP_DIV, a, b);
}

static inline const Node *node_at(const Graph *graph, int node) {
    return graph->nodes + node;
}

int list_length(const Graph *graph, int list);
void list_items(const Graph *graph, int list, int *items);

/* Whether nodes of two graphs are written alike. */
bool graph_same_expression(const Graph *graph, int node, const Graph *other, int other_node);

/* What replaces a node whose operands have been replaced; NO_NODE keeps it. */
typedef int Rewrite(Graph *graph, Node node, const void *context);
void graph_rewrite(Graph *graph, Rewrite *rule, const void *context, int *roots, int count);

/* Replaces each root by the same expression with `variables[i]` for variable i. */
void graph_substitute(Graph *graph, const int *variables, int *roots, int count);

/* Fills `values` for every node of a plain graph. Networks' outputs keep the values that they have,
 * and with no `theta` its entries are 0. */
void graph_evaluate(const Graph *graph, const double *variables, const double *theta,
                    double *values);
