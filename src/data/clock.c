#include "data/clock.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/header.h"

#include <stdlib.h>
#include <strings.h>

constexpr double DAY = 86400;
constexpr double FAR_FROM_ZERO = 10; /* in spans of the table */

double seconds_in_unit(const char *unit) {
    static const struct {
        const char *names;
        double seconds;
    } UNITS[] = {{"ms|millisecond|milliseconds", 1e-3},
                 {"s|sec|second|seconds", 1},
                 {"min|minute|minutes", 60},
                 {"h|hr|hour|hours", 3600},
                 {"d|day|days", 86400},
                 {"w|week|weeks", 604800},
                 {"month|months", 2629800},
                 {"y|yr|year|years", 31557600}};
    for (int i = 0; i < COUNT_OF(UNITS); i++)
        if (word_index(UNITS[i].names, unit) >= 0) return UNITS[i].seconds;
    return 0;
}

/* Loggers often keep the date in one column and the clock time in the next. */
static int clock_beside(const Table *table, int column) {
    Stamp date, clock;
    for (const DateForm *form = DATE_FORMS; *form->pattern; form++)
        if (stamp_read(table_cell(table, 0, column), form, &date) && !date.before_clock)
            for (int c = 0; c < table->width; c++)
                if (time_name_rank(table->columns[c].name) &&
                    stamp_read(table_cell(table, 0, c), &(DateForm){.pattern = ""}, &clock))
                    return c;
    return -1;
}

[[nodiscard]] static bool find_column(const Table *table, int *found, Error *err) {
    int best = 0, rival = -1;
    for (int c = 0; c < table->width; c++) {
        int rank = time_name_rank(table->columns[c].name);
        if (rank && clock_beside(table, c) >= 0) rank = 7;
        if (rank == best) rival = c;
        if (rank > best) best = rank, *found = c, rival = -1;
    }
    if (best && rival >= 0)
        return fail(err, ODEFIT_BAD_DATA,
                    "%s:%u: '%s' and '%s' could each be the time; choose "
                    "with --time",
                    table->path, table->header_line, table->columns[*found].name,
                    table->columns[rival].name);
    if (best) return true;
    if (is_stamp(table_cell(table, 0, *found = 0)) && table->columns->unreadable) return true;
    if (!table->header_line)
        return fail(err, ODEFIT_BAD_DATA,
                    "%s:%u: there is no header, so no time column; give its number with --time, "
                    "or the time between rows with --step",
                    table->path, table->rows->line);
    return fail(err, ODEFIT_BAD_DATA,
                "%s:%u: no column is named t, time, date or the like; name the time column with "
                "--time, or give the time between rows with --step",
                table->path, table->header_line);
}

static Phrase stamp_text(const Table *table, const TimeColumn *time, size_t row) {
    Phrase text;
    bool split = time->clock_column >= 0;
    snprintf(text.text, sizeof text.text, "%.70s%s%.70s", table_cell(table, row, time->column),
             split ? " " : "", split ? table_cell(table, row, time->clock_column) : "");
    return text;
}

Phrase time_as_written(const Table *table, const TimeColumn *time, size_t row, double value) {
    Phrase plain;
    if (time->column < 0) return time_to_text(time, value);
    if (time->form) return stamp_text(table, time, row);
    return cell_plain_number(table_cell(table, row, time->column), table->decimal, plain.text)
               ? plain
               : exact_number(value);
}

[[nodiscard]] static bool fail_time(const Table *table, const TimeColumn *time, size_t row,
                                    Error *err) {
    Phrase text = stamp_text(table, time, row);
    if (cell_is_missing(text.text))
        return fail(err, ODEFIT_BAD_DATA, "%s:%u: this row has no time", table->path,
                    table->rows[row].line);
    return fail(err, ODEFIT_BAD_DATA, "%s:%u: '%s' in column '%s' is not a time%s", table->path,
                table->rows[row].line, text.text, table->columns[time->column].name,
                row ? " of the same form as those above it" : "");
}

/* Long doubles keep the steps of times such as 1700000000.001 exact enough. */
[[nodiscard]] static bool read_numbers(const Table *table, TimeColumn *time, Error *err) {
    const double *numbers = table->columns[time->column].numbers;
    bool far = fabs(*numbers) > FAR_FROM_ZERO * fabs(numbers[table->row_count - 1] - *numbers);
    char plain[LONGEST_NUMBER];
    for (size_t r = 0; r < table->row_count; r++) {
        if (isnan(numbers[r])) return fail_time(table, time, r, err);
        time->raw[r] =
            far && cell_plain_number(table_cell(table, r, time->column), table->decimal, plain)
                ? strtold(plain, nullptr)
                : numbers[r];
    }
    return true;
}

