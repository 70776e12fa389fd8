#include "data/groups.h"

#include "base/numbers.h"
#include "data/names.h"

#include <stdlib.h>

constexpr int MOST_RUN_COLUMNS = 3;

Groups groups_of(Arena *arena, const Table *table, int column) {
    Groups groups = {.of_row = NEW(arena, int, table->row_count)};
    NameIndex index = {};
    for (size_t r = 0; !arena->failed && r < table->row_count; r++) {
        const char *label = column < 0 ? "" : table_cell(table, r, column);
        bool continues = r && (!*label || !strcmp(label, groups.labels.at[groups.of_row[r - 1]]));
        groups.of_row[r] =
            continues ? groups.of_row[r - 1] : names_intern(arena, &groups.labels, &index, label);
    }
    arena_release(arena, index.slots);
    return groups;
}

static size_t stretch_end(const long double *times, size_t begin, size_t count, int direction) {
    while (++begin < count && direction * (times[begin] - times[begin - 1]) >= 0)
        ;
    return begin;
}

size_t find_restart(const long double *times, size_t count) {
    size_t rises = 0, falls = 0;
    for (size_t i = 1; i < count; i++) {
        rises += times[i] > times[i - 1];
        falls += times[i] < times[i - 1];
    }
    int direction = rises >= falls ? 1 : -1;
    size_t stretches = min_size(rises, falls) + 1, restart = 0, same_starts = 1;
    for (size_t begin = 0, fall = stretch_end(times, 0, count, direction); fall < count;) {
        size_t end = stretch_end(times, fall, count, direction);
        same_starts += times[fall] == *times;
        if (!restart && fall - begin > 1 && end - fall > 1 &&
            direction * (times[fall - 2] - times[fall]) >= 0 &&
            direction * (times[fall - 1] - times[fall + 1]) >= 0)
            restart = fall;
        begin = fall;
        fall = end;
    }
    return count >= 3 * stretches || same_starts == stretches ? restart : 0;
}

/* Adds a column whose labels are "a/1", for those of the `count` columns. */
[[nodiscard]] static bool join_columns(Arena *arena, Table *table, const int *columns, int count,
                                       int *joined, Error *err) {
    *joined = *columns;
    if (count == 1) return true;
    Pool pool = {.arena = arena};
    Text name = {.arena = arena}, label = {.arena = arena};
    Groups *groups = NEW(arena, Groups, count);
    const char **cells = NEW(arena, const char *, table->row_count);
    for (int i = 0; groups && i < count; i++) {
        groups[i] = groups_of(arena, table, columns[i]);
        text_add(&name, "%s%s", i ? "," : "", table->columns[columns[i]].name);
    }
    for (size_t r = 0; !arena->failed && r < table->row_count; r++) {
        text_clear(&label);
        for (int i = 0; i < count && groups[i].labels.at; i++)
            text_add(&label, "%s%s", i ? "/" : "", groups[i].labels.at[groups[i].of_row[r]]);
        cells[r] = pool_copy(&pool, text_string(&label));
    }
    *joined = table->width;
    Column column = {text_string(&name), text_string(&name), .unit = ""};
    if (!arena_ok(arena, err) || !table_add_column(arena, table, column, cells, err)) return false;
    for (int i = 0; i < count; i++)
        table->columns[columns[i]].aside = "it labels the runs";
    return true;
}

bool run_column_named(Arena *arena, Table *table, const char *name, bool required, int *column,
                      Error *err) {
    if ((*column = table_find(table, name)) >= 0) return true;
    int *columns = nullptr, count = 0, found;
    for (const char *at = name, *end = name; *end; at = end + 1) {
        end = at + strcspn(at, ",");
        const char *part =
            text_copy(arena, at + strspn(at, " "), (size_t)(end - at) - strspn(at, " "));
        if (!arena_ok(arena, err)) return false;
        if (!required && table_find(table, part) < 0) return true;
        if (!table_require(table, part, "the runs", &found, err)) return false;
        if (!PUSH(arena, columns, count, found)) return fail_memory(err);
    }
    return !count || join_columns(arena, table, columns, count, column, err);
}

typedef struct {
    Arena *arena;
    const Table *table;
    const long double *times;
    size_t rows;
    uint32_t *by_time; /* the rows, in order of time */
    bool restarts;
} Search;

/* What a grouping leaves unexplained. */
typedef struct {
    int groups;
    size_t falls;    /* of time within a group, against its usual direction */
    size_t ties;     /* rows at the time of an earlier row of their group */
    size_t shared;   /* times that several groups have */
    size_t repeated; /* times that several rows have */
    size_t changes;  /* of group, from row to row */
} Disorder;

