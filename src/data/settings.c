#include "data/settings.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/names.h"
#include "data/stamp.h"
#include "data/units.h"

#include <ctype.h>

constexpr size_t MOST_SETTINGS = 100;

typedef enum : int { INCREMENT, RATE, START, TIME_UNIT, UNITS, SOURCE, LENGTH, NO_MEANING } Meaning;

/* In any letter case, and without their spaces and marks. */
static const char *const KEYS[NO_MEANING] = {
    [INCREMENT] = "increment|xincrement|xincr|xinc|tinc|timeincrement|sampleinterval|"
                  "samplinginterval|interval|sampleperiod|samplingperiod|sampletime|samplingtime|"
                  "timestep|deltax|deltat|dt|ts|hresolution",
    [RATE] = "samplerate|samplingrate|samplefrequency|samplingfrequency|scanrate|fs",
    [START] = "start|starttime|x0|t0|xstart|xorigin|xorg|xzero|hoffset",
    [TIME_UNIT] = "horizontalunits|horizontalunit|xunits|xunit|xunitlabel|hunit",
    [UNITS] = "verticalunits|verticalunit|yunits|yunit|yunitlabel|vunit|units|unit",
    [SOURCE] = "source",
    [LENGTH] = "recordlength"};

static Meaning meaning_of(const char *key) {
    Phrase bare;
    size_t length = 0;
    for (; *key && !strchr("([:=", *key) && length + 1 < sizeof bare.text; key++)
        if (isalnum((unsigned char)*key)) bare.text[length++] = *key;
    bare.text[length] = '\0';
    Meaning meaning = INCREMENT;
    while (meaning != NO_MEANING && word_index(KEYS[meaning], bare.text) < 0)
        meaning++;
    return meaning;
}

static void add_setting(Arena *arena, Settings *settings, const char *key, Record values) {
    if (meaning_of(key) == NO_MEANING) return;
    size_t length = strcspn(key, ":=");
    const char *value = key[length] ? key + length + 1 + strspn(key + length + 1, " ") : "";
    char *copy = NEW(arena, char, length + 1);
    if (!copy) return;
    Column named = {.header = text_trim(memcpy(copy, key, length))};
    split_unit(arena, &named);
    if (*value) values = (Record){value, values.line, 1, false};
    if (values.count && *values.cells)
        (void)PUSH(arena, settings->at, settings->count, (Setting){named.name, named.unit, values});
}

/* The cells from `column` on. */
static Record cells_from(const Record *record, int column) {
    return (Record){record_cell(record, column), record->line,
                    (uint16_t)max_int(record->count - column, 0), false};
}

void settings_add_line(Arena *arena, Settings *settings, const Record *record) {
    add_setting(arena, settings, record->cells, cells_from(record, 1));
}

int settings_add_heading(Arena *arena, Settings *settings, const Record heading[2], int width) {
    int names = record_width(heading);
    for (; names > width; names--) {
        const char *key = record_cell(heading, names - 1);
        if (*key && !strchr(key, '=') && !cell_is_value(record_cell(heading + 1, names - 1))) break;
        Record value = cells_from(heading + 1, names - 1);
        value.count = value.count > 0;
        add_setting(arena, settings, key, value);
    }
    return names;
}

static const Setting *find_setting(Settings settings, Meaning meaning) {
    for (int i = settings.count - 1; i >= 0; i--)
        if (meaning_of(settings.at[i].key) == meaning) return settings.at + i;
    return nullptr;
}

static const char *text_of(Settings settings, Meaning meaning, const char *otherwise) {
    const Setting *setting = find_setting(settings, meaning);
    return setting ? setting->values.cells : otherwise;
}

/* Titles and closing lines are too narrow for a setting, a time and a value. */
static Records without_remarks(Records records) {
    for (size_t r = 0; r < MOST_SETTINGS && records.count && record_width(records.at) < 4; r++)
        records.at++, records.count--;
    for (size_t r = 0;
         r < MOST_SETTINGS && records.count && record_width(records.at + records.count - 1) < 4;
         r++)
        records.count--;
    return records;
}

