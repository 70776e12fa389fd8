/* A network's forward and reverse passes. */
#pragma once

#include "backend/product.h"
#include "backend/rows.h"
#include "backend/transpose.h"

static void layer_forward(const Layer *layer, Finish finish, const real *theta, const Row *x,
                          Row *y, Row *slopes, int lanes) {
    const real *w = theta + layer->weights;
    Product p = {.a = w,
                 .a_row = 1,
                 .a_depth = layer->outputs,
                 .b = x,
                 .c = (real *)y,
                 .c_row = LANES,
                 .rows = layer->outputs,
                 .columns = lanes,
                 .depth = layer->inputs,
                 .bias = w + layer->inputs * layer->outputs,
                 .slopes = slopes};
    switch (finish) {
    case FINISH_SWISH: product(p, FINISH_SWISH); break;
    case FINISH_TANH: product(p, FINISH_TANH); break;
    case FINISH_RELU: product(p, FINISH_RELU); break;
    default: product(p, FINISH_BIAS);
    }
}

static void network_forward(const Network *network, const real *theta, const Row *features,
                            Row *storage, Row *outputs, bool values_only, int lanes) {
    const Layer *last = network->layers + network->layer_count - 1;
    bool sloped = !values_only && network->activation != ACTIVATION_RELU;
    for (const Layer *layer = network->layers; layer <= last; layer++) {
        Row *x = storage + layer->x, *joined = x + layer->inputs - layer->joined_count;
        for (int i = 0; i < layer->joined_count; i++)
            EACH_VECTOR (v, lanes) {
                vectors(joined + i)[v] = read_vectors(features + layer->joined[i])[v];
            }
        if (layer == last)
            layer_forward(layer, FINISH_BIAS, theta, x, outputs, nullptr, lanes);
        else
            layer_forward(layer, (Finish)network->activation, theta, x, storage + layer[1].x,
                          sloped ? storage + layer->slopes : nullptr, lanes);
    }
}

/* A layer with few outputs would leave most of the tile idle, so it takes dot products instead. */
INLINE void add_narrow_gradient(int inputs, int outputs, const Row *x, const Row *delta, real *dw) {
    Row ones;
    fill_row(&ones, 1);
    for (int i = 0; i <= inputs; i += WIDTH / outputs) {
        vec sums[WIDTH];
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            int input = i + j / outputs;
            const vec *row = read_vectors(input < inputs ? x + input : &ones);
            sums[j] = splat(0);
            EACH_VECTOR (v, LANES)
                sums[j] += row[v] * read_vectors(delta + j % outputs)[v];
        }
        add_first(dw + i * outputs, totals(sums),
                  min_int(WIDTH / outputs, inputs + 1 - i) * outputs);
    }
}

/* In four chains, so that no addition waits for the one before. */
INLINE vec column_sum(const Row *rows, int v, int count) {
    vec sums[4] = {};
    int k = 0;
    for (; k + 4 <= count; k += 4)
        UNROLLED for (int j = 0; j < 4; j++) sums[j] += read_vectors(rows + k + j)[v];
    for (; k < count; k++)
        sums[0] += read_vectors(rows + k)[v];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* dW[i][o] += sum over lanes of x[i] delta[o], and db[o] += the sum of delta[o]. */
static void add_weight_gradient(const Layer *layer, const Row *x, const Row *delta,
                                const Pullback *pullback, int lanes) {
    real *dw = (real *)pullback->gradient + layer->weights;
    Row *panel = pullback->scratch;

    UNROLLED for (int outputs = 1; outputs <= WIDTH / 4; outputs++) {
        if (layer->outputs != outputs || lanes < LANES) continue;
        add_narrow_gradient(layer->inputs, outputs, x, delta, dw);
        return;
    }
    for (int o = 0; o < layer->outputs; o += LANES) {
        Product p = {.a = (const real *)x,
                     .a_row = LANES,
                     .a_depth = 1,
                     .b = panel,
                     .c = dw + o,
                     .c_row = layer->outputs,
                     .rows = layer->inputs,
                     .columns = min_int(LANES, layer->outputs - o),
                     .depth = lanes};
        transpose(panel, LANES, delta + o, p.columns, lanes);
        EACH_VECTOR (v, p.columns) {
            finish_vector(&p, FINISH_ADD, layer->inputs, v, column_sum(panel, v, lanes),
                          p.columns - v * WIDTH);
        }
        product(p, FINISH_ADD);
    }
}

static void add_weight_jacobian(const Layer *layer, const Row *x, const Row *delta, Row *dw,
                                int lanes) {
    for (int i = 0; i < layer->inputs; i++, dw += layer->outputs)
        add_product(dw, x + i, delta, layer->outputs, lanes);
    for (int o = 0; o < layer->outputs; o++)
        EACH_VECTOR (v, lanes)
            vectors(dw + o)[v] += read_vectors(delta + o)[v];
}

/* dx[i] = sum over o of W[i][o] delta[o], for `count` inputs from `first` on. */
static void pull_through(const Layer *layer, Finish finish, const real *theta, const Row *delta,
                         const Row *x, const Row *gate, Row *dx, int first, int count, int lanes) {
    Product p = {.a = theta + layer->weights + first * layer->outputs,
                 .a_row = layer->outputs,
                 .a_depth = 1,
                 .b = delta,
                 .c = (real *)(dx + first),
                 .c_row = LANES,
                 .rows = count,
                 .columns = lanes,
                 .depth = layer->outputs,
                 .gate = gate,
                 .wanted_next = x};
    switch (finish) {
    case FINISH_GATE: product(p, FINISH_GATE); break;
    case FINISH_POSITIVE: product(p, FINISH_POSITIVE); break;
    default: product(p, FINISH_STORE);
    }
}

/* `d_features` is nullptr when nobody needs them. */
static void network_reverse(const Network *network, const real *theta, const Row *storage,
                            const Row *delta, Row *d_features, const Pullback *pullback,
                            int lanes) {
    bool relu = network->activation == ACTIVATION_RELU;
    for (int l = network->layer_count - 1; l >= 0; l--) {
        const Layer *layer = network->layers + l;
        const Row *x = storage + layer->x;
        Row *dx = pullback->scratch + MAX_LANES + l % 2 * network->widest;
        int hidden = layer->inputs - layer->joined_count;
        if (pullback->jacobian)
            add_weight_jacobian(layer, x, delta, pullback->jacobian + layer->weights, lanes);
        if (hidden)
            pull_through(layer, relu ? FINISH_POSITIVE : FINISH_GATE, theta, delta, x,
                         relu ? x : storage + layer[-1].slopes, dx, 0, hidden, lanes);
        if (d_features) {
            pull_through(layer, FINISH_STORE, theta, delta, nullptr, nullptr, dx, hidden,
                         layer->joined_count, lanes);
            for (int i = 0; i < layer->joined_count; i++)
                EACH_VECTOR (v, lanes) {
                    vectors(d_features + layer->joined[i])[v] += vectors(dx + hidden + i)[v];
                }
        }
        if (pullback->gradient) add_weight_gradient(layer, x, delta, pullback, lanes);
        delta = dx;
    }
}
