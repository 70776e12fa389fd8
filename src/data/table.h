/* One file as named columns. Nothing here knows what the columns are for. */
#pragma once

#include "base/text.h"
#include "data/records.h"

typedef struct {
    const char *header;      /* as written */
    const char *name, *unit; /* "speed (m/s)" is "speed" and "m/s" */
    double *numbers;         /* NaN where a cell is empty or no number */
    size_t filled;           /* cells that are numbers */
    size_t unreadable, first_unreadable;
    size_t limits;     /* of the filled cells, those like "<0.5" */
    bool modelled;     /* the equations or the options name it as an input or a measurement */
    const char *aside; /* why it is no measurement unless the user says so; or nullptr */
} Column;

typedef struct {
    const char *path;
    Column *columns;
    int width;
    Record *rows;
    size_t row_count;
    uint32_t header_line; /* 0 if there is no header */
    size_t skipped_lines; /* of titles, comments and totals */
    char decimal;
    bool unordered; /* time that falls back is no sign of a new run */
    Names notices;  /* of how it was read */
} Table;

typedef struct {
    Table *at;
    size_t count;
} Tables;

typedef enum : int { DECIMAL_DETECT, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;

/* Which way time runs. */
typedef enum : int { TIMES_DETECT, TIMES_DOWN, TIMES_ACROSS } Orientation;

typedef struct {
    const char *sheet;    /* of a workbook: its name or number; nullptr for the first with data */
    int orientation;      /* an Orientation */
    const char *encoding; /* nullptr to detect it */
    int decimal;          /* a DecimalMark */
    int threads;          /* 0 for the default */
} ReadSettings;

[[nodiscard]] bool table_read(Arena *arena, const char *path, ReadSettings settings, Table *table,
                              Error *err);
/* Parses a file's bytes, which are one of the arena's allocations, and may overwrite or free them.
 */
[[nodiscard]] bool table_parse(Arena *arena, Bytes raw, const char *path, ReadSettings settings,
                               Table *table, Error *err);

PRINTF_LIKE(3) void table_notice(Arena *arena, Table *table, const char *format, ...);

/* Adds a last column, with a cell for each row. What the table pointed to is left as it was. */
[[nodiscard]] bool table_add_column(Arena *arena, Table *table, Column column,
                                    const char *const *cells, Error *err);

/* A computed number as a cell of this table, without the last digits' rounding errors. */
Phrase table_number_text(const Table *table, double value);

/* Fills each column's numbers from its cells. */
[[nodiscard]] bool table_read_numbers(Arena *arena, Table *table, int threads, Error *err);

/* By exact name, then in any letter case if that leaves one, then by number. -1 if there
 * is none. */
int table_find(const Table *table, const char *name);
/* As table_find, but a missing column is an error that says what it was wanted for. */
[[nodiscard]] bool table_require(const Table *table, const char *name, const char *purpose,
                                 int *column, Error *err);
/* Fails at the first cell that is neither a number nor empty. */
[[nodiscard]] bool table_require_numbers(const Table *table, int column, Error *err);

/* -1 or 1 if the cell is only known to be under or over its number, or else 0. */
int table_limit_side(const Table *table, size_t row, int column);
/* Fails at the first cell that is only a limit. */
[[nodiscard]] bool table_require_exact(const Table *table, int column, const char *purpose,
                                       Error *err);

/* For a column whose unit cannot be converted to the one that is wanted. */
[[nodiscard]] bool fail_units(const Table *table, const Column *column, const char *unit,
                              const char *wanted, Error *err);

/* Whether the column goes up by one from row to row, as row numbers do. */
bool table_counts_rows(const Table *table, int column);

static inline bool column_holds_text(const Column *column) {
    return column->unreadable > column->filled;
}

/* The line that a message about the columns should point to. */
static inline uint32_t table_top_line(const Table *table) {
    return table->header_line ? table->header_line : table->rows->line;
}

static inline const char *table_cell(const Table *table, size_t row, int column) {
    return record_cell(table->rows + row, column);
}