/* The first row has a label and a value where the last has nothing, and both have data further on.
 */
static bool has_settings_beside(Records records) {
    if (records.count < 3) return false;
    const Record *last = records.at + records.count - 1;
    int width = record_width(last), known = 0;
    if (width < 4 || *last->cells || *record_cell(last, 1) || cell_is_value(records.at->cells) ||
        !cell_is_value(record_cell(records.at, width - 1)))
        return false;
    for (size_t r = 0; r < min_size(records.count, MOST_SETTINGS); r++)
        known += meaning_of(records.at[r].cells) != NO_MEANING;
    return known >= 2;
}

/* Each channel is a block of columns: its settings, its times and its values. Lists the columns of
 * data, with their headers, and returns how many there are. */
static int name_blocks(Arena *arena, Records records, int *kept, const char **headers) {
    const Record *last = records.at + records.count - 1;
    Settings settings = {};
    int count = 0, place = 0;
    const char *cell = last->cells;
    for (int c = 0; c < last->count; c++, cell = next_cell(cell)) {
        if (*cell && place < 0) place = 0;
        if (!*cell && place > 0) settings.count = 0;
        if (!*cell) place = -1;
        for (size_t r = 0; !*cell && r < min_size(records.count, MOST_SETTINGS); r++)
            add_setting(arena, &settings, record_cell(records.at + r, c),
                        cells_from(records.at + r, c + 1));
        if (!*cell) continue;
        const char *unit = text_of(settings, place ? UNITS : TIME_UNIT, ""),
                   *name = place ? text_format(arena, "c%d", count + 1) : "time";
        if (place++ == 1) name = text_of(settings, SOURCE, name);
        kept[count] = c;
        headers[count++] = *unit ? text_format(arena, "%s (%s)", name, unit) : name;
    }
    return count;
}

bool settings_take_beside(Arena *arena, Table *table, Records *records, Error *err) {
    Records all = *records;
    if (!has_settings_beside(without_remarks(all))) return true;
    *records = without_remarks(all);
    table->skipped_lines += all.count - records->count;
    int width = records->at[records->count - 1].count;
    int *kept = NEW(arena, int, width);
    const char **cells = NEW(arena, const char *, width);
    RecordWriter writer = {.pool.arena = arena, .records.separator = records->separator};
    if (!arena_ok(arena, err)) return false;
    int count = name_blocks(arena, *records, kept, cells);
    records_add(&writer, cells, count, records->at->line);
    for (const Record *record = records->at; record != records->at + records->count; record++) {
        record_cells(record, width, cells);
        for (int c = 0; c < count; c++)
            cells[c] = cells[kept[c]];
        records_add(&writer, cells, count, record->line);
    }
    *records = writer.records;
    table_notice(arena, table, "Took the names and units in %s from the settings beside its data.",
                 table->path);
    return arena_ok(arena, err);
}

/* A number whose unit may follow it, as in "2 kHz", or stand in the next cell or with the key. NaN
 * if there is none. */
static double quantity_of(const Table *table, const Setting *setting, const char **unit) {
    double value = NAN;
    *unit = setting ? cell_quantity(setting->values.cells, table->decimal, &value) : nullptr;
    if (!*unit) return *unit = "", NAN;
    const char *next = record_cell(&setting->values, 1);
    if (!**unit) *unit = isalpha((unsigned char)*next) ? next : setting->unit;
    return value;
}

/* Times are start + increment * row, in `unit`. */
typedef struct {
    double start, increment;
    const char *unit;
} Sampling;

