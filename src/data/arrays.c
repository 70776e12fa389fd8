#include "data/arrays.h"

#include "base/text.h"
#include "data/cell.h"
#include "data/header.h"
#include "data/transpose.h"

#include <math.h>

/* Times and labels are used as text, and any column may turn out to be one of those. */
static const char *cell_of(const odefit_column *column, size_t row, Phrase *buffer) {
    if (!column->numbers) return column->texts[row] ? column->texts[row] : "";
    if (isnan(column->numbers[row])) return "";
    write_exact(buffer->text, column->numbers[row]);
    return buffer->text;
}

static void write_rows(Arena *arena, const odefit_column *columns, Table *table) {
    Pool pool = {.arena = arena};
    Phrase buffer;
    for (size_t row = 0; row < table->row_count; row++) {
        size_t room = 0;
        for (int c = 0; c < table->width; c++)
            room +=
                columns[c].numbers ? LONGEST_EXACT : strlen(cell_of(columns + c, row, &buffer)) + 1;
        char *next = pool_reserve(&pool, room);
        if (!next) return;
        table->rows[row] = (Record){next, (uint32_t)row + 1, (uint16_t)table->width, false};
        for (int c = 0; c < table->width; c++)
            next = stpcpy(next, cell_of(columns + c, row, &buffer)) + 1;
        pool_take(&pool, next);
    }
}

bool table_from_arrays(Arena *arena, const odefit_column *columns, size_t width, size_t rows,
                       Table *table, Error *err) {
    if (!width || !rows || width > MAX_COLUMNS || rows > MAX_ROWS)
        return fail(err, ODEFIT_BAD_DATA,
                    "a table has from 1 to %d columns and from 1 to %d rows, not %zu and %zu",
                    MAX_COLUMNS, MAX_ROWS, width, rows);
    Text names = {.arena = arena};
    for (size_t c = 0; c < width; c++) {
        char *name = CLONE(arena, char, columns[c].name, strlen(columns[c].name) + 1);
        text_add(&names, "%s%c", name ? text_trim(name) : "", 0);
    }
    Record *header = NEW(arena, Record, rows + 1);
    if (!arena_ok(arena, err)) return false;
    *header = (Record){text_string(&names), 1, (uint16_t)width, false};
    *table = (Table){"data",           .width = (int)width, .rows = header + 1, .row_count = rows,
                     .header_line = 1, .decimal = '.'};
    write_rows(arena, columns, table);
    Records records = {.at = header, .count = rows + 1};
    if (!arena_ok(arena, err) || !records_transpose(arena, table, TIMES_DETECT, &records, err))
        return false;
    table->width = records.at->count;
    table->rows = records.at + 1;
    table->row_count = records.count - 1;
    return name_columns(arena, table, records.at, nullptr, 0, err) &&
           table_read_numbers(arena, table, 1, err);
}

bool table_set_unit(Arena *arena, Table *table, size_t column, const char *unit, Error *err) {
    if (column >= (size_t)table->width)
        return fail(err, ODEFIT_BAD_USAGE, "%s has no column %zu, counting from 0", table->path,
                    column);
    table->columns[column].unit = text_format(arena, "%s", unit);
    return arena_ok(arena, err);
}
