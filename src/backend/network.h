/* The shape of a network, and where its weights lie in theta. */
#pragma once

#include "base/arena.h"

constexpr int MAX_WIDTH = 4096; /* outputs of a layer */

typedef enum : int { ACTIVATION_SWISH, ACTIVATION_TANH, ACTIVATION_RELU } Activation;

/* y = act(W' [h; g] + b), where h is the layer before and g the features that join here.
 * theta holds W, of shape (inputs, outputs), and then b. */
typedef struct {
    int inputs, outputs;
    const int *joined; /* which of the network's features make up g */
    int joined_count;
    int weights; /* where W starts in theta */
    int x;       /* where [h; g] starts in the network's storage */
    int slopes;  /* where act' starts there */
} Layer;

/* value = shift + scale * standardised */
typedef struct {
    double shift, scale;
} Affine;

/* The last layer is linear. */
typedef struct {
    Layer *layers;
    int layer_count;
    Activation activation;
    int features, outputs;
    int storage;         /* rows that the forward pass keeps for the reverse one */
    const Affine *units; /* of the features and then the outputs; nullptr if they need none */
    int widest;          /* the most rows into or out of a layer */
} Network;

/* Of a feature, or of an output after them. */
static inline Affine network_unit(const Network *network, int index) {
    return network->units ? network->units[index] : (Affine){0, 1};
}

static inline int network_weights(const Network *network) {
    const Layer *last = network->layers + network->layer_count - 1;
    return last->weights + (last->inputs + 1) * last->outputs - network->layers->weights;
}

/* Which features join which layer: bit l of a mask is layer l, where layer 0 is the first. */
typedef struct {
    const int *widths; /* of the hidden layers */
    int depth;
    Activation activation;
    const unsigned *joins; /* a mask for each feature */
    int features, outputs;
} NetworkShape;

/* Lays a network out with its weights from `*theta_size` on, and moves that past them. */
Network network_lay_out(Arena *arena, NetworkShape shape, int *theta_size);
