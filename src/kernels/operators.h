/* The tape's operators, each beside its derivative. */
#pragma once

#include "kernels/vector.h"

INLINE vec vec_sign(vec a) {
    return only_where(a > 0, splat(1)) - only_where(a < 0, splat(1));
}

INLINE vec vec_floor(vec a) {
    for (int i = 0; i < WIDTH; i++)
        a[i] = BY_PRECISION(__builtin_floorf, __builtin_floor)(a[i]);
    return a;
}

/* The arithmetic that most programs are made of is inlined into the interpreter instead. */
static vec function_value(Op op, vec a, vec b) {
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
    case OP_ABS: return pick(a < 0, -a, a);
    case OP_SIGN: return vec_sign(a);
    case OP_FLOOR: return vec_floor(a);
    case OP_DIV: return a / b;
    case OP_POW: return SLEEF(pow)(a, b);
    case OP_MIN: return pick(b < a, b, a);
    case OP_MAX: return pick(b > a, b, a);
    case OP_ATAN2: return SLEEF(atan2)(a, b);
    default: return pick(b < a / 2, a * a / (4 * (a - b)), b);
    }
}

typedef struct {
    vec a, b;
} Slopes;

/* Of y = op(a, b). Where a root's slope is infinite, at zero, it counts as zero. */
static Slopes function_slopes(Op op, vec a, vec b, vec y) {
    vec one = splat(1);
    switch (op) {
    case OP_SQRT: return (Slopes){.a = only_where(y > 0, 1 / (2 * y))};
    case OP_EXP: return (Slopes){.a = y};
    case OP_LOG: return (Slopes){.a = 1 / a};
    case OP_SIN: return (Slopes){.a = SLEEF(cos)(a)};
    case OP_COS: return (Slopes){.a = -SLEEF(sin)(a)};
    case OP_TAN: return (Slopes){.a = 1 + y * y};
    case OP_ASIN: return (Slopes){.a = 1 / vec_sqrt(1 - a * a)};
    case OP_ACOS: return (Slopes){.a = -1 / vec_sqrt(1 - a * a)};
    case OP_ATAN: return (Slopes){.a = 1 / (1 + a * a)};
    case OP_SINH: return (Slopes){.a = SLEEF(cosh)(a)};
    case OP_COSH: return (Slopes){.a = SLEEF(sinh)(a)};
    case OP_TANH: return (Slopes){.a = 1 - y * y};
    case OP_ABS: return (Slopes){.a = vec_sign(a)};
    case OP_DIV: return (Slopes){1 / b, -y / b};
    case OP_POW:
        return (Slopes){only_where(a != 0, b * y / a), only_where(a > 0, y * SLEEF(log)(a))};
    case OP_MIN:
    case OP_MAX: return (Slopes){only_where(y == a, one), only_where(y != a, one)};
    case OP_ATAN2: return (Slopes){b / (a * a + b * b), -a / (a * a + b * b)};
    case OP_CONFINE: {
        vec q = a / (2 * (a - b));
        return (Slopes){only_where(b < a / 2, q - q * q), pick(b < a / 2, q * q, one)};
    }
    default: return (Slopes){.a = {}}; /* sign and floor */
    }
}
