#include "data/xml_part.h"

#include <expat.h>
#include <minizip/unzip.h>

constexpr int CHUNK_BYTES = 1 << 16;

static void *open_bytes(void *raw, [[maybe_unused]] const void *path, [[maybe_unused]] int mode) {
    return fmemopen(((Bytes *)raw)->at, ((Bytes *)raw)->length, "rb");
}

bool archive_open(Workbook *book, Bytes raw, Error *err) {
    zlib_filefunc64_def access;
    fill_fopen64_filefunc(&access);
    access.zopen64_file = open_bytes;
    access.opaque = &raw;
    book->archive = unzOpen2_64(book->path, &access);
    return book->archive ||
           fail(err, ODEFIT_BAD_DATA, "%s: the workbook is damaged or cut short", book->path);
}

void workbook_close(Workbook *book) {
    if (book->archive) unzClose(book->archive);
}

/* It also becomes the archive's current file. */
bool archive_has(const Workbook *book, const char *name) {
    constexpr int IN_ANY_CASE = 2;
    return unzLocateFile(book->archive, name, IN_ANY_CASE) == UNZ_OK;
}

static const char *without_prefix(const char *name) {
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

const char *xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (!strcmp(without_prefix(*attributes), name)) return attributes[1];
    return "";
}

bool workbook_unpack(Workbook *book, size_t bytes, Error *err) {
    if (bytes > MAX_TABLE_BYTES - book->unpacked)
        return fail(err, ODEFIT_BAD_DATA, "%s: unpacked, this workbook passes the limit of %zu GB",
                    book->path, MAX_TABLE_BYTES >> 30);
    book->unpacked += bytes;
    return true;
}

static void stop_unless(XmlPart *part, bool ok) {
    if (ok && arena_ok(part->book->arena, part->err)) return;
    part->stopped = true;
    XML_StopParser(part->parser, XML_FALSE);
}

static void on_open(void *user, const char *name, const char **attributes) {
    XmlPart *part = user;
    if (!part->stopped) stop_unless(part, part->open(part, without_prefix(name), attributes));
}

static void on_close(void *user, const char *name) {
    XmlPart *part = user;
    if (!part->stopped && part->close) stop_unless(part, part->close(part, without_prefix(name)));
}

static void on_text(void *user, const char *bytes, int length) {
    XmlPart *part = user;
    if (part->keeps_text) text_append(&part->text, bytes, (size_t)length);
}

[[nodiscard]] static bool fail_damaged(const XmlPart *part, const char *name, const char *cause) {
    return fail(part->err, ODEFIT_BAD_DATA, "%s: the workbook is damaged: %.100s: %s",
                part->book->path, name, cause);
}

[[nodiscard]] static bool feed(XmlPart *part, const char *name) {
    for (int length = 1; length;) {
        void *chunk = XML_GetBuffer(part->parser, CHUNK_BYTES);
        if (!chunk) return fail_memory(part->err);
        if ((length = unzReadCurrentFile(part->book->archive, chunk, CHUNK_BYTES)) < 0)
            return fail_damaged(part, name, "it cannot be unpacked");
        if (XML_ParseBuffer(part->parser, length, !length) == XML_STATUS_OK) continue;
        enum XML_Error code = XML_GetErrorCode(part->parser);
        if (part->stopped) return false;
        return code == XML_ERROR_NO_MEMORY ? fail_memory(part->err)
                                           : fail_damaged(part, name, XML_ErrorString(code));
    }
    return true;
}

/* The archive states each part's size, and minizip unpacks no more than that. So a part that is too
 * large is refused before it is read. */
bool xml_part_parse(XmlPart *part, const char *name) {
    unzFile archive = part->book->archive;
    unz_file_info64 facts;
    if (!arena_ok(part->book->arena, part->err)) return false;
    if (!archive_has(part->book, name) ||
        unzGetCurrentFileInfo64(archive, &facts, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK)
        return fail_damaged(part, name, "it is missing");
    if (!workbook_unpack(part->book, facts.uncompressed_size, part->err)) return false;
    if (unzOpenCurrentFile(archive) != UNZ_OK)
        return fail_damaged(part, name, "it cannot be unpacked");
    part->text = (Text){.arena = part->book->arena};
    part->parser = XML_ParserCreate(nullptr);
    XML_SetUserData(part->parser, part);
    XML_SetElementHandler(part->parser, on_open, on_close);
    XML_SetCharacterDataHandler(part->parser, on_text);
    bool ok = part->parser ? feed(part, name) : fail_memory(part->err);
    XML_ParserFree(part->parser);
    bool whole = unzCloseCurrentFile(archive) == UNZ_OK;
    return ok && (whole || fail_damaged(part, name, "its checksum is wrong"));
}
