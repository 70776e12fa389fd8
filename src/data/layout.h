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

#define NO_COLUMN "none"

/* The columns of labels that sort a table's rows. Each is nullptr to find it, or NO_COLUMN. */
typedef struct {
    const char *run;      /* tells the runs apart; several are joined by commas */
    const char *variable; /* in long form, names the quantity that each row holds */
    /* Otherwise they are remembered from the training data, and a table may lack them. */
    bool run_required, variable_required;
    Names modelled; /* inputs and measurements, which are not taken for labels by their looks */
} Grouping;

typedef struct {
    Tables tables;     /* with a column for each quantity, whatever form they came in */
    Grouping grouping; /* as it was given, or found in the first table */
    TimeColumn *times; /* one per table */
    int *run_columns;  /* one per table; -1 for none */
    long double epoch;
    Origin *origins; /* one per row, run after run */
    size_t rows;
    Run *runs;
    size_t run_count;
} Layout;

[[nodiscard]] bool layout_make(Arena *arena, Tables tables, Clock *clock, Grouping grouping,
                               Monitor *monitor, Layout *layout, Error *err);

/* The first unit that any table states for the column, or "". */
const char *layout_unit(const Layout *layout, const char *name);

/* Finds a numeric column in every table, and copies it to `values`, `stride` apart. It is converted
 * to `unit` or, if that is "", to the layout's own. */
[[nodiscard]] bool layout_copy_column(const Layout *layout, const char *name, const char *purpose,
                                      const char *unit, double *values, size_t stride, Error *err);

/* Whether any of its cells is only a limit, as "<0.5" is. layout_copy_column refuses those. */
bool layout_has_limits(const Layout *layout, const char *name);
/* As layout_copy_column, to one output of `series`, whose `censored` marks the limits. */
[[nodiscard]] bool layout_copy_measured(Arena *arena, const Layout *layout, const char *name,
                                        const char *unit, Series *series, int output, Error *err);

/* From that same unit to the first table's, which is the one to answer in. Also says which tables
 * are converted. A table may lack the column. */
[[nodiscard]] bool layout_answer_unit(const Layout *layout, const char *name, const char *unit,
                                      Monitor *monitor, Conversion *answer, Error *err);

/* "file:line" for a row. */
Phrase layout_place(const Layout *layout, size_t row);
