#include "data/thin.h"

#include "base/linear.h"

#include <string.h>

/* Below this share of a column's scale, smoothing would add more bias than it removes noise. */
constexpr double NOISE_WORTH_SMOOTHING = 3e-4;

constexpr int CUBIC = 4;

static double smoothed(const Series *series, Run run, size_t row, size_t reach, int output) {
    size_t begin = row - min_size(reach, row - run.begin), end = min_size(row + reach + 1, run.end);
    double gram[CUBIC * CUBIC] = {}, side[CUBIC] = {};
    double span = series->time[end - 1] - series->time[begin];
    size_t before = 0, after = 0;
    for (size_t at = begin; at < end; at++) {
        double value = measured_at(series, at)[output],
               s = (series->time[at] - series->time[row]) / span;
        const double powers[CUBIC] = {1, s, s * s, s * s * s};
        if (isnan(value)) continue;
        before += at <= row;
        after += at >= row;
        for (int i = 0; i < CUBIC; i++) {
            side[i] += powers[i] * value;
            for (int j = 0; j <= i; j++)
                gram[i * CUBIC + j] += powers[i] * powers[j];
        }
    }
    if (!before || !after || before + after <= CUBIC + 1 || !cholesky(gram, CUBIC))
        return measured_at(series, row)[output];
    solve_factored(gram, CUBIC, side, 1);
    return side[0];
}

/* A patchy column's cells are too few to drop. */
static bool must_keep(const Series *series, const Summary *summary, size_t row) {
    for (int i = 0; i < series->inputs; i++)
        if (summary->inputs[i].stepwise && input_at(series, row)[i] != input_at(series, row - 1)[i])
            return true;
    for (int j = 0; j < series->outputs; j++)
        if (2 * summary->outputs[j].values.count < series->rows &&
            !isnan(measured_at(series, row)[j]))
            return true;
    return false;
}

static size_t next_kept(const Series *series, const Summary *summary, Run run, size_t row,
                        size_t stride) {
    size_t limit = min_size(row + stride, run.end), next = row + 1;
    while (next < limit && !must_keep(series, summary, next))
        next++;
    return next;
}

static double held_mean(const Series *series, size_t row, size_t next, int input) {
    double first = input_at(series, row)[input], sum = 0;
    for (size_t at = row; at < next; at++)
        sum += (input_at(series, at)[input] - first) * (series->time[at + 1] - series->time[at]);
    return sum != 0 ? first + sum / (series->time[next] - series->time[row]) : first;
}

bool series_thin(Arena *arena, const Series *series, const Summary *summary, size_t stride,
                 const bool *held, Series *thinned, Error *err) {
    *thinned = *series;
    thinned->rows = 0;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        for (size_t row = run->begin; row < run->end;
             row = next_kept(series, summary, *run, row, stride))
            thinned->rows++;
    if (!series_allocate(arena, thinned, err)) return false;
    for (size_t r = 0, out = 0; r < series->run_count; r++) {
        Run run = series->runs[r];
        thinned->runs[r] = (Run){out, out, run.label};
        for (size_t row = run.begin, next; row < run.end;
             row = next, thinned->runs[r].end = ++out) {
            next = next_kept(series, summary, run, row, stride);
            thinned->time[out] = series->time[row];
            for (int j = 0; j < series->outputs; j++) {
                const OutputSummary *column = summary->outputs + j;
                bool smooths = column->noise > NOISE_WORTH_SMOOTHING * column->scale &&
                               2 * column->values.count >= series->rows;
                measured_at(thinned, out)[j] =
                    smooths ? smoothed(series, run, row, stride, j) : measured_at(series, row)[j];
            }
            for (int i = 0; i < series->inputs; i++)
                input_at(thinned, out)[i] = held[i] && next < run.end
                                                ? held_mean(series, row, next, i)
                                                : input_at(series, row)[i];
        }
    }
    return series_find_slopes(thinned, err);
}
