#include "commands/dataset.h"

#include "base/encoding.h"
#include "commands/columns.h"
#include "data/names.h"
#include "data/run_labels.h"

/* With `must_last`, the input may not stop before its run does. */
[[nodiscard]] static bool read_input(Dataset *dataset, const Input *input, int index,
                                     const char *unit, bool must_last, Error *err) {
    Series *series = &dataset->series;
    if (!layout_copy_column(&dataset->layout, input->name, "an input", unit, series->input + index,
                            (size_t)series->inputs, err))
        return false;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++) {
        size_t end = run->end;
        while (end > run->begin && isnan(input_at(series, end - 1)[index]))
            end--;
        if (end == run->begin)
            return fail(err, ODEFIT_BAD_DATA,
                        "%s: the input '%s' has no value in the run that starts here",
                        layout_place(&dataset->layout, end).text, input->name);
        if (must_last && end + (input->interpolation == INPUT_HELD) < run->end)
            return fail(err, ODEFIT_BAD_DATA,
                        "%s: the input '%s' stops here, and a forecast cannot go past it; give its "
                        "value in the run's last row",
                        layout_place(&dataset->layout, end - 1).text, input->name);
    }
    series_fill_input(series, index, input->interpolation == INPUT_HELD);
    return true;
}

/* Without `roles`, a column is in the first unit that a table states for it. */
static const char *output_unit(const Roles *roles, int output) {
    return roles ? roles->units[output] : "";
}

static const char *input_unit(const Roles *roles, int input) {
    return roles ? roles->input_units[input] : "";
}

static const char *dose_unit(const Roles *roles, int column) {
    return roles ? roles->dose_units[column] : "";
}

[[nodiscard]] static bool find_units(Arena *arena, const System *system, const Roles *roles,
                                     Monitor *monitor, Dataset *dataset, Error *err) {
    dataset->output_units = NEW(arena, Conversion, system->output_count);
    dataset->input_units = NEW(arena, Conversion, system->input_count);
    bool ok = arena_ok(arena, err);
    for (int j = 0; ok && j < system->output_count; j++)
        ok = layout_answer_unit(&dataset->layout, system->outputs[j].name, output_unit(roles, j),
                                monitor, dataset->output_units + j, err);
    for (int i = 0; ok && i < system->input_count; i++)
        ok = layout_answer_unit(&dataset->layout, system->inputs[i].name, input_unit(roles, i),
                                monitor, dataset->input_units + i, err);
    return ok;
}

[[nodiscard]] static bool check_start_time(const System *system, const Dataset *dataset,
                                           Error *err) {
    const Series *series = &dataset->series;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        if (series->epoch + series->time[run->begin] < system->start_time)
            return fail(err, ODEFIT_BAD_DATA,
                        "%s: this row is before t = %.10g, where the equations start",
                        layout_place(&dataset->layout, run->begin).text, system->start_time);
    return true;
}

[[nodiscard]] static bool fill_series(Arena *arena, const System *system, int outputs,
                                      const Roles *roles, Dataset *dataset, Error *err) {
    const Layout *layout = &dataset->layout;
    Series *series = &dataset->series;
    *series = (Series){.rows = layout->rows,
                       .run_count = layout->run_count,
                       .outputs = outputs,
                       .inputs = system->input_count,
                       .doses = system->dose_columns.count,
                       .epoch = (double)layout->epoch};
    if (!series_allocate(arena, series, err)) return false;
    memcpy(series->runs, layout->runs, layout->run_count * sizeof(Run));
    for (size_t row = 0; row < layout->rows; row++)
        series->time[row] = layout->origins[row].time;
    for (int j = 0; j < outputs; j++)
        if (!layout_copy_measured(arena, layout, system->outputs[j].name, output_unit(roles, j),
                                  series, j, err))
            return false;
    for (int i = 0; i < system->input_count; i++)
        if (!read_input(dataset, system->inputs + i, i, input_unit(roles, i),
                        roles && !roles->covariates[i], err))
            return false;
    for (int i = 0; i < series->doses; i++)
        if (!layout_copy_column(layout, system->dose_columns.at[i], "a dose", dose_unit(roles, i),
                                series->dose + i, (size_t)series->doses, err))
            return false;
    for (size_t at = 0; at < series->rows * series->doses; at++)
        if (isnan(series->dose[at])) series->dose[at] = 0;
    return check_start_time(system, dataset, err) && series_find_slopes(series, err);
}

