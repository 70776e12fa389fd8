/* Four float64 numbers side by side: the stages of a step, or some directions of sensitivities. */
#pragma once

#include "backend/program.h"

constexpr int QUAD = 4;

/* It may lie at any double. */
typedef double Quad __attribute__((vector_size(QUAD * sizeof(double)), aligned(8), may_alias));
typedef long long QuadBits __attribute__((vector_size(sizeof(Quad))));

/* A function that works on quads is compiled for wide registers too, to the same bits. */
#if defined(__x86_64__)
#define WIDE [[gnu::target_clones("avx2", "default")]]
#else
#define WIDE
#endif
#define WITHIN_WIDE [[gnu::always_inline]] static inline

#define QUAD_ABS(a) ((Quad)((QuadBits)(a) & 0x7fffffffffffffff))

#define QUAD_PICK(holds, a, b) ((Quad)(((holds) & (QuadBits)(a)) | (~(holds) & (QuadBits)(b))))
#define QUAD_MAX(a, b) QUAD_PICK((a) > (b), a, b)

/* Runs instructions [from, to) of a program with no networks, on a quad in place of each row. */
void forward_quads(const Program *program, int from, int to, const double *theta, Quad *frame);
