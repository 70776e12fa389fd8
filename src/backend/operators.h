/* The graph's operators, on vectors. */
#pragma once

#include "backend/activation.h"

INLINE vec vec_sign(vec a) {
    return only_where(a > 0, splat(1)) - only_where(a < 0, splat(1));
}

INLINE vec vec_floor(vec a) {
    for (int i = 0; i < WIDTH; i++)
        a[i] = BY_PRECISION(__builtin_floorf, __builtin_floor)(a[i]);
    return a;
}

/* The arithmetic that most programs are made of is inlined into the interpreter instead. */
static vec function_value(Op op, vec a, vec b, vec c) {
    switch (op) {
    case OP_SQRT: return vec_sqrt(a);
    case OP_EXP: return SLEEF(exp)(a);
    case OP_LOG: return SLEEF(log)(a);
    case OP_SIN: return SLEEF(sin)(a);
    case OP_COS: return SLEEF(cos)(a);
    case OP_TAN: return SLEEF(tan)(a);
    case OP_ASIN: return SLEEF(asin)(a);
    case OP_ACOS: return SLEEF(acos)(a);
    case OP_ATAN: return SLEEF(atan)(a);
    case OP_SINH: return SLEEF(sinh)(a);
    case OP_COSH: return SLEEF(cosh)(a);
    case OP_TANH: return SLEEF(tanh)(a);
    case OP_LOGISTIC: return logistic(a);
    case OP_ABS: return pick(a < 0, -a, a);
    case OP_SIGN: return vec_sign(a);
    case OP_FLOOR: return vec_floor(a);
    case OP_STEP: return only_where(a >= 0, splat(1));
    case OP_POSITIVE: return only_where(a > 0, splat(1));
    case OP_IF: return pick(a != 0, b, c);
    case OP_DIV: return a / b;
    case OP_POW: return SLEEF(pow)(a, b);
    case OP_MIN: return pick(b < a, b, a);
    case OP_MAX: return pick(b > a, b, a);
    case OP_ATAN2: return SLEEF(atan2)(a, b);
    default: return pick(b < a / 2, a * a / (4 * (a - b)), b);
    }
}

static vec table_value(const Instruction *in, vec a) {
    for (int i = 0; i < WIDTH; i++)
        a[i] = (real)lookup_value(in->table, in->op, a[i]);
    return a;
}
