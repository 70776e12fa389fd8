/* Rows of cells as a file holds them, before anything is known of headers or columns. */
#pragma once

#include "base/files.h"
#include "base/text.h"

#include <stdint.h>
#include <string.h>

constexpr size_t MAX_TABLE_BYTES = (size_t)4 << 30;
constexpr int MAX_ROWS = 50 * 1000 * 1000;
constexpr int MAX_COLUMNS = 4096;

/* The cells are strings, stored one after another. */
typedef struct {
    const char *cells;
    uint32_t line;
    uint16_t count;
    bool comment;
} Record;

typedef struct {
    Record *at;
    size_t count;
    char separator;       /* ' ' stands for any run of spaces and tabs */
    uint32_t stray_quote; /* the first line with a quote that opens no cell, or 0 */
} Records;

[[nodiscard]] bool fail_table_limit(const char *path, size_t line, Error *err);

static inline const char *next_cell(const char *cell) {
    return cell + strlen(cell) + 1;
}

/* Up to the last cell that is not empty. */
int record_width(const Record *record);

/* "" past the record's end. */
const char *record_cell(const Record *record, int column);

/* Points `cells` at the record's first `width` cells, with "" past its end. */
void record_cells(const Record *record, int width, const char **cells);

/* Makes records from cells that lie elsewhere. Start from {.pool.arena = ...}. */
typedef struct {
    Pool pool;
    Records records;
} RecordWriter;

/* A nullptr cell is empty. A failure shows in the arena. */
void records_add(RecordWriter *writer, const char *const *cells, int count, uint32_t line);
