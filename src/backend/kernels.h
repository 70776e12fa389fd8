/* The vector code. One source is compiled for each instruction set and precision.
 *
 * `lanes` is how many lanes of a row are in use; the others may hold anything. A `void *` is an
 * array of the kernels' own precision. */
#pragma once

#include "backend/program.h"

#include <string.h>

/* m = decay1 m + g;  v = decay2 v + g^2;  theta -= rate m / (sqrt(v) + epsilon),
 * where g is `scale` times the gradient. */
typedef struct {
    double scale, decay1, decay2, rate, epsilon;
} AdamStep;

/* What a reverse pass finds. It takes the seeds from the adjoints of the program's outputs, adds
 * to those of the inputs, and leaves every other adjoint zero. */
typedef struct {
    Row *adjoint;   /* program->values of them */
    Row *scratch;   /* program->scratch of them */
    unsigned wrt;   /* VARIES_WITH_... */
    void *gradient; /* gains d/dtheta, summed over the lanes; or nullptr */
    Row *jacobian;  /* gains d/dtheta lane by lane, a row for each entry; or nullptr */
} Pullback;

/* A matrix product in each lane, for y and `base` of shape (rows, columns) and x of shape (depth,
 * columns): y[m][i] = base[m][i] + the sum over k of a[m * a_row + k * a_depth] * x[k][i].
 * With no `base`, it is the sum alone. */
typedef struct {
    Row *y;
    const Row *base, *a, *x;
    ptrdiff_t a_row, a_depth, rows, depth, columns;
} LaneProduct;

/* Row r has the entries [first[r], first[r + 1]). Entry e is values[slots[e]], in columns[e]. */
typedef struct {
    int rows;
    const int *first, *columns, *slots;
    const double *values;
} SparseRows;

/* What native code calls for a function: of (instruction, a, b), as numbers or as quads. The first
 * also gets the frame and theta. Each set runs networks by its own kernels. */
typedef struct {
    void (*point)(void), (*quad)(void);
} NativeCalls;

typedef struct Kernels {
    const char *name;
    int lanes;
    size_t real_size;
    const struct Kernels *narrow; /* the same set in float32 */
    NativeCalls calls;            /* in float64, from AVX2 up; only that has a `quad` */

    void (*forward)(const Program *program, const void *theta, Row *frame, int lanes);
    void (*reverse)(const Program *program, const void *theta, const Row *frame,
                    const Pullback *pullback, int lanes);

    /* The next three are in float64 alone. At one point: instructions [from, to), on a frame with a
     * number in place of each row and `scratch` more after them. */
    void (*forward_point)(const Program *program, int from, int to, const double *theta,
                          double *frame);
    /* out = base + the sum of weights[k] * vectors[k]. `base` may be nullptr, or `out`. */
    void (*combine)(double *out, const double *base, const double *weights,
                    const double *const *vectors, int count, size_t length);
    /* out = A x, for x and `out` with rows of `width`. */
    void (*sparse_product)(double *out, SparseRows a, const double *x, int width);

    void (*from_doubles)(void *reals, const double *values, size_t count);
    void (*to_doubles)(double *values, const void *reals, size_t count);
    void (*fill)(Row *row, double value);
    /* rows[j][lane] = table[items[lane]][j], for a table of `width` columns with MAX_LANES
     * spare numbers after it. */
    void (*gather)(Row *rows, const void *table, int width, const uint32_t *items, int lanes);
    /* y[i] += factor * x[i], lane by lane. */
    void (*add_product)(Row *y, const Row *factor, const Row *x, int count, int lanes);
    void (*add_lane_product)(LaneProduct product, int lanes);
    double (*sum_squares)(const Row *rows, int count, int lanes);

    double (*squared_norm)(const void *reals, size_t count);
    /* Also clears the gradient. The arrays are padded to whole rows. */
    void (*adam)(void *theta, void *gradient, void *m, void *v, size_t count, const AdamStep *step);

    /* Turns `count` rows into one row per lane: entry j of lane k goes to
     * panels[j / L * depth + k][j % L], for L lanes to a row. */
    void (*transpose)(Row *panels, int depth, const Row *rows, int count, int lanes);
    /* Rows [first, count) of the lower triangle of `gram` (stride by stride) gain
     * those of J'J, where J is the first `used` rows of each panel and has `count` columns. */
    void (*add_gram)(void *gram, int stride, const Row *panels, int depth, int used, int first,
                     int count);

    /* Row k of the panels is X[k], of `count` columns; `sums` and `moves` are (lanes, count padded
     * to whole rows). For each lane k, sums[k] += (targets[k] - X[k] . moves[k]) X[k]. */
    void (*pull_misses)(Row *sums, const Row *moves, const Row *targets, const Row *panels,
                        int depth, int count, int lanes);

    /* Runs multiply-adds that never wait, and returns how many operations they were. */
    double (*multiply_adds)(long repeats);
} Kernels;

typedef struct {
    const Kernels *f32, *f64;
} KernelSet;

/* The widest set that the processor has, or the one that ODEFIT_ISA names. */
[[nodiscard]] bool kernels_choose(KernelSet *set, Error *err);

/* Each set that this processor can run, widest first; false past the last. */
bool kernels_available(int index, KernelSet *set);

/* Both are nullptr if there is no native code for these kernels. */
NativeCalls native_calls(const Kernels *kernels);

double kernels_peak_gigaflops(const Kernels *kernels);

/* Rows that hold `count` reals. */
static inline size_t rows_for(const Kernels *kernels, size_t count) {
    return (count + (size_t)kernels->lanes - 1) / (size_t)kernels->lanes;
}

/* One number of a float64 row. */
static inline double lane_value(const Row *row, int lane) {
    double value;
    memcpy(&value, row->bytes + lane * sizeof value, sizeof value);
    return value;
}
static inline void set_lane(Row *row, int lane, double value) {
    memcpy(row->bytes + lane * sizeof value, &value, sizeof value);
}
