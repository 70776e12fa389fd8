/* The interpreter for one point. Vectors then run along a layer's units, or along the directions
 * of sensitivities. It is compiled in float64 alone. */
#pragma once

#include "backend/activation.h"
#include "backend/arithmetic.h"
#include "base/numbers.h"

/* Sums that are taken at once, so that no multiply-add waits for the one before. */
constexpr int POINT_VECTORS = 8;
constexpr int SHORT_VECTOR = 3;

/* Rounded as native code rounds it, whether or not the compiler would contract it. */
INLINE double fused(double a, double b, double c) {
#if defined(__FMA__)
    return __builtin_fma(a, b, c);
#else
    return PRODUCT_PLUS(a, b, c);
#endif
}

INLINE vec vec_fused(vec a, vec b, vec c) {
#if defined(__FMA__)
    return NATIVE(fmadd)(a, b, c);
#else
    return PRODUCT_PLUS(a, b, c);
#endif
}

/* The first `count` entries, and then zeros. */
INLINE vec load_part(const double *from, int count) {
#if defined(__AVX512F__)
    return NATIVE(maskz_loadu)((1U << count) - 1, from);
#elif defined(__AVX2__)
    return NATIVE(maskload)(from, (__m256i)(lane_numbers() < count));
#else
    vec x = {};
    UNROLLED for (int i = 0; i < WIDTH; i++) x[i] = i < count ? from[i] : 0;
    return x;
#endif
}

INLINE vec load_first(const double *from, int count) {
    return count >= WIDTH ? *(const loose_vec *)from : load_part(from, count);
}

INLINE void store_first(double *to, vec x, int count) {
    if (count >= WIDTH) {
        *(loose_vec *)to = x;
        return;
    }
#if defined(__AVX512F__)
    NATIVE(mask_storeu)(to, (1U << count) - 1, x);
#else
    UNROLLED for (int i = 0; i < WIDTH; i++) if (i < count) to[i] = x[i];
#endif
}

/* Vector j of `count`, the last of which has only so many entries. */
INLINE vec load_units(const double *from, int j, int count, int last) {
    return j + 1 < count ? *(const loose_vec *)(from + j * WIDTH)
                         : load_part(from + j * WIDTH, last);
}

/* `count` vectors of a layer's units, from unit `first` on; a few take their inputs in several
 * chains. With no `slopes` it is linear. */
INLINE void point_units(const Layer *layer, Activation activation, const double *w, const double *x,
                        double *y, double *slopes, int first, int count) {
    const int chains = count <= 2   ? 4
                       : count <= 4 ? 2
                                    : 1,
              left = layer->outputs - first, inputs = layer->inputs;
    const ptrdiff_t stride = layer->outputs;
    const int last = min_int(left - (count - 1) * WIDTH, WIDTH);
    vec sums[POINT_VECTORS] = {}, slope = {};
    w += first;
    UNROLLED for (int j = 0; j < count; j++) sums[j] =
        load_units(w + inputs * stride, j, count, last);
    int k = 0;
    for (; k + chains <= inputs; k += chains)
        UNROLLED for (int j = 0; j < chains * count; j++) sums[j] +=
            x[k + j / count] * load_units(w + (k + j / count) * stride, j % count, count, last);
    for (; k < inputs; k++)
        UNROLLED for (int j = 0; j < count; j++) sums[j] +=
            x[k] * load_units(w + k * stride, j, count, last);
    UNROLLED for (int half = chains * count / 2; half >= count; half /= 2) {
        UNROLLED for (int j = 0; j < half; j++) sums[j] += sums[j + half];
    }
    UNROLLED for (int j = 0; j < count; j++) {
        store_first(y + first + j * WIDTH, slopes ? activate(activation, sums[j], &slope) : sums[j],
                    j + 1 < count ? WIDTH : last);
        if (slopes && activation != ACTIVATION_RELU)
            store_first(slopes + first + j * WIDTH, slope, j + 1 < count ? WIDTH : last);
    }
}

static void point_network(const Network *network, const double *theta, const double *features,
                          double *storage, double *outputs) {
    const Layer *last = network->layers + network->layer_count - 1;
    for (const Layer *layer = network->layers; layer <= last; layer++) {
        double *x = storage + layer->x, *y = layer < last ? storage + layer[1].x : outputs;
        for (int i = 0; i < layer->joined_count; i++)
            x[layer->inputs - layer->joined_count + i] = features[layer->joined[i]];
        int all = (layer->outputs + WIDTH - 1) / WIDTH;
        for (int first = 0, wanted; all; first += wanted * WIDTH, all -= wanted) {
            wanted = all > 2 * POINT_VECTORS ? POINT_VECTORS : all > POINT_VECTORS ? all / 2 : all;
            UNROLLED for (int count = 1; count <= POINT_VECTORS; count++) {
                if (count == wanted)
                    point_units(layer, network->activation, theta + layer->weights, x, y,
                                layer < last ? storage + layer->slopes : nullptr, first, count);
            }
        }
    }
}

