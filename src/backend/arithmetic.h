/* The interpreter's arithmetic, which reads the same for a frame of numbers and one of quads. */
#pragma once

#include "backend/program.h"

/* Of a function or a table. */
static inline double point_value(const Instruction *in, double a, double b, double c) {
    return in->op == OP_TABLE || in->op == OP_TABLE_SLOPE ? lookup_value(in->table, in->op, a)
                                                          : op_value(in->op, a, b, c);
}

#define PRODUCT_PLUS(a, b, c) ((a) * (b) + (c))

/* The cases of a switch on `in->op`. Each runs the alike instructions up to `last`. */
#define ARITHMETIC_CASES(in, last, frame, MULTIPLY_ADD)                                            \
    case OP_AFFINE:                                                                                \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] = MULTIPLY_ADD((in)->scale, (frame)[(in)->a], (in)->shift);         \
        break;                                                                                     \
    case OP_MUL_ADD:                                                                               \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] =                                                                   \
                MULTIPLY_ADD((in)->scale * (frame)[(in)->a], (frame)[(in)->b], (frame)[(in)->c]);  \
        break;                                                                                     \
    case OP_MUL:                                                                                   \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] = (frame)[(in)->a] * (frame)[(in)->b];                              \
        break;                                                                                     \
    case OP_ADD:                                                                                   \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] = (frame)[(in)->a] + (frame)[(in)->b];                              \
        break;                                                                                     \
    case OP_SUB:                                                                                   \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] = (frame)[(in)->a] - (frame)[(in)->b];                              \
        break;                                                                                     \
    case OP_DIV:                                                                                   \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] = (frame)[(in)->a] / (frame)[(in)->b];                              \
        break;
