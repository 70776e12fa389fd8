#include "data/series.h"

#include "base/numbers.h"

bool series_allocate(Arena *arena, Series *series, Error *err) {
    series->runs = NEW(arena, Run, series->run_count);
    series->time = NEW(arena, double, series->rows);
    series->measured = NEW(arena, double, series->rows * series->outputs);
    series->input = NEW(arena, double, series->rows * series->inputs);
    series->slope = NEW(arena, double, series->rows * series->inputs);
    series->dose = NEW(arena, double, series->rows * series->doses);
    return arena_ok(arena, err);
}

static double between(const double *time, size_t before, size_t after, double from, double to,
                      double at) {
    double span = time[after] - time[before];
    return span > 0 ? from + (to - from) * (at - time[before]) / span : from;
}

void series_fill_input(Series *series, int input, bool held) {
    double *u = series->input + input;
    size_t stride = (size_t)series->inputs;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        for (size_t row = run->begin; row < run->end; row++) {
            if (!isnan(u[row * stride])) continue;
            size_t next = row;
            while (next < run->end && isnan(u[next * stride]))
                next++;
            size_t before = row > run->begin ? row - 1 : next;
            size_t after = next < run->end && !held ? next : before;
            for (; row < next; row++)
                u[row * stride] = between(series->time, before, after, u[before * stride],
                                          u[after * stride], series->time[row]);
        }
}

/* The natural spline's slopes s solve, with w = 1 / step on each side of a row,
 *   w- s- + 2 (w- + w+) s + w+ s+ = 3 (w-^2 (u - u-) + w+^2 (u+ - u)).
 * A repeated time has w = 0, which ends one spline and starts the next. */
static void spline_slopes(Series *series, Run run, int input, double *upper) {
    size_t stride = (size_t)series->inputs;
    const double *u = series->input + input, *t = series->time;
    double *s = series->slope + input, left = 0, left_rise = 0;
    for (size_t row = run.begin; row < run.end; row++) {
        double right = row + 1 < run.end && t[row + 1] > t[row] ? 1 / (t[row + 1] - t[row]) : 0;
        double rise = right > 0 ? square(right) * (u[(row + 1) * stride] - u[row * stride]) : 0;
        double diagonal = 2 * (left + right) - (left > 0 ? left * upper[row - 1] : 0);
        double known = 3 * (left_rise + rise) - (left > 0 ? left * s[(row - 1) * stride] : 0);
        upper[row] = diagonal > 0 ? right / diagonal : 0;
        s[row * stride] = diagonal > 0 ? known / diagonal : 0;
        left = right;
        left_rise = rise;
    }
    for (size_t row = run.end - 1; row > run.begin; row--)
        s[(row - 1) * stride] -= upper[row - 1] * s[row * stride];
}

bool series_find_slopes(Series *series, Error *err) {
    Arena arena = {};
    double *upper = NEW(&arena, double, series->inputs ? series->rows : 0);
    bool ok = arena_ok(&arena, err);
    for (size_t r = 0; ok && r < series->run_count; r++)
        for (int i = 0; i < series->inputs; i++)
            spline_slopes(series, series->runs[r], i, upper);
    arena_free(&arena);
    return ok;
}

double series_interpolate(const Series *series, int output, size_t begin, size_t end, double time,
                          size_t *cursor) {
    while (*cursor + 1 < end && series->time[*cursor + 1] <= time)
        ++*cursor;
    size_t before = *cursor, after = before + 1;
    while (before > begin && isnan(measured_at(series, before)[output]))
        before--;
    while (after < end && isnan(measured_at(series, after)[output]))
        after++;
    double from = measured_at(series, before)[output];
    if (after >= end) return from;
    double to = measured_at(series, after)[output];
    return isnan(from) ? to : between(series->time, before, after, from, to, time);
}

Spans spans_of_runs(Arena *arena, const Series *series) {
    Spans spans = {NEW(arena, Span, series->run_count), 0};
    for (size_t r = 0; spans.at && r < series->run_count; r++)
        spans.at[spans.count++] = (Span){r, series->runs[r].begin, series->runs[r].end};
    return spans;
}

size_t spans_rows(Spans spans) {
    size_t rows = 0;
    for (size_t i = 0; i < spans.count; i++)
        rows += span_rows(spans.at[i]);
    return rows;
}

size_t spans_longest(Spans spans) {
    size_t rows = 0;
    for (size_t i = 0; i < spans.count; i++)
        rows = max_size(rows, span_rows(spans.at[i]));
    return rows;
}

Spans spans_tile(Arena *arena, Spans spans, size_t rows) {
    Spans tiles = {};
    for (size_t i = 0; i < spans.count; i++) {
        Span span = spans.at[i];
        size_t length = span_rows(span), parts = ceil_div(length, rows + rows / 8);
        for (size_t part = 0; part < parts; part++)
            (void)PUSH(arena, tiles.at, tiles.count,
                       (Span){span.run, span.begin + length * part / parts,
                              span.begin + length * (part + 1) / parts});
    }
    return tiles;
}

Spans spans_sample(Arena *arena, Spans spans, size_t count) {
    if (spans.count <= count) return spans;
    Spans sample = {NEW(arena, Span, count), 0};
    for (size_t i = 0; sample.at && i < count; i++)
        sample.at[sample.count++] = spans.at[(2 * i + 1) * spans.count / (2 * count)];
    return sample;
}
