#include "data/layout.h"

#include "base/numbers.h"
#include "data/groups.h"
#include "data/long_form.h"
#include "data/nonmem.h"

#include <stdlib.h>

static int by_time(const void *a, const void *b) {
    const Origin *x = a, *y = b;
    if (x->time != y->time) return x->time > y->time ? 1 : -1;
    return (x->row > y->row) - (x->row < y->row);
}

static bool is_in_order(const Origin *rows, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (rows[i].time < rows[i - 1].time) return false;
    return true;
}

[[nodiscard]] static bool sort_run(Arena *arena, Layout *layout, Run run, bool *sorted,
                                   Error *err) {
    Origin *rows = layout->origins + run.begin;
    size_t count = run.end - run.begin;
    if (is_in_order(rows, count)) return true;
    const Table *table = layout->tables.at + rows->table;
    long double *times = NEW(arena, long double, count);
    if (!arena_ok(arena, err)) return false;
    for (size_t i = 0; i < count; i++)
        times[i] = rows[i].time;
    size_t restart = table->unordered ? 0 : find_restart(times, count);
    arena_release(arena, times);
    if (restart) {
        int column = layout->times[rows->table].column;
        return fail(err, ODEFIT_BAD_DATA,
                    "%s: time starts again, from %s to %s; if a new run starts here, name the run "
                    "column with --run, or give each run its own file",
                    layout_place(layout, run.begin + restart).text,
                    table_cell(table, rows[restart - 1].row, column),
                    table_cell(table, rows[restart].row, column));
    }
    qsort(rows, count, sizeof *rows, by_time);
    *sorted = true;
    return true;
}

[[nodiscard]] static bool add_runs(Arena *arena, Layout *layout, uint32_t index, const Clock *clock,
                                   Error *err) {
    const Table *table = layout->tables.at + index;
    const TimeColumn *time = layout->times + index;
    Groups groups = groups_of(arena, table, layout->run_columns[index]);
    size_t first = layout->run_count, count = (size_t)groups.labels.count;
    if (!arena_ok(arena, err)) return false;
    if (first + count > MAX_RUNS) {
        size_t row = 0;
        while (first + (size_t)groups.of_row[row] < MAX_RUNS)
            row++;
        return fail(err, ODEFIT_BAD_DATA, "%s:%u: past the limit of %d runs", table->path,
                    table->rows[row].line, MAX_RUNS);
    }
    layout->runs = arena_reserve(arena, layout->runs, first + count, sizeof(Run));
    if (!arena_ok(arena, err)) return false;
    Run *runs = layout->runs + first;
    for (size_t row = 0; row < table->row_count; row++)
        runs[groups.of_row[row]].end++;
    for (size_t g = 0; g < count; g++) {
        const char *label = groups.labels.at[g];
        size_t begin = layout->rows;
        if (layout->tables.count > 1)
            label = text_format(arena, "%s%s%s", table->path, *label ? ":" : "", label);
        layout->rows += runs[g].end;
        runs[g] = (Run){begin, begin, label};
    }
    for (uint32_t row = 0; row < table->row_count; row++) {
        Run *run = runs + groups.of_row[row];
        double since = time->raw
                           ? (double)(time_to_model(clock, time, time->raw[row]) - layout->epoch)
                           : clock->step * (double)(run->end - run->begin);
        layout->origins[run->end++] = (Origin){since, index, row};
    }
    layout->run_count += count;
    arena_release(arena, groups.of_row);
    return arena_ok(arena, err);
}

/* The caller's table may be shared, so the marks go on a copy of its columns. */
[[nodiscard]] static bool mark_modelled(Arena *arena, Table *table, Names modelled, Error *err) {
    table->columns = CLONE(arena, Column, table->columns, table->width);
    if (!arena_ok(arena, err)) return false;
    for (int i = 0; i < modelled.count; i++) {
        int column = table_find(table, modelled.at[i]);
        if (column >= 0) table->columns[column].modelled = true;
    }
    return true;
}

/* Brings a table to one row for each time and one column for each quantity. `grouping` gains what
 * its form says. */
[[nodiscard]] static bool reshape(Arena *arena, Table *table, const Clock *clock, Monitor *monitor,
                                  Grouping *grouping, Error *err) {
    TimeColumn time;
    const char *subjects = nullptr;
    bool ok = mark_modelled(arena, table, grouping->modelled, err) &&
              time_column_find(table, clock, &time, err) &&
              nonmem_read(arena, table, &time, &subjects, err) &&
              (subjects || table_widen(arena, table, &time, *grouping, &grouping->variable, err));
    if (subjects && !grouping->run) grouping->run = subjects;
    for (int i = 0; i < table->notices.count; i++)
        notice(monitor, "%s", table->notices.at[i]);
    return ok && arena_ok(arena, err);
}

/* Within a run that is labelled by name, time that falls back is only out of order. */
[[nodiscard]] static bool find_runs(Arena *arena, Table *table, const TimeColumn *time,
                                    Grouping grouping, Monitor *monitor, int *column, Error *err) {
    *column = -1;
    if (grouping.run && !strcmp(grouping.run, NO_COLUMN) && table_find(table, NO_COLUMN) < 0) {
        table->unordered = true;
        return true;
    }
    if (grouping.run &&
        !run_column_named(arena, table, grouping.run, grouping.run_required, column, err))
        return false;
    bool stated = *column >= 0;
    if (!stated) *column = table_find(table, "run");
    table->unordered |= *column >= 0;
    return stated || run_column_find(arena, table, time, monitor, column, err);
}

