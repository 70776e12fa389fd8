/* Moving numbers between rows and lanes. */
#pragma once

#include "backend/vector.h"

constexpr int PART = 16 / sizeof(real);
constexpr int PARTS = WIDTH / PART;

/* The even (`odd` 0) or odd (1) 16-byte parts of a, and then of b. */
INLINE vec every_other_part(vec a, vec b, int odd) {
    bits from;
    UNROLLED for (int i = 0; i < WIDTH; i++) from[i] = (i / PART * 2 + odd) * PART + i % PART;
    return shuffle(a, b, from);
}

/* Transposes a square block within registers: each 16-byte square, and then the grid of squares. */
INLINE void turn_over(vec x[WIDTH]) {
    vec y[WIDTH];
    UNROLLED for (int round = 1; round < PART; round *= 2) {
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            int first = j / PART * PART + j % PART / 2;
            y[j] = interleave(x[first], x[first + PART / 2], j % 2, PART);
        }
        UNROLLED for (int j = 0; j < WIDTH; j++) x[j] = y[j];
    }
    UNROLLED for (int round = 1; round < PARTS; round *= 2) {
        UNROLLED for (int j = 0; j < WIDTH; j++) {
            int first = j % (WIDTH / 2) / PART * 2 * PART + j % PART;
            y[j] = every_other_part(x[first], x[first + PART], j / (WIDTH / 2));
        }
        UNROLLED for (int j = 0; j < WIDTH; j++) x[j] = y[j];
    }
}

/* Each of the WIDTH vectors' totals, in one vector. */
INLINE vec totals(vec x[WIDTH]) {
    UNROLLED for (int half = WIDTH / 2; half; half /= 2) {
        UNROLLED for (int j = 0; j < half; j++) {
            x[j] =
                interleave(x[j], x[j + half], 0, WIDTH) + interleave(x[j], x[j + half], 1, WIDTH);
        }
    }
    return x[0];
}

/* Rows past `count` count as zero. */
INLINE void transpose_block(vec *out, const vec *rows, int count) {
    vec x[WIDTH];
    UNROLLED for (int j = 0; j < WIDTH; j++) x[j] = j < count ? rows[j * ROW_VECTORS] : splat(0);
    turn_over(x);
    UNROLLED for (int k = 0; k < WIDTH; k++) out[k * ROW_VECTORS] = x[k];
}

static void transpose(Row *panels, int depth, const Row *rows, int count, int lanes) {
    for (int j = 0; j < count; j += WIDTH)
        EACH_VECTOR (v, lanes) {
            vec *out = vectors(panels + j / LANES * depth + v * WIDTH) + j % LANES / WIDTH;
            if (count - j >= WIDTH)
                transpose_block(out, read_vectors(rows + j) + v, WIDTH);
            else
                transpose_block(out, read_vectors(rows + j) + v, count - j);
        }
}

static void gather(Row *rows, const void *table, int width, const uint32_t *items, int lanes) {
    for (int first = 0; first < width; first += WIDTH)
        EACH_VECTOR (v, lanes) {
            vec x[WIDTH];
            UNROLLED for (int k = 0; k < WIDTH; k++) {
                size_t item = items[v * WIDTH + k < lanes ? v * WIDTH + k : 0];
                x[k] = *(const loose_vec *)((const real *)table + item * width + first);
            }
            turn_over(x);
            UNROLLED for (int j = 0; j < WIDTH; j++) {
                if (first + j < width) vectors(rows + first + j)[v] = x[j];
            }
        }
}
