#include "graph/derivative.h"

static int reciprocal(Graph *graph, int a) {
    return graph_div(graph, graph_number(graph, 1), a);
}

/* shift + scale a^2 */
static int quadratic(Graph *graph, double scale, int a, double shift) {
    return graph_affine(graph, scale, graph_mul(graph, a, a), shift);
}

static int unary_slope(Graph *graph, Node node, int y) {
    int a = node.a;
    switch (node.op) {
    case OP_SQRT: return graph_if(graph, y, graph_div(graph, graph_number(graph, 0.5), y), ZERO);
    case OP_EXP: return y;
    case OP_LOG: return reciprocal(graph, a);
    case OP_SIN: return graph_unary(graph, OP_COS, a);
    case OP_COS: return graph_affine(graph, -1, graph_unary(graph, OP_SIN, a), 0);
    case OP_TAN: return quadratic(graph, 1, y, 1);
    case OP_ASIN:
    case OP_ACOS:
        return graph_div(graph, graph_number(graph, node.op == OP_ASIN ? 1 : -1),
                         graph_unary(graph, OP_SQRT, quadratic(graph, -1, a, 1)));
    case OP_ATAN: return reciprocal(graph, quadratic(graph, 1, a, 1));
    case OP_SINH: return graph_unary(graph, OP_COSH, a);
    case OP_COSH: return graph_unary(graph, OP_SINH, a);
    case OP_TANH: return quadratic(graph, -1, y, 1);
    case OP_LOGISTIC: return graph_sub(graph, y, graph_mul(graph, y, y));
    case OP_ABS: return graph_unary(graph, OP_SIGN, a);
    case OP_TABLE: return graph_indexed(graph, OP_TABLE_SLOPE, a, node.index);
    default: return ZERO;
    }
}

/* At a base of 0, the slope by it is 1 for the exponent 1, and otherwise counts as 0. */
static int power_slope(Graph *graph, int a, int b, int y, bool by_exponent) {
    if (by_exponent)
        return graph_if(graph, graph_unary(graph, OP_POSITIVE, a),
                        graph_mul(graph, y, graph_unary(graph, OP_LOG, a)), ZERO);
    int at_zero = graph_if(graph, graph_affine(graph, 1, b, -1), ZERO, graph_number(graph, 1));
    return graph_if(graph, a, graph_div(graph, graph_mul(graph, b, y), a), at_zero);
}

/* With q = a / (2 (a - b)) where the move is bent and 1 elsewhere, the slopes are q - q^2, q^2. */
static int confine_slope(Graph *graph, int a, int b, bool by_end) {
    int half = graph_affine(graph, 0.5, a, 0);
    int q = graph_if(graph, graph_unary(graph, OP_POSITIVE, graph_sub(graph, half, b)),
                     graph_div(graph, half, graph_sub(graph, a, b)), graph_number(graph, 1));
    return by_end ? graph_mul(graph, q, q) : graph_sub(graph, q, graph_mul(graph, q, q));
}

int graph_slope(Graph *graph, int y, int operand) {
    Node node = graph->nodes[y];
    int a = node.a, b = node.b, one = graph_number(graph, 1);
    switch (node.op) {
    case OP_ADD: return one;
    case OP_SUB: return graph_number(graph, operand ? -1 : 1);
    case OP_MUL: return operand ? a : b;
    case OP_DIV:
        return operand ? graph_affine(graph, -1, graph_mul(graph, y, reciprocal(graph, b)), 0)
                       : reciprocal(graph, b);
    case OP_POW: return power_slope(graph, a, b, y, operand);
    case OP_MIN:
    case OP_MAX:
        return graph_if(graph, graph_sub(graph, y, a), operand ? one : ZERO, operand ? ZERO : one);
    case OP_ATAN2:
        return graph_div(graph, operand ? graph_affine(graph, -1, a, 0) : b,
                         graph_add(graph, graph_mul(graph, a, a), graph_mul(graph, b, b)));
    case OP_IF: return graph_if(graph, a, operand == 1 ? one : ZERO, operand == 2 ? one : ZERO);
    case OP_CONFINE: return confine_slope(graph, a, b, operand);
    default: return unary_slope(graph, node, y);
    }
}

