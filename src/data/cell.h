/* What the text of one cell means. */
#pragma once

constexpr int LONGEST_NUMBER = 80;

/* Blank, NA, NaN, #N/A and their kin. */
bool cell_is_missing(const char *cell);

/* Writes the number as strtod reads it: a decimal point, a plain minus and no thousands marks. */
bool cell_plain_number(const char *cell, char decimal, char plain[LONGEST_NUMBER]);
bool cell_number(const char *cell, char decimal, double *value);

/* A number with either decimal mark, a date or a clock time. */
bool cell_is_value(const char *cell);
