/* Adam's moments of dead units decay into denormal numbers, which are slow: jobs treat them as
 * zero, and then put the caller's mode back. */
#pragma once

#include <stdint.h>

typedef uint64_t FloatMode;

#if defined(__x86_64__)
#include <xmmintrin.h>

constexpr int FLUSH_DENORMALS = 0x8040;

static inline FloatMode float_mode(void) {
    return _mm_getcsr();
}
static inline void denormals_restore(FloatMode mode) {
    _mm_setcsr((unsigned)mode);
}
#else
constexpr int FLUSH_DENORMALS = 1 << 24;

static inline FloatMode float_mode(void) {
    FloatMode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void denormals_restore(FloatMode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#endif

static inline FloatMode denormals_flush(void) {
    FloatMode mode = float_mode();
    denormals_restore(mode | FLUSH_DENORMALS);
    return mode;
}