static Sampling sampling_of(const Table *table, Settings settings) {
    Sampling sampling;
    const char *unit;
    sampling.increment = quantity_of(table, find_setting(settings, INCREMENT), &sampling.unit);
    if (!*sampling.unit) sampling.unit = text_of(settings, TIME_UNIT, "");
    if (*sampling.unit && seconds_in_unit(sampling.unit) == 0) sampling.increment = NAN;
    if (!(sampling.increment > 0)) {
        double rate = quantity_of(table, find_setting(settings, RATE), &unit);
        int prefix = *unit == 'k' || *unit == 'K' ? 1 : *unit == 'M' ? 2 : *unit == 'G' ? 3 : 0;
        bool known = word_index("|Hz|S/s|Sa/s|sps|samples/s|1/s", unit + (prefix > 0)) >= 0;
        sampling = (Sampling){0, known ? 1 / (rate * pow(1000, prefix)) : NAN, "s"};
    }
    double start = quantity_of(table, find_setting(settings, START), &unit);
    if (*unit)
        start *= seconds_in_unit(unit) /
                 fmax(seconds_in_unit(*sampling.unit ? sampling.unit : unit), 1e-9);
    sampling.start = isnan(start) ? 0 : start;
    return sampling;
}

/* A time column with nothing in it, which some programs write, gives way to the settings. */
static bool lacks_time(Table *table) {
    if (table->columns->unreadable && is_stamp(table_cell(table, 0, 0))) return false;
    for (const Column *column = table->columns; column != table->columns + table->width; column++)
        if ((time_name_rank(column->name) >= RANK_LIKELY && column->filled + column->unreadable) ||
            (column == table->columns && seconds_in_unit(column->unit) > 0))
            return false;
    return true;
}

[[nodiscard]] static bool add_times(Arena *arena, Sampling sampling, Table *table, Error *err) {
    Pool pool = {.arena = arena};
    const char **cells = NEW(arena, const char *, table->row_count);
    for (size_t r = 0; cells && r < table->row_count; r++) {
        double time = sampling.start + sampling.increment * (double)r;
        cells[r] = pool_copy(
            &pool,
            table_number_text(table, fabs(time) < 1e-9 * sampling.increment ? 0 : time).text);
    }
    for (int c = 0; c < table->width; c++)
        if (time_name_rank(table->columns[c].name) >= RANK_LIKELY)
            table->columns[c].header = table->columns[c].name = text_format(arena, "c%d", c + 1);
    const char *header = *sampling.unit ? text_format(arena, "time (%s)", sampling.unit) : "time";
    table_notice(arena, table,
                 "%s has no time column, but its settings give times from %g in steps of %g%s%s; "
                 "--step overrides that.",
                 table->path, sampling.start, sampling.increment, *sampling.unit ? " " : "",
                 sampling.unit);
    Column time = {header, "time", sampling.unit, .aside = "the settings gave it"};
    return arena_ok(arena, err) && table_add_column(arena, table, time, cells, err);
}

bool settings_apply(Arena *arena, Settings settings, Table *table, Error *err) {
    const Setting *units = find_setting(settings, UNITS);
    bool timed = time_name_rank(table->columns->name) >= RANK_LIKELY;
    if (units &&
        record_width(&units->values) ==
            table->width - timed - (table->width > 2 && !table->columns[table->width - 1].filled))
        for (int c = timed; c < table->width; c++)
            if (!*table->columns[c].unit)
                table->columns[c].unit = record_cell(&units->values, c - timed);
    if (timed && !*table->columns->unit) table->columns->unit = text_of(settings, TIME_UNIT, "");
    if (!lacks_time(table)) return true;
    /* A setting may also be a column of its own, with one value at its top. */
    for (int c = 0; c < table->width; c++)
        if (table->columns[c].filled == 1 && table->row_count > 2)
            add_setting(arena, &settings, table->columns[c].header,
                        (Record){.cells = table_cell(table, 0, c), .count = 1});
    Sampling sampling = sampling_of(table, settings);
    return !(isnormal(sampling.increment) && sampling.increment > 0) ||
           add_times(arena, sampling, table, err);
}
