#include "data/transpose.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/header.h"
#include "data/names.h"
#include "data/stamp.h"
#include "data/units.h"

constexpr size_t LONGEST_PREAMBLE = 300;

/* A row of times after some labels, and the rows of values below it. */
typedef struct {
    const Record *times, *end;
    int labels, width;
    const char *unit; /* of times such as "5 min" */
} Block;

/* Whether the cell is a later time than `*last`. Stamps are taken on trust, if they differ. */
static bool is_later_time(const char *cell, const char **last, const char **unit) {
    double now, before;
    const char *own = cell_quantity(cell, '.', &now), *previous = *last;
    *last = cell;
    if (!own || (*own && seconds_in_unit(own) == 0))
        return is_stamp(cell) && (!previous || strcmp(cell, previous) != 0);
    if (!previous) return (*unit = own);
    if (strchr(cell, ',') || strchr(previous, ','))
        return cell_quantity(cell, ',', &now) && cell_quantity(previous, ',', &before) &&
               now > before;
    return !strcmp(own, *unit) && cell_quantity(previous, '.', &before) && now > before;
}

/* False unless three or more times rise from the labels to the record's end. */
static bool read_times(const Record *record, Block *block) {
    *block = (Block){record, .width = record_width(record), .unit = ""};
    const char *cell = record->cells, *last = nullptr;
    for (int c = 0; c < block->width; c++, cell = next_cell(cell)) {
        if (is_later_time(cell, &last, &block->unit)) continue;
        if (c != block->labels++) return false;
        last = nullptr;
    }
    return block->labels && block->width - block->labels >= 3;
}

/* A cell above values that is empty, or follows the word "Time", is a bad time and not a label. */
static void keep_bad_times(Block *block) {
    while (block->labels > 1 && cell_is_value(record_cell(block->times + 1, block->labels - 1)) &&
           (time_header_rank(block->times->cells) ||
            cell_is_missing(record_cell(block->times, block->labels - 1))))
        block->labels--;
}

static bool has_values(const Record *record, const Block *block) {
    const char *cell = record_cell(record, block->labels);
    int values = 0;
    for (int c = block->labels; c < record->count && values < 2; c++, cell = next_cell(cell))
        values += cell_is_value(cell);
    return values == 2 && record_width(record) <= block->width;
}

static bool rows_are_runs(const Block *block) {
    return names_runs(block->times->cells);
}

static bool is_labelled_time(const Block *block) {
    return time_header_rank(record_cell(block->times, block->labels - 1)) >= RANK_LIKELY;
}

/* Rows of values follow the times, each with a label of its own. A table that runs down has a time
 * where those labels are, or the same label many times. */
static bool read_rows(Block *block, const Record *end, bool forced) {
    const Record *first = block->times + 1;
    if (first < end) keep_bad_times(block);
    for (block->end = first; block->end < end && has_values(block->end, block); block->end++) {
        const Record *row = block->end;
        bool numbered = cell_is_value(row->cells) && !rows_are_runs(block);
        bool again = row != first && block->labels == 1 && !strcmp(row->cells, row[-1].cells);
        if (!forced && (numbered || again || !*row->cells)) return false;
    }
    while (block->end - first > 1 && names_summary(block->end[-1].cells))
        block->end--;
    bool named = is_labelled_time(block) || rows_are_runs(block) || *block->unit;
    size_t rows = (size_t)(block->end - first);
    if (!rows || forced) return rows;
    return !(end - block->end > 2 && cell_is_value(end[-1].cells)) &&
           (named ||
            (block->width > block->labels + 4 && (size_t)block->width > rows && block->end == end));
}

/* A row that is labelled as the time comes before one that only rises, such as "Cycle". */
static bool find_block(Records records, bool forced, Block *found) {
    const Record *end = records.at + records.count;
    *found = (Block){};
    for (const Record *record = records.at; record < end && record < records.at + LONGEST_PREAMBLE;
         record++) {
        Block block;
        if (record->comment || record->count < 4) continue;
        bool rises = read_times(record, &block);
        if (rises && (!found->times || is_labelled_time(&block)) && read_rows(&block, end, forced))
            *found = block;
        if (found->times && is_labelled_time(found)) break;
        /* Below a header that is as wide as it, a row is data. */
        if (!found->times && !forced && !rises && record + 1 < end && block.labels == block.width &&
            block.width >= record_width(record + 1))
            break;
    }
    return found->times;
}

