/* The one register tile behind every matrix product: broadcast a number, multiply a row. */
#pragma once

#include "backend/activation.h"
#include "base/numbers.h"

/* With registers to spare, one tile takes one more row: a term often makes 8 n + 1 of them. */
constexpr int TILE_ROWS = REGISTERS == 32 ? 8 : 6;
constexpr int SPARE_ROWS = REGISTERS == 32;
constexpr int TILE_VECTORS = 2;

/* What becomes of a finished sum. */
typedef enum : int {
    FINISH_SWISH = ACTIVATION_SWISH, /* c = act(bias + sum), and its slope */
    FINISH_TANH = ACTIVATION_TANH,
    FINISH_RELU = ACTIVATION_RELU,
    FINISH_BIAS,     /* c = bias + sum */
    FINISH_STORE,    /* c = sum */
    FINISH_GATE,     /* c = sum * gate */
    FINISH_POSITIVE, /* c = sum where gate > 0, and 0 elsewhere */
    FINISH_ADD       /* c += sum, touching nothing past `columns` */
} Finish;

/* sum[m][n] = sum over k of a[m * a_row + k * a_depth] * b[k][n], for n within one Row. */
typedef struct {
    const real *a;
    ptrdiff_t a_row, a_depth;
    const Row *b;
    real *c;
    ptrdiff_t c_row;
    int rows, columns, depth;
    const real *bias;
    const Row *gate, *wanted_next; /* a row of each for each of c */
    Row *slopes;                   /* or nullptr */
    const uint16_t *live;          /* the `depth` values of k for which b[k] is not all zero */
} Product;

/* Many ReLU units are off for a whole batch, so their deltas are zero. Going forward there are too
 * few to pay for the search. */
INLINE bool skips_zero_rows(Finish finish) {
    return finish == FINISH_POSITIVE;
}

INLINE void finish_vector(const Product *p, Finish finish, int m, int v, vec sum, int left) {
    real *c = p->c + m * p->c_row + v * WIDTH;

    if (finish <= FINISH_RELU)
        *(vec *)c =
            activate((Activation)finish, sum, p->slopes ? vectors(p->slopes + m) + v : nullptr);
    else if (finish == FINISH_GATE)
        *(vec *)c = sum * read_vectors(p->gate + m)[v];
    else if (finish == FINISH_POSITIVE)
        *(vec *)c = only_where(read_vectors(p->gate + m)[v] > 0, sum);
    else if (finish != FINISH_ADD)
        *(vec *)c = sum;
    else
        add_first(c, sum, left);
}

INLINE void tile(const Product *p, Finish finish, int m, int rows, int v, int count) {
    vec sum[TILE_ROWS + SPARE_ROWS][TILE_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++) {
        vec start = splat(finish <= FINISH_BIAS ? p->bias[m + i] : 0);
        UNROLLED for (int j = 0; j < count; j++) sum[i][j] = start;
    }
    /* A recorded walk outgrows the nearer caches. */
    UNROLLED for (int i = 0; i < rows; i++) {
        if (finish == FINISH_GATE) __builtin_prefetch(read_vectors(p->gate + m + i) + v);
        if (finish == FINISH_GATE) __builtin_prefetch(read_vectors(p->wanted_next + m + i) + v);
        if (finish < FINISH_RELU && p->slopes)
            __builtin_prefetch(vectors(p->slopes + m + i) + v, 1);
        if (finish < FINISH_RELU && p->slopes)
            __builtin_prefetch(p->c + (m + i) * p->c_row + v * WIDTH, 1);
    }
    for (ptrdiff_t step = 0; step < p->depth; step++) {
        ptrdiff_t k = skips_zero_rows(finish) ? p->live[step] : step;
        const real *a = p->a + m * p->a_row + k * p->a_depth;
        const Row *b = p->b + k;
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < count; j++) {
                sum[i][j] += a[i * p->a_row] * read_vectors(b)[v + j];
            }
        }
    }
    /* The same loop twice: the first is compiled without its checks for a short vector. */
    if (finish != FINISH_ADD || p->columns >= (v + count) * WIDTH)
        UNROLLED for (int i = 0; i < rows * count; i++) {
            finish_vector(p, finish, m + i / count, v + i % count, sum[i / count][i % count],
                          WIDTH);
        }
    else
        UNROLLED for (int i = 0; i < rows * count; i++) {
            finish_vector(p, finish, m + i / count, v + i % count, sum[i / count][i % count],
                          p->columns - (v + i % count) * WIDTH);
        }
}

INLINE void column_of_tiles(const Product *p, Finish finish, int v, int count) {
    int m = 0;
    if (SPARE_ROWS && finish == FINISH_ADD && p->rows > TILE_ROWS && p->rows % TILE_ROWS == 1)
        tile(p, finish, m, TILE_ROWS + SPARE_ROWS, v, count), m += TILE_ROWS + 1;
    /* A tile of one or two rows would wait on its own sums, so it shares with the one before. */
    int left = (p->rows - m) % TILE_ROWS;
    int shared = (left == 1 || left == 2) && TILE_ROWS < 8 ? TILE_ROWS : 0;
    for (; m + TILE_ROWS + shared <= p->rows; m += TILE_ROWS)
        tile(p, finish, m, TILE_ROWS, v, count);
    for (; p->rows - m >= 4; m += 4)
        tile(p, finish, m, 4, v, count);
    if (p->rows - m == 3) tile(p, finish, m, 3, v, count);
    if (p->rows - m == 2) tile(p, finish, m, 2, v, count);
    if (p->rows - m == 1) tile(p, finish, m, 1, v, count);
}

INLINE int find_live_rows(const Row *rows, int count, int lanes, uint16_t *live) {
    int found = 0;
    for (int k = 0; k < count; k++) {
        bits set = {};
        EACH_VECTOR (v, lanes)
            set |= (bits)read_vectors(rows + k)[v];
        live[found] = (uint16_t)k;
        found += any_set(set);
    }
    return found;
}

INLINE void product(Product p, Finish finish) {
    uint16_t live[MAX_WIDTH];
    if (skips_zero_rows(finish)) {
        p.depth = find_live_rows(p.b, p.depth, p.columns, live);
        p.live = live;
    }
    for (int v = 0; v * WIDTH < p.columns; v += TILE_VECTORS)
        if (p.columns > (v + 1) * WIDTH)
            column_of_tiles(&p, finish, v, 2);
        else
            column_of_tiles(&p, finish, v, 1);
}

/* A strip of columns stays in the nearest cache, while the rows from its diagonal down pass by. */
static void add_gram(void *gram, int stride, const Row *panels, int depth, int used, int first,
                     int count) {
    constexpr int STRIP = (VECTOR_BYTES < 64 ? 64 : ROW_BYTES) / sizeof(real);
    for (int j = 0; j < count; j += STRIP)
        for (int i = max_int(j, first), rows; i < count; i += rows) {
            real *c = (real *)gram + (ptrdiff_t)i * stride + j;
            rows = min_int(LANES - i % LANES, count - i);
            for (ptrdiff_t m = 0; m < rows; m++)
                __builtin_prefetch(c + m * stride, 1);
            product((Product){.a = (const real *)(panels + i / LANES * depth) + i % LANES,
                              .a_row = 1,
                              .a_depth = LANES,
                              .b = (const Row *)((const real *)(panels + j / LANES * depth) +
                                                 j % LANES),
                              .c = c,
                              .c_row = stride,
                              .rows = rows,
                              .columns = min_int(STRIP, count - j),
                              .depth = used},
                    FINISH_ADD);
        }
}
