/* Dates and clock times, as seconds since 1970 in UTC. */
#pragma once

#include "base/text.h"

typedef enum : int { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } DateOrder;

typedef struct {
    const char *pattern; /* for strptime; "" is a clock time alone */
    DateOrder order;
} DateForm;

/* Ends with a nullptr pattern. */
extern const DateForm DATE_FORMS[];
/* 20240131, which is a date only where the column's name says so. */
extern const DateForm COMPACT_DATE;

typedef struct {
    long double seconds;
    char before_clock; /* 'T' or ' ', or 0 if there is no clock time */
    int decimals;      /* of the seconds */
    int zone;          /* seconds east of UTC */
    const char *zone_text;
} Stamp;

bool stamp_read(const char *text, const DateForm *form, Stamp *stamp);
bool is_stamp(const char *text);

/* Writes `seconds` in the style of `like`. */
Phrase stamp_write(long double seconds, const DateForm *form, const Stamp *like);

/* The same day and time, `months` later. */
long double stamp_add_months(long double seconds, int months);
