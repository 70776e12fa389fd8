#include "backend/unroll.h"

/* A long sum is taken in chains of this many terms, which do not wait for each other. */
constexpr int CHAIN = 5;

static int activated(Graph *graph, Activation activation, int z) {
    if (activation == ACTIVATION_RELU) return graph_binary(graph, OP_MAX, z, ZERO);
    if (activation == ACTIVATION_SWISH)
        return graph_mul(graph, z, graph_unary(graph, OP_LOGISTIC, z));
    return graph_affine(graph, 2, graph_unary(graph, OP_LOGISTIC, graph_add(graph, z, z)), -1);
}

/* Of the inputs [from, to), where the last of all stands for the bias. */
static int weighted_sum(Graph *graph, const Layer *layer, const int *x, int unit, int from,
                        int to) {
    if (to - from > CHAIN) {
        int middle = (from + to) / 2, left = weighted_sum(graph, layer, x, unit, from, middle);
        return graph_add(graph, left, weighted_sum(graph, layer, x, unit, middle, to));
    }
    int sum = ZERO;
    for (int i = to; i-- > from;) {
        int weight = graph_leaf(graph, OP_THETA, layer->weights + i * layer->outputs + unit);
        sum = graph_add(graph, sum, i < layer->inputs ? graph_mul(graph, x[i], weight) : weight);
    }
    return sum;
}

/* Returns the list of its outputs. */
static int unroll_call(Graph *graph, const Network *network, int list) {
    int features[network->features + 1], x[network->widest], y[network->widest];
    const Layer *last = network->layers + network->layer_count - 1;
    list_items(graph, list, features);
    for (int f = 0; f < network->features; f++) {
        Affine unit = network_unit(network, f);
        features[f] = graph_affine(graph, 1 / unit.scale, features[f], -unit.shift / unit.scale);
    }
    for (const Layer *layer = network->layers; layer <= last; layer++) {
        for (int i = 0; i < layer->joined_count; i++)
            x[layer->inputs - layer->joined_count + i] = features[layer->joined[i]];
        for (int o = 0; o < layer->outputs; o++)
            y[o] = weighted_sum(graph, layer, x, o, 0, layer->inputs + 1);
        for (int o = 0; o < layer->outputs; o++) {
            Affine unit = layer == last ? network_unit(network, network->features + o) : (Affine){};
            x[o] = layer == last ? graph_affine(graph, unit.scale, y[o], unit.shift)
                                 : activated(graph, network->activation, y[o]);
        }
    }
    return graph_list(graph, x, network->outputs);
}

static int unroll_node(Graph *graph, Node node, const void *networks) {
    if (node.op == OP_CALL)
        return unroll_call(graph, (const Network *)networks + node.index, node.a);
    if (node.op != OP_OUTPUT) return NO_NODE;
    int list = node.a;
    for (int later = list_length(graph, list) - 1 - node.index; later > 0; later--)
        list = node_at(graph, list)->a;
    return node_at(graph, list)->b;
}

void unroll_networks(Graph *graph, const Network *networks, int *roots, int count) {
    graph_rewrite(graph, unroll_node, networks, roots, count);
}
