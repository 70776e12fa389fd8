#include "system/expand.h"

#include <stdlib.h>

Expansion expansion_new(Graph *graph, const System *system, int params_at) {
    int size = point_size(system) + system->dose_columns.count;
    Expansion expansion = {system,
                           graph,
                           params_at,
                           .point = NEW(graph->arena, int, size),
                           .guards = NEW(graph->arena, Guard, system->switch_count),
                           .traversal = {.arena = graph->arena}};
    graph->tables = system->tables;
    for (int i = 0; expansion.point && i < size; i++)
        expansion.point[i] = graph_leaf(graph, OP_VARIABLE, i);
    return expansion;
}

/* A param is shift + scale * link(free + offset), which keeps it within its bounds. */
typedef struct {
    enum : int { LINK_IDENTITY, LINK_EXP, LINK_SIGMOID } kind;
    double offset, scale, shift;
} Link;

static Link link_of(const Param *param) {
    double low = param->bounds.low, high = param->bounds.high, initial = param->initial;
    if (isfinite(low) && isfinite(high))
        return (Link){LINK_SIGMOID, log((initial - low) / (high - initial)), high - low, low};
    double bound = isfinite(low) ? low : high;
    if (isfinite(bound)) return (Link){LINK_EXP, 0, initial - bound, bound};
    return (Link){LINK_IDENTITY, 0, initial != 0 ? fabs(initial) : 1, initial};
}

double param_value(const Param *param, double free) {
    Link link = link_of(param);
    double x = free + link.offset;
    if (free == 0) return param->initial;
    return link.shift + link.scale * (link.kind == LINK_EXP       ? exp(x)
                                      : link.kind == LINK_SIGMOID ? 1 / (1 + exp(-x))
                                                                  : x);
}

double param_free(const Param *param, double value) {
    Link link = link_of(param);
    double x = (value - link.shift) / link.scale;
    return (link.kind == LINK_EXP       ? log(x)
            : link.kind == LINK_SIGMOID ? log(x / (1 - x))
                                        : x) -
           link.offset;
}

double param_slope(const Param *param, double free) {
    Link link = link_of(param);
    double x = free + link.offset;
    return link.scale * (link.kind == LINK_EXP       ? exp(x)
                         : link.kind == LINK_SIGMOID ? 0.25 / square(cosh(x / 2))
                                                     : 1);
}

int expand_param(Expansion *expansion, int index) {
    Graph *graph = expansion->graph;
    const Param *param = expansion->system->params + index;
    if (expansion->params && expansion->params[index] != NO_NODE) return expansion->params[index];
    Link link = link_of(param);
    int x = graph_leaf(graph, OP_THETA, expansion->params_at + index);
    if (param->effect != NONE && !graph->arena->failed)
        x = graph_add(graph, x, expansion->point[expansion->system->state_count + param->effect]);
    if (link.kind == LINK_EXP) x = graph_unary(graph, OP_EXP, x);
    if (link.kind == LINK_IDENTITY || link.kind == LINK_EXP)
        return graph_affine(graph, link.scale, x, link.shift);
    /* Not by tanh, which would round a value near the lower bound away. */
    int odds = graph_unary(graph, OP_EXP, graph_affine(graph, -1, x, -link.offset));
    int share = graph_div(graph, graph_number(graph, 1), graph_affine(graph, 1, odds, 1));
    return graph_affine(graph, link.scale, share, link.shift);
}

