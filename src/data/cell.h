/* What the text of one cell means. */
#pragma once

constexpr int LONGEST_NUMBER = 80;

/* Blank, NA, NaN, #N/A and their kin. */
bool cell_is_missing(const char *cell);

/* A spreadsheet's error, such as #DIV/0!, does not. Nor does "#" alone, which heads row numbers. */
bool cell_starts_comment(const char *cell);

/* Writes the number as strtod reads it: a decimal point, a plain minus and no thousands marks. */
bool cell_plain_number(const char *cell, char decimal, char plain[LONGEST_NUMBER]);
bool cell_number(const char *cell, char decimal, double *value);

/* -1 for a cell such as "<0.5" or "≤ 0.5", 1 for ">100", or else 0. */
int cell_limit_side(const char *cell);
/* The cell without that sign. */
const char *cell_past_limit(const char *cell);

/* A number with either decimal mark, a limit, a date or a clock time. */
bool cell_is_value(const char *cell);

/* Reads the number that starts "2.5 kHz" or "40%". Returns the rest, or nullptr if there is no
 * number or what follows it is no unit. */
const char *cell_quantity(const char *cell, char decimal, double *value);
