#include "data/header.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/names.h"
#include "data/units.h"

#include <ctype.h>

constexpr int SAMPLED_RECORDS = 200;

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
        int values = 0, width = record_width(record);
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

static bool names_a_time(const Record *record) {
    const char *cell = record->cells;
    for (int c = 0; c < record->count; c++, cell = next_cell(cell))
        if (time_header_rank(cell)) return true;
    return false;
}

/* Values past the table's width are settings, such as an oscilloscope's start and increment. */
static int values_within(const Record *record, Shape shape) {
    Record part = *record;
    part.count = (uint16_t)min_int(record->count, shape.width);
    return census(&part).values;
}

/* "x-axis,1" above "second,Volt" is the header, though it holds a number. */
static bool has_units_below(const Record *record) {
    return (time_header_rank(record->cells) || word_index("x|source", record->cells) >= 0) &&
           seconds_in_unit(record[1].cells) > 0;
}

/* The header is one of the last three full records above the data: the highest that names a time
 * among those that follow each other, or else the highest that holds no number. */
static const Record *find_header(const Record *first, const Record *data, Shape shape) {
    const Record *named = nullptr, *wordy = nullptr, *nearest = nullptr;
    int seen = 0;
    for (const Record *record = data; record != first && seen < 3;) {
        if ((--record)->comment || (!seen && !is_full(record, shape))) continue;
        if (!is_full(record, shape) ||
            (named && record->line + 1 < record[1].line && !has_units_below(record)))
            break;
        if (!nearest) nearest = record;
        if (!values_within(record, shape) && seen < 2 && !named) wordy = record;
        if (seen == 1 && has_units_below(record)) return record;
        if (names_a_time(record) && (!named || (seen == 1 && !values_within(record, shape))))
            named = record;
        seen++;
    }
    return named ? named : wordy ? wordy : nearest;
}