/* Returns how many rows it could read. */
static size_t read_stamps(const Table *table, TimeColumn *time, const DateForm *form) {
    long double midnights = 0;
    time->style = (Stamp){.zone_text = ""};
    for (size_t r = 0; r < table->row_count; r++) {
        Stamp stamp;
        if (!stamp_read(stamp_text(table, time, r).text, form, &stamp)) return r;
        if (!*form->pattern && r && stamp.seconds + midnights < time->raw[r - 1] - DAY / 2)
            midnights += DAY;
        time->raw[r] = stamp.seconds + midnights;
        if (stamp.before_clock) time->style.before_clock = stamp.before_clock;
        time->style.decimals = max_int(time->style.decimals, stamp.decimals);
    }
    time->form = form;
    return table->row_count;
}

[[nodiscard]] static bool choose_order(const Table *table, Clock *clock, TimeColumn *time,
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

[[nodiscard]] static bool read_dates(const Table *table, Clock *clock, TimeColumn *time,
                                     Error *err) {
    size_t furthest = 0;
    for (const DateForm *form = DATE_FORMS; form->pattern; form++) {
        size_t read = read_stamps(table, time, form);
        furthest = max_size(furthest, read);
        if (read < table->row_count) continue;
        if (form->order == ORDER_DAY_FIRST && !choose_order(table, clock, time, form, err))
            return false;
        if (!clock->date_order) clock->date_order = (int)time->form->order;
        /* Later stamps are written in the last row's zone. */
        Stamp last;
        int column = time->clock_column < 0 ? time->column : time->clock_column;
        if (stamp_read(table_cell(table, table->row_count - 1, column), time->form, &last))
            time->style.zone = last.zone, time->style.zone_text = last.zone_text;
        return true;
    }
    return fail_time(table, time, furthest, err);
}

static void settle(Clock *clock, const Table *table, const TimeColumn *time) {
    const Column *column = table->columns + time->column;
    clock->settled = true;
    clock->dated = time->form != nullptr;
    if (clock->dated) {
        if (!clock->unit) clock->unit = time->style.before_clock ? "seconds" : "days";
        clock->unit_seconds = seconds_in_unit(clock->unit);
        clock->origin = INFINITY;
        for (size_t r = 0; r < table->row_count; r++)
            clock->origin = fmin(clock->origin, (double)time->raw[r]);
    } else if (!clock->unit) {
        clock->unit = column->unit;
    }
}

bool time_column_read(Arena *arena, const Table *table, Clock *clock, TimeColumn *time,
                      Error *err) {
    *time = (TimeColumn){.column = -1, .clock_column = -1};
    if (clock->step > 0) return true;
    /* Another file may call its time column by another of the usual names. */
    bool named = clock->column && (!clock->settled || table_find(table, clock->column) >= 0);
    if (named ? !table_require(table, clock->column, "the time", &time->column, err)
              : !find_column(table, &time->column, err))
        return false;
    const Column *column = table->columns + time->column;
    time->clock_column = clock_beside(table, time->column);
    time->raw = NEW(arena, long double, table->row_count);
    if (!arena_ok(arena, err)) return false;

    bool compact =
        !strcasecmp(column->name, "date") && strlen(table_cell(table, 0, time->column)) == 8;
    if (!(compact && read_stamps(table, time, &COMPACT_DATE) == table->row_count) &&
        !(column->filled >= column->unreadable ? read_numbers(table, time, err)
                                               : read_dates(table, clock, time, err)))
        return false;
    if (!clock->settled) {
        clock->column = column->name;
        settle(clock, table, time);
    }
    return clock->dated == (time->form != nullptr) ||
           fail(err, ODEFIT_BAD_DATA,
                "%s:%u: the times here are %s, but the training data's are %s", table->path,
                table->rows->line, time->form ? "dates" : "numbers",
                time->form ? "numbers" : "dates");
}

long double clock_to_model(const Clock *clock, long double raw) {
    return clock->dated ? (raw - clock->origin) / clock->unit_seconds : raw;
}

long double clock_to_raw(const Clock *clock, long double time) {
    return clock->dated ? time * clock->unit_seconds + clock->origin : time;
}

bool time_from_text(const TimeColumn *time, const char *text, long double *raw) {
    Stamp stamp;
    double number;
    if (!time->form) {
        *raw = strtold(text, nullptr);
        return parse_number(text, &number);
    }
    bool ok = stamp_read(text, time->form, &stamp) ||
              (*time->form->pattern && stamp_read(text, DATE_FORMS, &stamp));
    *raw = stamp.seconds - (*stamp.zone_text ? 0 : time->style.zone);
    return ok;
}

Phrase time_to_text(const TimeColumn *time, long double raw) {
    if (time->form) return stamp_write(raw, time->form, &time->style);
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, fabsl(raw) < 1e8 ? "%.14Lg" : "%.16Lg", raw);
    return phrase;
}
