/* The parts that the sheets depend on: their list, the shared strings and the styles. */
#include "data/workbook.h"

#include "data/xml_part.h"

#include <ctype.h>
#include <stdlib.h>

bool is_workbook(Bytes raw) {
    return raw.length >= 4 && !memcmp(raw.at, "PK\3\4", 4);
}

/* Where a part's relationships lead. */
typedef struct {
    const char *folder;
    Names ids, targets;
    NameIndex index;
    const char *workbook, *strings, *styles;
} Links;

static bool open_link(XmlPart *part, const char *name, const char **attributes) {
    Links *links = part->context;
    Arena *arena = part->book->arena;
    if (strcmp(name, "Relationship") != 0) return true;
    const char *target = xml_attribute(attributes, "Target"),
               *type = basename(xml_attribute(attributes, "Type"));
    target = *target == '/' ? text_format(arena, "%s", target + 1)
                            : text_format(arena, "%s%s", links->folder, target);
    if (!strcmp(type, "officeDocument")) links->workbook = target;
    if (!strcmp(type, "sharedStrings")) links->strings = target;
    if (!strcmp(type, "styles")) links->styles = target;
    if (strcmp(type, "worksheet") != 0) return true;
    names_add(arena, &links->ids, text_format(arena, "%s", xml_attribute(attributes, "Id")));
    names_add(arena, &links->targets, target);
    return true;
}

static bool open_sheet_entry(XmlPart *part, const char *name, const char **attributes) {
    const Links *links = part->context;
    Workbook *book = part->book;
    if (!strcmp(name, "workbookPr"))
        book->from_1904 = word_index("1|true", xml_attribute(attributes, "date1904")) >= 0;
    int link = strcmp(name, "sheet")
                   ? -1
                   : names_look_up(links->ids, links->index, xml_attribute(attributes, "id"));
    int count = book->sheets.count;
    if (link >= 0 && PUSH(book->arena, book->hidden, count,
                          word_index("|visible", xml_attribute(attributes, "state")) < 0)) {
        names_add(book->arena, &book->parts, links->targets.at[link]);
        names_add(book->arena, &book->sheets,
                  text_format(book->arena, "%s", xml_attribute(attributes, "name")));
    }
    return true;
}

/* A string is its <t> elements, but for those in <rPh>, which say how to pronounce it. */
typedef struct {
    Pool pool;
    bool phonetic;
} Strings;

static bool open_string(XmlPart *part, const char *name, [[maybe_unused]] const char **attributes) {
    Strings *strings = part->context;
    if (!strcmp(name, "si")) text_clear(&part->text);
    strings->phonetic |= !strcmp(name, "rPh");
    part->keeps_text = !strcmp(name, "t") && !strings->phonetic;
    return true;
}

static bool close_string(XmlPart *part, const char *name) {
    Strings *strings = part->context;
    part->keeps_text = false;
    if (!strcmp(name, "rPh")) strings->phonetic = false;
    if (!strcmp(name, "si"))
        names_add(part->book->arena, &part->book->strings,
                  pool_copy(&strings->pool, part->text.bytes ? text_trim(part->text.bytes) : ""));
    return true;
}

/* From a format such as "yyyy-mm-dd hh:mm", without its quoted words and its colours. */
static Display display_of_code(const char *code) {
    bool date = false, clock = false, month = false;
    for (const char *at = code; *at && *at != ';'; at++) {
        if (*at == '"')
            at += 1 + strcspn(at + 1, "\"");
        else if (*at == '[' && at[1 + strspn(at + 1, "hmsHMS")] != ']')
            at += strcspn(at, "]");
        else if (strchr("\\_*", *at))
            at++;
        else if (strchr("dyDY", *at))
            date = true;
        else if (strchr("hsHS", *at))
            clock = true;
        else if (tolower((unsigned char)*at) == 'm')
            *(at != code && at[-1] == '[' ? &clock : &month) = true;
        if (!*at) break;
    }
    if (clock) return date ? SHOWS_DATE_AND_CLOCK : SHOWS_CLOCK;
    return date || month ? SHOWS_DATE : SHOWS_NUMBER;
}

/* The formats that the standard numbers, with those of East Asia. */
static Display display_of_id(long id) {
    if (id == 22) return SHOWS_DATE_AND_CLOCK;
    if ((id >= 18 && id <= 21) || (id >= 45 && id <= 47) || id == 32 || id == 33)
        return SHOWS_CLOCK;
    return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58)
               ? SHOWS_DATE
               : SHOWS_NUMBER;
}

typedef struct {
    Names ids; /* of the workbook's own formats */
    NameIndex index;
    Display *displays;
    int count;
    bool of_cells;
} Styles;

static bool open_style(XmlPart *part, const char *name, const char **attributes) {
    Styles *styles = part->context;
    Workbook *book = part->book;
    const char *id = xml_attribute(attributes, "numFmtId");
    if (!strcmp(name, "numFmt") &&
        names_intern(book->arena, &styles->ids, &styles->index,
                     text_format(book->arena, "%s", id)) == styles->count)
        (void)PUSH(book->arena, styles->displays, styles->count,
                   display_of_code(xml_attribute(attributes, "formatCode")));
    if (strstr(name, "Xfs")) styles->of_cells = !strcmp(name, "cellXfs");
    if (strcmp(name, "xf") != 0 || !styles->of_cells) return true;
    int own = names_look_up(styles->ids, styles->index, id);
    (void)PUSH(book->arena, book->styles, book->style_count,
               own < 0 ? display_of_id(strtol(id, nullptr, 10)) : styles->displays[own]);
    return true;
}

bool workbook_open(Arena *arena, Bytes raw, const char *path, Workbook *book, Error *err) {
    static const char ROOT[] = "_rels/.rels";
    *book = (Workbook){.arena = arena, .path = path};
    Links links = {.folder = ""};
    Strings strings = {.pool.arena = arena};
    if (!archive_open(book, raw, err) ||
        (archive_has(book, ROOT) &&
         !xml_part_parse(&(XmlPart){book, &links, open_link, .err = err}, ROOT)))
        return false;
    const char *list = links.workbook;
    if (!list || !strstr(list, "workbook.xml"))
        return fail(err, ODEFIT_BAD_DATA,
                    "%s: this archive is not an .xlsx workbook; save the table as CSV or .xlsx",
                    path);
    links.folder = text_copy(arena, list, (size_t)(basename(list) - list));
    if (!xml_part_parse(&(XmlPart){book, &links, open_link, .err = err},
                        text_format(arena, "%s_rels/%s.rels", links.folder, basename(list))))
        return false;
    links.index = names_index(arena, links.ids);
    return xml_part_parse(&(XmlPart){book, &links, open_sheet_entry, .err = err}, list) &&
           (!links.strings ||
            xml_part_parse(&(XmlPart){book, &strings, open_string, close_string, .err = err},
                           links.strings)) &&
           (!links.styles ||
            xml_part_parse(&(XmlPart){book, &(Styles){}, open_style, .err = err}, links.styles));
}

bool workbook_find_sheet(const Workbook *book, const char *name, int *sheet, Error *err) {
    for (*sheet = 0; *sheet < book->sheets.count; ++*sheet)
        if (!strcasecmp(book->sheets.at[*sheet], name)) return true;
    char *end;
    long number = strtol(name, &end, 10);
    *sheet = !*end && number >= 1 && number <= book->sheets.count ? (int)number - 1 : -1;
    return *sheet >= 0 ||
           fail(err, ODEFIT_BAD_USAGE, "%s: there is no sheet '%.100s'; the sheets are %.500s",
                book->path, name, names_join(book->arena, book->sheets));
}
