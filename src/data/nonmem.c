#include "data/nonmem.h"

#include "base/numbers.h"
#include "data/groups.h"
#include "data/header.h"

#define ITEM_NAMES "ID|DV|AMT|EVID|MDV|ADDL|II|SS|CMT|DVID|RATE|DUR|C"

typedef enum : int {
    ID,
    DV,
    AMT,
    EVID,
    MDV,
    ADDL,
    II,
    SS,
    CMT,
    DVID,
    RATE,
    DUR,
    COMMENT,
    ITEMS
} Item;

/* The values of EVID. Any other is a dose, as it is to nlmixr2. */
enum : int { OBSERVATION, DOSE, OTHER_EVENT, RESET, RESET_AND_DOSE };

constexpr int MOST_COMPARTMENTS = 32;

/* A column that becomes several, as DV_1 and DV_2, if its rows are of several compartments. */
typedef struct {
    Item by;
    double numbers[MOST_COMPARTMENTS];
    int count, first; /* with a count of 2 or more, the first of the new columns */
} Split;

typedef struct {
    Arena *arena;
    const Table *table;
    int columns[ITEMS], time, width;
    Split observations, doses;
    const char **cells;
    RecordWriter writer;
} Events;

/* "." is 0, and so is an item that the table lacks. */
static double item_at(const Events *self, Item item, size_t row) {
    double value =
        self->columns[item] < 0 ? 0 : self->table->columns[self->columns[item]].numbers[row];
    return isnan(value) ? 0 : value;
}

/* Without EVID, a row with an amount is a dose. */
static double event_at(const Events *self, size_t row) {
    if (self->columns[EVID] >= 0) return item_at(self, EVID, row);
    return item_at(self, AMT, row) != 0 ? DOSE : OBSERVATION;
}

static bool is_observation(const Events *self, size_t row) {
    return event_at(self, row) == OBSERVATION && item_at(self, MDV, row) == 0;
}

static bool is_dose(const Events *self, size_t row) {
    double event = event_at(self, row);
    return event != OBSERVATION && event != OTHER_EVENT && event != RESET;
}

static bool is_ignored(const Events *self, size_t row) {
    return self->columns[COMMENT] == 0 && !strcasecmp(self->table->rows[row].cells, "C");
}

/* DV may have been renamed: then it is the column that is not 0 only in observations. */
static int find_renamed_dv(const Events *self) {
    const Table *table = self->table;
    for (int c = 0; c < table->width; c++) {
        const Column *column = table->columns + c;
        size_t inside = 0, outside = 0;
        if (c == self->time || word_index(ITEM_NAMES, column->name) >= 0) continue;
        for (size_t r = 0; r < table->row_count; r++)
            *(is_observation(self, r) ? &inside : &outside) += fabs(column->numbers[r]) > 0;
        if (inside > 1 && !outside) return c;
    }
    return -1;
}

static bool find_items(Events *self) {
    const Table *table = self->table;
    for (int item = 0; item < ITEMS; item++)
        self->columns[item] = -1;
    for (int c = 0; c < table->width; c++) {
        int item = word_index(ITEM_NAMES, table->columns[c].name);
        if (item >= AMT && item <= MDV && table->columns[c].modelled) continue; /* the tell-tales */
        if (item >= 0 && (item != COMMENT || !table->columns[c].filled)) self->columns[item] = c;
    }
    const int *at = self->columns;
    if (at[EVID] < 0 && at[MDV] < 0)
        return at[DV] >= 0 && at[AMT] >= 0 && self->table->columns[at[AMT]].filled > 0;
    if (at[DV] < 0) self->columns[DV] = find_renamed_dv(self);
    return true;
}

static int compartment_of(const Events *self, const Split *split, size_t row) {
    int index = 0;
    while (index < split->count && split->numbers[index] != item_at(self, split->by, row))
        index++;
    return index;
}

[[nodiscard]] static bool plan_split(Events *self, Item item, Item by, Split *split, Error *err) {
    *split = (Split){.by = by, .first = self->width};
    for (size_t r = 0; self->columns[item] >= 0 && r < self->table->row_count; r++) {
        if (!(item == DV ? is_observation : is_dose)(self, r) || is_ignored(self, r) ||
            compartment_of(self, split, r) < split->count)
            continue;
        if (split->count == MOST_COMPARTMENTS)
            return fail(err, ODEFIT_BAD_DATA, "%s:%u: past the limit of %d values of %s",
                        self->table->path, self->table->rows[r].line, MOST_COMPARTMENTS,
                        word_at(ITEM_NAMES, by).text);
        split->numbers[split->count++] = item_at(self, by, r);
    }
    if (split->count > 1) self->width += split->count;
    return self->width <= MAX_COLUMNS ||
           fail_table_limit(self->table->path, table_top_line(self->table), err);
}

[[nodiscard]] static bool check_rows(const Events *self, Error *err) {
    const Table *table = self->table;
    double rows = (double)table->row_count;
    for (Item item = EVID; item <= II; item++)
        if (self->columns[item] >= 0 && self->columns[COMMENT] != 0 &&
            !table_require_numbers(table, self->columns[item], err))
            return false;
    for (size_t r = 0; r < table->row_count; r++) {
        double more = is_dose(self, r) && !is_ignored(self, r) ? item_at(self, ADDL, r) : 0;
        const char *problem = nullptr;
        if (is_dose(self, r) && item_at(self, SS, r) != 0 && !is_ignored(self, r))
            problem = "a steady-state dose (SS) is not supported; list the doses that lead up to "
                      "it, or use ADDL and II";
        else if (more != 0 && (more < 0 || item_at(self, II, r) <= 0 || self->time < 0 ||
                               isnan(table->columns[self->time].numbers[r])))
            problem = "ADDL needs a count, a positive II, and a time that is a number";
        else if (r && self->columns[ID] < 0 &&
                 (event_at(self, r) == RESET || event_at(self, r) == RESET_AND_DOSE))
            problem = "a reset starts a new run, so the table needs an ID column";
        if (problem)
            return fail(err, ODEFIT_BAD_DATA, "%s:%u: %s", table->path, table->rows[r].line,
                        problem);
        if ((rows += floor(more)) > MAX_ROWS)
            return fail_table_limit(table->path, table->rows[r].line, err);
    }
    return true;
}

