/* Activations with their slopes. They are inlined into the tile: a call would spill it. */
#pragma once

#include "kernels/vector.h"

/* exp(x) = 2^k exp(r) with |r| <= ln(2) / 2, and exp(r) by its Taylor series. */
INLINE vec inline_exp(vec x) {
    static const real INVERSE_FACTORIALS[] = {
        1.,        1.,         1. / 2,      1. / 6,       1. / 24,       1. / 120,      1. / 720,
        1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600};
    const int degree = BY_PRECISION(6, 12), mantissa_bits = BY_PRECISION(23, 52);
    const real limit = BY_PRECISION(80, 700), log2_e = 1.4426950408889634,
               ln_2 = 0.6931471805599453;
    const real rounder = BY_PRECISION(0x1.8p23F, 0x1.8p52); /* adding it leaves k in the low bits */

    x = at_most(splat(limit), at_least(splat(-limit), x));
    vec shifted = x * log2_e + rounder, r = x - (shifted - rounder) * ln_2;
    vec series = splat(INVERSE_FACTORIALS[degree]);
    UNROLLED for (int i = degree - 1; i >= 0; i--) series = series * r + INVERSE_FACTORIALS[i];
    return (vec)((unsigned_bits)series + ((unsigned_bits)shifted << mantissa_bits));
}

/* ReLU's slope is read back from its value, so it stores none. */
INLINE vec activate(Activation activation, vec z, vec *slope) {
    if (activation == ACTIVATION_RELU) return at_least(splat(0), z);
    if (activation == ACTIVATION_TANH) {
        vec y = 1 - 2 / (1 + inline_exp(2 * z));
        *slope = 1 - y * y;
        return y;
    }
    vec sigmoid = 1 / (1 + inline_exp(-z)), y = z * sigmoid;
    *slope = sigmoid + y * (1 - sigmoid);
    return y;
}
