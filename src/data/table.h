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
} Table;

typedef struct {
    Table *at;
    size_t count;
} Tables;

typedef enum : int { DECIMAL_DETECT, DECIMAL_POINT, DECIMAL_COMMA } DecimalMark;

typedef struct {
    const char *encoding; /* nullptr to detect it */
    int decimal;          /* a DecimalMark */
    int threads;          /* 0 for all cores */
} ReadSettings;

[[nodiscard]] bool table_read(Arena *arena, const char *path, ReadSettings settings, Table *table,
                              Error *err);
/* Parses UTF-8 text, which it overwrites. */
[[nodiscard]] bool table_parse(Arena *arena, Bytes text, const char *path, ReadSettings settings,
                               Table *table, Error *err);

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

static inline const char *table_cell(const Table *table, size_t row, int column) {
    return record_cell(table->rows + row, column);
}
