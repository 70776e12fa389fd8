/* Sorts the rows of tables into runs, in order of time. */
#pragma once

#include "data/clock.h"
#include "data/series.h"
#include "jobs/monitor.h"

constexpr int MAX_RUNS = 1000 * 1000;

typedef struct {
    double time; /* since the epoch */
    uint32_t table, row;
} Origin;

typedef struct {
    Tables tables;
    TimeColumn *times; /* one per table */
    int *run_columns;  /* one per table; -1 for none */
    long double epoch;
    Origin *origins; /* one per row, run after run */
    size_t rows;
    Run *runs;
    size_t run_count;
} Layout;

/* `run_column` is nullptr for a column named "run", if there is one. It must exist
 * if `run_required`. */
[[nodiscard]] bool layout_make(Arena *arena, Tables tables, Clock *clock, const char *run_column,
                               bool run_required, Monitor *monitor, Layout *layout, Error *err);

/* Finds a numeric column in every table, and copies it to `values`, `stride` apart. */
[[nodiscard]] bool layout_copy_column(const Layout *layout, const char *name, const char *purpose,
                                      double *values, size_t stride, Error *err);

/* "file:line" for a row. */
Phrase layout_place(const Layout *layout, size_t row);
