/* Activations with their slopes. They are inlined into the tile: a call would spill it. */
#pragma once

#include "backend/vector.h"

/* 1 / (1 + exp(-x)). Here exp(-x) = 2^k exp(r) with |r| <= ln(2) / 2, and exp(r) is Pade's
 * (even + r odd) / (even - r odd), whose division is the one that the logistic needs anyway. */
INLINE vec logistic(vec x) {
    const int mantissa_bits = BY_PRECISION(23, 52);
    const real limit = BY_PRECISION(80, 700), log2_e = 1.4426950408889634,
               ln_2 = 0.6931471805599453;
    const real rounder = BY_PRECISION(0x1.8p23F, 0x1.8p52); /* adding it leaves k in the low bits */

    x = at_most(splat(limit), at_least(splat(-limit), x));
    vec shifted = rounder - x * log2_e, r = (rounder - shifted) * ln_2 - x, s = r * r;
    vec even = BY_PRECISION(1 + s * 0.1F, 1 + s * (1. / 9 + s * (1. / 1008)));
    vec odd = BY_PRECISION(0.5F + s * (1.F / 120), 0.5 + s * (1. / 72 + s * (1. / 30240)));
    vec below = even - r * odd;
    vec above = (vec)((unsigned_bits)(even + r * odd) + ((unsigned_bits)shifted << mantissa_bits));
    return below / (below + above);
}

/* `slope` may be nullptr. ReLU's is read back from its value, so it stores none. */
INLINE vec activate(Activation activation, vec z, vec *slope) {
    if (activation == ACTIVATION_RELU) return at_least(splat(0), z);
    if (activation == ACTIVATION_TANH) {
        vec y = 2 * logistic(2 * z) - 1;
        if (slope) *slope = 1 - y * y;
        return y;
    }
    vec sigmoid = logistic(z), y = z * sigmoid;
    if (slope) *slope = sigmoid + y * (1 - sigmoid);
    return y;
}
