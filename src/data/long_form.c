#include "data/long_form.h"

#include "base/numbers.h"
#include "data/cell.h"
#include "data/groups.h"
#include "data/header.h"
#include "data/names.h"

/* A key is carried over, and rows that agree in every key become one. A value is spread over the
 * quantities. */
typedef enum : char { PART_KEY, PART_VALUE, PART_DROPPED } Part;

typedef struct {
    Arena *arena; /* for what is only needed on the way */
    const Table *table;
    Part *parts;
    int variable, unit, keys, values, width;
    bool plain_value; /* the one column of values is named "value" or the like */
    Groups quantities;
    int *wide_row;  /* for each row */
    int *first_row; /* for each wide row */
    int wide_rows;
    bool repeats; /* a quantity has two values for the same keys */
    const char **cells;
} Pivot;

static bool is_given(const Table *table, const TimeColumn *time, Grouping grouping, int column) {
    const char *name = table->columns[column].name;
    const char *listed = grouping.run ? strstr(grouping.run, name) : nullptr;
    return column == time->column || column == time->clock_column ||
           (listed && (listed == grouping.run || listed[-1] == ',') &&
            strchr(",", listed[strlen(name)])) ||
           (grouping.run && table_find(table, grouping.run) == column);
}

static bool names_unit(const char *name) {
    return word_index("unit|units|uom", name) >= 0;
}

/* By its name, or else the text nearest to the left of a column that is named as the values. */
static int find_variable(const Table *table, const TimeColumn *time, Grouping grouping) {
    int value = -1, text = -1;
    for (int c = 0; c < table->width; c++)
        if (names_values(table->columns[c].name) && !column_holds_text(table->columns + c))
            value = c;
    if (value >= 0 && table->columns[value].modelled) return -1;
    for (int c = 0; c < table->width; c++) {
        const Column *column = table->columns + c;
        if (is_given(table, time, grouping, c) || c == value || names_unit(column->name) ||
            column->modelled)
            continue;
        if (names_quantities(column->name) &&
            (column_holds_text(column) ||
             (value >= 0 && *column->numbers == floor(*column->numbers))))
            return c;
        if (column_holds_text(column) && !names_runs(column->name) && (c < value || text < 0))
            text = c;
    }
    return value >= 0 ? text : -1;
}

static void assign_parts(Pivot *self, const TimeColumn *time, Grouping grouping) {
    const Table *table = self->table;
    for (int c = 0; c < table->width; c++)
        self->plain_value |= c != self->variable && names_values(table->columns[c].name);
    for (int c = 0; c < table->width; c++) {
        const Column *column = table->columns + c;
        bool given = is_given(table, time, grouping, c);
        bool value = self->plain_value ? names_values(column->name) && !self->values
                                       : !column_holds_text(column) && !names_runs(column->name) &&
                                             column->filled;
        if (names_unit(column->name) && c != self->variable) self->unit = c;
        if (c == self->variable || c == self->unit ||
            (!given && !names_values(column->name) && table_counts_rows(table, c)))
            self->parts[c] = PART_DROPPED;
        else
            self->parts[c] = value && !given ? PART_VALUE : PART_KEY;
        self->keys += self->parts[c] == PART_KEY;
        self->values += self->parts[c] == PART_VALUE;
    }
}

/* A number for each of many keys. */
typedef struct {
    Pool pool;
    Names keys;
    NameIndex index;
    int *numbers, count;
} Tally;

/* The key's number, which starts at 0 and lies there until the next call; nullptr on failure. */
static int *tally_at(Tally *self, const char *key) {
    Arena *arena = self->pool.arena;
    int found = names_look_up(self->keys, self->index, key);
    if (found < 0 && PUSH(arena, self->numbers, self->count, 0))
        found = names_intern(arena, &self->keys, &self->index, pool_copy(&self->pool, key));
    return found < 0 || !self->numbers ? nullptr : self->numbers + found;
}

