/* Programs as machine code, in float64, on x86-64 with AVX2. Values stay in
 * registers, and functions are calls to the interpreters' own, as are networks, which only a point
 * may have. Elsewhere, or where the system allows no such code, the interpreters run. */
#pragma once

#include "backend/kernels.h"

/* Runs instructions [from, to) on a frame of numbers, with the same bits as `forward_point`; or on
 * one of quads. Of their results it stores only those in the `kept` rows. nullptr if there can be
 * no such code. Failure shows in the arena. */
typedef struct {
    const Program *program;
    int from, to;
    const int *kept;
    int kept_count;
} Excerpt;

NativeCode *native_for_point(Arena *arena, const Kernels *kernels, Excerpt excerpt);
NativeCode *native_for_quads(Arena *arena, const Kernels *kernels, Excerpt excerpt);

/* Counts runs by an interpreter. True once: when those have cost as much as translating would. */
static inline bool native_is_due(int *runs, int more) {
    constexpr int BREAK_EVEN = 500;
    return *runs < BREAK_EVEN && (*runs += more) >= BREAK_EVEN;
}

/* The program with `native` set if it can be, and then with a frame that keeps only its outputs. */
Program native_for_lanes(Arena *arena, const Kernels *kernels, Program program);
