#include "graph/graph.h"

#include "base/random.h"
#include "graph/traversal.h"

#include <string.h>

constexpr int LARGEST_MULTIPLIED_POWER = 32;

static bool same_node(const Node *a, const Node *b) {
    return a->op == b->op && a->a == b->a && a->b == b->b && a->c == b->c && a->index == b->index &&
           (a->number == b->number || (isnan(a->number) && isnan(b->number)));
}

static int *slot_of(const Graph *graph, const Node *node) {
    uint64_t bits;
    memcpy(&bits, &(double){node->number + 0.}, sizeof bits);
    const int parts[] = {node->op, node->a, node->b, node->c, node->index};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        bits = bits * 0x100000001b3 + (unsigned)parts[i];
    for (size_t at = random_bits(&(Random){bits});; at++) {
        int *slot = graph->slots + at % graph->slot_count;
        if (!*slot || same_node(graph->nodes + *slot - 1, node)) return slot;
    }
}

static bool grow_slots(Graph *graph) {
    size_t count = 8 * (size_t)graph->count + 256;
    int *slots = NEW(graph->arena, int, count);
    if (!slots) return false;
    arena_release(graph->arena, graph->slots);
    graph->slots = slots;
    graph->slot_count = count;
    for (int i = 0; i < graph->count; i++)
        *slot_of(graph, graph->nodes + i) = i + 1;
    return true;
}

static unsigned own_uses(Op op) {
    switch (op) {
    case OP_VARIABLE:
    case OP_STATE: return USES_VARIABLE;
    case OP_DELAY:
    case OP_TIME: return USES_TIME;
    case OP_INPUT: return USES_INPUT;
    case OP_DOSE: return USES_DOSE;
    case OP_THETA:
    case OP_PARAM: return USES_THETA;
    case OP_CALL:
    case OP_NET: return USES_NET;
    default: return 0;
    }
}

static int intern(Graph *graph, Node node) {
    if (graph->arena->failed) return ZERO;
    if (2 * (size_t)graph->count >= graph->slot_count && !grow_slots(graph)) return ZERO;
    int *slot = slot_of(graph, &node);
    if (*slot) return *slot - 1;
    node.uses = own_uses(node.op);
    for (int i = 0; i < OPERANDS; i++)
        if (node.operands[i] != NO_NODE) node.uses |= graph->nodes[node.operands[i]].uses;
    if (!PUSH(graph->arena, graph->nodes, graph->count, node)) return ZERO;
    return (*slot = graph->count) - 1;
}

Graph graph_new(Arena *arena) {
    static Node zero = {.operands = {NO_NODE, NO_NODE, NO_NODE}};
    Graph graph = {.arena = arena};
    graph_number(&graph, 0);
    return arena->failed ? (Graph){.arena = arena, .nodes = &zero, .count = 1} : graph;
}

Graph graph_copy(Arena *arena, const Graph *graph) {
    Graph copy = *graph;
    copy.arena = arena;
    copy.nodes = CLONE(arena, Node, graph->nodes, graph->count);
    copy.slots = CLONE(arena, int, graph->slots, graph->slot_count);
    return arena->failed ? graph_new(arena) : copy;
}

int graph_number(Graph *graph, double value) {
    return intern(graph, (Node){.operands = {NO_NODE, NO_NODE, NO_NODE}, .number = value});
}

int graph_leaf(Graph *graph, Op op, int index) {
    return graph_indexed(graph, op, NO_NODE, index);
}

int graph_indexed(Graph *graph, Op op, int a, int index) {
    return intern(graph, (Node){op, .operands = {a, NO_NODE, NO_NODE}, .index = index});
}

int graph_written(Graph *graph, Op op, int a, int b, int c) {
    return intern(graph, (Node){op, .operands = {a, b, c}});
}

int graph_list(Graph *graph, const int *items, int count) {
    int list = NO_NODE;
    for (int i = 0; i < count; i++)
        list = graph_written(graph, OP_LIST, list, items[i], NO_NODE);
    return list;
}

int list_length(const Graph *graph, int list) {
    int length = 0;
    for (; list > ZERO; list = graph->nodes[list].a)
        length++;
    return length;
}

void list_items(const Graph *graph, int list, int *items) {
    for (int at = list_length(graph, list); at-- > 0; list = graph->nodes[list].a)
        items[at] = graph->nodes[list].b;
}

static bool is_number(const Graph *graph, int node, double value) {
    return graph->nodes[node].op == OP_NUMBER && graph->nodes[node].number == value;
}

int graph_unary(Graph *graph, Op op, int a) {
    Node operand = graph->nodes[a];
    if (operand.op == OP_NUMBER) return graph_number(graph, op_value(op, operand.number, 0, 0));
    return graph_written(graph, op, a, NO_NODE, NO_NODE);
}

/* Multiplying is faster than pow, and holds for a negative base. */
static int whole_power(Graph *graph, int base, int power) {
    if (power < 0)
        return graph_div(graph, graph_number(graph, 1), whole_power(graph, base, -power));
    if (power < 2) return power ? base : graph_number(graph, 1);
    int half = whole_power(graph, base, power / 2), even = graph_mul(graph, half, half);
    return power % 2 ? graph_mul(graph, even, base) : even;
}

