/* The data as the numerical code sees them: runs of rows in order of time. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

/* Rows [begin, end). */
typedef struct {
    size_t begin, end;
    const char *label;
} Run;

typedef struct {
    size_t rows, run_count;
    Run *runs;
    int outputs, inputs, doses;
    double epoch;     /* the equations' t is epoch + time, which keeps the steps precise */
    double *time;     /* (rows) */
    double *measured; /* (rows, outputs); NaN where nothing was measured */
    double *input;    /* (rows, inputs); never NaN */
    double *slope;    /* (rows, inputs): of the cubic spline through each input */
    double *dose;     /* (rows, doses): the columns that doses read; 0 where they are empty */
    /* (rows, outputs): -1 or 1 where a cell is only known to be under or over its value; or nullptr
     */
    int8_t *censored;
    /* (runs, effects): what a model knows from a run's `per COLUMN` labels, or NaN; or nullptr */
    double *effects;
    /* (rows, outputs): how much each cell counts beside the others of its column; or nullptr */
    double *weights;
    size_t cells_from; /* `measured` and `weights` may hold only the rows from this one on */
} Series;

/* Part of one run: rows [begin, end). */
typedef struct {
    size_t run, begin, end;
} Span;

typedef struct {
    Span *at;
    size_t count;
} Spans;

static inline size_t span_rows(Span span) {
    return span.end - span.begin;
}
static inline double *measured_at(const Series *series, size_t row) {
    return series->measured + (row - series->cells_from) * series->outputs;
}
static inline double weight_at(const Series *series, size_t row, int output) {
    return series->weights ? series->weights[(row - series->cells_from) * series->outputs + output]
                           : 1;
}
static inline double *input_at(const Series *series, size_t row) {
    return series->input + row * series->inputs;
}

static inline double *doses_at(const Series *series, size_t row) {
    return series->dose + row * series->doses;
}

static inline int censored_at(const Series *series, size_t row, int output) {
    return series->censored ? series->censored[row * series->outputs + output] : 0;
}

/* Allocates every array for the sizes that `series` holds. */
[[nodiscard]] bool series_allocate(Arena *arena, Series *series, Error *err);

/* Fills the NaNs of one input, by holding or along straight lines. Each run must have a value. */
void series_fill_input(Series *series, int input, bool held);
[[nodiscard]] bool series_find_slopes(Series *series, Error *err);

/* One measured column at any time within rows [begin, end), along straight lines between its
 * filled cells; NaN if it has none. `*cursor` is a row at or before the time, and moves with it. */
double series_interpolate(const Series *series, int output, size_t begin, size_t end, double time,
                          size_t *cursor);

Spans spans_of_runs(Arena *arena, const Series *series);
size_t spans_rows(Spans spans);
size_t spans_longest(Spans spans);
/* Cuts each span into equal parts of at most about `rows`. */
Spans spans_tile(Arena *arena, Spans spans, size_t rows);
/* At most `count`, evenly spread. */
Spans spans_sample(Arena *arena, Spans spans, size_t count);
