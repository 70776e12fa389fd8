/* From a file's bytes to a table: bytes to records, records to the usual shape, and then to
 * columns. */
#include "data/table.h"

#include "base/encoding.h"
#include "base/numbers.h"
#include "data/cell.h"
#include "data/header.h"
#include "data/labelled.h"
#include "data/names.h"
#include "data/settings.h"
#include "data/split.h"
#include "data/transpose.h"
#include "data/workbook.h"

constexpr int MOST_SHEETS_TRIED = 100;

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
            const char *number = cell_past_limit(cell);
            bool point = cell_number(number, '.', &value), comma = cell_number(number, ',', &value);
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

[[nodiscard]] static bool read_records(Arena *arena, Records records, ReadSettings options,
                                       Table *table, Error *err) {
    Settings settings = {};
    table->decimal = options.decimal == DECIMAL_COMMA ? ',' : '.';
    return settings_take_beside(arena, table, &records, err) &&
           records_transpose(arena, table, options.orientation, &records, err) &&
           header_read(arena, records, table, &settings, err) &&
           (options.decimal != DECIMAL_DETECT || choose_decimal(table, records.separator, err)) &&
           table_read_numbers(arena, table, options.threads, err) &&
           settings_apply(arena, settings, table, err);
}

[[nodiscard]] static bool read_text(Arena *arena, Bytes raw, ReadSettings options, Table *table,
                                    Error *err) {
    const char *encoding = options.encoding;
    Bytes text = raw;
    Records records;
    if (options.sheet)
        return fail(err, ODEFIT_BAD_USAGE,
                    "%s: --sheet is for .xlsx workbooks, and this is not one", table->path);
    if ((!encoding && !encoding_detect(raw, table->path, &encoding, err)) ||
        (encoding && !bytes_to_text(arena, raw, encoding, table->path, &text, err)))
        return false;
    if (encoding && !options.encoding && !strcmp(encoding, ASSUMED_CODE_PAGE))
        table_notice(arena, table, "Read %s as %s; if its names look wrong, give --encoding.",
                     table->path, encoding);
    if (text.at != raw.at) arena_release(arena, raw.at);
    if (!labelled_split(arena, text, table, &records, err) ||
        (!records.count &&
         !records_split(arena, text, table->path, options.threads, &records, err)))
        return false;
    if (records.stray_quote)
        table_notice(arena, table, "The quote at %s:%u has no partner, so it is read as text.",
                     table->path, records.stray_quote);
    return read_records(arena, records, options, table, err);
}

[[nodiscard]] static bool read_sheet(Arena *arena, Workbook *book, int sheet, ReadSettings options,
                                     Table *table, Error *err) {
    Records records;
    return workbook_read_sheet(book, sheet, &options.decimal, &records, err) &&
           read_records(arena, records, options, table, err);
}

/* The first sheet that is shown and has a time column, or else the first that is a table at all. */
[[nodiscard]] static bool choose_sheet(Arena *arena, Workbook *book, ReadSettings options,
                                       Table *table, Error *err) {
    const Table blank = *table;
    int chosen = -1, shown = 0;
    for (int s = 0; s < min_int(book->sheets.count, MOST_SHEETS_TRIED); s++) {
        Table tried = blank;
        Error failure = {};
        if (book->hidden[s] || (shown++, chosen >= 0 && table_names_time(table))) continue;
        if (read_sheet(arena, book, s, options, &tried, &failure)) {
            if (chosen < 0 || table_names_time(&tried)) *table = tried, chosen = s;
        } else if (!strstr(failure.message, NO_ROWS) && !strstr(failure.message, EMPTY_FILE)) {
            error_set(err, failure.status, "%.700s (in the sheet '%.100s'%s)", failure.message,
                      book->sheets.at[s], book->sheets.count > 1 ? "; --sheet picks another" : "");
            return false;
        }
    }
    if (chosen >= 0 && shown > 1)
        table_notice(arena, table, "Read the sheet '%s' of %s; --sheet picks another of: %s.",
                     book->sheets.at[chosen], table->path, names_join(arena, book->sheets));
    return chosen >= 0 || fail(err, ODEFIT_BAD_DATA, "%s: " NO_ROWS " in any sheet", table->path);
}

[[nodiscard]] static bool read_workbook(Arena *arena, Bytes raw, ReadSettings options, Table *table,
                                        Error *err) {
    Workbook book;
    int sheet = 0;
    bool ok = workbook_open(arena, raw, table->path, &book, err) &&
              (options.sheet ? workbook_find_sheet(&book, options.sheet, &sheet, err) &&
                                   read_sheet(arena, &book, sheet, options, table, err)
                             : choose_sheet(arena, &book, options, table, err));
    workbook_close(&book);
    return ok;
}

bool table_parse(Arena *arena, Bytes raw, const char *path, ReadSettings settings, Table *table,
                 Error *err) {
    *table = (Table){.path = text_format(arena, "%s", path)};
    return (is_workbook(raw) ? read_workbook : read_text)(arena, raw, settings, table, err) &&
           arena_ok(arena, err);
}

bool table_read(Arena *arena, const char *path, ReadSettings settings, Table *table, Error *err) {
    Bytes raw;
    return file_read(arena, path, MAX_TABLE_BYTES, &raw, err) &&
           table_parse(arena, raw, file_label(path), settings, table, err);
}
