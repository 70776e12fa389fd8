#include "report/page.h"

static const char STYLE[] =
    "body{font:16px/1.5 sans-serif;color:#222;background:#fff;max-width:960px;margin:2em "
    "auto;padding:0 1em}"
    "h2{margin-top:1.8em;border-bottom:1px solid #ddd}"
    "svg.figure{max-width:100%;height:auto}"
    "pre{background:#f5f5f5;padding:1em;white-space:pre-wrap;overflow-wrap:anywhere;font-size:14px}"
    "table{margin:1em 0;border-collapse:collapse;font-variant-numeric:tabular-nums}"
    "th,td{padding:.15em .8em;border-bottom:1px solid #e6e6e6;text-align:left}"
    ".number{text-align:right}";

Text page_begin(Arena *arena, const char *title) {
    Text page = {.arena = arena};
    title = escaped(arena, title);
    text_add(&page,
             "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
             "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
             "<title>%s</title>\n<style>%s</style>\n<h1>%s</h1>\n",
             title, STYLE, title);
    return page;
}

void page_heading(Text *page, const char *heading) {
    text_add(page, "<h2>%s</h2>\n", escaped(page->arena, heading));
}

void page_paragraph(Text *page, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = text_vformat(page->arena, format, args);
    va_end(args);
    text_add(page, "<p>%s</p>\n", escaped(page->arena, text));
}

void page_code(Text *page, const char *code) {
    text_add(page, "<pre>%s</pre>\n", escaped(page->arena, code));
}

void page_table(Text *page, Result *result) {
    page->arena->failed |= !result || result->arena.failed;
    text_add(page, "<table>\n");
    for (size_t line = 0; result && !page->arena->failed && line <= result->rows; line++) {
        text_add(page, "<tr>");
        for (const ResultColumn *column = result->columns;
             column != result->columns + result->column_count; column++) {
            Phrase buffer;
            text_add(page, "<%s%s>%s", line ? "td" : "th", column->texts ? "" : " class=\"number\"",
                     escaped(page->arena, result_readable_cell(column, line, &buffer)));
        }
        text_add(page, "\n");
    }
    text_add(page, "</table>\n");
    result_free(result);
}

bool page_save(Text *page, const char *path, Error *err) {
    text_add(page, "</html>\n");
    return arena_ok(page->arena, err) && file_write_text(path, text_string(page), err);
}