/* A quantity's second value for the same keys goes to a second row: it is a replicate. */
static void join_rows(Pivot *self) {
    const Table *table = self->table;
    Text key = {.arena = self->arena};
    Tally values = {.pool.arena = self->arena}, rows = values;
    for (size_t r = 0; r < table->row_count && !self->arena->failed; r++) {
        record_cells(table->rows + r, table->width, self->cells);
        text_clear(&key);
        for (int c = 0; c < table->width; c++)
            if (self->parts[c] == PART_KEY) text_add(&key, "%s\x1f", self->cells[c]);
        size_t length = key.length;
        text_add(&key, "%d", self->quantities.of_row[r]);
        int *earlier = tally_at(&values, text_string(&key));
        if (!earlier) return;
        self->repeats |= *earlier > 0;
        key.length = length;
        text_add(&key, "%d", (*earlier)++);
        int *row = tally_at(&rows, text_string(&key)); /* counted from 1 */
        if (!row) return;
        if (!*row && PUSH(self->arena, self->first_row, self->wide_rows, (int)r))
            *row = self->wide_rows;
        self->wide_row[r] = *row - 1;
    }
}

/* Each quantity's unit, from the column of units. */
[[nodiscard]] static bool find_units(const Pivot *self, const char **units, Error *err) {
    const Table *table = self->table;
    for (size_t r = 0; self->unit >= 0 && r < table->row_count; r++) {
        int quantity = self->quantities.of_row[r];
        const char *unit = table_cell(table, r, self->unit);
        if (cell_is_missing(unit)) continue;
        if (units[quantity] && strcmp(units[quantity], unit) != 0)
            return fail(err, ODEFIT_BAD_DATA,
                        "%s:%u: '%.100s' is in '%.100s' here, but in '%.100s' above", table->path,
                        table->rows[r].line, self->quantities.labels.at[quantity], unit,
                        units[quantity]);
        units[quantity] = unit;
    }
    return true;
}

/* A quantity is named by its label: "a", or "level_a" if the values have a name of their own. */
static const char *wide_header(const Pivot *self, const Column *values, const char *label,
                               const char *unit) {
    const Column *variable = self->table->columns + self->variable;
    const char *prefix = !self->plain_value            ? values->name
                         : column_holds_text(variable) ? ""
                                                       : variable->name;
    if (!unit) unit = strpbrk(label, "([") ? "" : values->unit;
    return text_format(self->arena, *unit ? "%s%s%s (%s)" : "%s%s%s%s", prefix, *prefix ? "_" : "",
                       label, unit);
}

[[nodiscard]] static bool write_header(const Pivot *self, const char **cells, RecordWriter *writer,
                                       Error *err) {
    const Table *table = self->table;
    const Names *labels = &self->quantities.labels;
    const char **units = NEW(self->arena, const char *, labels->count), **next = cells;
    if (!arena_ok(self->arena, err) || !find_units(self, units, err)) return false;
    for (int c = 0; c < table->width; c++) {
        if (self->parts[c] == PART_KEY) *next++ = table->columns[c].header;
        for (int q = 0; self->parts[c] == PART_VALUE && q < labels->count; q++)
            *next++ = wide_header(self, table->columns + c, labels->at[q], units[q]);
    }
    records_add(writer, cells, self->width, table->header_line);
    return true;
}

/* `cells` is (wide rows, width). A message about a wide row points to the line of any bad value. */
static void write_rows(const Pivot *self, const char **cells, RecordWriter *writer) {
    const Table *table = self->table;
    for (size_t r = 0; r < table->row_count; r++) {
        const char **next = cells + (size_t)self->wide_row[r] * (size_t)self->width;
        record_cells(table->rows + r, table->width, self->cells);
        for (int c = 0; c < table->width; c++) {
            if (self->parts[c] == PART_KEY) *next++ = self->cells[c];
            if (self->parts[c] != PART_VALUE) continue;
            if (isnan(table->columns[c].numbers[r]) && !cell_is_missing(self->cells[c]))
                self->first_row[self->wide_row[r]] = (int)r;
            next[self->quantities.of_row[r]] = self->cells[c];
            next += self->quantities.labels.count;
        }
    }
    for (int w = 0; w < self->wide_rows; w++)
        records_add(writer, cells + (size_t)w * (size_t)self->width, self->width,
                    table->rows[self->first_row[w]].line);
}

