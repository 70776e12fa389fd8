/* Excel's .xlsx workbooks: a ZIP archive of XML parts (ECMA-376). */
#pragma once

#include "data/table.h"

/* What a cell's number format makes of its number, which counts days. */
typedef enum : char { SHOWS_NUMBER, SHOWS_DATE, SHOWS_DATE_AND_CLOCK, SHOWS_CLOCK } Display;

typedef struct {
    Arena *arena;
    const char *path;
    void *archive;       /* minizip's */
    Names sheets, parts; /* each sheet's name, and where it lies in the archive */
    bool *hidden;
    Names strings; /* which cells share */
    Display *styles;
    int style_count;
    bool from_1904;
    size_t unpacked; /* bytes so far */
} Workbook;

bool is_workbook(Bytes raw);

/* The workbook uses `raw`, and must be closed even if this fails. */
[[nodiscard]] bool workbook_open(Arena *arena, Bytes raw, const char *path, Workbook *book,
                                 Error *err);
void workbook_close(Workbook *book);

/* By its name, in any letter case, or by its number from 1. */
[[nodiscard]] bool workbook_find_sheet(const Workbook *book, const char *name, int *sheet,
                                       Error *err);

/* A record's line is its row. Dates are written in ISO form, and numbers with the DecimalMark
 * `*decimal`, which this settles if any has decimals. */
[[nodiscard]] bool workbook_read_sheet(Workbook *book, int index, int *decimal, Records *records,
                                       Error *err);
