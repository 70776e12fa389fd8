#include "data/clock.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/dates.h"
#include "data/names.h"

#include <stdlib.h>

constexpr double FAR_FROM_ZERO = 10; /* in spans of the table */

/* Loggers often keep the date in one column and the clock time in the next. */
static int clock_beside(const Table *table, int column) {
    if (!is_date_alone(table_cell(table, 0, column))) return -1;
    for (int c = 0; c < table->width; c++)
        if ((c == column + 1 || time_name_rank(table->columns[c].name)) &&
            is_clock_alone(table_cell(table, 0, c)))
            return c;
    return -1;
}

/* Whatever its name, a column may have stamps, or come first and have a unit of time. */
static bool holds_times(const Table *table, int c) {
    return table->columns[c].unreadable ? is_stamp(table_cell(table, 0, c))
                                        : !c && seconds_in_unit(table->columns->unit) > 0;
}

[[nodiscard]] static bool find_column(const Table *table, int *found, Error *err) {
    int best = RANK_NONE;
    int rival = -1;
    for (int c = 0; c < table->width; c++) {
        int rank = time_name_rank(table->columns[c].name);
        if (max_int(rank, best) < RANK_CONTENT && holds_times(table, c)) rank = RANK_CONTENT;
        if (rank && clock_beside(table, c) >= 0) rank = RANK_DATE_AND_CLOCK;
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

bool time_column_find(const Table *table, const Clock *clock, TimeColumn *time, Error *err) {
    *time = no_time_column();
    if (clock->step > 0) return true;
    /* Another file may call its time column by another of the usual names. */
    bool named = clock->column && (!clock->settled || table_find(table, clock->column) >= 0);
    if (named ? !table_require(table, clock->column, "the time", &time->column, err)
              : !find_column(table, &time->column, err))
        return false;
    time->clock_column = clock_beside(table, time->column);
    return true;
}

/* Long doubles keep the steps of times such as 1700000000.001 exact enough. */
[[nodiscard]] static bool read_numbers(const Table *table, TimeColumn *time, Error *err) {
    const double *numbers = table->columns[time->column].numbers;
    if (!table_require_exact(table, time->column, "a time", err)) return false;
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

static void settle(Clock *clock, const Table *table, const TimeColumn *time) {
    const Column *column = table->columns + time->column;
    clock->settled = true;
    clock->column = column->name;
    clock->dated = time->form != nullptr;
    if (clock->dated) {
        if (!clock->unit) clock->unit = stamps_have_clocks(time) ? "seconds" : "days";
        clock->unit_seconds = seconds_in_unit(clock->unit);
        clock->origin = INFINITY;
        for (size_t r = 0; r < table->row_count; r++)
            clock->origin = fmin(clock->origin, (double)time->raw[r]);
    } else if (!clock->unit) {
        clock->unit = column->unit;
    }
}

[[nodiscard]] static bool compare_units(const Table *table, Clock *clock, Monitor *monitor,
                                        TimeColumn *time, Error *err) {
    const Column *column = table->columns + time->column;
    const char *ours = time_unit_of(clock->column, clock->unit),
               *theirs = time_unit_of(column->name, column->unit);
    if (!*ours && *column->unit) clock->unit = ours = column->unit;
    if (seconds_in_unit(ours) > 0 && seconds_in_unit(theirs) > 0)
        time->numbers.factor = seconds_in_unit(ours) / seconds_in_unit(theirs);
    else if (!unit_conversion(ours, theirs, &time->numbers, err))
        return false;
    time->numbers.unit = converts(time->numbers) ? theirs : clock->unit;
    if (isnan(time->numbers.factor)) return fail_units(table, column, theirs, ours, err);
    if (converts(time->numbers))
        notice(monitor, "Converted the times in %s from %s to %s.", table->path, theirs, ours);
    return true;
}

bool time_column_read(Arena *arena, const Table *table, Clock *clock, Monitor *monitor,
                      TimeColumn *time, Error *err) {
    if (!time_column_find(table, clock, time, err)) return false;
    if (time->column < 0) return true;
    if (clock->zone && !zone_find(clock->zone))
        return fail(err, ODEFIT_BAD_USAGE,
                    "--time-zone takes a name such as Europe/Berlin, America/New_York or UTC, not "
                    "'%.100s'",
                    clock->zone);
    const Column *column = table->columns + time->column;
    time->raw = NEW(arena, long double, table->row_count);
    if (!arena_ok(arena, err)) return false;
    bool dated = ((clock->dated || !clock->settled) && dates_are_compact(table, time)) ||
                 column->unreadable > column->filled;
    if (!(dated ? dates_read(table, clock, monitor, time, err) : read_numbers(table, time, err)))
        return false;
    if (!clock->settled) settle(clock, table, time);
    if (clock->dated != dated)
        return fail(err, ODEFIT_BAD_DATA,
                    "%s:%u: the times here are %s, but the training data's are %s", table->path,
                    table->rows->line, dated ? "dates" : "numbers", dated ? "numbers" : "dates");
    return dated || compare_units(table, clock, monitor, time, err);
}

long double time_to_model(const Clock *clock, const TimeColumn *time, long double raw) {
    return clock->dated ? (raw - clock->origin) / clock->unit_seconds
                        : (raw - time->numbers.offset) / time->numbers.factor;
}

long double time_to_raw(const Clock *clock, const TimeColumn *time, long double model) {
    return clock->dated ? model * clock->unit_seconds + clock->origin
                        : model * time->numbers.factor + time->numbers.offset;
}

int clock_offset(const Clock *clock, double utc) {
    const Zone *zone = clock->zone ? zone_find(clock->zone) : nullptr;
    return zone ? zone_offset(zone, utc) : 0;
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
    int offset =
        time->zone ? zone_offsets(time->zone, (double)stamp.seconds).after : time->style.zone;
    *raw = stamp.seconds - (*stamp.zone_text ? 0 : offset);
    return ok;
}

Phrase time_to_text(const TimeColumn *time, long double raw) {
    Stamp style = time->style;
    if (time->zone) style.zone = zone_offset(time->zone, (double)raw);
    if (time->form) return stamp_write(raw, time->form, &style);
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, fabsl(raw) < 1e8 ? "%.14Lg" : "%.16Lg", raw);
    return phrase;
}

Phrase time_as_written(const Table *table, const TimeColumn *time, size_t row, double value) {
    Phrase plain;
    if (time->column < 0) return time_to_text(time, value);
    if (time->form) return stamp_text(table, time, row);
    return cell_plain_number(table_cell(table, row, time->column), table->decimal, plain.text)
               ? plain
               : exact_number(value);
}