[[nodiscard]] static bool write_table(Arena *arena, Pivot *self, Table *wide, Error *err) {
    const Table *table = self->table;
    size_t width =
        (size_t)self->keys + (size_t)self->values * (size_t)self->quantities.labels.count;
    if (width > MAX_COLUMNS || width * (size_t)self->wide_rows > MAX_TABLE_BYTES / sizeof(double))
        return fail(err, ODEFIT_BAD_DATA,
                    "%s:%u: with a column for each label of '%s', the table passes the limit of %d "
                    "columns and 4 GB; --long none reads it as it stands",
                    table->path, table_top_line(table), table->columns[self->variable].name,
                    MAX_COLUMNS);
    RecordWriter writer = {.pool.arena = arena};
    self->width = (int)width;
    const char **cells = NEW(self->arena, const char *, (width * (size_t)(self->wide_rows + 1)));
    if (!arena_ok(self->arena, err) || !write_header(self, cells, &writer, err)) return false;
    write_rows(self, cells + width, &writer);
    if (!arena_ok(self->arena, err) || !arena_ok(arena, err)) return false;
    wide->width = self->width;
    wide->rows = writer.records.at + 1;
    wide->row_count = (size_t)self->wide_rows;
    wide->unordered = !self->repeats;
    if (!name_columns(arena, wide, writer.records.at, nullptr, 0, err)) return false;
    for (int c = 0, to = 0; c < table->width; c++) {
        if (self->parts[c] == PART_KEY) wide->columns[to] = table->columns[c];
        to += self->parts[c] == PART_KEY     ? 1
              : self->parts[c] == PART_VALUE ? self->quantities.labels.count
                                             : 0;
    }
    return table_read_numbers(arena, wide, 1, err);
}

/* Unless it is `stated`, there must be one column of values and several quantities; and if the
 * labels' column has no telling name, they must share their times. */
[[nodiscard]] static bool pivot(Arena *arena, Pivot *self, bool stated, Table *wide, bool *done,
                                Error *err) {
    const Table *table = self->table;
    const char *name = table->columns[self->variable].name;
    if (stated && !self->values)
        return fail(err, ODEFIT_BAD_DATA,
                    "%s:%u: there is no column of values for the labels of '%s'", table->path,
                    table_top_line(table), name);
    if (!stated && self->values != 1) return true;
    self->quantities = groups_of(self->arena, table, self->variable);
    self->wide_row = NEW(self->arena, int, table->row_count);
    size_t count = (size_t)self->quantities.labels.count;
    if (!stated && (count < 2 || 2 * count > table->row_count)) return true;
    join_rows(self);
    if (!arena_ok(self->arena, err)) return false;
    *done = stated || names_quantities(name) || 3 * (size_t)self->wide_rows <= 2 * table->row_count;
    return !*done || write_table(arena, self, wide, err);
}

bool table_widen(Arena *arena, Table *table, const TimeColumn *time, Grouping grouping,
                 const char **variable, Error *err) {
    int column = grouping.variable ? table_find(table, grouping.variable) : -1;
    bool stated = column >= 0, done = false;
    if (!stated && grouping.variable && !strcmp(grouping.variable, NO_COLUMN)) return true;
    if (!stated && grouping.variable_required)
        return table_require(table, grouping.variable, "--long", &column, err);
    if (!stated && (column = find_variable(table, time, grouping)) < 0) return true;
    Arena scratch = {};
    const Table narrow = *table;
    Pivot self = {&scratch, &narrow,    NEW(&scratch, Part, table->width),
                  column,   .unit = -1, .cells = NEW(&scratch, const char *, table->width)};
    if (!scratch.failed) assign_parts(&self, time, grouping);
    bool ok = !scratch.failed && pivot(arena, &self, stated, table, &done, err);
    ok = arena_ok(&scratch, err) && ok;
    arena_free(&scratch);
    if (done) *variable = narrow.columns[column].name;
    if (ok && done && !stated)
        table_notice(
            arena, table,
            "%s is in long form, so each label of '%s' is taken as a column. If they are runs, "
            "name that column with --run; --long none reads the table as it stands.",
            table->path, *variable);
    return ok;
}
