/* libcsv alone takes longer than pandas takes to read a table, and cannot tell a stray quote from a
 * note of several lines. */
#include "data/split.h"

#include "base/numbers.h"
#include "base/text.h"
#include "data/cell.h"
#include "jobs/jobs.h"

constexpr int SAMPLE_BYTES = 1 << 15;
constexpr int SAMPLE_RECORDS = 400;
constexpr int PIECE_BYTES = 1 << 20;
constexpr size_t COUNTED_BYTES = 240; /* at a time, so that the count fits the lanes of a byte */

/* Whole lines, which can be split without the others. */
typedef struct {
    Bytes text;
    const char *path;
    size_t lines_before, lines;
    Records records; /* with room for one in each line */
} Piece;

/* Cells are written over the text that they are read from, and never pass it. */
typedef struct {
    char *at, *end;
    char separator;
    uint32_t line, stray_quote;
    Record record; /* the one being read */
    char *out;
    bool filled;
} Splitter;

static bool ends_line(char byte) {
    return byte == '\n' || byte == '\r';
}

static bool ends_cell(const Splitter *self, char byte) {
    return byte == self->separator || ends_line(byte) || (byte == '\t' && self->separator == ' ');
}

static inline char *past_blanks(const Splitter *self, char *at) {
    while (at < self->end && (*at == ' ' || (*at == '\t' && self->separator != '\t')))
        at++;
    return at;
}

/* Eight bytes at a time: (word - 0x01..01 n) & ~word has the top bit of the first byte below n. */
static inline char *cell_end(const Splitter *self, char *at) {
    constexpr uint64_t ONES = 0x0101010101010101;
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    for (uint64_t word; at + sizeof word <= self->end;) {
        memcpy(&word, at, sizeof word);
        uint64_t others = word ^ ONES * (unsigned char)self->separator;
        uint64_t hits = ((word - ONES * ('\r' + 1)) & ~word) | ((others - ONES) & ~others);
        if (!(hits &= ONES << 7)) {
            at += sizeof word;
        } else if (at += __builtin_ctzll(hits) / 8, ends_cell(self, *at)) {
            return at;
        } else {
            at++;
        }
    }
    while (at < self->end && !ends_cell(self, *at))
        at++;
    return at;
}

/* Which of the first 64 columns hold values in the rest of a line, if quotes mean nothing. Moves on
 * to the next line. */
static uint64_t value_columns(const Splitter *self, char **at, int column) {
    uint64_t values = 0;
    for (bool more = true; more && *at < self->end; column++) {
        char *begin = past_blanks(self, *at), *end = cell_end(self, begin),
             cell[LONGEST_NUMBER] = {};
        if (column < 64 && end - begin < LONGEST_NUMBER)
            values |= (uint64_t)cell_is_value(text_trim(memcpy(cell, begin, (size_t)(end - begin))))
                      << column;
        more = !ends_line(*end);
        *at = end + 1;
    }
    while (*at < self->end && ends_line(**at))
        ++*at;
    return values;
}

/* A note may run over several lines. But if two of them in turn have values in the same columns,
 * they are rows, and the quotes around them are strays. */
static bool swallows_rows(const Splitter *self, char *open, const char *close) {
    uint64_t above = 0;
    const char *cell = self->record.cells;
    for (int c = 0; c < min_int(self->record.count, 64); c++, cell = next_cell(cell))
        above |= (uint64_t)cell_is_value(cell) << c;
    above |= value_columns(self, &open, self->record.count);
    for (int lines = 0; open <= close && lines < SAMPLE_RECORDS; lines++) {
        uint64_t below = value_columns(self, &open, 0);
        if (2 * __builtin_popcountll(above & below) > __builtin_popcountll(above) ||
            (below && below == (above & below) && !lines))
            return true;
        above = below;
    }
    return false;
}

/* The quote that closes the cell at `open`, or nullptr if that quote is only a character. Within a
 * line, a few quotes that are not doubled are forgiven. */
static char *closing_quote(const Splitter *self, char *open) {
    bool spans_lines = false;
    int forgiven = 0;
    for (char *at = open + 1; at < self->end; at++) {
        spans_lines |= ends_line(*at);
        if (*at != '"') continue;
        if (at + 1 < self->end && at[1] == '"') {
            at++;
            continue;
        }
        const char *after = self->separator == ' ' ? at + 1 : past_blanks(self, at + 1);
        if (after == self->end || ends_cell(self, *after))
            return spans_lines && (forgiven || swallows_rows(self, open, at)) ? nullptr : at;
        if (spans_lines || ++forgiven > 8) break;
    }
    return nullptr;
}