static int power(Graph *graph, int base, int exponent) {
    Node node = graph->nodes[exponent];
    if (is_number(graph, exponent, 0.5)) return graph_unary(graph, OP_SQRT, base);
    if (is_number(graph, exponent, floor(node.number)) &&
        fabs(node.number) <= LARGEST_MULTIPLIED_POWER)
        return whole_power(graph, base, (int)node.number);
    return graph_written(graph, OP_POW, base, exponent, NO_NODE);
}

/* A number goes last in a sum or a product, so the backends look for it in one place. */
int graph_binary(Graph *graph, Op op, int a, int b) {
    Node left = graph->nodes[a], right = graph->nodes[b];
    if (left.op == OP_NUMBER && right.op == OP_NUMBER)
        return graph_number(graph, op_value(op, left.number, right.number, 0));
    if (left.op == OP_NUMBER && (op == OP_ADD || op == OP_MUL))
        return graph_binary(graph, op, b, a);
    if (op == OP_SUB && right.op == OP_NUMBER)
        return graph_add(graph, a, graph_number(graph, -right.number));
    if (op == OP_SUB && left.op == OP_NUMBER) return graph_affine(graph, -1, b, left.number);
    if (op == OP_ADD && b == ZERO) return a;
    if (op == OP_MUL && b == ZERO) return ZERO;
    if ((op == OP_MUL || op == OP_DIV) && is_number(graph, b, 1)) return a;
    if (op == OP_MUL && is_number(graph, b, -1) && left.op == OP_MUL &&
        graph->nodes[left.b].op == OP_NUMBER)
        return graph_affine(graph, -graph->nodes[left.b].number, left.a, 0);
    return op == OP_POW ? power(graph, a, b) : graph_written(graph, op, a, b, NO_NODE);
}

int graph_if(Graph *graph, int condition, int yes, int no) {
    if (yes == no || condition == ZERO) return no;
    if (graph->nodes[condition].op == OP_NUMBER) return yes;
    return graph_written(graph, OP_IF, condition, yes, no);
}

int graph_affine(Graph *graph, double scale, int a, double shift) {
    int scaled = graph_mul(graph, a, graph_number(graph, scale));
    return graph_add(graph, scaled, graph_number(graph, shift));
}

/* 1 / (1 + exp(-a)), in a form whose derivative never overflows. */
int graph_sigmoid(Graph *graph, int a) {
    return graph_affine(graph, 0.5, graph_unary(graph, OP_TANH, graph_affine(graph, 0.5, a, 0)),
                        0.5);
}

/* Down the left in a loop, as a long sum leans that way. A name stands for itself. */
bool graph_same_expression(const Graph *graph, int node, const Graph *other, int other_node) {
    for (; node != NO_NODE && other_node != NO_NODE;
         node = graph->nodes[node].a, other_node = other->nodes[other_node].a) {
        const Node *a = graph->nodes + node, *b = other->nodes + other_node;
        if (a->op != b->op || a->index != b->index || a->number != b->number ||
            !graph_same_expression(graph, a->b, other, b->b) ||
            !graph_same_expression(graph, a->c, other, b->c))
            return false;
        if (a->op == OP_NAMED) return true;
    }
    return node == other_node;
}

void graph_rewrite(Graph *graph, Rewrite *rule, const void *context, int *roots, int count) {
    Traversal traversal = {.arena = graph->arena};
    int *image = NEW(graph->arena, int, graph->count);
    for (int r = 0; r < count; r++)
        traverse(&traversal, graph, roots[r]);
    if (graph->arena->failed) return;
    for (int i = 0; i < traversal.count && !graph->arena->failed; i++) {
        Node node = graph->nodes[traversal.order[i]];
        for (int k = 0; k < OPERANDS; k++)
            if (node.operands[k] != NO_NODE) node.operands[k] = image[node.operands[k]];
        int replaced = rule(graph, node, context);
        image[traversal.order[i]] = replaced == NO_NODE ? intern(graph, node) : replaced;
    }
    for (int r = 0; r < count; r++)
        roots[r] = image[roots[r]];
    arena_release(graph->arena, image);
}

static int substituted(Graph *, Node node, const void *variables) {
    return node.op == OP_VARIABLE ? ((const int *)variables)[node.index] : NO_NODE;
}

void graph_substitute(Graph *graph, const int *variables, int *roots, int count) {
    graph_rewrite(graph, substituted, variables, roots, count);
}

void graph_evaluate(const Graph *graph, const double *variables, const double *theta,
                    double *values) {
    for (int i = 0; i < graph->count; i++) {
        const Node *node = graph->nodes + i;
        double in[OPERANDS] = {};
        for (int k = 0; k < OPERANDS; k++)
            if (node->operands[k] != NO_NODE) in[k] = values[node->operands[k]];
        switch (node->op) {
        case OP_NUMBER: values[i] = node->number; break;
        case OP_VARIABLE: values[i] = variables[node->index]; break;
        case OP_THETA: values[i] = theta ? theta[node->index] : 0; break;
        case OP_TABLE:
        case OP_TABLE_SLOPE:
            values[i] = lookup_value(graph->tables + node->index, node->op, in[0]);
            break;
        case OP_OUTPUT: break;
        default: values[i] = op_value(node->op, in[0], in[1], in[2]);
        }
    }
}