/* "# t, x, y" just above the data, as NumPy writes it. */
static const Record *commented_header(Record *record, Shape shape) {
    Record bare = *record;
    bare.cells += strspn(bare.cells, "#% ");
    if (!*bare.cells && bare.count > 1) bare.cells++, bare.count--;
    if (!record->comment || bare.count < shape.width || record_width(&bare) > shape.width + 1 ||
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

/* An instrument may write the same time column beside each channel. */
static bool repeats_time(const Table *table, int first, int again) {
    bool same = time_header_rank(table->columns[first].header);
    for (size_t r = 0; same && r < table->row_count; r++)
        same = !strcmp(table_cell(table, r, first), table_cell(table, r, again));
    return same;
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
        if (!arena_ok(arena, err)) return false;
        for (Column *other = columns; other != columns + c; other++) {
            if (!strcmp(other->header, columns[c].header) &&
                repeats_time(table, (int)(other - columns), c)) {
                const char *name = text_format(arena, "c%d", c + 1);
                columns[c] = (Column){name, name, "", .aside = "it repeats the time"};
            }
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
    return header && header->count == shape.width - 1 && record_width(data) == shape.width &&
           !strcmp(data->cells, "1");
}

/* A spreadsheet's "Total" or "Mean" below the data. A run of that name would have the row above
 * too. */
static bool is_summary(const Record *record) {
    const char *cell = record->cells;
    for (int c = 0; c < record->count && !cell_is_value(cell); c++, cell = next_cell(cell))
        if (names_summary(cell)) return strcmp(cell, record_cell(record - 1, c)) != 0;
    return false;
}

static bool is_title(const Record *record, Shape shape) {
    return record_width(record) == 1 && shape.width > 1 && !isdigit((unsigned char)*record->cells);
}

/* A plate reader that is stopped early writes its first time in each row that is left. */
static bool is_filler(const Record *record, const Record *data, Shape shape) {
    return shape.width > 1 && record_width(record) == 1 && !strcmp(record->cells, data->cells);
}

/* Closing remarks stand alone on their lines, or below a blank one. */
static Record *end_of_data(const Record *data, Record *end, Shape shape) {
    Record *last = end - 1;
    while (last > data &&
           (!is_data(last, shape) || is_summary(last) || is_filler(last, data, shape)))
        last--;
    for (Record *record = last + 1; record < end; record++) {
        if (record->line > record[-1].line + 1 &&
            !(is_full(record, shape) && census(record).values > 1))
            break;
        if (!is_title(record, shape) && !is_filler(record, data, shape) && !record->comment &&
            !is_summary(record))
            last = record;
    }
    return last + 1;
}

static bool same_cells(const Record *a, const Record *b) {
    const char *x = a->cells, *y = b->cells;
    for (int c = 0; c < min_int(a->count, b->count); c++, x = next_cell(x), y = next_cell(y))
        if (strcmp(x, y) != 0) return false;
    return record_width(a) == record_width(b);
}

/* Logs that were joined end to end have their header, and its units, again. */
static bool repeats_heading(const Record *record, const Record heading[2]) {
    for (int i = 0; i < 2; i++)
        if (heading[i].cells && *record->cells == *heading[i].cells &&
            same_cells(record, heading + i))
            return true;
    return false;
}

/* After a blank line, a title with no data below it starts another table, unless the header comes
 * again. Returns that title, or `end`. */
static Record *next_table(Record *data, Record *end, const Record heading[2], Shape shape) {
    for (Record *record = data + 1; heading->cells && record + 1 < end; record++) {
        if (record->line == record[-1].line + 1 || record->comment || !is_title(record, shape))
            continue;
        if (repeats_heading(record + 1, heading))
            record->comment = true;
        else if (record_width(record + 1) != shape.width || !is_data(record + 1, shape))
            return record;
    }
    return end;
}

/* Where spaces separate the cells, "Time (s)" is still one header. */
static void join_units(Record *record) {
    char *cell = (char *)record->cells;
    for (int left = record->count - 1; left > 0; left--) {
        char *next = cell + strlen(cell) + 1;
        if (*next && strchr("([", *next) && strchr(")]", next[strlen(next) - 1]) &&
            isalpha((unsigned char)*cell))
            next[-1] = ' ', record->count--;
        else
            cell = next;
    }
}

[[nodiscard]] static bool take_rows(Table *table, Records records, const Record heading[2],
                                    Error *err) {
    const Record *header = heading->cells ? heading : nullptr;
    table->rows = records.at;
    for (const Record *record = records.at; record != records.at + records.count; record++) {
        if (record->comment || repeats_heading(record, heading)) {
            table->skipped_lines++;
            continue;
        }
        int width = record->count > table->width ? record_width(record) : record->count;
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
        if (record != table->rows + table->row_count) table->rows[table->row_count] = *record;
        table->row_count++;
    }
    return table->row_count || fail(err, ODEFIT_BAD_DATA, "%s: " NO_ROWS, table->path);
}

/* "#2" is a label, not a comment, where every row starts so or the others start with text. */
static void find_hash_labels(Records records) {
    size_t texts = 0, numbers = 0;
    const Record *end = records.at + records.count;
    for (const Record *record = records.at; record < end;
         record += ceil_div(records.count, SAMPLED_RECORDS)) {
        int values = census(record).values;
        if (!record->comment && values >= 2) ++*(cell_is_value(record->cells) ? &numbers : &texts);
    }
    const Record *above = nullptr; /* the nearest that is no comment: the header, or a row */
    for (Record *record = records.at; !numbers && record < end; record++) {
        if (!record->comment) {
            above = record;
        } else if (above && record->count == above->count && record->cells[1] != ' ' &&
                   (!texts || isdigit((unsigned char)record->cells[1])) && census(record).values) {
            record->comment = false;
        }
    }
}

/* A preamble may have numbers of its own. They are not the data if they have no header that names
 * a time, and one that does follows them. */
static Record *start_of_data(Record *first, Record *end, Shape shape) {
    Record *data = first;
    while (data != end && !is_data(data, shape))
        data++;
    const Record *header = data == end ? nullptr : find_header(first, data, shape);
    if (header && names_a_time(header) && !census(header).values) return data;
    Record *found = data;
    for (Record *record = data; record < end && record < data + SAMPLED_RECORDS; record++) {
        if (record->comment || census(record).values || record_width(record) < shape.width ||
            !names_a_time(record) || (header && same_cells(header, record)))
            continue;
        Record *below = record + 1;
        while (below < end && below < record + 3 && !is_data(below, shape))
            below++;
        if (below == end || !is_data(below, shape)) continue;
        /* Rows that start with a word may be more settings, as below "X_Dimension,Time". */
        if (!isalpha((unsigned char)*below->cells)) return below;
        header = record;
        found = below;
    }
    return found;
}

void notice_other_table(Arena *arena, Table *table, uint32_t line) {
    table_notice(
        arena, table,
        "Read only the first table in %s; to use the one at line %u, give it a file of its own.",
        table->path, line);
}

bool header_read(Arena *arena, Records records, Table *table, Settings *settings, Error *err) {
    if (!records.count) return fail(err, ODEFIT_BAD_DATA, "%s: " EMPTY_FILE, table->path);
    find_hash_labels(records);
    Shape shape = body_shape(records);
    Record *first = records.at, *end = first + records.count,
           *data = start_of_data(first, end, shape);
    if (data == end) return fail(err, ODEFIT_BAD_DATA, "%s: " NO_ROWS, table->path);

    for (Record *record = first; records.separator == ' ' && record != data; record++)
        if (record->count > shape.width) join_units(record);
    const Record *header = find_header(first, data, shape), *units = nullptr;
    if (!header && data != first) header = commented_header(data - 1, shape);
    /* Below the header come at most a row of units, and then data, readable or not. */
    for (Record *record = data; header && --record != header;)
        if (!record->comment && values_within(record, shape))
            data = record;
        else if (!record->comment)
            units = record;

    int shift = unnamed_leading_columns(header, data, shape);
    Record heading[2] = {header ? *header : (Record){}, units ? *units : (Record){}};
    for (const Record *record = first; record != (header ? header : data); record++)
        settings_add_line(arena, settings, record);
    int named = header ? settings_add_heading(arena, settings, heading, shape.width) + shift : 0;
    Record *other = next_table(data, end, heading, shape), *last = end_of_data(data, other, shape);
    if (other != end) notice_other_table(arena, table, other->line);
    table->header_line = header ? header->line : 0;
    table->width = header ? named : shape.width;
    table->skipped_lines +=
        (size_t)(data - first + (end - last)) - (header != nullptr) - (units != nullptr);
    records.at = data;
    records.count = (size_t)(last - data);
    return take_rows(table, records, heading, err) &&
           name_columns(arena, table, header, units, shift, err);
}
