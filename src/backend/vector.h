/* The vector type of one instruction set and precision. The build sets REAL_BITS and the
 * compiler's target; nothing outside this file depends on either. */
#pragma once

#include "backend/kernels.h"

#include <sleef.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define JOIN_(a, b, c, d) a##b##c##d
#define JOIN(a, b, c, d) JOIN_(a, b, c, d)
#define QUOTE_(word) #word
#define QUOTE(word) QUOTE_(word)

#if REAL_BITS == 32
typedef float real;
typedef int32_t whole;
#define BY_PRECISION(single, double) single
#else
typedef double real;
typedef int64_t whole;
#define BY_PRECISION(single, double) double
#endif

#if defined(__x86_64__)
#include <immintrin.h>
#define X86(prefix, name) JOIN(prefix, name, _, BY_PRECISION(ps, pd))
#endif

#if defined(__AVX512F__)
#define ISA avx512
#define VECTOR_BYTES 64
#define REGISTERS 32
#define SLEEF(name) JOIN(Sleef_, name, BY_PRECISION(f16, d8), _u10avx512f)
#define NATIVE(name) X86(_mm512_, name)
#elif defined(__AVX2__)
#define ISA avx2
#define VECTOR_BYTES 32
#define REGISTERS 16
#define SLEEF(name) JOIN(Sleef_, name, BY_PRECISION(f8, d4), _u10avx2)
#define NATIVE(name) X86(_mm256_, name)
#elif defined(__x86_64__)
#define ISA baseline
#define VECTOR_BYTES 16
#define REGISTERS 16
#define SLEEF(name) JOIN(Sleef_, name, BY_PRECISION(f4, d2), _u10sse2)
#define NATIVE(name) X86(_mm_, name)
#else
#define ISA neon
#define VECTOR_BYTES 16
#define REGISTERS 32
#define SLEEF(name) JOIN(Sleef_, name, BY_PRECISION(f4, d2), _u10advsimd)
#define NATIVE(name) JOIN(v, name, q_, BY_PRECISION(f32, f64))
#endif

typedef real vec __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef real loose_vec __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(4)));
typedef whole bits __attribute__((vector_size(VECTOR_BYTES)));
typedef BY_PRECISION(uint32_t, uint64_t) unsigned_bits __attribute__((vector_size(VECTOR_BYTES)));

constexpr int WIDTH = VECTOR_BYTES / sizeof(real);
constexpr int LANES = ROW_BYTES / sizeof(real);
constexpr int ROW_VECTORS = LANES / WIDTH;

/* Runs `v` over the vectors of a row that hold the first `lanes` lanes. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `v`. */
#define EACH_VECTOR(v, lanes)                                                                      \
    for (int v = 0; (v) == 0 || ((v) < ROW_VECTORS && (v) * WIDTH < (lanes)); (v)++)

/* NOLINTEND(bugprone-macro-parentheses) */

/* Calls a function with one more argument: a constant number of lanes that covers `lanes`, so that
 * its arithmetic has no loop around it. */
#define WITH_SPAN(lanes, function, ...)                                                            \
    ((lanes) <= WIDTH       ? function(__VA_ARGS__, WIDTH)                                         \
     : (lanes) <= LANES / 2 ? function(__VA_ARGS__, LANES / 2)                                     \
                            : function(__VA_ARGS__, LANES))

INLINE vec *vectors(Row *row) {
    return (vec *)row;
}
INLINE const vec *read_vectors(const Row *row) {
    return (const vec *)row;
}
INLINE vec splat(real x) {
    return x - (vec){};
}
INLINE vec pick(bits condition, vec yes, vec no) {
    return (vec)((condition & (bits)yes) | (~condition & (bits)no));
}
INLINE vec only_where(bits condition, vec x) {
    return (vec)(condition & (bits)x);
}
INLINE bits lane_numbers(void) {
    bits numbers = {};
    UNROLLED for (int i = 0; i < WIDTH; i++) numbers[i] = i;
    return numbers;
}
/* Zeroes what vector `v` of a row holds past `lanes`. */
INLINE vec in_use(vec x, int v, int lanes) {
    return only_where(lane_numbers() < (whole)(lanes - v * WIDTH), x);
}

INLINE vec vec_sqrt(vec x) {
    return NATIVE(sqrt)(x);
}
/* to[i] += x[i] for the first `count` entries, touching no others. */
INLINE void add_first(real *to, vec x, int count) {
    if (count >= WIDTH) {
        *(loose_vec *)to += x;
        return;
    }
#if defined(__AVX512F__)
    unsigned mask = (1U << count) - 1;
    NATIVE(mask_storeu)(to, mask, NATIVE(maskz_loadu)(mask, to) + x);
#else
    for (int i = 0; i < count; i++)
        to[i] += x[i];
#endif
}

/* x / (sqrt(y) + z), for a step size: four digits are plenty, where those come cheaper. */
INLINE vec over_root(vec x, vec y, real z) {
#if defined(__AVX512F__) && REAL_BITS == 32
    return x * NATIVE(rcp14)(y * NATIVE(rsqrt14)(y + 1e-36F) + z);
#else
    return x / (vec_sqrt(y) + z);
#endif
}
INLINE bool any_set(bits x) {
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask((__m512i)x, (__m512i)x);
#elif defined(__AVX2__)
    return !_mm256_testz_si256((__m256i)x, (__m256i)x);
#else
    whole all = 0;
    UNROLLED for (int i = 0; i < WIDTH; i++) all |= x[i];
    return all;
#endif
}
/* A NaN in `x` comes through. */
INLINE vec at_least(vec floor, vec x) {
    return NATIVE(max)(floor, x);
}
INLINE vec at_most(vec ceiling, vec x) {
    return NATIVE(min)(ceiling, x);
}

/* Entry i is entry from[i] of a and b together. Constant choices compile to one instruction. */
INLINE vec shuffle(vec a, vec b, bits from) {
#if defined(__clang__)
    vec x = {};
    UNROLLED for (int i = 0; i < WIDTH; i++) x[i] =
        from[i] < WIDTH ? a[from[i]] : b[from[i] - WIDTH];
    return x;
#else
    return __builtin_shuffle(a, b, from);
#endif
}

INLINE real total(vec x) {
    UNROLLED for (int half = WIDTH / 2; half; half /= 2) x += shuffle(x, x, lane_numbers() ^ half);
    return x[0];
}

/* Alternates the entries of the first (`half` 0) or second (1) halves of a and b, within each
 * `span` entries. Spans of 16 bytes are the cheapest. */
INLINE vec interleave(vec a, vec b, int half, int span) {
    bits from = {};
    UNROLLED for (int i = 0; i < WIDTH; i++) from[i] =
        i / span * span + half * span / 2 + i % span / 2 + i % 2 * WIDTH;
    return shuffle(a, b, from);
}
