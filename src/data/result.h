/* A table that a command gives back, and the formats that it is written in. */
#pragma once

#include "base/text.h"

/* A column has numbers, text or both; with both, the text is what is written. */
typedef struct {
    const char *name;
    double *numbers;
    const char **texts;
} ResultColumn;

typedef struct odefit_result {
    Arena arena;
    ResultColumn *columns;
    size_t column_count, rows;
    bool is_record; /* its one row is not written as an array */
} Result;

Result *result_new(size_t rows);
void result_free(Result *result);
/* `result`, or nullptr with the error set if memory ran out while it was made. */
[[nodiscard]] Result *result_checked(Result *result, Error *err);

/* These add a column and return its cells, or nullptr if memory ran out. Numbers start as NaN. */
double *result_add_numbers(Result *result, const char *name);
const char **result_add_texts(Result *result, const char *name);
/* Zeros, which take no memory until they are written. */
double *result_add_blank(Result *result, const char *name);

/* `name`, with as many underscores after it as set it apart from `taken` and the result's names. */
const char *result_distinct_name(Result *result, Names taken, const char *name);

/* A cell for people to read, rounded. Line 0 is the header. */
const char *result_readable_cell(const ResultColumn *column, size_t line, Phrase *buffer);

[[nodiscard]] bool result_write(const Result *result, odefit_format format, FILE *stream,
                                Error *err);
[[nodiscard]] bool result_save(const Result *result, odefit_format format, const char *path,
                               Error *err);
