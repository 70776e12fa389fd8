#include "report/correlogram.h"

#include "base/numbers.h"

#include <stdlib.h>

constexpr int MOST_LAGS = 25;
constexpr int MOST_SUMMED_LAGS = 100;
constexpr size_t FEWEST_CELLS = 8;

static int by_pointed_value(const void *a, const void *b) {
    double x = **(const double *const *)a, y = **(const double *const *)b;
    return (x > y) - (x < y);
}

/* With mean 0 and variance 1; ties share theirs. nullptr if all are equal. */
static double *standard_ranks(Arena *arena, const double *values, size_t count) {
    const double **order = NEW(arena, const double *, count);
    double *ranks = NEW(arena, double, count);
    if (arena->failed || count < FEWEST_CELLS) return nullptr;
    for (size_t i = 0; i < count; i++)
        order[i] = values + i;
    qsort(order, count, sizeof *order, by_pointed_value);
    for (size_t first = 0, end = 0; first < count;) {
        while (end < count && *order[end] == *order[first])
            end++;
        for (double rank = ((double)(first + end) - (double)count) / 2; first < end; first++)
            ranks[order[first] - values] = rank;
    }
    arena_release(arena, order);
    double deviation = sqrt(dot(ranks, ranks, count) / (double)count);
    for (size_t i = 0; deviation > 0 && i < count; i++)
        ranks[i] /= deviation;
    return deviation > 0 ? ranks : nullptr;
}

typedef struct {
    double value, pairs;
} Product;

/* The mean of later[i] earlier[i - lag]. */
static Product lagged(Cells cells, const double *later, const double *earlier, int lag) {
    if (lag < 0) return lagged(cells, earlier, later, -lag);
    Product sum = {};
    for (size_t i = (size_t)lag; i < cells.count; i++)
        if (cells.runs[i] == cells.runs[i - lag])
            sum.value += later[i] * earlier[i - lag], sum.pairs++;
    return (Product){sum.value / fmax(sum.pairs, 1), sum.pairs};
}

/* A third of the longest run, as longer lags have few pairs. */
static int reach(Cells cells, int most) {
    size_t longest = 0;
    for (size_t i = 0, length = 0; i < cells.count; i++) {
        length = i && cells.runs[i] == cells.runs[i - 1] ? length + 1 : 1;
        longest = max_size(longest, length);
    }
    return (int)min_size((longest + 1) / 3, (size_t)most);
}

/* At lags from `first` to `last`. One pair's product has this `variance`. */
static Correlogram correlate(Arena *arena, Cells cells, const double *later, const double *earlier,
                             int first, int last, double variance) {
    int count = last - first + 1;
    Correlogram found = {(size_t)count, NEW(arena, double, count), NEW(arena, double, count),
                         NEW(arena, double, count)};
    if (arena->failed) return (Correlogram){};
    for (int k = 0; k < count; k++) {
        Product product = lagged(cells, later, earlier, first + k);
        found.lags[k] = first + k;
        found.values[k] = product.value;
        found.errors[k] = sqrt(variance / product.pairs);
    }
    return found;
}

static double score(const Correlogram *found, size_t at) {
    return found->values[at] / found->errors[at];
}

Correlogram autocorrelation(Arena *arena, Cells cells, const double *residuals) {
    const double *ranks = standard_ranks(arena, residuals, cells.count);
    if (!ranks) return (Correlogram){};
    Correlogram found = correlate(arena, cells, ranks, ranks, 1, reach(cells, MOST_LAGS), 1);
    if (found.count) found.p_value = erfc(score(&found, 0) / M_SQRT2) / 2;
    return found;
}

/* Two slow signals agree by chance: the variance is the sum over all lags of the product of their
 * autocorrelations (Bartlett). */
Correlogram cross_correlation(Arena *arena, Cells cells, const double *residuals,
                              const double *input) {
    const double *own = standard_ranks(arena, residuals, cells.count),
                 *other = standard_ranks(arena, input, cells.count);
    if (!own || !other) return (Correlogram){};
    double variance = 1;
    for (int lag = reach(cells, MOST_SUMMED_LAGS); lag > 0; lag--) {
        Product product = lagged(cells, own, own, lag);
        variance += 2 * product.pairs / (double)cells.count * product.value *
                    lagged(cells, other, other, lag).value;
    }
    int last = reach(cells, MOST_LAGS);
    Correlogram found = correlate(arena, cells, own, other, -last, last, fmax(variance, 1));
    if (!found.count) return found;
    for (size_t at = found.tested = (size_t)last; at < found.count; at++)
        if (fabs(score(&found, at)) > fabs(score(&found, found.tested))) found.tested = at;
    found.p_value = fmin((last + 1) * erfc(fabs(score(&found, found.tested)) / M_SQRT2), 1);
    return found;
}
