#include "commands/columns.h"

#include "data/names.h"
#include "data/signals.h"

typedef enum : int { ROLE_NONE, ROLE_TAKEN, ROLE_INPUT, ROLE_MEASURED } Role;

typedef struct {
    Arena *arena;
    const Layout *layout;
    const Table *table; /* the first: the others must have its columns */
    Monitor *monitor;
    Declared declared;
    Role *roles;
    double *values; /* one column, in the layout's order */
} Assignment;

/* The equations name these columns, so an error points there. */
[[nodiscard]] static bool take_declared(Assignment *assignment, NamedColumns columns,
                                        const char *advice, Error *err) {
    Names names = columns.names;
    for (int i = 0; i < names.count; i++) {
        int column;
        if (table_require(assignment->table, names.at[i], "the equations", &column, err)) {
            assignment->roles[column] = ROLE_TAKEN;
            continue;
        }
        Error cause = *err;
        return fail_at(err, columns.places[i], "%.400s%s", cause.message, advice);
    }
    return true;
}

[[nodiscard]] static bool take_listed(Assignment *assignment, Names names, Role role, Error *err) {
    const char *option = role == ROLE_INPUT ? "--input" : "--measured";
    Names declared =
        role == ROLE_INPUT ? assignment->declared.inputs.names : assignment->declared.outputs.names;
    for (int i = 0; i < names.count; i++) {
        int column;
        if (!table_require(assignment->table, names.at[i], option, &column, err)) return false;
        bool agrees = assignment->roles[column] == role;
        for (int d = 0; d < declared.count; d++)
            agrees |= table_find(assignment->table, declared.at[d]) == column;
        if (!agrees && assignment->roles[column] != ROLE_NONE)
            return fail(err, ODEFIT_BAD_USAGE, "%s names '%s', which has another role", option,
                        names.at[i]);
        if (!agrees) assignment->roles[column] = role;
    }
    return true;
}

/* How the column varies: not at all, only between runs, or within them. */
typedef enum : int { VARIES_NEVER, VARIES_BETWEEN_RUNS, VARIES_WITHIN_RUNS } Variation;

static Variation variation_of(const Assignment *assignment) {
    const Layout *layout = assignment->layout;
    Moments all = {};
    bool repeats = false, everywhere = true;
    for (const Run *run = layout->runs; run != layout->runs + layout->run_count; run++) {
        Moments own = {};
        for (size_t row = run->begin; row < run->end; row++)
            moments_add(&own, assignment->values[row]);
        if (own.low < own.high) return VARIES_WITHIN_RUNS;
        if (own.count) moments_add(&all, own.low);
        repeats |= own.count > 1;
        everywhere &= own.count > 0;
    }
    /* One value for each run is a state that is known only at the start. */
    return all.low == all.high     ? VARIES_NEVER
           : repeats && everywhere ? VARIES_BETWEEN_RUNS
                                   : VARIES_WITHIN_RUNS;
}

[[nodiscard]] static bool assign_column(Assignment *assignment, int index, bool may_measure,
                                        Error *err) {
    const Column *column = assignment->table->columns + index;
    const char *left_out = nullptr;
    if (!may_measure)
        left_out = "--measured does not name it";
    else if (names_find(assignment->declared.all, column->name) >= 0)
        left_out = "the equations use its name for something that is not a column";
    else if (column->aside)
        left_out = column->aside;
    else if (column->unreadable > column->filled)
        left_out = "it holds text";
    else if (assignment->table->width > 2 && table_counts_rows(assignment->table, index))
        left_out = "it numbers the rows";
    else if (!layout_copy_measured(assignment->arena, assignment->layout, column->name, "",
                                   &(Series){.outputs = 1, .measured = assignment->values}, 0, err))
        return false;
    Variation variation = left_out ? VARIES_NEVER : variation_of(assignment);
    if (variation == VARIES_BETWEEN_RUNS && layout_has_limits(assignment->layout, column->name))
        left_out = "it is constant in each run, but an input cannot be a limit";
    if (left_out || variation == VARIES_NEVER)
        notice(assignment->monitor, "Left out the column '%s': %s.", column->name,
               left_out         ? left_out
               : column->filled ? "it never changes"
                                : "it is empty");
    else
        assignment->roles[index] = variation == VARIES_WITHIN_RUNS ? ROLE_MEASURED : ROLE_INPUT;
    if (variation == VARIES_WITHIN_RUNS)
        notice_doubtful_state(assignment->layout, column->name, assignment->values,
                              assignment->monitor);
    return true;
}

