/* One XML part of a workbook's archive, parsed as it is unpacked. */
#pragma once

#include "data/workbook.h"

typedef struct XmlPart XmlPart;

/* Names come without their prefixes. To stop, a handler fills `err` and returns false. */
struct XmlPart {
    Workbook *book;
    void *context;
    bool (*open)(XmlPart *part, const char *name, const char **attributes);
    bool (*close)(XmlPart *part, const char *name); /* may be nullptr */
    Error *err;
    bool keeps_text; /* while it is set, characters are added to `text` */
    Text text;
    struct XML_ParserStruct *parser;
    bool stopped;
};

/* The archive uses `raw`. */
[[nodiscard]] bool archive_open(Workbook *book, Bytes raw, Error *err);
bool archive_has(const Workbook *book, const char *name);

[[nodiscard]] bool xml_part_parse(XmlPart *part, const char *name);

/* "" if there is none of that name. */
const char *xml_attribute(const char **attributes, const char *name);

/* Counts bytes toward the limit on a table. */
[[nodiscard]] bool workbook_unpack(Workbook *book, size_t bytes, Error *err);
