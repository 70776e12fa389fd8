#include "data/layout.h"

#include "base/numbers.h"

#include <stdlib.h>

/* Rows in a row that share a label. */
typedef struct {
    const char *label;
    uint32_t begin, end;
    uint32_t first; /* the first row that has this label */
} Stretch;

static int by_label(const void *a, const void *b) {
    const Stretch *x = a, *y = b;
    int order = strcmp(x->label, y->label);
    return order ? order : (x->begin > y->begin) - (x->begin < y->begin);
}

static int by_first_appearance(const void *a, const void *b) {
    const Stretch *x = a, *y = b;
    if (x->first != y->first) return x->first > y->first ? 1 : -1;
    return (x->begin > y->begin) - (x->begin < y->begin);
}

static int by_time(const void *a, const void *b) {
    const Origin *x = a, *y = b;
    if (x->time != y->time) return x->time > y->time ? 1 : -1;
    return (x->row > y->row) - (x->row < y->row);
}

/* An empty label continues the run above, as under a merged cell. */
static size_t find_stretches(Arena *arena, const Table *table, int column, Stretch **found) {
    Stretch *stretches = nullptr;
    size_t count = 0;
    for (uint32_t row = 0; row < table->row_count; row++) {
        const char *label = column < 0 ? "" : table_cell(table, row, column);
        if ((!count || (*label && strcmp(label, stretches[count - 1].label) != 0)) &&
            !PUSH(arena, stretches, count, (Stretch){label, row, row, row}))
            return 0;
        stretches[count - 1].end++;
    }
    if (count > 1) {
        qsort(stretches, count, sizeof *stretches, by_label);
        for (size_t i = 1; i < count; i++)
            if (!strcmp(stretches[i].label, stretches[i - 1].label))
                stretches[i].first = stretches[i - 1].first;
        qsort(stretches, count, sizeof *stretches, by_first_appearance);
    }
    *found = stretches;
    return count;
}

static size_t stretch_end(const Origin *rows, size_t begin, size_t count, double direction) {
    while (++begin < count && direction * (rows[begin].time - rows[begin - 1].time) >= 0)
        ;
    return begin;
}

/* Rows that are merely out of order fall back briefly or everywhere. Time that starts again falls
 * between two long stretches that overlap. Returns the row where it does, or 0. */
static size_t find_restart(const Origin *rows, size_t count) {
    size_t rises = 0, falls = 0;
    for (size_t i = 1; i < count; i++) {
        rises += rows[i].time > rows[i - 1].time;
        falls += rows[i].time < rows[i - 1].time;
    }
    double direction = rises >= falls ? 1 : -1;
    size_t stretches = min_size(rises, falls) + 1, restart = 0, same_starts = 1;
    for (size_t begin = 0, fall = stretch_end(rows, 0, count, direction); fall < count;) {
        size_t end = stretch_end(rows, fall, count, direction);
        same_starts += rows[fall].time == rows->time;
        if (!restart && fall - begin > 1 && end - fall > 1 &&
            direction * (rows[fall - 2].time - rows[fall].time) >= 0 &&
            direction * (rows[fall - 1].time - rows[fall + 1].time) >= 0)
            restart = fall;
        begin = fall;
        fall = end;
    }
    return count >= 3 * stretches || same_starts == stretches ? restart : 0;
}

[[nodiscard]] static bool sort_run(Layout *layout, Run run, bool *sorted, Error *err) {
    Origin *rows = layout->origins + run.begin;
    size_t count = run.end - run.begin;
    if (stretch_end(rows, 0, count, 1) == count) return true;
    size_t restart = layout->run_columns[rows->table] < 0 ? find_restart(rows, count) : 0;
    if (restart) {
        const Table *table = layout->tables.at + rows->table;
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
    const long double *raw = layout->times[index].raw;
    Stretch *stretches = nullptr;
    size_t count = find_stretches(arena, table, layout->run_columns[index], &stretches);
    for (size_t s = 0; s < count; s++) {
        const char *label = stretches[s].label;
        if (stretches[s].begin == stretches[s].first) {
            if (layout->tables.count > 1)
                label = text_format(arena, "%s%s%s", table->path, *label ? ":" : "", label);
            if (layout->run_count == MAX_RUNS)
                return fail(err, ODEFIT_BAD_DATA, "%s:%u: past the limit of %d runs", table->path,
                            table->rows[stretches[s].begin].line, MAX_RUNS);
            if (!PUSH(arena, layout->runs, layout->run_count, (Run){layout->rows, 0, label})) break;
        }
        Run *run = layout->runs + layout->run_count - 1;
        for (uint32_t row = stretches[s].begin; row < stretches[s].end; row++) {
            double time = raw ? (double)(time_to_model(clock, layout->times + index, raw[row]) -
                                         layout->epoch)
                              : clock->step * (double)(layout->rows - run->begin);
            layout->origins[layout->rows++] = (Origin){time, index, row};
        }
        run->end = layout->rows;
    }
    arena_release(arena, stretches);
    return arena_ok(arena, err);
}

bool layout_make(Arena *arena, Tables tables, Clock *clock, Grouping grouping, Monitor *monitor,
                 Layout *layout, Error *err) {
    const char *run_column = grouping.run;
    bool run_required = grouping.run_required;
    size_t rows = 0;
    for (size_t i = 0; i < tables.count; i++)
        rows += tables.at[i].row_count;
    *layout = (Layout){.tables = tables,
                       .grouping = grouping,
                       .times = NEW(arena, TimeColumn, tables.count),
                       .run_columns = NEW(arena, int, tables.count),
                       .origins = NEW(arena, Origin, rows)};
    if (!arena_ok(arena, err)) return false;
    for (uint32_t i = 0; i < tables.count; i++) {
        const Table *table = tables.at + i;
        TimeColumn *time = layout->times + i;
        int *column = layout->run_columns + i;
        if (!time_column_read(arena, table, clock, monitor, time, err)) return false;
        if (run_required && !table_require(table, run_column, "the runs", column, err))
            return false;
        *column = run_column ? table_find(table, run_column) : -1;
        if (*column < 0) *column = table_find(table, "run");
        if (!i && *column >= 0) layout->grouping.run = table->columns[*column].name;
        if (!i && time->raw) layout->epoch = (double)time_to_model(clock, time, time->raw[0]);
        if (!add_runs(arena, layout, i, clock, err)) return false;
        arena_release(arena, time->raw);
        time->raw = nullptr;
    }
    bool sorted = false;
    for (size_t r = 0; r < layout->run_count; r++)
        if (!sort_run(layout, layout->runs[r], &sorted, err)) return false;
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

bool layout_copy_column(const Layout *layout, const char *name, const char *purpose,
                        const char *unit, double *values, size_t stride, Error *err) {
    if (!*unit) unit = layout_unit(layout, name);
    for (size_t row = 0; row < layout->rows;) {
        uint32_t index = layout->origins[row].table;
        const Table *table = layout->tables.at + index;
        Conversion conversion;
        int column;
        if (!table_require(table, name, purpose, &column, err) ||
            !table_require_numbers(table, column, err) ||
            !column_conversion(table, column, unit, &conversion, err))
            return false;
        for (; row < layout->rows && layout->origins[row].table == index; row++)
            values[row * stride] =
                convert_back(conversion, table->columns[column].numbers[layout->origins[row].row]);
    }
    return true;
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
