#include "data/table.h"

#include "base/digits.h"
#include "base/encoding.h"
#include "base/numbers.h"
#include "data/cell.h"
#include "data/header.h"
#include "data/names.h"
#include "jobs/jobs.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

constexpr size_t MAX_TABLE_BYTES = (size_t)4 << 30;

constexpr int BLOCK_ROWS = 8192;

/* Most cells settle the matter: 0,5 and 1.25 can be read only one way. */
[[nodiscard]] static bool choose_decimal(Table *table, char separator, Error *err) {
    size_t points = 0, commas = 0;
    const Record *unsure_row = nullptr;
    const char *unsure = nullptr;
    for (size_t r = 0; r < table->row_count && points + commas < 1000; r++) {
        const char *cell = table->rows[r].cells;
        for (int c = 0; c < table->rows[r].count; c++, cell = next_cell(cell)) {
            double value;
            if (!strpbrk(cell, ",.")) continue;
            bool point = cell_number(cell, '.', &value), comma = cell_number(cell, ',', &value);
            points += point && !comma;
            commas += comma && !point;
            if (point && comma && !unsure && strchr(cell, ','))
                unsure = cell, unsure_row = table->rows + r;
        }
    }
    table->decimal = commas > points || (unsure && !points && separator == ';') ? ',' : '.';
    if (points || commas || !unsure || separator == ';') return true;
    return fail(err, ODEFIT_BAD_DATA,
                "%s:%u: the comma in '%s' could mark decimals or thousands; say which with "
                "--decimal comma or --decimal point",
                table->path, unsure_row->line, unsure);
}

static double read_cell(const Table *table, const char *cell, Column *column, size_t row) {
    double number;
    if (cell_number(cell, table->decimal, &number)) return number;
    if (!cell_is_missing(cell) && !column->unreadable++) column->first_unreadable = row;
    return NAN;
}

static void add_counts(Column *whole, const Column *part) {
    if (part->unreadable &&
        (!whole->unreadable || part->first_unreadable < whole->first_unreadable))
        whole->first_unreadable = part->first_unreadable;
    whole->unreadable += part->unreadable;
    whole->filled += part->filled;
}

[[nodiscard]] static bool read_block(Job *job, const void *context) {
    const Table *table = context;
    Column *counts = NEW(&job->arena, Column, table->width);
    size_t first = job->index * BLOCK_ROWS;
    for (size_t r = first; counts && r < min_size(first + BLOCK_ROWS, table->row_count); r++) {
        const char *cell = table->rows[r].cells;
        for (int c = 0; c < table->width; c++) {
            double *number = table->columns[c].numbers + r;
            *number = NAN;
            if (c >= table->rows[r].count) continue;
            const char *end = cell + strlen(cell);
            bool plain =
                table->decimal == '.' && read_exact(cell, end, number) == end && isfinite(*number);
            if (!plain) *number = read_cell(table, cell, counts + c, r);
            counts[c].filled += !isnan(*number);
            cell = end + 1;
        }
    }
#pragma omp critical(column_counts)
    for (int c = 0; counts && c < table->width; c++)
        add_counts(table->columns + c, counts + c);
    return true;
}

bool table_read_numbers(Arena *arena, Table *table, int threads, Error *err) {
    JobList jobs = {
        .count = ceil_div(table->row_count, BLOCK_ROWS), .run = read_block, .context = table};
    for (Column *column = table->columns; column != table->columns + table->width; column++) {
        column->numbers = NEW(arena, double, table->row_count);
        column->filled = column->unreadable = 0;
    }
    return arena_ok(arena, err) &&
           jobs_run(&(Executor){threads, .monitor = &(Monitor){}}, &jobs, err);
}

bool table_parse(Arena *arena, Bytes text, const char *path, ReadSettings settings, Table *table,
                 Error *err) {
    Records records;
    *table = (Table){.path = text_format(arena, "%s", path),
                     .decimal = settings.decimal == DECIMAL_COMMA ? ',' : '.'};
    return records_split(arena, text, path, settings.threads, &records, err) &&
           header_read(arena, records, table, err) &&
           (settings.decimal != DECIMAL_DETECT || choose_decimal(table, records.separator, err)) &&
           table_read_numbers(arena, table, settings.threads, err);
}

bool table_read(Arena *arena, const char *path, ReadSettings settings, Table *table, Error *err) {
    Bytes text;
    return file_read_text(arena, path, settings.encoding, MAX_TABLE_BYTES, &text, err) &&
           table_parse(arena, text, file_label(path), settings, table, err);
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