/* The file, the text, and then each --inject. Returns how many there are, or 0. */
[[nodiscard]] static int gather_sources(Arena *arena, const Options *options, Source *sources,
                                        Error *err) {
    Bytes file = {.at = ""};
    int count = 0;
    if (options->equations &&
        !file_read_text(arena, options->equations, nullptr, MAX_EQUATION_BYTES, &file, err))
        return 0;
    sources[count++] = options->equations ? (Source){file_label(options->equations), file.at,
                                                     folder_of(arena, options->equations)}
                                          : (Source){"the columns", ""};
    if (options->equations_text)
        sources[count++] = (Source){"the equations", options->equations_text, ""};
    for (int i = 0; i < options->injections.count; i++)
        sources[count++] =
            (Source){"--inject", text_format(arena, "inject %s", options->injections.at[i])};
    return count;
}

static void add_all(Arena *arena, Names *names, Names more) {
    for (int i = 0; i < more.count; i++)
        names_add(arena, names, more.at[i]);
}

/* The options override what the model remembers. */
static Grouping grouping_of(const Options *options, Grouping remembered) {
    return (Grouping){options->run ? options->run : remembered.run,
                      options->variable ? options->variable : remembered.variable,
                      options->run != nullptr, options->variable != nullptr, remembered.modelled};
}

/* The equations say which columns are no labels, and the other columns then complete the equations.
 */
[[nodiscard]] static bool lay_out_and_parse(Arena *arena, Tables tables, const Options *options,
                                            Monitor *monitor, Dataset *dataset, Error *err) {
    Source *sources = NEW(arena, Source, 2 + options->injections.count);
    int count = arena_ok(arena, err) ? gather_sources(arena, options, sources, err) : 0;
    Declared declared;
    Declarations extra = {.hidden = max_int(options->settings.hidden, 0)};
    Grouping grouping = grouping_of(options, (Grouping){});
    if (!count || !find_declared(arena, sources, count, &declared, err)) return false;
    const Names named[] = {declared.outputs.names, declared.inputs.names, options->inputs,
                           options->measured};
    for (int i = 0; i < COUNT_OF(named); i++)
        add_all(arena, &grouping.modelled, named[i]);
    if (!layout_make(arena, tables, &dataset->clock, grouping, monitor, &dataset->layout, err) ||
        !declare_columns(arena, &dataset->layout, options, declared, monitor, &extra, err) ||
        !system_parse(arena, sources, count, extra, &dataset->system, err))
        return false;
    dataset->written_inputs = declared.inputs.names.count;
    return dataset->system.open_count <= MAX_OPEN_STATES ||
           fail(err, ODEFIT_BAD_DATA,
                "%s:%u: more than %d states have no equation; give them some, or choose columns "
                "with --measured",
                dataset->layout.tables.at->path, table_top_line(dataset->layout.tables.at),
                MAX_OPEN_STATES);
}

[[nodiscard]] static bool check_trainable(const Dataset *dataset, Error *err) {
    const System *system = &dataset->system;
    const char *path = dataset->layout.tables.at->path;
    for (int j = 0; j < system->output_count; j++)
        if (!dataset->summary.outputs[j].values.count)
            return fail(err, ODEFIT_BAD_DATA, "%s: the column '%s' is empty", path,
                        system->outputs[j].name);
    if (dataset->summary.duration == 0 && (system->net_count || system_is_continuous(system)))
        return fail(err, ODEFIT_BAD_DATA,
                    "%s: no run has rows at two different times, so there is nothing to fit",
                    layout_place(&dataset->layout, 0).text);
    for (int j = 0; j < system->output_count; j++)
        if (!isfinite(square(dataset->summary.outputs[j].scale)) ||
            !isfinite(square(dataset->summary.duration)))
            return fail(err, ODEFIT_BAD_DATA,
                        "%s: the column '%s' or the times pass the limit of 1e150", path,
                        system->outputs[j].name);
    return true;
}

static void describe(Arena *arena, const Dataset *dataset, Monitor *monitor) {
    const Series *series = &dataset->series;
    const Summary *summary = &dataset->summary;
    const System *system = &dataset->system;
    const char *unit = dataset->clock.unit ? dataset->clock.unit : "";
    Moments times = {};
    for (size_t r = 0; r < series->run_count; r++) {
        moments_add(&times, series->epoch + series->time[series->runs[r].begin]);
        moments_add(&times, series->epoch + series->time[series->runs[r].end - 1]);
    }
    notice(monitor, "Read %s in %s: %s from %.10g to %.10g%s%s, %s %.4g.",
           counted(series->rows, "row").text, counted(series->run_count, "run").text,
           dataset->clock.column ? dataset->clock.column : "t", times.low, times.high,
           *unit ? " " : "", unit, summary->uneven ? "in uneven steps of about" : "in steps of",
           summary->step);
    Text roles = {.arena = arena};
    for (int j = 0; j < system->output_count; j++) {
        size_t empty = series->rows - summary->outputs[j].values.count;
        text_add(&roles, "%s%s", j ? ", " : "Measured: ", system->outputs[j].name);
        if (summary->outputs[j].first_only)
            text_add(&roles, " (only at the start)");
        else if (empty)
            text_add(&roles, " (%s)", counted(empty, "empty cell").text);
    }
    for (int i = 0; i < system->input_count; i++)
        text_add(&roles, "%s%s%s", i ? ", " : ". Inputs: ", system->inputs[i].name,
                 summary->inputs[i].covariate ? " (constant in each run)" : "");
    notice(monitor, "%s.", text_string(&roles));
    for (const Table *table = dataset->layout.tables.at;
         table != dataset->layout.tables.at + dataset->layout.tables.count; table++)
        if (table->skipped_lines)
            notice(monitor, "Skipped %s of titles, comments or totals in %s.",
                   counted(table->skipped_lines, "line").text, table->path);
}

