/* What a column's header says: its name, its unit, and what such a name usually stands for. */
#pragma once

#include "data/table.h"

/* Sets the name and unit from a header such as "speed (m/s)" or "speed [m/s]". */
void split_unit(Arena *arena, Column *column);

/* As time_name_rank, for a header that may have a unit. */
int time_header_rank(const char *header);

/* How surely a column holds the time. Within a kind of name, lower case ranks one higher. */
enum : int {
    RANK_NONE,
    RANK_CAPITAL_T,   /* usually a temperature */
    RANK_CONTENT,     /* only its cells or its unit say so */
    RANK_LIKELY,      /* Zeit, x-axis, Time_us */
    RANK_UNIT = 5,    /* Year */
    RANK_GENERAL = 7, /* Time */
    RANK_T = 9,
    RANK_DATE_AND_CLOCK
};

int time_name_rank(const char *name);

/* Whether any column has a name that is likely to be the time's. */
bool table_names_time(const Table *table);

/* The stated `unit`, or else the one in a name such as "time_min" or "hours", or else "". Either
 * may be nullptr. */
const char *time_unit_of(const char *name, const char *unit);

bool names_runs(const char *name);        /* Subject, ID, Well */
bool names_quantities(const char *name);  /* variable, channel: in long form, what a row holds */
bool names_values(const char *name);      /* value, reading */
bool names_row_numbers(const char *name); /* index, # */
bool names_summary(const char *name);     /* Total, Mean */
bool names_counter(const char *name);     /* frame, millis */
bool names_set_point(const char *name);   /* setpoint, T_sp */