/* Copies what lies between the quotes, and returns where the copy ends. */
static inline char *unquote(Splitter *self, const char *close) {
    char *out = self->out;
    for (const char *at = self->at + 1; at < close; at++) {
        self->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
        at += at[0] == '"' && at[1] == '"';
        *out++ = *at;
    }
    return out;
}

/* Spaces and no-break spaces both end in such a byte; signed, the second is below zero. */
static bool may_be_blank(char byte) {
    return (signed char)byte <= ' ';
}

/* Where spaces separate the cells, a comment's mark is a cell alone; MATLAB's is then one too. */
static bool starts_comment(char separator, const char *cell) {
    if (*cell != '#' && *cell != '%') return false;
    return cell[1] ? cell_starts_comment(cell) : separator == ' ';
}

/* Adds one cell to the record, and returns the byte that ended it: 0 at the end of the text. */
static char split_cell(Splitter *self) {
    self->at = past_blanks(self, self->at);
    /* With only a copy's address taken, the splitter itself stays in registers. */
    bool opens = self->at < self->end && *self->at == '"';
    char *close = opens ? closing_quote(&(Splitter){.end = self->end,
                                                    .separator = self->separator,
                                                    .record = self->record},
                                        self->at)
                        : nullptr,
         *cell = self->out;
    char *stop = cell_end(self, close ? close : self->at), ender = *stop;
    char *end = close ? unquote(self, close) : cell + (stop - self->at);
    if (opens && !close && !self->stray_quote) self->stray_quote = self->line;
    if (!close && cell != self->at) memmove(cell, self->at, (size_t)(end - cell));
    bool padded = end != cell && (may_be_blank(*cell) || may_be_blank(end[-1]));
    *end = '\0';
    if (padded) {
        const char *text = text_trim(cell);
        size_t length = strlen(text);
        end = (char *)memmove(cell, text, length + 1) + length;
    }
    self->at = stop + 1;
    if (end == cell && !close && self->separator == ' ') return ender;
    if (!self->record.count++) self->record.comment = starts_comment(self->separator, cell);
    self->filled |= end != cell;
    self->out = end + 1;
    return ender;
}

/* False if it has too many cells. */
static bool split_record(Splitter *self) {
    self->record = (Record){self->at, self->line, 0, false};
    self->out = self->at;
    self->filled = false;
    char ender;
    do {
        if (self->record.count == MAX_COLUMNS) return false;
        ender = split_cell(self);
    } while (ender && !ends_line(ender));
    self->at += ender == '\r' && self->at < self->end && *self->at == '\n';
    self->line++;
    self->record.comment |= self->record.count == 1 && !strcmp(self->record.cells, "#");
    return true;
}

[[nodiscard]] static bool count_lines(Job *job, const void *pieces) {
    Piece *piece = (Piece *)pieces + job->index;
    const char *at = piece->text.at;
    size_t length = piece->text.length, lines = 1;
    for (size_t first = 0; first + 1 < length; first += COUNTED_BYTES) {
        uint8_t ends = 0;
        for (size_t i = first; i < min_size(first + COUNTED_BYTES, length - 1); i++)
            ends += (at[i] == '\n') | ((at[i] == '\r') & (at[i + 1] != '\n'));
        lines += ends;
    }
    piece->lines = lines;
    return true;
}

[[nodiscard]] static bool split_piece(Job *job, const void *pieces) {
    Piece *piece = (Piece *)pieces + job->index;
    Records records = piece->records; /* a copy, so that threads share no cache line */
    Splitter self = {piece->text.at, piece->text.at + piece->text.length, records.separator,
                     .line = (uint32_t)piece->lines_before + 1};
    bool fits = true;
    while (self.at < self.end && (fits = split_record(&self)))
        if (self.filled) records.at[records.count++] = self.record;
    records.stray_quote = self.stray_quote;
    piece->records = records;
    return fits || fail_table_limit(piece->path, self.record.line, job->err);
}

