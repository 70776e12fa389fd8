#include "data/dates.h"

#include "base/numbers.h"
#include "data/cell.h"

#include <time.h>

Phrase stamp_text(const Table *table, const TimeColumn *time, size_t row) {
    Phrase text;
    const char *date = table_cell(table, row, time->column);
    char *end = mempcpy(text.text, date, strnlen(date, 70));
    if (time->clock_column >= 0) {
        const char *clock = table_cell(table, row, time->clock_column);
        end = mempcpy(stpcpy(end, " "), clock, strnlen(clock, 70));
    }
    *end = '\0';
    return text;
}

bool fail_time(const Table *table, const TimeColumn *time, size_t row, Error *err) {
    Phrase text = stamp_text(table, time, row);
    if (cell_is_missing(text.text))
        return fail(err, ODEFIT_BAD_DATA, "%s:%u: this row has no time", table->path,
                    table->rows[row].line);
    return fail(err, ODEFIT_BAD_DATA, "%s:%u: '%s' in column '%s' is not a time%s", table->path,
                table->rows[row].line, text.text, table->columns[time->column].name,
                row ? " of the same form as those above it" : "");
}

/* Returns how many rows it could read. */
static size_t read_stamps(const Table *table, TimeColumn *time, const DateForm *form) {
    Stamp *style = &time->style;
    *style = (Stamp){.zone_text = ""};
    for (size_t r = 0; r < table->row_count; r++) {
        Stamp stamp;
        if (!stamp_read(stamp_text(table, time, r).text, form, &stamp)) return r;
        time->raw[r] = stamp.seconds;
        if (stamp.before_clock) style->before_clock = stamp.before_clock;
        style->decimals = max_int(style->decimals, stamp.decimals);
        style->two_fields |= stamp.two_fields;
        style->elapsed |= stamp.elapsed;
    }
    time->form = form;
    return table->row_count;
}

/* Six or ten digits are too like a count, unless the column's name says that they are a date. */
bool dates_are_compact(const Table *table, TimeColumn *time) {
    const Column *column = table->columns + time->column;
    const char *first = table_cell(table, 0, time->column);
    const DateForm *form = compact_form(first);
    size_t length = strlen(first);
    if (!form || seconds_in_unit(column->unit) > 0 ||
        ((length == 6 || length == 10) && !strcasestr(column->name, "date") &&
         !strcasestr(column->name, "month") && !strcasestr(column->header, "yyyy")))
        return false;
    for (size_t r = 0; r < table->row_count; r++)
        if (compact_form(table_cell(table, r, time->column)) != form) return false;
    return read_stamps(table, time, form) == table->row_count;
}

[[nodiscard]] static bool choose_order(const Table *table, const Clock *clock, TimeColumn *time,
                                       const DateForm *form, Error *err) {
    if (read_stamps(table, time, form + 1) < table->row_count ||
        clock->date_order == ORDER_DAY_FIRST)
        return read_stamps(table, time, form) > 0;
    return clock->date_order == ORDER_MONTH_FIRST ||
           fail(err, ODEFIT_BAD_DATA,
                "%s:%u: dates such as '%s' read both as day/month and as month/day; say which "
                "with --date-order dmy or --date-order mdy",
                table->path, table->rows->line, stamp_text(table, time, 0).text);
}

/* The header's own word, as in "Time (mm:ss)", and then the option's or the model's. */
static int stated_fields(const Column *column, const Clock *clock) {
    const char *text = strchr(column->unit, ':') ? column->unit : column->header;
    if (strcasestr(text, "h:m")) return FIELDS_HOURS;
    return strcasestr(text, "m:s") || strcasestr(text, "min:s") ? FIELDS_MINUTES : clock->fields;
}

[[nodiscard]] static bool choose_form(const Table *table, const Clock *clock, int fields,
                                      TimeColumn *time, Error *err) {
    size_t furthest = 0;
    for (const DateForm *form = DATE_FORMS; form->pattern; form++) {
        if (!*form->pattern && !form->minutes && fields == FIELDS_MINUTES) continue;
        size_t read = read_stamps(table, time, form);
        furthest = max_size(furthest, read);
        if (read == table->row_count)
            return form->order != ORDER_DAY_FIRST || choose_order(table, clock, time, form, err);
    }
    return fail_time(table, time, furthest, err);
}

/* A clock with no date falls back at midnight, or on the hour if it shows only minutes. A jump
 * back to the first row's time, out of step, is a new run instead. */
static void unwrap(TimeColumn *time, size_t rows) {
    bool minutes = time->form->minutes && time->style.two_fields;
    long double period = minutes ? HOUR : SECONDS_IN_DAY, longest = period / (minutes ? 12 : 2);
    long double *raw = time->raw, turns = 0, step = period;
    for (size_t r = 1; r < rows; r++) {
        long double before = raw[r - 1] - turns, gap = raw[r] + period - before;
        if (before < period && gap < longest && (raw[r] != raw[0] || gap <= 2 * step))
            turns += period;
        raw[r] += turns;
        if (raw[r] > raw[r - 1]) step = raw[r] - raw[r - 1];
    }
}

