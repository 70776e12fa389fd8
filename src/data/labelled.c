#include "data/labelled.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/names.h"
#include "data/stamp.h"

#include <ctype.h>

constexpr int LONGEST_LINE = 4096;
constexpr int MOST_PAIRS = 128;
constexpr size_t SAMPLE_BYTES = 1 << 14;

static const char BETWEEN[] = " \t,;|{}";

typedef struct {
    const char *name, *value, *unit;
} Pair;

/* One line, cut into strings that lie in `pieces`. */
typedef struct {
    const char *stamp;
    Pair pairs[MOST_PAIRS];
    int count, numbers;
    char text[LONGEST_LINE], pieces[2 * LONGEST_LINE], *next;
} Line;

static const char *piece(Line *line, const char *begin, const char *end) {
    char *copy = line->next;
    if (end - begin > 1 && *begin == '"' && end[-1] == '"') begin++, end--;
    line->next = mempcpy(copy, begin, (size_t)(end - begin));
    *line->next++ = '\0';
    return text_trim(copy);
}

/* A stamp or a number may open the line, in brackets or before an arrow. Returns the rest. */
static const char *read_stamp(Line *line, const char *at, bool *arrow) {
    const char *begin = at + (*at == '['), *end = begin, *rest = at;
    line->stamp = "";
    for (int words = 0; words < 3 && isdigit((unsigned char)*begin) && *end; words++) {
        end += 1 + strcspn(end + 1, " \t]>;");
        const char *stamp = piece(line, begin, end - (strchr(",:-", end[-1]) != nullptr));
        if (end - begin >= LONGEST_NUMBER) break;
        if (cell_is_value(stamp)) line->stamp = stamp, rest = end;
    }
    size_t marks = rest == at ? 0 : strspn(rest, " \t];");
    *arrow = rest != at && (!strncmp(rest + marks, "->", 2) || rest[marks] == '>');
    return rest + marks + (*arrow ? strspn(rest + marks, "-") + 1 : 0);
}

/* A comma between digits is a decimal mark, since no name starts with a digit. */
static const char *value_end(const char *at, bool named) {
    if (*at == '"' && strchr(at + 1, '"')) return strchr(at + 1, '"') + 1;
    const char *end = at + strcspn(at, BETWEEN);
    if (named && end != at && *end == ',' && isdigit((unsigned char)end[1]))
        end += 1 + strcspn(end + 1, BETWEEN);
    return end;
}

/* The word after a value is its unit, unless it is or starts the next name. */
static const char *unit_end(const char *at) {
    if (*at != ' ') return at;
    const char *word = at + 1, *end = word + strcspn(word, " \t,;|{}:=");
    const char *after = end + strspn(end, " ");
    bool last = !*after || strchr("\t,;|}", *after) || after > end + 1;
    bool capitalised =
        end - word > 2 && isupper((unsigned char)word[0]) && islower((unsigned char)word[1]);
    return *after == ':' || *after == '=' || isdigit((unsigned char)*word) || (!last && capitalised)
               ? at
               : end;
}

/* As in "T: 20°C 68°F". */
static const char *skip_other_unit(Line *line, const char *at) {
    double number;
    const char *end = value_end(at, true),
               *unit = cell_quantity(piece(line, at, end), '.', &number);
    return unit && *unit ? end : nullptr;
}

/* Returns what follows the pair, or nullptr if there is none here. */
static const char *read_pair(Line *line, const char *at, bool may_lack_name) {
    Pair *pair = line->pairs + line->count++;
    size_t length = strcspn(at, ":=\t,;|");
    bool named = at[length] && strchr(":=", at[length]) && !strchr("+-.0123456789#:=", *at);
    if (!named && !may_lack_name) return --line->count ? skip_other_unit(line, at) : nullptr;
    pair->name = named ? piece(line, at, at + length) : line->next;
    if (!named) line->next += 1 + sprintf(line->next, "c%d", line->count + 1);
    if (named) at += length + 1 + strspn(at + length + 1, " \t");
    const char *end = value_end(at, named);
    double number;
    pair->value = piece(line, at, end);
    const char *unit = cell_quantity(pair->value, '.', &number);
    pair->unit = "";
    if (!unit) return named || cell_is_missing(pair->value) ? end : nullptr;
    line->numbers++;
    if (*unit) {
        pair->unit = unit;
        pair->value = piece(line, pair->value, unit);
        return end;
    }
    pair->unit = piece(line, end, unit_end(end));
    return unit_end(end);
}

/* Reads the line at `*at` and moves on. False unless it is all pairs, with a number among them. */
static bool read_line(const char **at, Line *line) {
    size_t length = strcspn(*at, "\r\n");
    const char *begin = *at;
    *at += length + (begin[length] != '\0') + (begin[length] == '\r' && begin[length + 1] == '\n');
    line->count = line->numbers = 0;
    line->next = line->pieces;
    *line->text = '\0';
    if (length >= LONGEST_LINE / 4) return false;
    *(char *)mempcpy(line->text, begin, length) = '\0';
    if (!strpbrk(line->text, ":=>")) return false;
    bool arrow;
    const char *rest = read_stamp(line, line->text + strspn(line->text, " \t"), &arrow);
    while (rest && *(rest += strspn(rest, BETWEEN)))
        rest = line->count < MOST_PAIRS ? read_pair(line, rest, arrow) : nullptr;
    return rest && line->numbers;
}