[[nodiscard]] static bool add_table(Arena *arena, Layout *layout, uint32_t index, Clock *clock,
                                    Monitor *monitor, Error *err) {
    Table *table = layout->tables.at + index;
    TimeColumn *time = layout->times + index;
    int *column = layout->run_columns + index;
    Grouping grouping = layout->grouping;
    if (!reshape(arena, table, clock, monitor, &grouping, err) ||
        !time_column_read(arena, table, clock, monitor, time, err) ||
        !find_runs(arena, table, time, grouping, monitor, column, err))
        return false;
    if (!index) {
        if (*column >= 0) grouping.run = table->columns[*column].name;
        if (time->raw) layout->epoch = (double)time_to_model(clock, time, time->raw[0]);
        layout->grouping = grouping;
    }
    layout->origins = index ? arena_reserve(arena, layout->origins, layout->rows + table->row_count,
                                            sizeof(Origin))
                            : NEW(arena, Origin, table->row_count);
    if (!arena_ok(arena, err) || !add_runs(arena, layout, index, clock, err)) return false;
    arena_release(arena, time->raw);
    time->raw = nullptr;
    return true;
}

bool layout_make(Arena *arena, Tables tables, Clock *clock, Grouping grouping, Monitor *monitor,
                 Layout *layout, Error *err) {
    *layout = (Layout){.tables = {CLONE(arena, Table, tables.at, tables.count), tables.count},
                       .grouping = grouping,
                       .times = NEW(arena, TimeColumn, tables.count),
                       .run_columns = NEW(arena, int, tables.count)};
    if (!arena_ok(arena, err)) return false;
    for (uint32_t i = 0; i < tables.count; i++)
        if (!add_table(arena, layout, i, clock, monitor, err)) return false;
    bool sorted = false;
    for (size_t r = 0; r < layout->run_count; r++)
        if (!sort_run(arena, layout, layout->runs[r], &sorted, err)) return false;
    if (sorted) notice(monitor, "Some rows were out of order, and were sorted by time.");
    return true;
}

const char *layout_unit(const Layout *layout, const char *name) {
    for (const Table *table = layout->tables.at; table != layout->tables.at + layout->tables.count;
         table++) {
        int column = table_find(table, name);
        if (column >= 0 && *table->columns[column].unit) return table->columns[column].unit;
    }
    return "";
}

/* From `unit` to the column's own. */
[[nodiscard]] static bool column_conversion(const Table *table, int index, const char *unit,
                                            Conversion *conversion, Error *err) {
    const Column *column = table->columns + index;
    return unit_conversion(unit, column->unit, conversion, err) &&
           (!isnan(conversion->factor) || fail_units(table, column, column->unit, unit, err));
}

/* Where a column is copied to. */
typedef struct {
    double *values;
    int8_t *sides; /* of limits, or nullptr */
    size_t stride;
    bool takes_limits;
} Destination;

[[nodiscard]] static bool copy_column(const Layout *layout, const char *name, const char *purpose,
                                      const char *unit, Destination to, Error *err) {
    if (!*unit) unit = layout_unit(layout, name);
    for (size_t row = 0; row < layout->rows;) {
        uint32_t index = layout->origins[row].table;
        const Table *table = layout->tables.at + index;
        Conversion conversion;
        int column;
        if (!table_require(table, name, purpose, &column, err) ||
            !table_require_numbers(table, column, err) ||
            (!to.takes_limits && !table_require_exact(table, column, purpose, err)) ||
            !column_conversion(table, column, unit, &conversion, err))
            return false;
        for (; row < layout->rows && layout->origins[row].table == index; row++) {
            size_t own = layout->origins[row].row;
            to.values[row * to.stride] =
                convert_back(conversion, table->columns[column].numbers[own]);
            if (to.sides) to.sides[row * to.stride] = (int8_t)table_limit_side(table, own, column);
        }
    }
    return true;
}

bool layout_copy_column(const Layout *layout, const char *name, const char *purpose,
                        const char *unit, double *values, size_t stride, Error *err) {
    return copy_column(layout, name, purpose, unit, (Destination){values, nullptr, stride, false},
                       err);
}

bool layout_has_limits(const Layout *layout, const char *name) {
    for (size_t t = 0; t < layout->tables.count; t++) {
        int column = table_find(layout->tables.at + t, name);
        if (column >= 0 && layout->tables.at[t].columns[column].limits) return true;
    }
    return false;
}

bool layout_copy_measured(Arena *arena, const Layout *layout, const char *name, const char *unit,
                          Series *series, int output, Error *err) {
    size_t stride = (size_t)series->outputs;
    bool limited = layout_has_limits(layout, name);
    if (limited && !series->censored) series->censored = NEW(arena, int8_t, layout->rows *stride);
    return arena_ok(arena, err) &&
           copy_column(layout, name, "a measurement", unit,
                       (Destination){series->measured + output,
                                     limited ? series->censored + output : nullptr, stride, true},
                       err);
}

bool layout_answer_unit(const Layout *layout, const char *name, const char *unit, Monitor *monitor,
                        Conversion *answer, Error *err) {
    if (!*unit) unit = layout_unit(layout, name);
    *answer = same_unit(unit);
    for (size_t t = 0; t < layout->tables.count; t++) {
        const Table *table = layout->tables.at + t;
        Conversion conversion;
        int column = table_find(table, name);
        if (column < 0) continue;
        if (!column_conversion(table, column, unit, &conversion, err)) return false;
        if (converts(conversion))
            notice(monitor, "Converted '%s' in %s from %s to %s.", name, table->path,
                   conversion.unit, unit);
        if (!t) *answer = conversion;
    }
    return true;
}

Phrase layout_place(const Layout *layout, size_t row) {
    const Table *table = layout->tables.at + layout->origins[row].table;
    const char *tail = table->path + strlen(table->path) - min_size(strlen(table->path), 140);
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s:%u", tail,
             table->rows[layout->origins[row].row].line);
    return phrase;
}