bool dataset_for_training(Arena *arena, Tables tables, const Options *options, Monitor *monitor,
                          Dataset *dataset, Error *err) {
    *dataset = (Dataset){.clock = {.column = options->time,
                                   .step = options->step,
                                   .unit = options->time_unit,
                                   .date_order = options->date_order,
                                   .fields = options->clock_fields,
                                   .zone = options->time_zone}};
    if (options->time && options->step > 0)
        return fail(err, ODEFIT_BAD_USAGE, "--time and --step each give the times; choose one");
    if (options->time_unit && seconds_in_unit(options->time_unit) == 0)
        return fail(err, ODEFIT_BAD_USAGE,
                    "--time-unit takes ms, s, min, h, days, weeks, months or years, not '%s'",
                    options->time_unit);
    if (!(lay_out_and_parse(arena, tables, options, monitor, dataset, err) &&
          find_units(arena, &dataset->system, nullptr, monitor, dataset, err) &&
          fill_series(arena, &dataset->system, dataset->system.output_count, nullptr, dataset,
                      err) &&
          summary_make(arena, &dataset->series, &dataset->summary, err) &&
          check_trainable(dataset, err)))
        return false;
    describe(arena, dataset, monitor);
    return arena_ok(arena, err);
}

static const char *kept(Model *model, const char *text) {
    return text ? text_format(&model->arena, "%s", text) : nullptr;
}

bool dataset_remember(const Dataset *dataset, Model *model, Error *err) {
    const Layout *layout = &dataset->layout;
    const System *system = &model->system;
    Roles *roles = &model->roles;
    roles->clock = dataset->clock;
    roles->clock.column = kept(model, roles->clock.column);
    roles->clock.unit = kept(model, roles->clock.unit ? roles->clock.unit : "");
    roles->clock.zone = kept(model, roles->clock.zone);
    roles->run_column = kept(model, layout->grouping.run);
    roles->variable_column = kept(model, layout->grouping.variable);
    for (int j = 0; j < system->output_count; j++)
        roles->units[j] = kept(model, layout_unit(layout, system->outputs[j].name));
    for (int i = 0; i < system->input_count; i++)
        roles->input_units[i] = kept(model, layout_unit(layout, system->inputs[i].name));
    for (int i = 0; i < system->dose_columns.count; i++)
        roles->dose_units[i] = kept(model, layout_unit(layout, system->dose_columns.at[i]));
    for (int i = 0; i < model->component_count; i++)
        model->components[i]->roles = *roles;
    return arena_ok(&model->arena, err);
}

bool dataset_for_model(Arena *arena, Tables tables, const Model *model, const Options *options,
                       bool inputs_only, Monitor *monitor, Dataset *dataset, Error *err) {
    const System *system = &model->system;
    Clock *clock = &dataset->clock;
    *dataset = (Dataset){.clock = model->roles.clock};
    if (options->time) {
        if (clock->settled) clock->unit = time_unit_of(clock->column, clock->unit);
        clock->column = options->time;
        clock->step = 0;
    }
    if (options->step > 0 && !inputs_only) clock->step = options->step;
    if (options->date_order) clock->date_order = options->date_order;
    if (options->clock_fields) clock->fields = options->clock_fields;
    if (options->time_zone) clock->zone = options->time_zone;
    const Roles *roles = &model->roles;
    Grouping remembered = {.run = roles->run_column, .variable = roles->variable_column};
    for (int j = 0; j < system->output_count; j++)
        names_add(arena, &remembered.modelled, system->outputs[j].name);
    for (int i = 0; i < system->input_count; i++)
        names_add(arena, &remembered.modelled, system->inputs[i].name);
    int column;
    return (!options->time || table_require(tables.at, options->time, "the time", &column, err)) &&
           layout_make(arena, tables, clock, grouping_of(options, remembered), monitor,
                       &dataset->layout, err) &&
           find_units(arena, system, roles, monitor, dataset, err) &&
           fill_series(arena, system, inputs_only ? 0 : system->output_count, roles, dataset,
                       err) &&
           runs_take_trained_labels(&dataset->layout, model->findings.runs, monitor,
                                    dataset->series.runs, err);
}