static Disorder disorder_of(const Search *self, const int *group, int count) {
    Disorder found = {.groups = count};
    size_t *last = NEW(self->arena, size_t, count),
           rises = 0; /* 1 + a row, then 1 + a time's place */
    if (!last) return found;
    for (size_t r = 0; r < self->rows; last[group[r]] = r + 1, r++) {
        size_t before = last[group[r]];
        rises += before && self->times[r] > self->times[before - 1];
        found.falls += before && self->times[r] < self->times[before - 1];
        found.changes += r && group[r] != group[r - 1];
    }
    found.falls = min_size(found.falls, rises);
    memset(last, 0, (size_t)count * sizeof *last);
    for (size_t begin = 0, end = 0; begin < self->rows; begin = end) {
        size_t groups = 0;
        for (; end < self->rows &&
               self->times[self->by_time[end]] == self->times[self->by_time[begin]];
             end++) {
            groups += last[group[self->by_time[end]]] != begin + 1;
            last[group[self->by_time[end]]] = begin + 1;
        }
        found.ties += end - begin - groups;
        found.shared += groups > 1;
        found.repeated += end - begin > 1;
    }
    arena_release(self->arena, last);
    return found;
}

/* Splits each of the groups by a column's labels. Returns how many there are then. */
static int refine(const Search *self, const int *group, int count, int column, int *finer) {
    Arena scratch = {};
    Groups labels = groups_of(&scratch, self->table, column);
    Pool pool = {.arena = &scratch};
    Names pairs = {};
    NameIndex index = {};
    if (count == 1 && !scratch.failed) memcpy(finer, labels.of_row, self->rows * sizeof *finer);
    for (size_t r = 0; count > 1 && !scratch.failed && r < self->rows; r++) {
        char pair[32];
        if (r && group[r] == group[r - 1] && labels.of_row[r] == labels.of_row[r - 1]) {
            finer[r] = finer[r - 1];
            continue;
        }
        snprintf(pair, sizeof pair, "%d %d", group[r], labels.of_row[r]);
        if ((finer[r] = names_look_up(pairs, index, pair)) < 0)
            finer[r] = names_intern(&scratch, &pairs, &index, pool_copy(&pool, pair));
    }
    self->arena->failed |= scratch.failed;
    arena_free(&scratch);
    return count == 1 ? labels.labels.count : pairs.count;
}

/* Whole numbers from 0 or 1, in order, as an unnamed column that counts the runs has. */
static bool counts_groups(const Column *column, size_t rows) {
    for (size_t r = 1; r < rows; r++)
        if (column->numbers[r] != column->numbers[r - 1] &&
            column->numbers[r] != column->numbers[r - 1] + 1)
            return false;
    return *column->numbers == 0 || *column->numbers == 1;
}

static bool is_whole(const Column *column, size_t rows) {
    for (size_t r = 0; r < rows; r++)
        if (column->numbers[r] > floor(column->numbers[r])) return false;
    return true;
}

/* A column of the model's may only explain restarts that nothing else does, as those are refused.
 */
static bool may_label_runs(const Search *self, const Column *column, bool first) {
    if (column->modelled && !(first && self->restarts)) return false;
    return !column->aside && ((names_runs(column->name) && is_whole(column, self->rows)) ||
                              column_holds_text(column) ||
                              (first && self->restarts && counts_groups(column, self->rows)));
}

/* Labels explain a table if they undo its restarts, or differ where its times repeat. Runs that are
 * logged in turn do neither, so there the column's name must speak for it. */
static bool explains(const Search *self, Disorder before, Disorder after, bool named) {
    if (after.groups <= before.groups || self->rows - after.ties < 2 * (size_t)after.groups)
        return false;
    if (before.groups > 1)
        return 2 * after.falls < before.falls ||
               (4 * before.ties >= self->rows && 2 * after.ties < before.ties);
    return (after.falls < before.falls && (self->restarts || (named && !after.falls))) ||
           (2 * after.shared > after.repeated && 4 * before.ties >= self->rows) ||
           (named && 10 * (after.changes + 1) > 9 * self->rows);
}

