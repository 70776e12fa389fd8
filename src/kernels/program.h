/* A program: a straight list of instructions over rows. A row holds one number for each lane, and
 * a lane is a sample, a window or a run, so an instruction's dispatch is paid once per row. */
#pragma once

#include "language/tape.h"

constexpr int ROW_BYTES = 128;
constexpr int MAX_LANES = ROW_BYTES / sizeof(float);

/* 32 lanes of float32 or 16 of float64. Only kernels look inside, so other code serves both. */
typedef struct {
    alignas(64) unsigned char bytes[ROW_BYTES];
} Row;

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

/* The last layer is linear. */
typedef struct {
    Layer *layers;
    int layer_count;
    Activation activation;
    int features, outputs;
    int storage; /* rows that the forward pass keeps for the reverse one */
    int widest;  /* the most rows into or out of a layer */
} Network;

/* What an instruction's value depends on; the reverse pass skips what nobody asked for. */
constexpr int VARIES_WITH_STATE = 1;
constexpr int VARIES_WITH_THETA = 2;

/* out, a, b and c are rows of the frame, with these exceptions:
 *   OP_NUMBER  out = shift
 *   OP_PARAM   out = theta[entry]
 *   OP_NET     reads its features from row a on, writes from `out` on, and stores from b on */
typedef struct {
    Op op;
    unsigned varies, features_vary;
    int out, a, b, c, entry;
    double scale, shift;
    const Network *network;
} Instruction;

/* A frame is [inputs | values, ending with the outputs | networks' storage]. */
typedef struct {
    Instruction *code;
    int length;
    int inputs;
    int output, output_count;
    int values; /* inputs and values: the rows that have adjoints */
    int rows;
    int scratch;      /* rows that the reverse pass needs beside the adjoints */
    bool values_only; /* its frames keep nothing for a reverse pass */
} Program;

static inline int network_scratch(const Network *network) {
    return 2 * network->widest + MAX_LANES;
}
