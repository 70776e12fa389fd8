/* Text split into records of cells, by whichever separator it uses. */
#pragma once

#include "base/files.h"
#include "base/text.h"

#include <stdint.h>
#include <string.h>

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
    char separator; /* ' ' stands for any run of spaces and tabs */
} Records;

/* Writes the cells over `text`. Blank lines give no record. */
[[nodiscard]] bool records_split(Arena *arena, Bytes text, const char *path, int threads,
                                 Records *records, Error *err);

static inline const char *next_cell(const char *cell) {
    return cell + strlen(cell) + 1;
}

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
