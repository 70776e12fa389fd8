#include "fit/columns.h"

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
} Casting;

/* The equations name these columns, so an error points there. */
[[nodiscard]] static bool take_declared(Casting *casting, Names names, const Token **places,
                                        Error *err) {
    for (int i = 0; i < names.count; i++) {
        int column;
        if (table_require(casting->table, names.at[i], "the equations", &column, err)) {
            casting->roles[column] = ROLE_TAKEN;
            continue;
        }
        Error cause = *err;
        return fail_at(err, places[i], "%.400s%s", cause.message,
                       places == casting->declared.input_places
                           ? ""
                           : " (a state that is not measured is declared 'hidden')");
    }
    return true;
}

[[nodiscard]] static bool take_listed(Casting *casting, Names names, Role role, Error *err) {
    const char *option = role == ROLE_INPUT ? "--input" : "--measured";
    Names declared = role == ROLE_INPUT ? casting->declared.inputs : casting->declared.outputs;
    for (int i = 0; i < names.count; i++) {
        int column;
        if (!table_require(casting->table, names.at[i], option, &column, err)) return false;
        bool agrees = casting->roles[column] == role;
        for (int d = 0; d < declared.count; d++)
            agrees |= table_find(casting->table, declared.at[d]) == column;
        if (!agrees && casting->roles[column] != ROLE_NONE)
            return fail(err, ODEFIT_BAD_USAGE, "%s names '%s', which has another role", option,
                        names.at[i]);
        if (!agrees) casting->roles[column] = role;
    }
    return true;
}

/* How the column varies: not at all, only between runs, or within them. */
typedef enum : int { VARIES_NEVER, VARIES_BETWEEN_RUNS, VARIES_WITHIN_RUNS } Variation;

static Variation variation_of(const Casting *casting) {
    const Layout *layout = casting->layout;
    Moments all = {};
    bool repeats = false, everywhere = true;
    for (const Run *run = layout->runs; run != layout->runs + layout->run_count; run++) {
        Moments own = {};
        for (size_t row = run->begin; row < run->end; row++)
            moments_add(&own, casting->values[row]);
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

[[nodiscard]] static bool cast_column(Casting *casting, int index, bool may_measure, Error *err) {
    const Column *column = casting->table->columns + index;
    const char *left_out = nullptr;
    if (!may_measure)
        left_out = "--measured does not name it";
    else if (names_find(casting->declared.all, column->name) >= 0)
        left_out = "the equations use its name for something that is not a column";
    else if (column->aside)
        left_out = column->aside;
    else if (column->unreadable > column->filled)
        left_out = "it holds text";
    else if (casting->table->width > 2 && table_counts_rows(casting->table, index))
        left_out = "it numbers the rows";
    else if (!layout_copy_column(casting->layout, column->name, "a measurement", "",
                                 casting->values, 1, err))
        return false;
    Variation variation = left_out ? VARIES_NEVER : variation_of(casting);
    if (variation == VARIES_NEVER)
        notice(casting->monitor, "Left out the column '%s': %s.", column->name,
               left_out         ? left_out
               : column->filled ? "it never changes"
                                : "it is empty");
    else
        casting->roles[index] = variation == VARIES_WITHIN_RUNS ? ROLE_MEASURED : ROLE_INPUT;
    if (variation == VARIES_WITHIN_RUNS)
        notice_doubtful_state(casting->layout, column->name, casting->values, casting->monitor);
    return true;
}

static void notice_extra_columns(const Casting *casting) {
    const Layout *layout = casting->layout;
    for (size_t t = 1; t < layout->tables.count; t++) {
        const Table *table = layout->tables.at + t;
        for (int c = 0; c < table->width; c++)
            if (c != layout->times[t].column && c != layout->run_columns[t] &&
                table_find(casting->table, table->columns[c].name) < 0)
                notice(casting->monitor,
                       "Left out the column '%s' of %s: the first file does not have it.",
                       table->columns[c].name, table->path);
    }
}

static void write_role(const Casting *casting, Role role, const char *word, Text *text) {
    Names names = {};
    for (int c = 0; c < casting->table->width; c++)
        if (casting->roles[c] == role)
            names_add(casting->arena, &names,
                      name_in_equations(casting->arena, casting->table->columns[c].name));
    if (names.count) text_add(text, "%s %s\n", word, names_join(casting->arena, names));
}

/* The time, the runs, and what the equations and the options name. */
[[nodiscard]] static bool take_named(Casting *casting, const Options *options, Error *err) {
    const Layout *layout = casting->layout;
    const Declared *declared = &casting->declared;
    const int taken[] = {layout->times->column, layout->times->clock_column,
                         layout->run_columns[0]};
    for (int i = 0; i < COUNT_OF(taken); i++)
        if (taken[i] >= 0) casting->roles[taken[i]] = ROLE_TAKEN;
    return take_declared(casting, declared->outputs, declared->output_places, err) &&
           take_declared(casting, declared->inputs, declared->input_places, err) &&
           take_listed(casting, options->inputs, ROLE_INPUT, err) &&
           take_listed(casting, options->measured, ROLE_MEASURED, err);
}

[[nodiscard]] static bool cast_the_rest(Casting *casting, const Options *options, Error *err) {
    const Table *table = casting->table;
    int measured = casting->declared.outputs.count;
    for (int c = 0; c < table->width; c++) {
        bool is_time = options->step > 0 && time_name_rank(table->columns[c].name) >= RANK_GENERAL;
        if (casting->roles[c] == ROLE_NONE && is_time)
            notice(casting->monitor, "Left out the column '%s': --step gives the times.",
                   table->columns[c].name);
        else if (casting->roles[c] == ROLE_NONE &&
                 !cast_column(casting, c, !options->measured.count, err))
            return false;
        measured += casting->roles[c] == ROLE_MEASURED;
    }
    notice_extra_columns(casting);
    return (measured && measured <= MAX_STATES) ||
           fail(err, ODEFIT_BAD_DATA, "%s:%u: %s", table->path, table_top_line(table),
                measured ? "more than 64 measured columns; choose some with --measured"
                         : "no column holds measurements that change, so there is nothing to fit");
}

const char *declare_columns(Arena *arena, const Layout *layout, const Options *options,
                            Declared declared, Monitor *monitor, Error *err) {
    const Table *table = layout->tables.at;
    Casting casting = {arena,
                       layout,
                       table,
                       monitor,
                       declared,
                       .roles = NEW(arena, Role, table->width),
                       .values = NEW(arena, double, layout->rows)};
    if (!arena_ok(arena, err) || !take_named(&casting, options, err) ||
        !cast_the_rest(&casting, options, err))
        return nullptr;
    arena_release(arena, casting.values);
    Text text = {.arena = arena};
    write_role(&casting, ROLE_MEASURED, "state", &text);
    write_role(&casting, ROLE_INPUT, "input", &text);
    return text_string(&text);
}
