#include "data/header.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/names.h"

constexpr int SAMPLED_RECORDS = 200;

static int last_filled(const Record *record) {
    int width = 0;
    const char *cell = record->cells;
    for (int c = 0; c < record->count; c++, cell = next_cell(cell))
        if (*cell) width = c + 1;
    return width;
}

/* What most of the records look like. */
typedef struct {
    int width;
    int first_value; /* the leftmost column of values */
} Shape;

static Shape body_shape(Records records) {
    int votes[MAX_COLUMNS] = {}, widths[MAX_COLUMNS + 1] = {};
    Shape shape = {};
    size_t stride = ceil_div(records.count, SAMPLED_RECORDS);
    for (size_t r = 0; r < records.count; r += stride) {
        const Record *record = records.at + records.count - 1 - r;
        const char *cell = record->cells;
        int values = 0, width = last_filled(record);
        for (int c = 0; c < record->count && !record->comment; c++, cell = next_cell(cell))
            if (cell_is_value(cell)) votes[c]++, values++;
        if (values && ++widths[width] > widths[shape.width]) shape.width = width;
    }
    for (int c = MAX_COLUMNS - 1; c >= 0; c--)
        if (2 * votes[c] > widths[shape.width]) shape.first_value = c;
    return shape;
}

typedef struct {
    int values, words;
} Census;

static Census census(const Record *record) {
    Census counts = {};
    const char *cell = record->cells;
    for (int c = 0; c < record->count; c++, cell = next_cell(cell))
        if (cell_is_value(cell))
            counts.values++;
        else
            counts.words += !cell_is_missing(cell);
    return counts;
}

static bool is_data(const Record *record, Shape shape) {
    const char *key = record_cell(record, shape.first_value);
    Census counts = census(record);
    return !record->comment && counts.values &&
           (cell_is_value(key) || (cell_is_missing(key) && counts.values >= counts.words));
}

static bool is_full(const Record *record, Shape shape) {
    Census counts = census(record);
    return 2 * (counts.values + counts.words) > shape.width;
}

static bool names_a_time(Arena *arena, const Record *record) {
    const char *cell = record->cells;
    for (int c = 0; c < record->count; c++, cell = next_cell(cell)) {
        Column column = {.header = cell};
        split_unit(arena, &column);
        if (time_name_rank(column.name)) return true;
    }
    return false;
}

/* The header is one of the last three full records above the data: the highest that names a time
 * among those that follow each other, or else the highest that holds no number. */
static const Record *find_header(Arena *arena, const Record *first, const Record *data,
                                 Shape shape) {
    const Record *named = nullptr, *wordy = nullptr, *nearest = nullptr;
    int seen = 0;
    for (const Record *record = data; record != first && seen < 3;) {
        if ((--record)->comment || (!seen && !is_full(record, shape))) continue;
        if (!is_full(record, shape) || (named && record->line + 1 < record[1].line)) break;
        if (!nearest) nearest = record;
        if (!census(record).values && seen < 2 && !named) wordy = record;
        if (names_a_time(arena, record) && (!named || (seen == 1 && !census(record).values)))
            named = record;
        seen++;
    }
    return named ? named : wordy ? wordy : nearest;
}

/* "# t, x, y" just above the data, as NumPy writes it. */
static const Record *commented_header(Record *record, Shape shape) {
    Record bare = *record;
    bare.cells += strspn(bare.cells, "# ");
    if (!*bare.cells && bare.count > 1) bare.cells++, bare.count--;
    if (!record->comment || bare.count < shape.width || last_filled(&bare) > shape.width + 1 ||
        census(&bare).values)
        return nullptr;
    *record = bare;
    return record;
}

static const char *without_brackets(Arena *arena, const char *unit) {
    size_t length = strlen(unit);
    bool bracketed = length > 1 && strchr("([", *unit) && strchr(")]", unit[length - 1]);
    return bracketed ? text_copy(arena, unit + 1, length - 2) : unit;
}

