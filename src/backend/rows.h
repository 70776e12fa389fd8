/* Small operations on whole rows and arrays. */
#pragma once

#include "backend/vector.h"

constexpr int LANE_TILE_ROWS = 3;
constexpr int LANE_TILE_COLUMNS = 4;

static void from_doubles(void *reals, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        ((real *)reals)[i] = (real)values[i];
}

static void to_doubles(double *values, const void *reals, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = ((const real *)reals)[i];
}

static void fill_row(Row *row, double value) {
    EACH_VECTOR (v, LANES)
        vectors(row)[v] = splat((real)value);
}

INLINE void add_product_over(Row *y, const Row *factor, const Row *x, int count, int span) {
    vec by[ROW_VECTORS];
    EACH_VECTOR (v, span)
        by[v] = read_vectors(factor)[v];
    for (int i = 0; i < count; i++)
        EACH_VECTOR (v, span)
            vectors(y + i)[v] += by[v] * read_vectors(x + i)[v];
}

INLINE void add_product(Row *y, const Row *factor, const Row *x, int count, int lanes) {
    WITH_SPAN(lanes, add_product_over, y, factor, x, count);
}

INLINE void lane_tile(const LaneProduct *p, int m, int rows, int i, int columns, int lanes) {
    EACH_VECTOR (v, lanes) {
        vec sums[LANE_TILE_ROWS][LANE_TILE_COLUMNS];
        const Row *a = p->a + m * p->a_row, *x = p->x + i;

        Row *y = p->y + m * p->columns + i;
        UNROLLED for (int j = 0; j < rows * columns; j++) {
            sums[j / columns][j % columns] =
                p->base
                    ? read_vectors(p->base + (m + j / columns) * p->columns + i + j % columns)[v]
                    : splat(0);
        }
        for (int k = 0; k < p->depth; k++, a += p->a_depth, x += p->columns)
            UNROLLED for (int j = 0; j < rows * columns; j++) {
                sums[j % rows][j / rows] +=
                    read_vectors(a + j % rows * p->a_row)[v] * read_vectors(x + j / rows)[v];
            }
        UNROLLED for (int j = 0; j < rows * columns; j++) {
            vectors(y + j / columns * p->columns + j % columns)[v] = sums[j / columns][j % columns];
        }
    }
}

INLINE void lane_tiles(const LaneProduct *p, int i, int columns, int lanes) {
    int m = 0;
    for (; m + LANE_TILE_ROWS <= p->rows; m += LANE_TILE_ROWS)
        lane_tile(p, m, LANE_TILE_ROWS, i, columns, lanes);
    if (p->rows - m == 2) lane_tile(p, m, 2, i, columns, lanes);
    if (p->rows - m == 1) lane_tile(p, m, 1, i, columns, lanes);
}

static void add_lane_product(LaneProduct p, int lanes) {
    int i = 0;
    for (; i + LANE_TILE_COLUMNS <= p.columns; i += LANE_TILE_COLUMNS)
        lane_tiles(&p, i, LANE_TILE_COLUMNS, lanes);
    for (; i < p.columns; i++)
        lane_tiles(&p, i, 1, lanes);
}

static void pull_misses(Row *sums, const Row *moves, const Row *targets, const Row *panels,
                        int depth, int count, int lanes) {
    ptrdiff_t rows = (count + LANES - 1) / LANES;
    real misses[LANES];
    for (int k = 0; k < lanes; k++) {
        vec parts[ROW_VECTORS] = {};
        for (ptrdiff_t p = 0; p < rows; p++)
            UNROLLED for (int v = 0; v < ROW_VECTORS; v++) {
                parts[v] +=
                    read_vectors(panels + p * depth + k)[v] * read_vectors(moves + k * rows + p)[v];
            }
        UNROLLED for (int v = 1; v < ROW_VECTORS; v++) parts[0] += parts[v];
        misses[k] = ((const real *)targets)[k] - total(parts[0]);
    }
    for (int k = 0; k < lanes; k++)
        for (ptrdiff_t p = 0; p < rows; p++)
            UNROLLED for (int v = 0; v < ROW_VECTORS; v++) {
                vectors(sums + k * rows + p)[v] +=
                    misses[k] * read_vectors(panels + p * depth + k)[v];
            }
}

static double sum_squares(const Row *rows, int count, int lanes) {
    vec sum = {};
    for (int i = 0; i < count; i++)
        EACH_VECTOR (v, lanes) {
            vec x = in_use(read_vectors(rows + i)[v], v, lanes);
            sum += x * x;
        }
    return total(sum);
}

static double squared_norm(const void *reals, size_t count) {
    const Row *rows = reals;
    vec sums[ROW_VECTORS] = {};
    for (size_t i = 0; i < count / LANES; i++)
        UNROLLED for (int v = 0; v < ROW_VECTORS; v++) {
            sums[v] += read_vectors(rows + i)[v] * read_vectors(rows + i)[v];
        }
    double sum = count % LANES ? sum_squares(rows + count / LANES, 1, (int)(count % LANES)) : 0;
    for (int v = 0; v < ROW_VECTORS; v++)
        sum += total(sums[v]);
    return sum;
}

static void adam(void *theta, void *gradient, void *m, void *v, size_t count,
                 const AdamStep *step) {
    real scale = (real)step->scale, decay1 = (real)step->decay1, decay2 = (real)step->decay2;
    real rate = (real)step->rate, epsilon = (real)step->epsilon;
    vec *weights = theta, *gradients = gradient, *firsts = m, *seconds = v;
    /* Backwards, to leave in the cache the first layers, which are wanted next. */
    for (size_t i = (count + WIDTH - 1) / WIDTH; i-- > 0;) {
        vec g = scale * gradients[i];
        vec first = decay1 * firsts[i] + g, second = decay2 * seconds[i] + g * g;
        weights[i] -= rate * over_root(first, second, epsilon);
        firsts[i] = first;
        seconds[i] = second;
        gradients[i] = splat(0);
    }
}

static double multiply_adds(long repeats) {
    constexpr int CHAINS = 12;
    volatile real opaque = 1;
    vec x = splat(opaque), sums[CHAINS];
    UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = splat(opaque);
    for (long r = 0; r < repeats; r++)
        UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * x + x;
    UNROLLED for (int i = 0; i < CHAINS; i++) opaque = total(sums[i]);
    return 2. * CHAINS * WIDTH * (double)repeats;
}
