#include "data/table.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/names.h"
#include "data/stamp.h"
#include "jobs/jobs.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

constexpr int BLOCK_ROWS = 8192;

static double read_cell(const Table *table, const char *cell, Column *column, size_t row) {
    double number;
    if (cell_number(cell, table->decimal, &number)) return number;
    /* A workbook or a frame holds a limit as text, with the decimal mark that was typed. */
    const char *limit = cell_past_limit(cell);
    if (limit != cell && (cell_number(limit, table->decimal, &number) ||
                          cell_number(limit, table->decimal == '.' ? ',' : '.', &number))) {
        column->limits++;
        return number;
    }
    if (!cell_is_missing(cell) && !column->unreadable++) column->first_unreadable = row;
    return NAN;
}

static void add_counts(Column *whole, const Column *part) {
    if (part->unreadable &&
        (!whole->unreadable || part->first_unreadable < whole->first_unreadable))
        whole->first_unreadable = part->first_unreadable;
    whole->unreadable += part->unreadable;
    whole->filled += part->filled;
    whole->limits += part->limits;
}

/* Most cells are like -12.345. Up to 15 digits and their power of ten are exact doubles, so one
 * division rounds correctly (Clinger, 1990). Returns the cell's end, or nullptr for any other cell.
 */
static const char *read_short_decimal(const char *cell, char decimal, double *value) {
    static const double TENS[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    bool negative = *cell == '-';
    const char *first = cell + negative, *at = first;
    uint64_t digits = 0;
    for (; (unsigned)(*at - '0') < 10; at++)
        digits = 10 * digits + (unsigned)(*at - '0');
    const char *fraction = at + (*at == decimal);
    ptrdiff_t whole = at - first;
    for (at = fraction; (unsigned)(*at - '0') < 10; at++)
        digits = 10 * digits + (unsigned)(*at - '0');
    if (*at || !whole || whole + (at - fraction) >= COUNT_OF(TENS)) return nullptr;
    *value = copysign((double)(int64_t)digits / TENS[at - fraction], -negative);
    return at;
}

[[nodiscard]] static bool read_block(Job *job, const void *context) {
    const Table *table = context;
    Column *counts = NEW(&job->arena, Column, table->width);
    size_t first = job->index * BLOCK_ROWS, last = min_size(first + BLOCK_ROWS, table->row_count);
    const Column *columns = table->columns;
    const int width = table->width;
    const char decimal = table->decimal;
    if (!counts) return fail_memory(job->err);
    for (int c = 0; c < width; c++)
        counts[c].filled = last - first;
    for (size_t r = first; r < last; r++) {
        const char *cell = table->rows[r].cells;
        for (int c = 0, cells = table->rows[r].count; c < width; c++) {
            double *number = columns[c].numbers + r;
            const char *end = c < cells ? read_short_decimal(cell, decimal, number) : nullptr;
            if (!end) {
                *number = c < cells ? read_cell(table, cell, counts + c, r) : NAN;
                counts[c].filled -= isnan(*number) != 0;
            }
            if (c < cells) cell = end ? end + 1 : next_cell(cell);
        }
    }
#pragma omp critical(column_counts)
    for (int c = 0; c < width; c++)
        add_counts(table->columns + c, counts + c);
    return true;
}

/* "21.5 °C" or "40%" in every cell that is filled. "1a" and "10mM" are more likely labels. */
static void read_quantities(Table *table, int index) {
    Column *column = table->columns + index;
    const char *first = table_cell(table, column->first_unreadable, index);
    double value;
    const char *unit = cell_quantity(cell_past_limit(first), table->decimal, &value);
    if (!unit || *column->unit || strpbrk(unit, " ,") ||
        (unit[-1] != ' ' && *unit != '%' && !strstr(unit, "\u00b0")) || is_stamp(first))
        return;
    size_t r = 0, limits = 0;
    for (; r < table->row_count; r++) {
        const char *cell = table_cell(table, r, index),
                   *own = cell_quantity(cell_past_limit(cell), table->decimal, column->numbers + r);
        if (own ? strcmp(own, unit) != 0 : !cell_is_missing(cell)) break;
        limits += own && cell_limit_side(cell);
    }
    if (r < table->row_count) {
        fill(column->numbers, r + 1, NAN);
        return;
    }
    column->unit = unit;
    column->limits = limits;
    column->filled = column->unreadable;
    column->unreadable = 0;
}

bool table_read_numbers(Arena *arena, Table *table, int threads, Error *err) {
    JobList jobs = {
        .count = ceil_div(table->row_count, BLOCK_ROWS), .run = read_block, .context = table};
    /* One block, which is large enough for huge pages more often than each column is. */
    size_t stride =
        table->row_count | 8; /* no power of two, or the columns would share cache sets */
    double *numbers = NEW(arena, double, (stride * (size_t)table->width));
    if (!arena_ok(arena, err)) return false;
    for (int c = 0; c < table->width; c++) {
        table->columns[c].numbers = numbers + stride * (size_t)c;
        table->columns[c].filled = table->columns[c].unreadable = table->columns[c].limits = 0;
    }
    if (!jobs_run(&(Executor){threads, .monitor = &(Monitor){}}, &jobs, err)) return false;
    for (int c = 0; c < table->width; c++)
        if (table->columns[c].unreadable && !table->columns[c].filled) read_quantities(table, c);
    return true;
}

void table_notice(Arena *arena, Table *table, const char *format, ...) {
    Names notices = {}; /* a new list, as copies of a table share the old one */
    for (int i = 0; i < table->notices.count; i++)
        names_add(arena, &notices, table->notices.at[i]);
    va_list args;
    va_start(args, format);
    names_add(arena, &notices, text_vformat(arena, format, args));
    va_end(args);
    table->notices = notices;
}

bool table_add_column(Arena *arena, Table *table, Column column, const char *const *cells,
                      Error *err) {
    int width = table->width;
    if (width == MAX_COLUMNS) return fail_table_limit(table->path, table_top_line(table), err);
    RecordWriter writer = {.pool.arena = arena};
    Column *columns = NEW(arena, Column, width + 1);
    const char **row = NEW(arena, const char *, width + 1);
    column.numbers = NEW(arena, double, table->row_count);
    for (size_t r = 0; !arena->failed && r < table->row_count; r++) {
        record_cells(table->rows + r, width, row);
        row[width] = cells[r];
        records_add(&writer, row, width + 1, table->rows[r].line);
        column.filled += !isnan(column.numbers[r] = read_cell(table, cells[r], &column, r));
    }
    if (!arena_ok(arena, err)) return false;
    table->columns = memcpy(columns, table->columns, (size_t)width * sizeof *columns);
    table->columns[table->width++] = column;
    table->rows = writer.records.at;
    return true;
}

Phrase table_number_text(const Table *table, double value) {
    Phrase text;
    snprintf(text.text, sizeof text.text, "%.15g", value);
    char *point = strchr(text.text, '.');
    if (point) *point = table->decimal;
    return text;
}

int table_find(const Table *table, const char *name) {
    int loose = -1, loose_count = 0;
    for (int c = 0; c < table->width; c++) {
        const Column *column = table->columns + c;
        if (!strcmp(column->name, name) || !strcmp(column->header, name)) return c;
        if (!strcasecmp(column->name, name) || !strcasecmp(column->header, name))
            loose = c, loose_count++;
    }
    if (loose_count) return loose_count == 1 ? loose : -1;
    char *end;
    long number = strtol(name, &end, 10);
    return !*end && number >= 1 && number <= table->width ? (int)number - 1 : -1;
}

bool table_require(const Table *table, const char *name, const char *purpose, int *column,
                   Error *err) {
    if ((*column = table_find(table, name)) >= 0) return true;
    Arena arena = {};
    Names names = {};
    for (int c = 0; c < table->width; c++)
        names_add(&arena, &names, table->columns[c].name);
    error_set(err, ODEFIT_BAD_DATA,
              "%s:%u: there is no column '%s' for %s; the columns are %.500s%s", table->path,
              table_top_line(table), name, purpose, names_join(&arena, names),
              suggest_name(names, name).text);
    arena_free(&arena);
    return false;
}

bool table_require_numbers(const Table *table, int column, Error *err) {
    const Column *found = table->columns + column;
    return !found->unreadable ||
           fail(err, ODEFIT_BAD_DATA,
                "%s:%u: '%.60s' in column '%s' is not a finite number; leave a cell empty if it "
                "was not measured",
                table->path, table->rows[found->first_unreadable].line,
                table_cell(table, found->first_unreadable, column), found->name);
}

int table_limit_side(const Table *table, size_t row, int column) {
    const Column *found = table->columns + column;
    return found->limits && !isnan(found->numbers[row])
               ? cell_limit_side(table_cell(table, row, column))
               : 0;
}

bool table_require_exact(const Table *table, int column, const char *purpose, Error *err) {
    for (size_t row = 0; table->columns[column].limits && row < table->row_count; row++)
        if (table_limit_side(table, row, column))
            return fail(err, ODEFIT_BAD_DATA,
                        "%s:%u: '%.60s' in column '%s' is only a limit, and %s needs a value",
                        table->path, table->rows[row].line, table_cell(table, row, column),
                        table->columns[column].name, purpose);
    return true;
}

bool fail_units(const Table *table, const Column *column, const char *unit, const char *wanted,
                Error *err) {
    return fail(err, ODEFIT_BAD_DATA,
                "%s:%u: the column '%s' is in '%.100s', which cannot be converted to the model's "
                "'%.100s'; if they are the same unit, spell them alike",
                table->path, table_top_line(table), column->name, unit, wanted);
}

bool table_counts_rows(const Table *table, int column) {
    const double *numbers = table->columns[column].numbers;
    for (size_t row = 0; row < table->row_count; row++)
        if (numbers[row] != numbers[0] + (double)row) return false;
    return table->row_count > 2 &&
           (names_row_numbers(table->columns[column].name) || numbers[0] == 0 || numbers[0] == 1);
}
