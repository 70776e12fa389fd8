/* The interpreter's arithmetic, which reads the same for a frame of numbers and one of quads. */
#pragma once

#include "backend/program.h"

/* The cases of a switch on `in->op`. Each runs the alike instructions up to `last`. */
#define ARITHMETIC_CASES(in, last, frame)                                                          \
    case OP_AFFINE:                                                                                \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] = (in)->scale * (frame)[(in)->a] + (in)->shift;                     \
        break;                                                                                     \
    case OP_MUL_ADD:                                                                               \
        for (; (in) <= (last); (in)++)                                                             \
            (frame)[(in)->out] =                                                                   \
                (in)->scale * (frame)[(in)->a] * (frame)[(in)->b] + (frame)[(in)->c];              \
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