static const char *label_of(Arena *arena, const Record *record, int labels) {
    Text label = {.arena = arena};
    const char *cell = record->cells;
    for (int c = 0; c < min_int(labels, record->count); c++, cell = next_cell(cell))
        if (*cell) text_add(&label, "%s%s", label.length ? " " : "", cell);
    return text_string(&label);
}

static const char *time_header(Arena *arena, const Block *block) {
    if (*block->unit) return text_format(arena, "time (%s)", block->unit);
    return is_labelled_time(block) ? record_cell(block->times, block->labels - 1) : "time";
}

/* "5 min" without its unit. */
static const char *time_cell(Arena *arena, const Block *block, const char *cell) {
    if (!*block->unit || !strstr(cell, block->unit)) return cell;
    size_t length = (size_t)(strstr(cell, block->unit) - cell);
    return text_copy(arena, cell, length - (length && cell[length - 1] == ' '));
}

/* Each row becomes a run of one quantity. */
static void write_runs(Arena *arena, const Block *block, RecordWriter *writer) {
    const char *cells[] = {"run", time_header(arena, block), "value"};
    const char **times = NEW(arena, const char *, block->width);
    if (!times) return;
    records_add(writer, cells, 3, block->times->line);
    record_cells(block->times, block->width, times);
    for (int c = block->labels; c < block->width; c++)
        times[c] = time_cell(arena, block, times[c]);
    for (const Record *row = block->times + 1; row != block->end; row++) {
        cells[0] = label_of(arena, row, block->labels);
        cells[2] = record_cell(row, block->labels);
        for (int c = block->labels; c < min_int(row->count, block->width);
             c++, cells[2] = next_cell(cells[2])) {
            cells[1] = times[c];
            records_add(writer, cells, 3, row->line);
        }
    }
}

/* Each row becomes a column. Messages then point to the line of the times. */
static void write_columns(Arena *arena, const Block *block, bool timed, RecordWriter *writer) {
    int count = (int)(block->end - block->times);
    const char **cells = NEW(arena, const char *, count), **next = NEW(arena, const char *, count);
    if (arena->failed) return;
    for (int r = 0; r < count; r++) {
        cells[r] = r || !timed ? label_of(arena, block->times + r, block->labels)
                               : time_header(arena, block);
        next[r] = record_cell(block->times + r, block->labels);
    }
    if (block->labels) records_add(writer, cells, count, block->times->line);
    for (int c = block->labels; c < block->width; c++) {
        for (int r = 0; r < count; r++) {
            cells[r] = c < block->times[r].count ? next[r] : "";
            if (c + 1 < block->times[r].count) next[r] = next_cell(next[r]);
        }
        cells[0] = time_cell(arena, block, cells[0]);
        records_add(writer, cells, count, block->times->line);
    }
}

/* With no row of times, all of it is turned. */
static Block whole_block(Records records) {
    Block block = {records.at, records.at + records.count, !cell_is_value(records.at->cells), 0,
                   ""};
    for (const Record *record = block.times; record != block.end; record++)
        block.width = max_int(block.width, record_width(record));
    return block;
}

bool records_transpose(Arena *arena, Table *table, int orientation, Records *records, Error *err) {
    Block block;
    if (orientation == TIMES_DOWN || !records->count) return true;
    bool timed = find_block(*records, orientation == TIMES_ACROSS, &block);
    if (!timed && orientation != TIMES_ACROSS) return true;
    if (!timed) block = whole_block(*records);
    bool runs = timed && rows_are_runs(&block);
    size_t rows = (size_t)(block.end - block.times);
    if (runs ? rows * (size_t)block.width > MAX_ROWS : rows > MAX_COLUMNS)
        return fail_table_limit(table->path, block.times->line, err);
    RecordWriter writer = {.pool.arena = arena,
                           .records.separator =
                               records->separator == ' ' ? '\t' : records->separator};
    if (runs)
        write_runs(arena, &block, &writer);
    else
        write_columns(arena, &block, timed, &writer);
    if (orientation == TIMES_DETECT)
        table_notice(arena, table,
                     "The times in %s run across line %u, so each row below it is a %s; "
                     "--orientation down reads it as it stands.",
                     table->path, block.times->line, runs ? "run" : "column");
    const Record *other = block.end;
    while (other != records->at + records->count &&
           (!has_values(other, &block) || names_summary(other->cells)))
        other++;
    if (other != records->at + records->count) notice_other_table(arena, table, other->line);
    table->skipped_lines += records->count - rows;
    *records = writer.records;
    return arena_ok(arena, err);
}
