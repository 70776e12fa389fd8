#include "data/records.h"

bool fail_table_limit(const char *path, size_t line, Error *err) {
    return fail(err, ODEFIT_BAD_DATA, "%s:%zu: past the limit of %d columns and %d rows", path,
                line, MAX_COLUMNS, MAX_ROWS);
}

int record_width(const Record *record) {
    int width = 0;
    const char *cell = record->cells;
    for (int c = 0; c < record->count; c++, cell = next_cell(cell))
        if (*cell) width = c + 1;
    return width;
}

const char *record_cell(const Record *record, int column) {
    if (column >= record->count) return "";
    const char *cell = record->cells;
    while (column--)
        cell = next_cell(cell);
    return cell;
}

void record_cells(const Record *record, int width, const char **cells) {
    const char *cell = record->cells;
    for (int c = 0; c < width; c++) {
        cells[c] = c < record->count ? cell : "";
        if (c + 1 < record->count) cell = next_cell(cell);
    }
}

void records_add(RecordWriter *writer, const char *const *cells, int count, uint32_t line) {
    size_t room = 1;
    for (int c = 0; c < count; c++)
        room += cells[c] ? strlen(cells[c]) + 1 : 1;
    char *next = pool_reserve(&writer->pool, room);
    Records *records = &writer->records;
    if (!next || !PUSH(writer->pool.arena, records->at, records->count,
                       (Record){next, line, (uint16_t)count, false}))
        return;
    for (int c = 0; c < count; c++)
        next = stpcpy(next, cells[c] ? cells[c] : "") + 1;
    pool_take(&writer->pool, next);
}