bool name_columns(Arena *arena, Table *table, const Record *header, const Record *units, int shift,
                  Error *err) {
    Column *columns = table->columns = NEW(arena, Column, table->width);
    if (!arena_ok(arena, err)) return false;
    for (int c = 0; c < table->width; c++) {
        const char *cell = header && c >= shift ? record_cell(header, c - shift) : "";
        columns[c].header = *cell ? cell : text_format(arena, "c%d", c + 1);
        for (char *end; (end = strpbrk(columns[c].header, "\r\n"));)
            *end = ' ';
        split_unit(arena, columns + c);
        if (units && !cell_is_missing(record_cell(units, c)))
            columns[c].unit = without_brackets(arena, record_cell(units, c));
        for (Column *other = columns; other != columns + c; other++) {
            if (!strcmp(other->header, columns[c].header))
                return fail(err, ODEFIT_BAD_DATA, "%s:%u: two columns are named '%s'", table->path,
                            table->header_line, other->header);
            if (strcmp(other->name, columns[c].name) != 0) continue;
            other->name = other->header;
            columns[c].name = columns[c].header;
        }
    }
    return arena_ok(arena, err);
}

/* R leaves its column of row names out of the header. */
static int unnamed_leading_columns(const Record *header, const Record *data, Shape shape) {
    return header && header->count == shape.width - 1 && last_filled(data) == shape.width &&
           !strcmp(data->cells, "1");
}

/* A spreadsheet's "Total" or "Mean" below the data. A run of that name would have the row above
 * too. */
static bool is_summary(const Record *record) {
    const char *cell = record->cells;
    for (int c = 0; c < record->count && !cell_is_value(cell); c++, cell = next_cell(cell))
        if (word_index("total|totals|grand total|sum|mean|average|avg|median|sd|std|stdev", cell) >=
            0)
            return strcmp(cell, record_cell(record - 1, c)) != 0;
    return false;
}

[[nodiscard]] static bool take_rows(Table *table, Records records, const Record *header,
                                    Error *err) {
    table->rows = records.at;
    for (const Record *record = records.at; record != records.at + records.count; record++) {
        if (record->comment) {
            table->skipped_lines++;
            continue;
        }
        int width = record->count > table->width ? last_filled(record) : record->count;
        if (header && width > table->width && width <= header->count) table->width = width;
        if (width > table->width)
            return fail(err, ODEFIT_BAD_DATA, "%s:%u: this row has %d cells, but the %s has %d",
                        table->path, record->line, width, header ? "header" : "table",
                        table->width);
        if (records.separator == ' ' && width < table->width)
            return fail(err, ODEFIT_BAD_DATA,
                        "%s:%u: this row has %d cells for %d columns; where spaces separate the "
                        "cells, write NA for an empty one",
                        table->path, record->line, width, table->width);
        table->rows[table->row_count++] = *record;
    }
    return true;
}

bool header_read(Arena *arena, Records records, Table *table, Error *err) {
    if (!records.count) return fail(err, ODEFIT_BAD_DATA, "%s: the file is empty", table->path);
    Shape shape = body_shape(records);
    Record *first = records.at, *end = first + records.count, *data = first;
    while (data != end && !is_data(data, shape))
        data++;
    if (data == end)
        return fail(err, ODEFIT_BAD_DATA, "%s: there are no rows of numbers", table->path);

    const Record *header = find_header(arena, first, data, shape), *units = nullptr;
    if (!header && data != first) header = commented_header(data - 1, shape);
    /* Below the header come at most a row of units, and then data, readable or not. */
    for (Record *record = data; header && --record != header;)
        if (!record->comment && census(record).values)
            data = record;
        else if (!record->comment)
            units = record;

    int shift = unnamed_leading_columns(header, data, shape);
    table->header_line = header ? header->line : 0;
    table->width = header ? last_filled(header) + shift : shape.width;
    table->skipped_lines = (size_t)(data - first) - (header != nullptr) - (units != nullptr);
    for (; end - 1 > data && is_summary(end - 1); end--)
        table->skipped_lines++;
    return take_rows(table, (Records){data, (size_t)(end - data), records.separator}, header,
                     err) &&
           name_columns(arena, table, header, units, shift, err);
}