/* In the hour that comes twice, the second pass starts where the clock falls back, or where a
 * stamp comes more often than those before that hour did. */
[[nodiscard]] static bool apply_zone(const Table *table, const char *name, TimeColumn *time,
                                     Error *err) {
    size_t rows = table->row_count, repeats = 0, usual = 1;
    bool newest_first = time->raw[0] > time->raw[rows - 1], second_pass = false;
    long double previous = -INFINITY;
    for (size_t i = 0; i < rows; i++) {
        size_t r = newest_first ? rows - 1 - i : i;
        long double local = time->raw[r];
        Offsets offsets = zone_offsets(time->zone, (double)local);
        if (offsets.before < offsets.after)
            return fail(err, ODEFIT_BAD_DATA,
                        "%s:%u: there is no %s in %s, as the clocks went forward; if this clock "
                        "did not, give --time-zone UTC",
                        table->path, table->rows[r].line, stamp_text(table, time, r).text, name);
        repeats = local == previous ? repeats + 1 : 1;
        if (offsets.before == offsets.after)
            usual = repeats, second_pass = false;
        else
            second_pass |= local < previous || repeats > usual;
        time->raw[r] -= second_pass ? offsets.after : offsets.before;
        previous = local;
    }
    return true;
}

/* Clocks change in spring and autumn, in the night before a Sunday. */
static bool may_change_clocks(long double local) {
    time_t night = (time_t)local + 2 * (time_t)HOUR;
    struct tm date = {};
    gmtime_r(&night, &date);
    return date.tm_wday == 0 && date.tm_hour < 7 &&
           (date.tm_mon == 2 || date.tm_mon == 3 || (date.tm_mon >= 8 && date.tm_mon <= 10));
}

/* Local times with no zone show a change of the clocks as one step that is an hour too long or too
 * short. Rows may really be missing or repeated, so only a fall is an error. */
[[nodiscard]] static bool check_summer_time(const Table *table, const TimeColumn *time,
                                            Monitor *monitor, Error *err) {
    static const char ADVICE[] = "if these are local times, name their zone, as in --time-zone "
                                 "Europe/Berlin; if not, give --time-zone UTC";
    const long double *raw = time->raw;
    int direction = raw[0] > raw[table->row_count - 1] ? -1 : 1;
    long double step = 0;
    size_t repeats = 1, usual = 1;
    bool told = false;
    for (size_t r = 1; r < table->row_count; r++) {
        long double gap = direction * (raw[r] - raw[r - 1]);
        bool replicate = gap == 0 && ++repeats != usual + 1;
        bool shows = step > 0 && !replicate &&
                     fabsl(fabsl(gap - step) - HOUR) < fminl(step / 2, 300) &&
                     may_change_clocks(fmaxl(raw[r], raw[r - 1]) - fmaxl(gap - HOUR, 0) / 2);
        if (shows && gap < 0)
            return fail(err, ODEFIT_BAD_DATA,
                        "%s:%u: the clock falls back an hour to %s, as when summer time ends; %s",
                        table->path, table->rows[r].line, stamp_text(table, time, r).text, ADVICE);
        if (shows && !told)
            notice(monitor, "At %s:%u an hour is %s, as when the clocks change; %s.", table->path,
                   table->rows[r].line, gap > step ? "missing" : "repeated", ADVICE);
        told |= shows;
        if (gap != 0) usual = repeats, repeats = 1;
        if (gap > 0 && !shows) step = gap;
    }
    return true;
}

bool dates_read(const Table *table, Clock *clock, Monitor *monitor, TimeColumn *time, Error *err) {
    int fields = stated_fields(table->columns + time->column, clock);
    if (!time->form && !choose_form(table, clock, fields, time, err)) return false;
    const DateForm *form = time->form;
    if (!clock->date_order) clock->date_order = (int)form->order;
    /* Later stamps are written in the last row's zone. */
    Stamp last;
    const char *cell = table_cell(table, table->row_count - 1,
                                  time->clock_column < 0 ? time->column : time->clock_column);
    if (stamp_read(cell, time->clock_column < 0 ? form : &(DateForm){.pattern = ""}, &last))
        time->style.zone = last.zone, time->style.zone_text = last.zone_text;
    if (!*form->pattern) {
        if (time->style.two_fields && !form->minutes && !fields)
            notice(monitor,
                   "Read times such as %s as hours and minutes; if they are minutes and "
                   "seconds, give --clock mm:ss.",
                   cell);
        if (time->style.two_fields && !clock->fields)
            clock->fields = form->minutes ? FIELDS_MINUTES : FIELDS_HOURS;
        if (!time->style.elapsed) unwrap(time, table->row_count);
        return true;
    }
    if (*time->style.zone_text || !stamps_have_clocks(time)) return true;
    time->zone = clock->zone ? zone_find(clock->zone) : nullptr;
    return time->zone ? apply_zone(table, clock->zone, time, err)
                      : check_summer_time(table, time, monitor, err);
}
