/* One HTML file that opens offline. Every function escapes the text that it is given. */
#pragma once

#include "data/result.h"
#include "report/plot.h"

Text page_begin(Arena *arena, const char *title);
void page_heading(Text *page, const char *heading);
PRINTF_LIKE(2) void page_paragraph(Text *page, const char *format, ...);
void page_code(Text *page, const char *code);
/* Frees the result. */
void page_table(Text *page, Result *result);
[[nodiscard]] bool page_save(Text *page, const char *path, Error *err);