/* A quoted cell may hold line ends, so the first piece takes every quote. */
static size_t cut_pieces(Bytes text, const char *path, Piece *pieces) {
    size_t count = 0;
    char *end = text.at + text.length, *quote = memrchr(text.at, '"', text.length);
    for (char *begin = text.at, *cut = quote ? quote : begin; begin != end; begin = cut) {
        cut += min_size(PIECE_BYTES, (size_t)(end - cut));
        cut = memchr(cut, '\n', (size_t)(end - cut));
        cut = cut ? cut + 1 : end;
        pieces[count++] = (Piece){{begin, (size_t)(cut - begin)}, path, .lines = 0};
    }
    return count;
}

/* Where a piece fails, `records` keeps those before the place. */
[[nodiscard]] static bool split(Arena *arena, Bytes text, const char *path, int threads,
                                Records *records, Error *err) {
    Executor executor = {threads, .monitor = &(Monitor){}};
    Piece *pieces = NEW(arena, Piece, text.length / PIECE_BYTES + 1);
    if (!arena_ok(arena, err)) return false;
    JobList jobs = {.count = cut_pieces(text, path, pieces), .run = count_lines, .context = pieces};
    if (!jobs_run(&executor, &jobs, err)) return false;
    size_t lines = 0;
    for (size_t i = 0; i < jobs.count; lines += pieces[i++].lines)
        pieces[i].lines_before = lines;
    if (lines > (size_t)2 * MAX_ROWS) return fail_table_limit(path, lines, err);
    records->at = NEW(arena, Record, lines);
    if (!arena_ok(arena, err)) return false;
    for (size_t i = 0; i < jobs.count; i++)
        pieces[i].records =
            (Records){.at = records->at + pieces[i].lines_before, .separator = records->separator};
    jobs.run = split_piece;
    bool ok = jobs_run(&executor, &jobs, err);
    for (size_t i = 0; i < jobs.count; records->count += pieces[i++].records.count)
        if (records->at + records->count != pieces[i].records.at)
            memmove(records->at + records->count, pieces[i].records.at,
                    pieces[i].records.count * sizeof(Record));
    if (jobs.count) records->stray_quote = pieces->records.stray_quote;
    return ok &&
           (records->count <= MAX_ROWS || fail_table_limit(path, records->at[MAX_ROWS].line, err));
}

/* The right separator leaves cells that are values, and as many in every record. */
static double separator_merit(const Records *records, bool with_comments) {
    double values = 0, cells = 0, steady = 0, pairs = 0;
    for (size_t r = 0; r < records->count; r += records->count / SAMPLE_RECORDS + 1) {
        const Record *record = records->at + r;
        const char *cell = record->cells;
        if (record->comment && !with_comments) continue;
        for (int c = 0; c < record->count; c++, cell = next_cell(cell)) {
            bool value = cell_is_value(cell);
            int weight =
                1 + (value && strchr(cell, ' ') && strchr(cell, ':')); /* a date and a clock */
            values += weight * value;
            cells += weight * !cell_is_missing(cell);
        }
        if (!r) continue;
        pairs++;
        steady += record->count > 1 && record->count == record[-1].count;
    }
    return values / fmax(cells, 1) + 0.5 * steady / fmax(pairs, 1);
}

[[nodiscard]] static bool choose_separator(Bytes text, char *chosen, Error *err) {
    double best = -1;
    for (const char *separator = "\t;,| "; *separator; separator++) {
        Arena arena = {};
        Bytes sample = {.length = min_size(text.length, SAMPLE_BYTES)};
        sample.at = NEW(&arena, char, sample.length + 1);
        Records records = {.separator = *separator};
        Error failure = {}; /* too many cells */
        if (sample.at) {
            memcpy(sample.at, text.at, sample.length);
            (void)split(&arena, sample, "", 1, &records, &failure);
        }
        /* Comments only break a tie, which there is if every row starts as "#2" does. */
        double merit = separator_merit(&records, false) + 1e-3 * separator_merit(&records, true);
        if (failure.status == ODEFIT_BAD_DATA) merit = fmax(merit, 0.25); /* better than no split */
        if (merit > best) best = merit, *chosen = *separator;
        bool ok = failure.status == ODEFIT_NO_MEMORY ? fail_memory(err) : arena_ok(&arena, err);
        arena_free(&arena);
        if (!ok) return false;
    }
    return true;
}

bool records_split(Arena *arena, Bytes text, const char *path, int threads, Records *records,
                   Error *err) {
    *records = (Records){};
    return choose_separator(text, &records->separator, err) &&
           split(arena, text, path, threads, records, err);
}
