/* The text of one date or clock time, as seconds since 1970 in UTC. */
#pragma once

#include "base/text.h"

constexpr double HOUR = 3600;
constexpr double SECONDS_IN_DAY = 86400;

typedef enum : int { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } DateOrder;

typedef struct {
    const char *pattern; /* for strptime; "" is a clock time alone */
    DateOrder order;
    bool minutes; /* 12:30 is minutes and seconds */
} DateForm;

/* Ends with a nullptr pattern. */
extern const DateForm DATE_FORMS[];

/* The form of a date that is all digits, as 20240131 and 20240131235959 are; or nullptr. */
const DateForm *compact_form(const char *text);

typedef struct {
    long double seconds;
    char before_clock; /* 'T' or ' ', or 0 if there is no clock time */
    int decimals;      /* of the seconds */
    bool two_fields;   /* as in 12:30, with nothing to say that those are hours */
    bool elapsed;      /* as in "2 days 03:00:00" */
    int zone;          /* seconds east of UTC */
    const char *zone_text;
} Stamp;

bool stamp_read(const char *text, const DateForm *form, Stamp *stamp);
bool is_stamp(const char *text);
/* A date with no clock time, and the reverse. */
bool is_date_alone(const char *text);
bool is_clock_alone(const char *text);

/* Writes `seconds` in the style of `like`. */
Phrase stamp_write(long double seconds, const DateForm *form, const Stamp *like);

/* The same day and time, `months` later. */
long double stamp_add_months(long double seconds, int months);
