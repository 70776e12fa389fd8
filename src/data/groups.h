/* Columns of labels, and which of them tell a table's runs apart. */
#pragma once

#include "data/clock.h"

/* Each row's label, as an index in order of first appearance. */
typedef struct {
    int *of_row;
    Names labels;
} Groups;

/* An empty label continues the group above, as under a merged cell. Column -1 gives one group. A
 * failure shows in the arena. */
Groups groups_of(Arena *arena, const Table *table, int column);

/* Rows that are merely out of order fall back briefly or everywhere. Time that starts again falls
 * between two long stretches that overlap. Returns the index where it does, or 0. */
size_t find_restart(const long double *times, size_t count);

/* Finds the column that `name` gives, or adds one that joins the several that it lists. `*column`
 * is -1 if the table lacks one and it is not `required`. */
[[nodiscard]] bool run_column_named(Arena *arena, Table *table, const char *name, bool required,
                                    int *column, Error *err);

/* Looks for labels that explain why times repeat or start again within the runs of `*column`, which
 * may be -1. If there are any, changes `*column` and says so. */
[[nodiscard]] bool run_column_find(Arena *arena, Table *table, const TimeColumn *time,
                                   Monitor *monitor, int *column, Error *err);
