#include "data/result.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "data/cell.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

Result *result_new(size_t rows) {
    Result *result = calloc(1, sizeof *result);
    if (result) result->rows = rows;
    return result;
}

void result_free(Result *result) {
    if (result) arena_free(&result->arena);
    free(result);
}

Result *result_checked(Result *result, Error *err) {
    if (result && !result->arena.failed) return result;
    result_free(result);
    (void)fail_memory(err);
    return nullptr;
}

static bool add_column(Result *result, const char *name, ResultColumn column) {
    column.name = text_format(&result->arena, "%s", name);
    return PUSH(&result->arena, result->columns, result->column_count, column);
}

double *result_add_blank(Result *result, const char *name) {
    double *numbers = NEW(&result->arena, double, result->rows);
    return add_column(result, name, (ResultColumn){.numbers = numbers}) ? numbers : nullptr;
}

double *result_add_numbers(Result *result, const char *name) {
    double *numbers = result_add_blank(result, name);
    if (numbers) fill(numbers, result->rows, NAN);
    return numbers;
}

const char **result_add_texts(Result *result, const char *name) {
    const char **texts = NEW(&result->arena, const char *, result->rows);
    return add_column(result, name, (ResultColumn){.texts = texts}) ? texts : nullptr;
}

const char *result_distinct_name(Result *result, Names taken, const char *name) {
    bool clashes = names_find(taken, name) >= 0;
    for (size_t c = 0; c < result->column_count; c++)
        clashes |= !strcmp(result->columns[c].name, name);
    return clashes && !result->arena.failed
               ? result_distinct_name(result, taken, text_format(&result->arena, "%s_", name))
               : name;
}

/* A spreadsheet would run text that starts with = + - or @, unless an apostrophe comes first. */
static void write_csv_text(FILE *stream, const char *text) {
    bool formula = *text && strchr("=+-@\t\r", *text) && !cell_is_value(text);
    bool quoted = formula || strpbrk(text, ",;\"\r\n\t") || *text == '#';
    if (quoted) fputs(formula ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"') fputc_unlocked('"', stream);
        fputc_unlocked(*text, stream);
    }
    if (quoted) fputc_unlocked('"', stream);
}

static void write_csv(const Result *result, FILE *stream) {
    char digits[LONGEST_EXACT];
    flockfile(stream);
    for (size_t line = 0; line <= result->rows && !ferror_unlocked(stream); line++)
        for (size_t c = 0; c < result->column_count; c++) {
            const ResultColumn *column = result->columns + c;
            if (!line || column->texts)
                write_csv_text(stream, line ? column->texts[line - 1] : column->name);
            else if (!isnan(column->numbers[line - 1]))
                fwrite_unlocked(digits, 1,
                                (size_t)(write_exact(digits, column->numbers[line - 1]) - digits),
                                stream);
            fputc_unlocked(c + 1 < result->column_count ? ',' : '\n', stream);
        }
    funlockfile(stream);
}

const char *result_readable_cell(const ResultColumn *column, size_t line, Phrase *buffer) {
    if (!line) return column->name;
    if (column->texts) return *column->texts[line - 1] ? column->texts[line - 1] : "-";
    if (isnan(column->numbers[line - 1])) return "-";
    double value = column->numbers[line - 1];
    snprintf(buffer->text, sizeof buffer->text, value == floor(value) ? "%.9g" : "%.4g", value);
    return buffer->text;
}

[[nodiscard]] static bool write_aligned(const Result *result, FILE *stream, Error *err) {
    Phrase buffer;
    int *widths = calloc(result->column_count + 1, sizeof *widths);
    if (!widths) return fail_memory(err);
    for (size_t line = 0; line <= result->rows; line++)
        for (size_t c = 0; c + 1 < result->column_count; c++)
            widths[c] =
                max_int(widths[c],
                        2 + (int)strlen(result_readable_cell(result->columns + c, line, &buffer)));
    for (size_t line = 0; line <= result->rows; line++) {
        for (size_t c = 0; c < result->column_count; c++)
            fprintf(stream, "%-*s", widths[c],
                    result_readable_cell(result->columns + c, line, &buffer));
        fputc('\n', stream);
    }
    free(widths);
    return true;
}

/* An array with an object for each row. JSON has no NaN or infinity: those are null. */
[[nodiscard]] static bool write_json(const Result *result, FILE *stream, Error *err) {
    if (!result->is_record) fputs("[", stream);
    for (size_t row = 0; row < result->rows; row++) {
        json_t *object = json_object();
        int failures = 0;
        for (size_t c = 0; c < result->column_count; c++) {
            const ResultColumn *column = result->columns + c;
            json_t *value = column->texts                    ? json_string(column->texts[row])
                            : isfinite(column->numbers[row]) ? json_real(column->numbers[row])
                                                             : json_null();
            failures += json_object_set_new(object, column->name, value) != 0;
        }
        if (!result->is_record) fputs(row ? ",\n  " : "\n  ", stream);
        if (!failures) json_dumpf(object, stream, 0);
        json_decref(object);
        if (failures) return fail_memory(err);
    }
    fputs(result->is_record ? "\n" : "\n]\n", stream);
    return true;
}

bool result_write(const Result *result, odefit_format format, FILE *stream, Error *err) {
    if (format == ODEFIT_JSON) return write_json(result, stream, err);
    if (format == ODEFIT_ALIGNED) return write_aligned(result, stream, err);
    write_csv(result, stream);
    return true;
}

typedef struct {
    const Result *result;
    odefit_format format;
} Formatted;

[[nodiscard]] static bool write_formatted(FILE *stream, const void *subject, Error *err) {
    const Formatted *formatted = subject;
    return result_write(formatted->result, formatted->format, stream, err);
}

bool result_save(const Result *result, odefit_format format, const char *path, Error *err) {
    return file_write(path, write_formatted, &(Formatted){result, format}, err);
}
