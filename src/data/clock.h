/* The time column: finding it, and turning its cells into the model's time and back. */
#pragma once

#include "data/stamp.h"
#include "data/table.h"

/* How a model tells the time. It is settled by the training data, and then remembered. */
typedef struct {
    const char *column; /* nullptr if the rows are `step` apart */
    double step;
    bool settled, dated;
    double origin;       /* dated: the first training stamp, in seconds since 1970 */
    double unit_seconds; /* dated: the length of one unit of time */
    const char *unit;    /* for labels; may be "" */
    int date_order;      /* a DateOrder */
} Clock;

/* One table's time column. */
typedef struct {
    int column, clock_column; /* -1 for none; the second holds clock times beside dates */
    const DateForm *form;     /* nullptr for numbers */
    Stamp style;
    long double *raw; /* per row: the number, or seconds since 1970; nullptr with a step */
} TimeColumn;

/* "seconds", "min", "d" and the like; 0 if it is none of them. */
double seconds_in_unit(const char *unit);

[[nodiscard]] bool time_column_read(Arena *arena, const Table *table, Clock *clock,
                                    TimeColumn *time, Error *err);

/* Between raw times and the model's. */
long double clock_to_model(const Clock *clock, long double raw);
long double clock_to_raw(const Clock *clock, long double time);

/* Reads a time of the same form as the column, such as the value of --until. */
bool time_from_text(const TimeColumn *time, const char *text, long double *raw);
Phrase time_to_text(const TimeColumn *time, long double raw);
/* A row's time as the user wrote it, though with a decimal point; `value` if there is no column. */
Phrase time_as_written(const Table *table, const TimeColumn *time, size_t row, double value);
