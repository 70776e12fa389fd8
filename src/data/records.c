#include "data/records.h"

#include "base/numbers.h"
#include "base/text.h"
#include "data/cell.h"
#include "jobs/jobs.h"

#include <csv.h>

constexpr int SAMPLE_BYTES = 1 << 15;
constexpr int SAMPLE_RECORDS = 400;
constexpr int PIECE_BYTES = 1 << 20;

/* Whole lines, which can be split without the others. */
typedef struct {
    Bytes text;
    const char *path;
    size_t lines_before, lines;
    Records records; /* with room for one in each line */
} Piece;

typedef struct {
    Records *records;
    Record record; /* the one being read */
    char *next;    /* never passes the byte being parsed */
    uint32_t line;
    bool filled, too_wide, out_of_memory;
} Splitter;

/* A spreadsheet's error, such as #DIV/0!, is a cell. So is "#" alone, which heads row numbers. */
static bool starts_comment(const char *cell, char separator) {
    return *cell == '#' && (cell[1] || separator == ' ') && !cell_is_missing(cell) &&
           word_index("#DIV/0!|#VALUE!|#REF!|#NAME?|#NUM!|#NULL!|#SPILL!|#CALC!", cell) < 0;
}

static void add_cell(void *bytes, size_t length, void *context) {
    Splitter *splitter = context;
    Record *record = &splitter->record;
    const char *cell = length ? text_trim(bytes) : "";
    if (!*cell && splitter->records->separator == ' ') return;
    if (record->count == MAX_COLUMNS) {
        splitter->too_wide = true;
        return;
    }
    if (!record->count++) {
        record->cells = splitter->next;
        record->comment = starts_comment(cell, splitter->records->separator);
    }
    splitter->filled |= *cell != '\0';
    splitter->next = stpcpy(splitter->next, cell) + 1;
}

static void end_record(int terminator, void *context) {
    Splitter *splitter = context;
    (void)terminator;
    splitter->record.comment |= splitter->record.count == 1 && !strcmp(splitter->record.cells, "#");
    if (splitter->filled) splitter->records->at[splitter->records->count++] = splitter->record;
    splitter->record = (Record){};
    splitter->filled = false;
}

static int never(unsigned char byte) {
    (void)byte;
    return 0;
}

/* Most lines have no quote to read and no space to trim: their cells only need their
 * ends marked. */
static size_t split_plain_line(Splitter *splitter, char *line) {
    char separator = splitter->records->separator;
    size_t length = strcspn(line, separator == '\t' ? "\r\n\"# \v\f\xc2" : "\r\n\"# \v\f\xc2\t");
    size_t ending = line[length] == '\n'                               ? 1
                    : line[length] == '\r' && line[length + 1] == '\n' ? 2
                                                                       : 0;
    if (!ending || splitter->record.line || separator == ' ' || length >= MAX_COLUMNS) return 0;
    unsigned count = 1;
    for (size_t i = 0; i < length; i++) {
        count += line[i] == separator;
        line[i] = (char)(line[i] == separator ? 0 : line[i]);
    }
    line[length] = '\0';
    splitter->next = line + length + 1;
    if (length >= count)
        splitter->records->at[splitter->records->count++] =
            (Record){line, splitter->line, (uint16_t)count, false};
    return length + ending;
}

static size_t split_any_line(Splitter *splitter, struct csv_parser *csv, char *line) {
    size_t length = strcspn(line, "\r\n");
    length += line[length] == '\r' && line[length + 1] == '\n' ? 2 : line[length] != '\0';
    for (size_t i = 0; splitter->records->separator == ' ' && i < length; i++)
        if (line[i] == '\t') line[i] = ' ';
    if (!splitter->record.line) splitter->record.line = splitter->line;
    splitter->out_of_memory =
        csv_parse(csv, line, length, add_cell, end_record, splitter) != length;
    return length;
}

[[nodiscard]] static bool count_lines(Job *job, const void *pieces) {
    Piece *piece = (Piece *)pieces + job->index;
    const char *at = piece->text.at;
    size_t length = piece->text.length, lines = 1;
    for (size_t i = 0; i + 1 < length; i++)
        lines += (at[i] == '\n') | ((at[i] == '\r') & (at[i + 1] != '\n'));
    piece->lines = lines;
    return true;
}

