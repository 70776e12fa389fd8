#include "fit/dataset.h"

#include "base/encoding.h"
#include "data/glitches.h"
#include "data/names.h"
#include "data/run_labels.h"
#include "fit/columns.h"
#include "select/spelling.h"

/* Bit i of `must_last` says that input i may not stop before its run does. */
[[nodiscard]] static bool read_input(Dataset *dataset, const Input *input, int index,
                                     const char *unit, uint64_t must_last, Error *err) {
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
        if (must_last >> index & 1 && end + (input->interpolation == INPUT_HELD) < run->end)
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

[[nodiscard]] static bool find_units(Arena *arena, const Equations *eq, const Roles *roles,
                                     Monitor *monitor, Dataset *dataset, Error *err) {
    dataset->output_units = NEW(arena, Conversion, eq->output_count);
    dataset->input_units = NEW(arena, Conversion, eq->input_count);
    bool ok = arena_ok(arena, err);
    for (int j = 0; ok && j < eq->output_count; j++)
        ok = layout_answer_unit(&dataset->layout, eq->outputs[j].name, output_unit(roles, j),
                                monitor, dataset->output_units + j, err);
    for (int i = 0; ok && i < eq->input_count; i++)
        ok = layout_answer_unit(&dataset->layout, eq->inputs[i].name, input_unit(roles, i), monitor,
                                dataset->input_units + i, err);
    return ok;
}

[[nodiscard]] static bool fill_series(Arena *arena, const Equations *eq, int outputs,
                                      const Roles *roles, Dataset *dataset, Error *err) {
    const Layout *layout = &dataset->layout;
    Series *series = &dataset->series;
    *series = (Series){.rows = layout->rows,
                       .run_count = layout->run_count,
                       .outputs = outputs,
                       .inputs = eq->input_count,
                       .epoch = (double)layout->epoch};
    if (!series_allocate(arena, series, err)) return false;
    memcpy(series->runs, layout->runs, layout->run_count * sizeof(Run));
    for (size_t row = 0; row < layout->rows; row++)
        series->time[row] = layout->origins[row].time;
    for (int j = 0; j < outputs; j++)
        if (!layout_copy_column(layout, eq->outputs[j].name, "a measurement", output_unit(roles, j),
                                series->measured + j, (size_t)outputs, err))
            return false;
    for (int i = 0; i < eq->input_count; i++)
        if (!read_input(dataset, eq->inputs + i, i, input_unit(roles, i),
                        roles ? ~roles->covariates : 0, err))
            return false;
    return series_find_slopes(series, err);
}

[[nodiscard]] static bool add_source(Arena *arena, Dataset *dataset, const char *name,
                                     const char *text, Error *err) {
    return (PUSH(arena, dataset->sources, dataset->source_count, (Source){name, text})) ||
           fail_memory(err);
}

[[nodiscard]] static bool gather_equations(Arena *arena, const Options *options, Monitor *monitor,
                                           Dataset *dataset, Error *err) {
    Bytes file = {.at = ""};
    if (options->equations &&
        !file_read_text(arena, options->equations, nullptr, MAX_EQUATION_BYTES, &file, err))
        return false;
    if (!add_source(arena, dataset,
                    options->equations ? file_label(options->equations) : "the columns", file.at,
                    err) ||
        (options->equations_text &&
         !add_source(arena, dataset, "the equations", options->equations_text, err)))
        return false;
    Declared declared;
    if (!equations_declared(arena, dataset->sources, dataset->source_count, &declared, err))
        return false;
    dataset->written_inputs = declared.inputs.count;
    const char *columns = declare_columns(arena, &dataset->layout, options, declared, monitor, err);
    if (!columns || !add_source(arena, dataset, "the columns", columns, err)) return false;
    if (options->wishes.hidden > 0) {
        if (!equations_declared(arena, dataset->sources, dataset->source_count, &declared, err))
            return false;
        Names hidden = hidden_names(arena, options->wishes.hidden, names_join(arena, declared.all));
        if (!add_source(arena, dataset, "--hidden",
                        text_format(arena, "hidden %s", names_join(arena, hidden)), err))
            return false;
    }
    for (int i = 0; i < options->injections.count; i++)
        if (!add_source(arena, dataset, "--inject",
                        text_format(arena, "inject %s", options->injections.at[i]), err))
            return false;
    return equations_parse(arena, dataset->sources, dataset->source_count, &dataset->equations,
                           err);
}

[[nodiscard]] static bool check_trainable(const Dataset *dataset, Error *err) {
    const Equations *eq = &dataset->equations;
    const char *path = dataset->layout.tables.at->path;
    for (int j = 0; j < eq->output_count; j++)
        if (!dataset->profile.outputs[j].values.count)
            return fail(err, ODEFIT_BAD_DATA, "%s: the column '%s' is empty", path,
                        eq->outputs[j].name);
    if (dataset->profile.duration == 0)
        return fail(err, ODEFIT_BAD_DATA,
                    "%s: no run has rows at two different times, so there is nothing to fit",
                    layout_place(&dataset->layout, 0).text);
    for (int j = 0; j < eq->output_count; j++)
        if (!isfinite(square(dataset->profile.outputs[j].scale)) ||
            !isfinite(square(dataset->profile.duration)))
            return fail(err, ODEFIT_BAD_DATA,
                        "%s: the column '%s' or the times pass the limit of 1e150", path,
                        eq->outputs[j].name);
    return true;
}

static void describe(Arena *arena, const Dataset *dataset, Monitor *monitor) {
    const Series *series = &dataset->series;
    const Profile *profile = &dataset->profile;
    const Equations *eq = &dataset->equations;
    const char *unit = dataset->clock.unit ? dataset->clock.unit : "";
    Moments times = {};
    for (size_t r = 0; r < series->run_count; r++) {
        moments_add(&times, series->epoch + series->time[series->runs[r].begin]);
        moments_add(&times, series->epoch + series->time[series->runs[r].end - 1]);
    }
    notice(monitor, "Read %s in %s: %s from %.10g to %.10g%s%s, %s %.4g.",
           counted(series->rows, "row").text, counted(series->run_count, "run").text,
           dataset->clock.column ? dataset->clock.column : "t", times.low, times.high,
           *unit ? " " : "", unit, profile->uneven ? "in uneven steps of about" : "in steps of",
           profile->step);
    Text roles = {.arena = arena};
    for (int j = 0; j < eq->output_count; j++) {
        size_t empty = series->rows - profile->outputs[j].values.count;
        text_add(&roles, "%s%s", j ? ", " : "Measured: ", eq->outputs[j].name);
        if (profile->outputs[j].first_only)
            text_add(&roles, " (only at the start)");
        else if (empty)
            text_add(&roles, " (%s)", counted(empty, "empty cell").text);
    }
    for (int i = 0; i < eq->input_count; i++)
        text_add(&roles, "%s%s%s", i ? ", " : ". Inputs: ", eq->inputs[i].name,
                 profile->inputs[i].covariate ? " (constant in each run)" : "");
    notice(monitor, "%s.", text_string(&roles));
    for (const Table *table = dataset->layout.tables.at;
         table != dataset->layout.tables.at + dataset->layout.tables.count; table++)
        if (table->skipped_lines)
            notice(monitor, "Skipped %s of titles, comments or totals in %s.",
                   counted(table->skipped_lines, "line").text, table->path);
}

[[nodiscard]] static bool remove_glitches(Arena *arena, Dataset *dataset, Monitor *monitor,
                                          Error *err) {
    bool any = false;
    for (int j = 0; j < dataset->series.outputs; j++) {
        Glitches found;
        if (!glitches_remove(&dataset->series, &dataset->profile, j, &found, err)) return false;
        if (!found.count) continue;
        any = true;
        notice(monitor,
               "Left out %s of '%s' far off the path of the rows around, from %s on; "
               "--keep-glitches fits every cell.",
               counted(found.count, "lone cell").text, dataset->equations.outputs[j].name,
               layout_place(&dataset->layout, found.first_row).text);
    }
    return !any || profile_make(arena, &dataset->series, &dataset->profile, err);
}

/* The options override what the model remembers. */
static Grouping grouping_of(const Options *options, Grouping remembered) {
    return (Grouping){options->run ? options->run : remembered.run,
                      options->variable ? options->variable : remembered.variable,
                      options->run != nullptr, options->variable != nullptr};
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
    if (!(layout_make(arena, tables, &dataset->clock, grouping_of(options, (Grouping){}), monitor,
                      &dataset->layout, err) &&
          gather_equations(arena, options, monitor, dataset, err) &&
          find_units(arena, &dataset->equations, nullptr, monitor, dataset, err) &&
          fill_series(arena, &dataset->equations, dataset->equations.output_count, nullptr, dataset,
                      err) &&
          profile_make(arena, &dataset->series, &dataset->profile, err) &&
          check_trainable(dataset, err)))
        return false;
    describe(arena, dataset, monitor);
    bool cleans = !options->keep_glitches && !training_is_given(&options->wishes);
    return arena_ok(arena, err) && (!cleans || remove_glitches(arena, dataset, monitor, err));
}

static const char *kept(Model *model, const char *text) {
    return text ? text_format(&model->arena, "%s", text) : nullptr;
}

bool dataset_remember(const Dataset *dataset, Model *model, Error *err) {
    const Layout *layout = &dataset->layout;
    const Equations *eq = &model->equations;
    Roles *roles = &model->roles;
    roles->clock = dataset->clock;
    roles->clock.column = kept(model, roles->clock.column);
    roles->clock.unit = kept(model, roles->clock.unit ? roles->clock.unit : "");
    roles->clock.zone = kept(model, roles->clock.zone);
    roles->run_column = kept(model, layout->grouping.run);
    roles->variable_column = kept(model, layout->grouping.variable);
    for (int j = 0; j < eq->output_count; j++)
        roles->units[j] = kept(model, layout_unit(layout, eq->outputs[j].name));
    for (int i = 0; i < eq->input_count; i++)
        roles->input_units[i] = kept(model, layout_unit(layout, eq->inputs[i].name));
    for (int i = 0; i < model->ally_count; i++)
        model->allies[i]->roles = *roles;
    return arena_ok(&model->arena, err);
}

bool dataset_for_model(Arena *arena, Tables tables, const Model *model, const Options *options,
                       bool inputs_only, Monitor *monitor, Dataset *dataset, Error *err) {
    const Equations *eq = &model->equations;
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
    int column;
    return (!options->time || table_require(tables.at, options->time, "the time", &column, err)) &&
           layout_make(arena, tables, clock, grouping_of(options, remembered), monitor,
                       &dataset->layout, err) &&
           find_units(arena, eq, roles, monitor, dataset, err) &&
           fill_series(arena, eq, inputs_only ? 0 : eq->output_count, roles, dataset, err) &&
           runs_take_trained_labels(&dataset->layout, model->findings.runs, monitor,
                                    dataset->series.runs, err);
}
