#include "backend/network.h"

#include "base/numbers.h"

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