/* The derivative of the root in hand by one node. */
typedef struct {
    int node;
    bool gated; /* an `if` may make it 0, and then nothing passes back, not even a NaN */
} Adjoint;

static void pass_back(Graph *graph, Adjoint from, int slope, Adjoint *to) {
    int share = graph_mul(graph, from.node, slope);
    if (from.gated) share = graph_if(graph, from.node, share, ZERO);
    *to = (Adjoint){graph_add(graph, to->node, share), to->gated || from.gated};
}

static void pass_through_network(Graph *graph, Node output, Adjoint from, Adjoint *adjoints) {
    int list = graph->nodes[output.a].a, features = list_length(graph, list);
    int slopes = graph_written(graph, OP_CALL_SLOPES, output.a, NO_NODE, NO_NODE);
    for (int f = features; f-- > 0; list = graph->nodes[list].a)
        pass_back(graph, from, graph_indexed(graph, OP_SLOPE, slopes, output.index * features + f),
                  adjoints + graph->nodes[list].b);
}

static void pass_to_operands(Graph *graph, int index, unsigned wanted, Adjoint *adjoints) {
    Node node = graph->nodes[index];
    if (node.op == OP_OUTPUT) pass_through_network(graph, node, adjoints[index], adjoints);
    for (int i = 0; i < OPERANDS && node.op < OP_LIST; i++) {
        int operand = node.operands[i];
        if (operand == NO_NODE || !(graph->nodes[operand].uses & wanted)) continue;
        pass_back(graph, adjoints[index], graph_slope(graph, index, i), adjoints + operand);
        adjoints[operand].gated |= node.op == OP_IF;
    }
}

/* Reverse mode, root by root, over only the nodes that the root reaches. */
SparseJacobian graph_jacobian(Graph *graph, const int *roots, int count, int variables,
                              bool by_theta) {
    Arena scratch = {};
    Traversal traversal = {.arena = &scratch};
    SparseJacobian jacobian = {.first = NEW(graph->arena, int, count + 1)};
    Adjoint *adjoints = NEW(&scratch, Adjoint, graph->count);
    unsigned wanted = USES_VARIABLE | (by_theta ? USES_THETA | USES_NET : 0);
    for (int r = 0; r < count && !scratch.failed && !graph->arena->failed; r++) {
        traversal_restart(&traversal);
        Nodes reached = traverse(&traversal, graph, roots[r]);
        adjoints[roots[r]].node = graph_number(graph, 1);
        for (int at = reached.count; at-- > 0; adjoints[reached.at[at]] = (Adjoint){}) {
            int index = reached.at[at];
            Node node = graph->nodes[index];
            if (adjoints[index].node == ZERO) continue;
            if (node.op == OP_VARIABLE ? node.index < variables
                                       : by_theta && (node.op == OP_THETA || node.op == OP_OUTPUT))
                (void)PUSH(graph->arena, jacobian.at, jacobian.count,
                           (Partial){index, adjoints[index].node});
            pass_to_operands(graph, index, wanted, adjoints);
        }
        jacobian.first[r + 1] = jacobian.count;
    }
    graph->arena->failed |= scratch.failed;
    arena_free(&scratch);
    return jacobian;
}

int graph_velocity(Graph *graph, int node, const int *velocities, int variables) {
    SparseJacobian gradient = graph_jacobian(graph, &node, 1, variables, false);
    int sum = ZERO;
    for (int e = 0; e < gradient.count; e++)
        sum = graph_add(graph, sum,
                        graph_mul(graph, gradient.at[e].slope,
                                  velocities[node_at(graph, gradient.at[e].source)->index]));
    return sum;
}
