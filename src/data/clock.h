/* The time column: finding it, and turning its cells into the model's time and back. */
#pragma once

#include "data/stamp.h"
#include "data/table.h"
#include "data/units.h"
#include "data/zone.h"
#include "jobs/monitor.h"

/* What the two fields of 12:30 are. */
typedef enum : int { FIELDS_UNSTATED, FIELDS_HOURS, FIELDS_MINUTES } ClockFields;

#define CLOCK_FIELDS "hh:mm|mm:ss"

/* How a model tells the time. It is settled by the training data, and then remembered. */
typedef struct {
    const char *column; /* nullptr if the rows are `step` apart */
    double step;
    bool settled, dated;
    double origin;       /* dated: the first training stamp, in seconds since 1970 */
    double unit_seconds; /* dated: the length of one unit of time */
    const char *unit;    /* may be "" */
    int date_order;      /* a DateOrder */
    int fields;          /* a ClockFields */
    const char *zone;    /* of the stamps that state none; nullptr for UTC */
} Clock;

/* One table's time column. Its raw times are its numbers, or seconds since 1970. */
typedef struct {
    int column, clock_column; /* -1 for none; the second holds clock times beside dates */
    const DateForm *form;     /* nullptr for numbers */
    Stamp style;
    const Zone *zone;   /* nullptr unless the stamps are its local times */
    Conversion numbers; /* from the model's time to the numbers of the column, or of a result */
    long double *raw;   /* per row; nullptr with a step */
} TimeColumn;

static inline TimeColumn no_time_column(void) {
    return (TimeColumn){.column = -1, .clock_column = -1, .numbers = same_unit("")};
}

/* The column that `clock` names, or else the one that is named like a time. */
[[nodiscard]] bool time_column_find(const Table *table, const Clock *clock, TimeColumn *time,
                                    Error *err);
[[nodiscard]] bool time_column_read(Arena *arena, const Table *table, Clock *clock,
                                    Monitor *monitor, TimeColumn *time, Error *err);

/* Between a column's raw times and the model's. */
long double time_to_model(const Clock *clock, const TimeColumn *time, long double raw);
long double time_to_raw(const Clock *clock, const TimeColumn *time, long double model);

/* Seconds east of UTC in the clock's zone. */
int clock_offset(const Clock *clock, double utc);

/* Reads a time of the same form as the column, such as the value of --until. */
bool time_from_text(const TimeColumn *time, const char *text, long double *raw);
Phrase time_to_text(const TimeColumn *time, long double raw);
/* A row's time as the user wrote it, though with a decimal point; `value` if there is no column. */
Phrase time_as_written(const Table *table, const TimeColumn *time, size_t row, double value);
