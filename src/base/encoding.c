#include "base/encoding.h"

#include "base/numbers.h"
#include "base/text.h"

#include <iconv.h>
#include <magic.h>
#include <stdint.h>
#include <string.h>

static size_t line_at(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

/* The bytes before the first that is zero or not ASCII. */
static size_t ascii_prefix(Bytes raw) {
    constexpr size_t BLOCK = 256; /* with no early exit within one, so that it is vectorised */
    const signed char *bytes = (const signed char *)raw.at;
    size_t at = 0;
    if (raw.length && *bytes <= 0) return 0;
    for (; at + BLOCK <= raw.length; at += BLOCK) {
        unsigned char others = 0;
        for (size_t i = 0; i < BLOCK; i++)
            others |= bytes[at + i] <= 0;
        if (others) break;
    }
    while (at < raw.length && bytes[at] > 0)
        at++;
    return at;
}

/* libmagic reads only the start of what it is given, so it gets the first bytes that can tell. */
bool encoding_detect(Bytes raw, const char *label, const char **encoding, Error *err) {
    static const char *const UNICODE[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    size_t plain = ascii_prefix(raw), first = plain > 64 ? plain - 64 : 0;
    *encoding = nullptr;
    if (plain == raw.length) return true;
    magic_t magic = magic_open(MAGIC_MIME_ENCODING | MAGIC_NO_CHECK_SOFT |
                               (MAGIC_NO_CHECK_BUILTIN & ~MAGIC_NO_CHECK_ENCODING));
    const char *name = magic && !magic_load(magic, "/dev/null") /* encodings need no database */
                           ? magic_buffer(magic, raw.at + first, raw.length - first)
                           : nullptr;
    int index = name ? word_index("utf-8|utf-16le|utf-16be|utf-32le|utf-32be|binary", name) : -1;
    bool named = name;
    if (magic) magic_close(magic);
    if (!named) return fail_memory(err);
    if (index == COUNT_OF(UNICODE))
        return fail(err, ODEFIT_BAD_DATA,
                    "%s: this does not look like text; save it as CSV or .xlsx, or name its "
                    "encoding with --encoding",
                    label);
    *encoding = index < 0 ? ASSUMED_CODE_PAGE : UNICODE[index];
    return true;
}

[[nodiscard]] static bool convert(Arena *arena, Bytes raw, const char *encoding, const char *label,
                                  Bytes *text, Error *err) {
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

/* UTF-8 stays where it is, and is checked as far as its last byte that is not ASCII. */
[[nodiscard]] static bool check_utf8(Bytes raw, const char *label, Error *err) {
    Bytes part = {raw.at, 0}, copy;
    for (size_t at = 0; (at += ascii_prefix((Bytes){raw.at + at, raw.length - at})) < raw.length;)
        part.length = ++at;
    Arena arena = {};
    bool ok = convert(&arena, part, "UTF-8", label, &copy, err);
    arena_free(&arena);
    return ok;
}

bool bytes_to_text(Arena *arena, Bytes raw, const char *encoding, const char *label, Bytes *text,
                   Error *err) {
    static const char BYTE_ORDER_MARK[] = "\ufeff";
    if (!raw.length) return fail(err, ODEFIT_BAD_DATA, "%s: the file is empty", label);
    *text = raw;
    bool ok = (encoding || encoding_detect(raw, label, &encoding, err)) &&
              (!encoding ||
               (strcasecmp(encoding, "UTF-8") ? convert(arena, raw, encoding, label, text, err)
                                              : check_utf8(raw, label, err)));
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
