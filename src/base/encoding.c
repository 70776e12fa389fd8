#include "base/encoding.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <uchardet/uchardet.h>

static size_t line_at(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

[[nodiscard]] static bool convert(Arena *arena, Bytes raw, const char *encoding, bool detected,
                                  const char *label, Bytes *text, Error *err) {
    if (!strcmp(encoding, "ASCII") && detected &&
        strlen(raw.at) == raw.length) { /* it is UTF-8 as it stands */
        *text = raw;
        return true;
    }
    size_t room = 3 * raw.length;
    char *next = text->at = NEW(arena, char, room + 1);
    if (!arena_ok(arena, err)) return false;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail(err, ODEFIT_BAD_DATA, "%s: unknown encoding '%s'; name it with --encoding",
                    label, encoding);
    iconv(converter, &raw.at, &raw.length, &next, &room);
    iconv_close(converter);
    text->length = strlen(text->at);
    if (!raw.length && text->at + text->length == next) return true;
    return fail(err, ODEFIT_BAD_DATA,
                "%s:%zu: this is not %s text; save it as CSV, or name its encoding with --encoding",
                label, line_at(text->at, text->at + text->length), encoding);
}

bool bytes_to_text(Arena *arena, Bytes raw, const char *encoding, const char *label, Bytes *text,
                   Error *err) {
    static const char BYTE_ORDER_MARK[] = "\ufeff";
    if (!raw.length) return fail(err, ODEFIT_BAD_DATA, "%s: the file is empty", label);
    uchardet_t detector = uchardet_new();
    bool detected = !encoding;
    if (detected) {
        uchardet_handle_data(detector, raw.at, raw.length);
        uchardet_data_end(detector);
        encoding = uchardet_get_charset(detector);
    }
    bool ok = *encoding ? convert(arena, raw, encoding, detected, label, text, err)
                        : fail(err, ODEFIT_BAD_DATA,
                               "%s: this does not look like text; save it as CSV, or name its "
                               "encoding with --encoding",
                               label);
    uchardet_delete(detector);
    if (ok && !strncmp(text->at, BYTE_ORDER_MARK, 3))
        memmove(text->at, text->at + 3, (text->length -= 3) + 1);
    return ok;
}

bool file_read_text(Arena *arena, const char *path, const char *encoding, size_t limit, Bytes *text,
                    Error *err) {
    Bytes raw;
    if (!file_read(arena, path, limit, &raw, err) ||
        !bytes_to_text(arena, raw, encoding, file_label(path), text, err))
        return false;
    if (text->at != raw.at) arena_release(arena, raw.at);
    return true;
}