/* Leaves the item's cell only if it `counts`, and copies it to its compartment's column. */
static void place_item(Events *self, Item item, const Split *split, size_t row, bool counts) {
    if (self->columns[item] < 0) return;
    const char **cell = self->cells + self->columns[item];
    if (!counts) *cell = item == AMT ? "0" : "";
    for (int i = 0; split->count > 1 && i < split->count; i++)
        self->cells[split->first + i] = i == compartment_of(self, split, row) ? *cell
                                        : item == AMT                         ? "0"
                                                                              : "";
}

static void write_row(Events *self, size_t row, const char *subject, const char *time) {
    const Table *table = self->table;
    record_cells(table->rows + row, table->width, self->cells);
    place_item(self, DV, &self->observations, row, is_observation(self, row));
    place_item(self, AMT, &self->doses, row, is_dose(self, row));
    if (self->columns[ID] >= 0) self->cells[self->columns[ID]] = subject;
    if (time) self->cells[self->time] = time;
    records_add(&self->writer, self->cells, self->width, table->rows[row].line);
}

/* After a reset, subject 7 is "7 (2)". Additional doses come last, so that at the same time an
 * observation comes before them. */
static void write_rows(Events *self) {
    const Table *table = self->table;
    Groups subjects = groups_of(self->arena, table, self->columns[ID]);
    int *occasions = NEW(self->arena, int, subjects.labels.count);
    const char **labels = NEW(self->arena, const char *, table->row_count);
    const char **current =
        CLONE(self->arena, const char *, (const void *)subjects.labels.at, subjects.labels.count);
    for (size_t r = 0; !self->arena->failed && r < table->row_count; r++) {
        int subject = subjects.of_row[r];
        if (is_ignored(self, r)) continue;
        if (!occasions[subject])
            occasions[subject] = 1;
        else if (event_at(self, r) == RESET || event_at(self, r) == RESET_AND_DOSE)
            current[subject] = text_format(self->arena, "%s (%d)", subjects.labels.at[subject],
                                           ++occasions[subject]);
        write_row(self, r, labels[r] = current[subject], nullptr);
    }
    for (size_t r = 0; !self->arena->failed && r < table->row_count; r++)
        for (int k = 1; labels[r] && is_dose(self, r) && k <= item_at(self, ADDL, r); k++)
            write_row(self, r, labels[r],
                      table_number_text(table, table->columns[self->time].numbers[r] +
                                                   k * item_at(self, II, r))
                          .text);
}

static void name_split(Events *self, Item item, const Split *split, Column *columns) {
    if (split->count < 2) return;
    Column *whole = columns + self->columns[item];
    for (int i = 0; i < split->count; i++) {
        const char *name = text_format(self->arena, "%s_%g", whole->name, split->numbers[i]);
        columns[split->first + i] = (Column){name, name, whole->unit, .aside = whole->aside};
    }
    whole->aside = text_format(self->arena, "it has a column for each value of %s",
                               word_at(ITEM_NAMES, split->by).text);
}

static Column *write_columns(Events *self) {
    Column *columns = NEW(self->arena, Column, self->width);
    if (!columns) return nullptr;
    memcpy(columns, self->table->columns, (size_t)self->table->width * sizeof *columns);
    for (Item item = AMT; item < ITEMS; item++)
        if (self->columns[item] >= 0)
            columns[self->columns[item]].aside =
                item == AMT ? "it holds doses, which the equations take with 'dose ... into'"
                            : "it describes the events";
    name_split(self, DV, &self->observations, columns);
    name_split(self, AMT, &self->doses, columns);
    return columns;
}

bool nonmem_read(Arena *arena, Table *table, const TimeColumn *time, const char **subjects,
                 Error *err) {
    Events self = {arena, table, .time = time->column, .width = table->width,
                   .writer.pool.arena = arena};
    if (!find_items(&self)) return true;
    if (!check_rows(&self, err) ||
        !plan_split(&self, DV, self.columns[DVID] >= 0 ? DVID : CMT, &self.observations, err) ||
        !plan_split(&self, AMT, CMT, &self.doses, err))
        return false;
    Column *columns = write_columns(&self);
    self.cells = NEW(arena, const char *, self.width);
    write_rows(&self);
    if (!arena_ok(arena, err)) return false;
    if (!self.writer.records.count) return fail(err, ODEFIT_BAD_DATA, "%s: " NO_ROWS, table->path);
    if (self.columns[ID] >= 0) *subjects = columns[self.columns[ID]].name;
    size_t observations = 0;
    for (size_t r = 0; r < table->row_count; r++)
        observations += is_observation(&self, r) && !is_ignored(&self, r);
    table_notice(arena, table, "Read %s as NONMEM's events: %zu of its %s are observations%s.",
                 table->path, observations, counted(table->row_count, "row").text,
                 *subjects ? ", and each ID is a run" : "");
    table->columns = columns;
    table->width = self.width;
    table->rows = self.writer.records.at;
    table->row_count = self.writer.records.count;
    table->unordered = self.columns[ADDL] >= 0;
    return table_read_numbers(arena, table, 1, err);
}