static void notice_extra_columns(const Assignment *assignment) {
    const Layout *layout = assignment->layout;
    for (size_t t = 1; t < layout->tables.count; t++) {
        const Table *table = layout->tables.at + t;
        for (int c = 0; c < table->width; c++)
            if (c != layout->times[t].column && c != layout->run_columns[t] &&
                table_find(assignment->table, table->columns[c].name) < 0)
                notice(assignment->monitor,
                       "Left out the column '%s' of %s: the first file does not have it.",
                       table->columns[c].name, table->path);
    }
}

static Names with_role(const Assignment *assignment, Role role) {
    Names names = {};
    for (int c = 0; c < assignment->table->width; c++)
        if (assignment->roles[c] == role)
            names_add(assignment->arena, &names, assignment->table->columns[c].name);
    return names;
}

/* The time, the runs, and what the equations and the options name. */
[[nodiscard]] static bool take_named(Assignment *assignment, const Options *options, Error *err) {
    const Layout *layout = assignment->layout;
    const Declared *declared = &assignment->declared;
    const int taken[] = {layout->times->column, layout->times->clock_column,
                         layout->run_columns[0]};
    for (int i = 0; i < COUNT_OF(taken); i++)
        if (taken[i] >= 0) assignment->roles[taken[i]] = ROLE_TAKEN;
    return take_declared(assignment, declared->outputs,
                         " (a state that is not measured is declared 'hidden')", err) &&
           take_declared(assignment, declared->inputs, "", err) &&
           take_declared(assignment, declared->doses,
                         " (in a dose, a name that is not declared is a column)", err) &&
           take_declared(assignment, declared->groups, "", err) &&
           take_listed(assignment, options->inputs, ROLE_INPUT, err) &&
           take_listed(assignment, options->measured, ROLE_MEASURED, err);
}

[[nodiscard]] static bool assign_the_rest(Assignment *assignment, const Options *options,
                                          Error *err) {
    const Table *table = assignment->table;
    int measured = assignment->declared.outputs.names.count;
    for (int c = 0; c < table->width; c++) {
        bool is_time = options->step > 0 && time_name_rank(table->columns[c].name) >= RANK_GENERAL;
        if (assignment->roles[c] == ROLE_NONE && is_time)
            notice(assignment->monitor, "Left out the column '%s': --step gives the times.",
                   table->columns[c].name);
        else if (assignment->roles[c] == ROLE_NONE &&
                 !assign_column(assignment, c, !options->measured.count, err))
            return false;
        measured += assignment->roles[c] == ROLE_MEASURED;
    }
    notice_extra_columns(assignment);
    return measured ||
           fail(err, ODEFIT_BAD_DATA,
                "%s:%u: no column holds measurements that change, so there is nothing to fit",
                table->path, table_top_line(table));
}

bool declare_columns(Arena *arena, const Layout *layout, const Options *options, Declared declared,
                     Monitor *monitor, Declarations *extra, Error *err) {
    const Table *table = layout->tables.at;
    Assignment assignment = {arena,
                             layout,
                             table,
                             monitor,
                             declared,
                             .roles = NEW(arena, Role, table->width),
                             .values = NEW(arena, double, layout->rows)};
    if (!arena_ok(arena, err) || !take_named(&assignment, options, err) ||
        !assign_the_rest(&assignment, options, err))
        return false;
    arena_release(arena, assignment.values);
    extra->measured = with_role(&assignment, ROLE_MEASURED);
    extra->inputs = with_role(&assignment, ROLE_INPUT);
    return arena_ok(arena, err);
}