/* dx = W delta, and unless `dw` is nullptr, [dW; db] = [x; 1] delta'. */
static void point_layer_reverse(const Layer *layer, const double *w, const double *x,
                                const double *delta, double *dx, double *dw) {
    for (int i = 0, units = layer->outputs; i <= layer->inputs; i++) {
        vec sum = {};
        for (int o = 0; o < units; o += WIDTH) {
            vec part = load_first(delta + o, units - o);
            sum += part * load_first(w + i * units + o, units - o);
            if (dw)
                store_first(dw + i * units + o, (i < layer->inputs ? x[i] : 1) * part, units - o);
        }
        if (i < layer->inputs) dx[i] = total(sum);
    }
}

/* One output's derivatives. `by_weights` may be nullptr. */
static void point_network_slopes(const Network *network, const double *theta, const double *storage,
                                 int output, double *by_features, double *by_weights,
                                 double *scratch) {
    double *delta = scratch, *dx = scratch + network->widest;
    memset(by_features, 0, (size_t)network->features * sizeof(double));
    for (int o = 0; o < network->outputs; o++)
        delta[o] = o == output;
    for (int l = network->layer_count - 1; l >= 0; l--) {
        const Layer *layer = network->layers + l;
        const double *x = storage + layer->x;
        int hidden = layer->inputs - layer->joined_count;
        point_layer_reverse(layer, theta + layer->weights, x, delta, dx,
                            by_weights ? by_weights + layer->weights - network->layers->weights
                                       : nullptr);
        for (int i = 0; i < layer->joined_count; i++)
            by_features[layer->joined[i]] += dx[hidden + i];
        for (int i = 0; i < hidden; i++)
            delta[i] =
                dx[i] *
                (network->activation == ACTIVATION_RELU ? x[i] > 0 : storage[layer[-1].slopes + i]);
    }
}

/* Out of line, to keep the interpreter's loop in registers. */
[[gnu::noinline]] static void point_function(const Instruction *in, const double *theta,
                                             double *frame, double *scratch) {
    const Network *network = in->network;
    double *y = frame + in->out;
    switch (in->op) {
    case OP_NUMBER: *y = in->shift; break;
    case OP_THETA: *y = theta[in->entry]; break;

    case OP_CALL: point_network(network, theta, frame + in->a, frame + in->b, y); break;
    case OP_CALL_SLOPES:
        for (int o = 0; o < network->outputs; o++, y += network->features + in->entry)
            point_network_slopes(network, theta, frame + in->b, o, y,
                                 in->entry ? y + network->features : nullptr, scratch);
        break;
    default: *y = point_value(in, frame[in->a], frame[in->b], frame[in->c]);
    }
}

static void forward_point(const Program *program, int from, int to, const double *theta,
                          double *frame) {
    for (const Instruction *in = program->code + from, *end = program->code + to; in != end;) {
        const Instruction *last = in + in->alike;
        switch (in->op) {
            ARITHMETIC_CASES(in, last, frame, fused)
        case OP_IF:
            for (; in <= last; in++)
                frame[in->out] = frame[frame[in->a] != 0 ? in->b : in->c];
            break;
        default: point_function(in++, theta, frame, frame + program->rows);
        }
    }
}

static void combine(double *out, const double *base, const double *weights,
                    const double *const *vectors, int count, size_t length) {
    size_t i = 0;
    for (; length >= 2 * (size_t)WIDTH && i + WIDTH <= length; i += WIDTH) {
        vec sum = {};
        for (int k = 0; k < count; k++)
            sum = vec_fused(splat(weights[k]), *(const loose_vec *)(vectors[k] + i), sum);
        if (base) sum += *(const loose_vec *)(base + i);
        *(loose_vec *)(out + i) = sum;
    }
    /* A short vector was just stored number by number. Its sums do not wait for each other. */
    for (; i < length; i += SHORT_VECTOR) {
        double sums[SHORT_VECTOR] = {};
        size_t at[SHORT_VECTOR];
        UNROLLED for (int j = 0; j < SHORT_VECTOR; j++) at[j] = i + j < length ? i + j : i;
        for (int k = 0; k < count; k++)
            UNROLLED for (int j = 0; j < SHORT_VECTOR; j++) sums[j] =
                fused(weights[k], vectors[k][at[j]], sums[j]);
        UNROLLED for (int j = 0; j < SHORT_VECTOR; j++) sums[j] += base ? base[at[j]] : 0;
        UNROLLED for (int j = 0; j < SHORT_VECTOR; j++) out[at[j]] = sums[j];
    }
}

/* A row's last vector overlaps the one before it, rather than being cut short. */
static void sparse_product(double *out, SparseRows a, const double *x, int width) {
    for (int next = 0; next < width; next += WIDTH) {
        int i = next && next + WIDTH > width ? width - WIDTH : next;
        for (int r = 0; r < a.rows; r++) {
            vec sum = {};
            for (int e = a.first[r]; e < a.first[r + 1]; e++)
                sum += a.values[a.slots[e]] * load_first(x + a.columns[e] * width + i, width);
            store_first(out + r * width + i, sum, width);
        }
    }
}