static int by_value(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

/* NONE if the node is no switch. */
static int switch_number(const System *system, int node) {
    const int *found =
        system->switch_count
            ? bsearch(&node, system->switches, (size_t)system->switch_count, sizeof node, by_value)
            : nullptr;
    return found ? (int)(found - system->switches) : NONE;
}

static int jump(Expansion *expansion, int node, Op op, int argument) {
    int k = switch_number(expansion->system, node);
    if (k != NONE) expansion->guards[k] = (Guard){op, argument};
    return k != NONE && expansion->modes ? expansion->modes[k]
                                         : graph_unary(expansion->graph, op, argument);
}

/* Held past its corner, max(x, 0) could go below 0, so a corner only has a guard. */
static void note_corner(Expansion *expansion, int index, Node node) {
    Graph *graph = expansion->graph;
    int k = switch_number(expansion->system, index);
    if (k == NONE) return;
    expansion->guards[k] =
        node.op == OP_TABLE
            ? (Guard){OP_FLOOR, graph_indexed(graph, OP_TABLE, node.a,
                                              expansion->system->table_count + node.index)}
            : (Guard){OP_POSITIVE, node.op == OP_ABS ? node.a : graph_sub(graph, node.a, node.b)};
}

static int expand_switch(Expansion *expansion, int node, Op op, int a, int b) {
    Graph *graph = expansion->graph;
    switch (op) {
    case OP_CEIL:
        return graph_affine(graph, -1,
                            jump(expansion, node, OP_FLOOR, graph_affine(graph, -1, a, 0)), 0);
    case OP_MOD:
        return graph_sub(
            graph, a, graph_mul(graph, jump(expansion, node, OP_FLOOR, graph_div(graph, a, b)), b));
    case OP_LESS: return jump(expansion, node, OP_POSITIVE, graph_sub(graph, b, a));
    case OP_AT_MOST: return jump(expansion, node, OP_STEP, graph_sub(graph, b, a));
    case OP_GREATER: return jump(expansion, node, OP_POSITIVE, graph_sub(graph, a, b));
    case OP_AT_LEAST: return jump(expansion, node, OP_STEP, graph_sub(graph, a, b));
    case OP_EQUAL:
    case OP_UNEQUAL: {
        int differs =
            graph_unary(graph, OP_ABS, jump(expansion, node, OP_SIGN, graph_sub(graph, a, b)));
        return op == OP_EQUAL ? graph_affine(graph, -1, differs, 1) : differs;
    }
    default: return jump(expansion, node, op, a);
    }
}

static int expand_net(Expansion *expansion, int index, int arguments) {
    const System *system = expansion->system;
    NetCall call = system->calls[index];
    const Net *net = system->nets + call.net;
    for (int i = 0; i < net->term_count; i++)
        arguments = graph_written(expansion->graph, OP_LIST, arguments,
                                  expansion->plain[system->terms[net->terms[i]].value], NO_NODE);
    return graph_indexed(expansion->graph, OP_OUTPUT,
                         graph_indexed(expansion->graph, OP_CALL, arguments, call.net),
                         call.output);
}

static int expand_node(Expansion *expansion, int index) {
    const System *system = expansion->system;
    Graph *graph = expansion->graph;
    Node node = system->graph.nodes[index];
    for (int i = 0; i < OPERANDS; i++)
        if (node.operands[i] != NO_NODE) node.operands[i] = expansion->plain[node.operands[i]];
    int a = node.a, b = node.b;
    if (op_has_corners(node.op)) note_corner(expansion, index, node);
    if (op_switches(node.op)) return expand_switch(expansion, index, node.op, a, b);
    switch (node.op) {
    case OP_NUMBER: return graph_number(graph, node.number);
    case OP_PI: return graph_number(graph, M_PI);
    case OP_STATE: return expansion->point[node.index];
    case OP_TIME: return expansion->point[latent_count(system)];
    case OP_INPUT: return expansion->point[latent_count(system) + 1 + node.index];
    case OP_DOSE: return expansion->point[point_size(system) + node.index];
    case OP_PARAM: return expand_param(expansion, node.index);
    case OP_COLUMN:
    case OP_NAMED: return a;
    case OP_DELAY:
        for (int d = 0; expansion->delayed && d < system->delay_count; d++)
            if (system->delays[d] == index) return expansion->delayed[d];
        return a;
    case OP_LIST: return graph_written(graph, OP_LIST, a, b, NO_NODE);
    /* A system that was derived from another holds plain nodes too. */
    case OP_CALL_SLOPES: return graph_written(graph, node.op, a, NO_NODE, NO_NODE);
    case OP_THETA:
    case OP_TABLE_SLOPE:
    case OP_CALL:
    case OP_OUTPUT:
    case OP_SLOPE: return graph_indexed(graph, node.op, a, node.index);
    case OP_NET: return expand_net(expansion, node.index, a);
    case OP_TABLE:
        return node_at(graph, a)->op == OP_NUMBER
                   ? graph_number(graph, lookup_value(system->tables + node.index, OP_TABLE,
                                                      node_at(graph, a)->number))
                   : graph_indexed(graph, OP_TABLE, a, node.index);
    case OP_NEGATE: return graph_affine(graph, -1, a, 0);
    case OP_LOG10: return graph_affine(graph, M_LOG10E, graph_unary(graph, OP_LOG, a), 0);
    case OP_LOG2: return graph_affine(graph, M_LOG2E, graph_unary(graph, OP_LOG, a), 0);
    case OP_SIGMOID: return graph_sigmoid(graph, a);
    case OP_AND: return graph_mul(graph, a, b);
    case OP_OR: return graph_binary(graph, OP_MAX, a, b);
    case OP_NOT: return graph_affine(graph, -1, a, 1);
    case OP_IF: return graph_if(graph, a, b, node.c);
    default:
        return b == NO_NODE ? graph_unary(graph, node.op, a) : graph_binary(graph, node.op, a, b);
    }
}

int expand(Expansion *expansion, int node) {
    const System *system = expansion->system;
    Arena *arena = expansion->graph->arena;
    for (int i = 0; system->graph.nodes[node].uses & USES_NET && i < system->term_count; i++)
        expand(expansion, system->terms[i].value);
    expansion->plain =
        arena_reserve(arena, expansion->plain, (size_t)system->graph.count, sizeof(int));
    Nodes fresh = traverse(&expansion->traversal, &system->graph, node);
    for (int i = 0; i < fresh.count; i++)
        expansion->plain[fresh.at[i]] = expand_node(expansion, fresh.at[i]);
    return arena->failed ? ZERO : expansion->plain[node];
}

int graph_within(Graph *graph, int node, Bounds bounds) {
    if (isfinite(bounds.low))
        node = graph_binary(graph, OP_MAX, node, graph_number(graph, bounds.low));
    if (isfinite(bounds.high))
        node = graph_binary(graph, OP_MIN, node, graph_number(graph, bounds.high));
    return node;
}

void expand_starts(Expansion *expansion, int applies) {
    const System *system = expansion->system;
    Graph *graph = expansion->graph;
    for (int i = 0; i < system->state_count && !graph->arena->failed; i++) {
        if (system->states[i].start == NO_NODE) continue;
        int value = graph_within(graph, expand(expansion, system->states[i].start),
                                 system->states[i].bounds);
        expansion->point[i] =
            applies == NO_NODE ? value : graph_if(graph, applies, value, expansion->point[i]);
        expansion_restart(expansion);
    }
}