/* Lines whose first name comes again outnumber those that start as a table's rows do. A preamble of
 * settings has labels too, but each of them once. */
static bool is_labelled(Arena *scratch, Bytes text, Line *line) {
    Names seen = {};
    NameIndex index = {};
    int again = 0, rows = 0;
    const char *at = text.at + text.length - min_size(text.length, SAMPLE_BYTES);
    while (*at) {
        const char *begin = at + strspn(at, " \t\"");
        if (!read_line(&at, line))
            rows += *begin && strchr("+-.0123456789", *begin) && !strchr(line->text, '>');
        else if (names_look_up(seen, index, line->pairs->name) >= 0)
            again++;
        else
            names_intern(scratch, &seen, &index, text_format(scratch, "%s", line->pairs->name));
    }
    return again > rows;
}

typedef struct {
    Arena *arena;
    Names names;
    NameIndex index;
    struct {
        const char *unit;
        size_t uses;
        int column; /* 0 if it is left out */
    } *labels;
    int count, width;
    bool stamped, timed;
} Labels;

[[nodiscard]] static bool gather_labels(Labels *self, Bytes text, const char *path, Line *line,
                                        Error *err) {
    uint32_t number = 1;
    for (const char *at = text.at; *at; number++) {
        if (!read_line(&at, line)) continue;
        self->stamped |= *line->stamp != '\0';
        for (const Pair *pair = line->pairs; pair != line->pairs + line->count; pair++) {
            int i = names_look_up(self->names, self->index, pair->name);
            if (i < 0 && self->count + 1 == MAX_COLUMNS) return fail_table_limit(path, number, err);
            if (i < 0) {
                i = names_intern(self->arena, &self->names, &self->index,
                                 text_format(self->arena, "%s", pair->name));
                if (i < 0 || !PUSH(self->arena, self->labels, self->count,
                                   (typeof(*self->labels)){.unit = ""}))
                    return fail_memory(err);
            }
            const char **unit = &self->labels[i].unit;
            if (!**unit && *pair->unit) *unit = text_format(self->arena, "%s", pair->unit);
            if (!arena_ok(self->arena, err)) return false;
            if (*pair->unit && strcmp(*unit, pair->unit) != 0)
                return fail(err, ODEFIT_BAD_DATA, "%s:%u: '%s' is in '%s' here, but in '%s' above",
                            path, number, pair->name, pair->unit, *unit);
            self->labels[i].uses++;
        }
    }
    return arena_ok(self->arena, err);
}

/* Cell 0 is for the stamp. A label that comes once is part of a greeting. */
static void write_header(Labels *self, const char **cells, RecordWriter *writer) {
    self->width = 1;
    for (int i = 0; i < self->count; i++) {
        const char *name = self->names.at[i], *unit = self->labels[i].unit;
        if (self->labels[i].uses < 2) continue;
        self->timed |= time_header_rank(name) >= RANK_LIKELY;
        self->labels[i].column = self->width;
        cells[self->width++] = *unit ? text_format(self->arena, "%s (%s)", name, unit) : name;
    }
    cells[0] = self->timed ? "received" : "time";
    records_add(writer, cells + !self->stamped, self->width - !self->stamped, 1);
}

/* Lines make one row until a label comes again or, if the stamps are the time, until they change.
 */
static size_t write_rows(const Labels *self, Bytes text, Line *line, const char **cells,
                         RecordWriter *writer) {
    Pool pool = {.arena = self->arena};
    uint32_t number = 0, first = 0;
    size_t skipped = 0;
    for (const char *at = text.at; first || *at;) {
        bool more = *at, used = more && read_line(&at, line), repeats = false, known = false;
        int columns[MOST_PAIRS];
        number++;
        for (int p = 0; used && p < line->count; p++) {
            int label = names_look_up(self->names, self->index, line->pairs[p].name);
            known |= (columns[p] = label < 0 ? 0 : self->labels[label].column) > 0;
            repeats |= first && columns[p] && cells[columns[p]];
        }
        skipped += more && !known && *line->text;
        if (more && !known) continue;
        if (first && (!more || repeats || (!self->timed && strcmp(cells[0], line->stamp) != 0))) {
            records_add(writer, cells + !self->stamped, self->width - !self->stamped, first);
            first = 0;
        }
        if (!more) break;
        if (!first) {
            memset((void *)cells, 0, (size_t)self->width * sizeof *cells);
            cells[0] = pool_copy(&pool, line->stamp);
            first = number;
        }
        for (int p = 0; p < line->count; p++)
            if (columns[p]) cells[columns[p]] = pool_copy(&pool, line->pairs[p].value);
    }
    return skipped;
}

bool labelled_split(Arena *arena, Bytes text, Table *table, Records *records, Error *err) {
    Arena scratch = {};
    Line *line = NEW(&scratch, Line, 1);
    Labels labels = {.arena = &scratch};
    RecordWriter writer = {.pool.arena = arena, .records.separator = '\t'};
    bool ok = true;
    if (line && is_labelled(&scratch, text, line) &&
        (ok = gather_labels(&labels, text, table->path, line, err))) {
        const char **cells = NEW(&scratch, const char *, labels.count + 1);
        if (cells) write_header(&labels, cells, &writer);
        if (cells) table->skipped_lines += write_rows(&labels, text, line, cells, &writer);
    }
    *records = writer.records;
    ok = ok && arena_ok(&scratch, err) && arena_ok(arena, err);
    arena_free(&scratch);
    return ok;
}