/* The column that best refines the groups, which it then does; or -1. */
static int best_column(const Search *self, const TimeColumn *time, int *group, Disorder *disorder) {
    int *finer = NEW(self->arena, int, self->rows), best = -1;
    Disorder least = *disorder;
    size_t lowest = SIZE_MAX;
    for (int c = 0; c < self->table->width && !self->arena->failed; c++) {
        const Column *column = self->table->columns + c;
        if (c == time->column || c == time->clock_column ||
            !may_label_runs(self, column, disorder->groups == 1))
            continue;
        int count = refine(self, group, disorder->groups, c, finer);
        if (self->arena->failed) break;
        Disorder after = disorder_of(self, finer, count);
        size_t cost =
            2 * (after.ties + (self->restarts ? after.falls : 0)) + !names_runs(column->name);
        if (cost < lowest && explains(self, *disorder, after, names_runs(column->name)))
            best = c, lowest = cost, least = after;
    }
    if (best >= 0 && refine(self, group, disorder->groups, best, finer))
        memcpy(group, finer, self->rows * sizeof *group);
    *disorder = least;
    return best;
}

static int earlier(const void *a, const void *b, void *times) {
    long double x = ((const long double *)times)[*(const uint32_t *)a],
                y = ((const long double *)times)[*(const uint32_t *)b];
    return (x > y) - (x < y);
}

/* Most tables are in order within each run, and have no labels that could take turns. */
static bool is_plain(const Table *table, const TimeColumn *time, int column) {
    bool labelled = false, named = false, rises = true;
    for (int c = 0; c < table->width; c++) {
        if (c == column || c == time->column) continue;
        named |= names_runs(table->columns[c].name);
        labelled |= column_holds_text(table->columns + c) ||
                    counts_groups(table->columns + c, table->row_count);
    }
    for (size_t r = 1; labelled && rises && r < table->row_count; r++)
        rises = time->raw[r] > time->raw[r - 1];
    return !named && rises;
}

/* Text that changes in most rows, among a few labels, may be groups that are logged in turn. But it
 * may also be the day of the week. */
static void notice_turns(const Table *table, Monitor *monitor) {
    constexpr size_t SAMPLE = 60;
    size_t rows = min_size(table->row_count, SAMPLE);
    for (int c = 0; c < table->width; c++) {
        const char *seen[SAMPLE], *last = "";
        Names labels = {seen, 0};
        size_t changes = 0;
        for (size_t r = 0; r < rows && table->columns[c].unreadable == table->row_count; r++) {
            const char *label = table_cell(table, r, c);
            if (names_find(labels, label) < 0) seen[labels.count++] = label;
            changes += strcmp(label, last) != 0;
            last = label;
        }
        if (4 * changes > 3 * rows && 3 * (size_t)labels.count <= rows && !is_stamp(last))
            notice(monitor,
                   "The labels of '%s' in %s take turns, and their rows are pooled. If they are "
                   "runs, give --run with that column; if quantities, --long.",
                   table->columns[c].name, table->path);
    }
}

[[nodiscard]] static bool search_labels(Arena *arena, Table *table, const TimeColumn *time,
                                        Monitor *monitor, int *column, Error *err) {
    Arena scratch = {};
    Search search = {&scratch,
                     table,
                     time->raw,
                     table->row_count,
                     NEW(&scratch, uint32_t, table->row_count),
                     find_restart(time->raw, table->row_count) > 0};
    Groups groups = groups_of(&scratch, table, *column);
    int columns[MOST_RUN_COLUMNS] = {*column}, given = *column >= 0, count = given;
    if (!scratch.failed) {
        for (uint32_t r = 0; r < search.rows; r++)
            search.by_time[r] = r;
        qsort_r(search.by_time, search.rows, sizeof *search.by_time, earlier, time->raw);
        Disorder disorder = disorder_of(&search, groups.of_row, groups.labels.count);
        while (count < MOST_RUN_COLUMNS && (!count || disorder.ties + disorder.falls) &&
               (columns[count] = best_column(&search, time, groups.of_row, &disorder)) >= 0)
            count++;
    }
    bool ok = arena_ok(&scratch, err);
    arena_free(&scratch);
    if (!ok || count == given) return ok;
    if (!join_columns(arena, table, columns, count, column, err)) return false;
    notice(monitor,
           "Each label of '%s' in %s is taken as a run. If they name quantities, give --long with "
           "that column; --run names other columns, or none.",
           table->columns[*column].name, table->path);
    return true;
}

bool run_column_find(Arena *arena, Table *table, const TimeColumn *time, Monitor *monitor,
                     int *column, Error *err) {
    if (time->raw && !is_plain(table, time, *column) &&
        !search_labels(arena, table, time, monitor, column, err))
        return false;
    if (*column < 0) notice_turns(table, monitor);
    return true;
}