[[nodiscard]] static bool fail_limit(const char *path, size_t line, Error *err) {
    return fail(err, ODEFIT_BAD_DATA, "%s:%zu: past the limit of %d columns and %d rows", path,
                line, MAX_COLUMNS, MAX_ROWS);
}

[[nodiscard]] static bool split_piece(Job *job, const void *pieces) {
    Piece *piece = (Piece *)pieces + job->index;
    Records records = piece->records; /* a copy, so that threads share no cache line */
    Splitter splitter = {&records, .next = piece->text.at,
                         .line = (uint32_t)piece->lines_before + 1};
    struct csv_parser csv;
    csv_init(&csv, CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&csv, (unsigned char)records.separator);
    if (records.separator == ' ' || records.separator == '\t') csv_set_space_func(&csv, never);
    bool ok = true;
    for (char *line = piece->text.at, *end = line + piece->text.length; ok && line < end;
         splitter.line++) {
        size_t length = split_plain_line(&splitter, line);
        line += length ? length : split_any_line(&splitter, &csv, line);
        if (splitter.out_of_memory) ok = fail_memory(job->err);
        if (splitter.too_wide) ok = fail_limit(piece->path, splitter.line, job->err);
    }
    csv_set_opts(&csv, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
    if (ok && csv_fini(&csv, add_cell, end_record, &splitter))
        ok = fail(job->err, ODEFIT_BAD_DATA, "%s:%u: this quote is never closed", piece->path,
                  splitter.record.line);
    csv_free(&csv);
    piece->records = records;
    return ok;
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
    if (lines > (size_t)2 * MAX_ROWS) return fail_limit(path, lines, err);
    records->at = NEW(arena, Record, lines);
    if (!arena_ok(arena, err)) return false;
    for (size_t i = 0; i < jobs.count; i++)
        pieces[i].records = (Records){records->at + pieces[i].lines_before, 0, records->separator};
    jobs.run = split_piece;
    bool ok = jobs_run(&executor, &jobs, err);
    for (size_t i = 0; i < jobs.count; records->count += pieces[i++].records.count)
        memmove(records->at + records->count, pieces[i].records.at,
                pieces[i].records.count * sizeof(Record));
    return ok && (records->count <= MAX_ROWS || fail_limit(path, records->at[MAX_ROWS].line, err));
}

/* The right separator leaves cells that are values, and as many in every record. */
static double separator_merit(const Records *records) {
    double values = 0, cells = 0, steady = 0, pairs = 0;
    for (size_t r = 0; r < records->count; r += records->count / SAMPLE_RECORDS + 1) {
        const Record *record = records->at + r;
        const char *cell = record->cells;
        if (record->comment) continue;
        for (int c = 0; c < record->count; c++, cell = next_cell(cell)) {
            values += cell_is_value(cell);
            cells += !cell_is_missing(cell);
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
        Error failure = {}; /* the sample may end in a quote */
        if (sample.at) {
            memcpy(sample.at, text.at, sample.length);
            (void)split(&arena, sample, "", 1, &records, &failure);
        }
        double merit = separator_merit(&records);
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

const char *record_cell(const Record *record, int column) {
    if (column >= record->count) return "";
    const char *cell = record->cells;
    while (column--)
        cell = next_cell(cell);
    return cell;
}

void record_cells(const Record *record, int width, const char **cells) {
    const char *cell = record->cells;
    for (int c = 0; c < width; c++) {
        cells[c] = c < record->count ? cell : "";
        if (c + 1 < record->count) cell = next_cell(cell);
    }
}

void records_add(RecordWriter *writer, const char *const *cells, int count, uint32_t line) {
    size_t room = 1;
    for (int c = 0; c < count; c++)
        room += cells[c] ? strlen(cells[c]) + 1 : 1;
    char *next = pool_reserve(&writer->pool, room);
    Records *records = &writer->records;
    if (!next || !PUSH(writer->pool.arena, records->at, records->count,
                       (Record){next, line, (uint16_t)count, false}))
        return;
    for (int c = 0; c < count; c++)
        next = stpcpy(next, cells[c] ? cells[c] : "") + 1;
    pool_take(&writer->pool, next);
}
