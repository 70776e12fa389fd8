/* One worksheet's cells, as the text that a CSV file would hold. */
#include "data/workbook.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/stamp.h"
#include "data/xml_part.h"

#include <stdlib.h>

/* In days from 30 December 1899. */
constexpr double UNIX_EPOCH = 25569;
constexpr double LAST_DAY = 2958466;
constexpr double DAYS_TO_1904 = 1462;

typedef struct {
    RecordWriter writer;
    int decimal;
    uint32_t line;
    Text row; /* its cells so far, each with its final zero */
    int count;
    /* The cell being read: */
    int column;
    char type[4]; /* the start of "s", "str", "inlineStr", "b", "e", "d" or "n" */
    Display display;
    bool formula, phonetic;
} Sheet;

/* "C7" is column 2. Past the limit, any column will do. */
static int column_of(const char *reference) {
    int column = 0;
    for (; *reference >= 'A' && *reference <= 'Z' && column <= MAX_COLUMNS; reference++)
        column = 26 * column + *reference - 'A' + 1;
    return column - 1;
}

static bool open_element(XmlPart *part, const char *name, const char **attributes) {
    Sheet *sheet = part->context;
    const char *place = xml_attribute(attributes, "r");
    if (!strcmp(name, "c")) {
        long style = strtol(xml_attribute(attributes, "s"), nullptr, 10);
        sheet->column = *place ? column_of(place) : min_int(sheet->column + 1, MAX_COLUMNS);
        sheet->display = style >= 0 && style < part->book->style_count ? part->book->styles[style]
                                                                       : SHOWS_NUMBER;
        sheet->formula = false;
        *(char *)mempcpy(sheet->type, xml_attribute(attributes, "t"),
                         strnlen(xml_attribute(attributes, "t"), 3)) = '\0';
        text_clear(&part->text);
    } else if (!strcmp(name, "row")) {
        sheet->line = *place ? (uint32_t)strtoul(place, nullptr, 10) : sheet->line + 1;
        sheet->column = -1;
    }
    sheet->formula |= !strcmp(name, "f");
    sheet->phonetic |= !strcmp(name, "rPh");
    part->keeps_text = !strcmp(name, "v") || (!strcmp(name, "t") && !sheet->phonetic);
    return true;
}

/* A clock time may be an elapsed one, of many hours, or hide the date that it belongs to. */
static Phrase date_text(const Workbook *book, Display display, double days) {
    Phrase text;
    long long milliseconds = llround(days * SECONDS_IN_DAY * 1000), seconds = milliseconds / 1000;
    Stamp style = {.decimals = milliseconds % 1000 ? 3 : 0, .zone_text = ""};
    if (display == SHOWS_CLOCK && days < 3660) {
        snprintf(text.text, sizeof text.text,
                 style.decimals ? "%02lld:%02lld:%02lld.%03lld" : "%02lld:%02lld:%02lld",
                 seconds / 3600, seconds / 60 % 60, seconds % 60, milliseconds % 1000);
        return text;
    }
    /* Excel counts a 29 February 1900 that never was. */
    double epoch = UNIX_EPOCH - (book->from_1904 ? DAYS_TO_1904 : days < 60);
    style.before_clock = display == SHOWS_DATE && !style.decimals ? 0 : ' ';
    return stamp_write(milliseconds / 1000.L - epoch * SECONDS_IN_DAY, DATE_FORMS, &style);
}

static const char *number_text(const Workbook *book, Sheet *sheet, const char *value,
                               Phrase *buffer) {
    double number;
    if (!parse_number(value, &number)) return value;
    bool dated = sheet->display != SHOWS_NUMBER && number >= 0 && number < LAST_DAY;
    *buffer = dated ? date_text(book, sheet->display, number) : exact_number(number);
    char *point = dated ? nullptr : strchr(buffer->text, '.');
    if (point && sheet->decimal == DECIMAL_COMMA) *point = ',';
    if (point && sheet->decimal == DECIMAL_DETECT) sheet->decimal = DECIMAL_POINT;
    return buffer->text;
}

static const char *cell_text(XmlPart *part, Phrase *buffer) {
    Sheet *sheet = part->context;
    const Names *strings = &part->book->strings;
    const char *value = part->text.bytes ? text_trim(part->text.bytes) : "";
    bool numeric = !*sheet->type || *sheet->type == 'n';
    if (!*value) return sheet->formula && numeric ? "=(a formula that was never calculated)" : "";
    if (strcmp(sheet->type, "s") != 0)
        return numeric ? number_text(part->book, sheet, value, buffer) : value;
    long index = strtol(value, nullptr, 10);
    return index >= 0 && index < strings->count ? strings->at[index] : "#REF!";
}

[[nodiscard]] static bool add_cell(XmlPart *part) {
    Sheet *sheet = part->context;
    Phrase buffer;
    const char *text = cell_text(part, &buffer);
    if (!*text) return true;
    if (sheet->column >= MAX_COLUMNS)
        return fail_table_limit(part->book->path, sheet->line, part->err);
    if (sheet->column < sheet->count)
        return fail(part->err, ODEFIT_BAD_DATA,
                    "%s:%u: the workbook is damaged: this row's cells are out of order",
                    part->book->path, sheet->line);
    /* Gaps and shared strings take room here that they did not in the archive. */
    size_t added =
        (size_t)(sheet->column - sheet->count) + (strcmp(sheet->type, "s") ? 0 : strlen(text));
    if (!workbook_unpack(part->book, added, part->err)) return false;
    for (; sheet->count < sheet->column; sheet->count++)
        text_append(&sheet->row, "", 1);
    text_append(&sheet->row, text, strlen(text) + 1);
    sheet->count++;
    return true;
}

[[nodiscard]] static bool add_row(XmlPart *part) {
    Sheet *sheet = part->context;
    const char *cells[MAX_COLUMNS];
    if (sheet->writer.records.count == MAX_ROWS)
        return fail_table_limit(part->book->path, sheet->line, part->err);
    if (!sheet->count) return true;
    record_cells(&(Record){sheet->row.bytes, .count = (uint16_t)sheet->count}, sheet->count, cells);
    records_add(&sheet->writer, cells, sheet->count, sheet->line);
    text_clear(&sheet->row);
    sheet->count = 0;
    return true;
}

static bool close_element(XmlPart *part, const char *name) {
    Sheet *sheet = part->context;
    part->keeps_text = false;
    if (!strcmp(name, "rPh")) sheet->phonetic = false;
    return !strcmp(name, "c") ? add_cell(part) : strcmp(name, "row") != 0 || add_row(part);
}

/* A table need not start in column A. */
static void drop_margin(Records *records) {
    int margin = MAX_COLUMNS;
    for (const Record *record = records->at; record != records->at + records->count; record++) {
        int empty = 0;
        while (empty < margin && !record->cells[empty])
            empty++;
        margin = empty;
    }
    for (Record *record = records->at; record != records->at + records->count; record++) {
        record->cells += margin;
        record->count -= margin;
        record->comment = cell_starts_comment(record->cells);
    }
}

bool workbook_read_sheet(Workbook *book, int index, int *decimal, Records *records, Error *err) {
    Sheet sheet = {.writer = {.pool.arena = book->arena, .records.separator = '\t'},
                   .decimal = *decimal,
                   .row.arena = book->arena};
    if (!xml_part_parse(&(XmlPart){book, &sheet, open_element, close_element, .err = err},
                        book->parts.at[index]))
        return false;
    *records = sheet.writer.records;
    *decimal = sheet.decimal;
    if (records->count) drop_margin(records);
    return true;
}
