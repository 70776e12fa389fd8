/* A column of dates or clock times: which form they have, and where their clocks turn over. */
#pragma once

#include "data/clock.h"

/* Whether the column is a date in every row, though it may look like numbers: 20240131. */
bool dates_are_compact(const Table *table, TimeColumn *time);

/* Fills the column's form, style, zone and raw times. */
[[nodiscard]] bool dates_read(const Table *table, Clock *clock, Monitor *monitor, TimeColumn *time,
                              Error *err);

/* The row's date and clock time, as written. */
Phrase stamp_text(const Table *table, const TimeColumn *time, size_t row);

/* For a row whose time is missing or cannot be read. */
[[nodiscard]] bool fail_time(const Table *table, const TimeColumn *time, size_t row, Error *err);

static inline bool stamps_have_clocks(const TimeColumn *time) {
    return time->style.before_clock || strstr(time->form->pattern, "%H");
}
