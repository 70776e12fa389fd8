/* Forecasts and scores of a user's tables. */
#include "commands/use.h"

#include "commands/levels.h"
#include "commands/noise_notices.h"

#include <stdlib.h>

constexpr int MOST_RUN_NOTICES = 5;

constexpr double DAY = 86400;

/* The times after a run's last row: in its usual step, or by the calendar if that is in months. */
typedef struct {
    long double last, step; /* raw */
    int months;
} Extension;

static long double extension_time(Extension extension, size_t index) {
    return extension.months ? stamp_add_months(extension.last, extension.months * (int)index)
                            : extension.last + extension.step * (long double)index;
}

static long double raw_time(const Dataset *dataset, double time) {
    return time_to_raw(&dataset->clock, dataset->layout.times, dataset->layout.epoch + time);
}

static Extension extension_of(const Dataset *dataset, Run run, double step) {
    const double *time = dataset->series.time;
    Extension extension = {raw_time(dataset, time[run.end - 1]),
                           dataset->clock.dated ? step * dataset->clock.unit_seconds : step, 0};
    int months = (int)fmin(round((double)extension.step / (30.44 * DAY)), 1200);
    if (!dataset->clock.dated) return extension;
    extension.last = roundl(extension.last * 1e6L) / 1e6L;
    if (months && run.end - run.begin > 1 &&
        fabsl(stamp_add_months(extension.last, -months) - raw_time(dataset, time[run.end - 2])) < 1)
        extension.months = months;
    return extension;
}

static size_t extension_rows(Extension extension, long double until) {
    long double rows =
        fminl(floorl((until - extension.last) / extension.step + 1e-6L), MAX_ROWS + 1.L);
    size_t count = rows > 0 ? (size_t)rows : 0;
    if (!extension.months || count > 100000) return count;
    for (count = 0; extension_time(extension, count + 1) <= until;)
        count++;
    return count;
}

[[nodiscard]] static bool check_inputs_last(const Model *model, const Dataset *dataset, Run run,
                                            Error *err) {
    for (int i = 0; i < model->system.input_count; i++)
        if (!model->roles.covariates[i])
            return fail(err, ODEFIT_BAD_DATA,
                        "%s: the input '%s' stops here, before --until; add rows that give it, and "
                        "leave their measured cells empty",
                        layout_place(&dataset->layout, run.end - 1).text,
                        model->system.inputs[i].name);
    return true;
}

static void copy_and_extend(Arena *arena, DataForecast *predicted, size_t r, Extension extension,
                            size_t extra) {
    const Dataset *dataset = &predicted->dataset;
    const Series *given = &dataset->series;
    Series *series = &predicted->series;
    Run run = given->runs[r];
    size_t begin = r ? series->runs[r - 1].end : 0, rows = run.end - run.begin;
    series->runs[r] = (Run){begin, begin + rows + extra, run.label};
    memcpy(series->time + begin, given->time + run.begin, rows * sizeof(double));
    memcpy(measured_at(series, begin), measured_at(given, run.begin),
           rows * series->outputs * sizeof(double));
    memcpy(input_at(series, begin), input_at(given, run.begin),
           rows * series->inputs * sizeof(double));
    if (given->censored)
        memcpy(series->censored + begin * series->outputs,
               given->censored + run.begin * given->outputs, rows * series->outputs);
    memcpy(doses_at(series, begin), doses_at(given, run.begin),
           rows * series->doses * sizeof(double));
    fill(measured_at(series, begin + rows), extra * series->outputs, NAN);
    for (size_t k = 1, row = begin + rows; k <= extra; k++, row++) {
        long double raw = extension_time(extension, k);
        series->time[row] = (double)(time_to_model(&dataset->clock, dataset->layout.times, raw) -
                                     dataset->layout.epoch);
        memcpy(input_at(series, row), input_at(series, row - 1), series->inputs * sizeof(double));
        predicted->stamps[row] =
            text_format(arena, "%s", time_to_text(dataset->layout.times, raw).text);
    }
}

[[nodiscard]] static bool extend(Arena *arena, const Model *model, const char *until_text,
                                 DataForecast *predicted, Error *err) {
    const Dataset *dataset = &predicted->dataset;
    const Series *given = &dataset->series;
    double step = given->rows > given->run_count ? typical_step(given) : model->roles.step;
    long double until;
    if (isnan(step)) return fail_memory(err);
    if (!time_from_text(dataset->layout.times, until_text, &until))
        return fail(err, ODEFIT_BAD_USAGE,
                    "--until takes a time of the same form as the time column, not '%s'",
                    until_text);
    /* In the table's own unit, and 0.1 rather than 0.09999999999999987. */
    step =
        strtod(text_format(arena, "%.12g", step * dataset->layout.times->numbers.factor), nullptr);
    for (size_t r = 0; r < given->run_count; r++) {
        size_t extra = extension_rows(extension_of(dataset, given->runs[r], step), until);
        if (extra && !check_inputs_last(model, dataset, given->runs[r], err)) return false;
        if ((predicted->series.rows += extra) > MAX_ROWS)
            return fail(err, ODEFIT_BAD_USAGE, "--until %s would pass the limit of %d rows",
                        until_text, MAX_ROWS);
    }
    predicted->stamps = NEW(arena, const char *, predicted->series.rows);
    if (given->censored)
        predicted->series.censored = NEW(arena, int8_t, predicted->series.rows * given->outputs);
    if (!series_allocate(arena, &predicted->series, err)) return false;
    for (size_t r = 0; r < given->run_count; r++) {
        Extension extension = extension_of(dataset, given->runs[r], step);
        copy_and_extend(arena, predicted, r, extension, extension_rows(extension, until));
    }
    return arena_ok(arena, err) && series_find_slopes(&predicted->series, err);
}

/* "t = 3.5 in run 'a'" */
static Phrase moment(const DataForecast *predicted, size_t r, size_t row) {
    const Dataset *dataset = &predicted->dataset;
    const char *label = dataset->layout.runs[r].label;
    Phrase phrase;
    snprintf(
        phrase.text, sizeof phrase.text, "%.30s = %.40s%s%.60s%s",
        dataset->clock.column ? dataset->clock.column : "t",
        time_to_text(dataset->layout.times, raw_time(dataset, predicted->series.time[row])).text,
        *label ? " in run '" : "", label, *label ? "'" : "");
    return phrase;
}

static void report_outcomes(const Model *model, const DataForecast *predicted, Monitor *monitor) {
    size_t losses = 0, outsides = 0;
    for (size_t r = 0; r < predicted->series.run_count; r++) {
        const RunOutcome *outcome = predicted->forecast.runs + r;
        if (outcome->lost && losses++ < MOST_RUN_NOTICES)
            notice(
                monitor, "%d of %d members diverged after %s, and are left out of that forecast.",
                outcome->lost, ensemble_size(model), moment(predicted, r, outcome->seen - 1).text);
        if (outcome->outside_column && outsides++ < MOST_RUN_NOTICES)
            notice(monitor,
                   "At %s, '%s' leaves the range of the training data; trust what follows less.",
                   moment(predicted, r, outcome->outside).text, outcome->outside_column);
    }
    if (losses > MOST_RUN_NOTICES)
        notice(monitor, "Members were left out in %zu runs in all.", losses);
    if (outsides > MOST_RUN_NOTICES) notice(monitor, "%zu runs in all leave that range.", outsides);
}

static void report_outliers(Arena *arena, const Model *model, const DataForecast *predicted,
                            Monitor *monitor) {
    const Layout *layout = &predicted->dataset.layout;
    size_t outputs = (size_t)predicted->series.outputs;
    bool *outlying = NEW(arena, bool, layout->rows *outputs);
    for (size_t r = 0; outlying && r < layout->run_count; r++)
        memcpy(outlying + layout->runs[r].begin * outputs,
               predicted->forecast.outliers + predicted->series.runs[r].begin * outputs,
               (layout->runs[r].end - layout->runs[r].begin) * outputs);
    for (int j = 0; outlying && j < (int)outputs; j++)
        announce_outliers(arena, monitor, layout, &model->system, j, outlying);
}

bool predicted_make(Arena *arena, const Model *model, Tables tables, const Options *options,
                    size_t warmup, DataForecast *predicted, Error *err) {
    Monitor monitor = options_monitor(options);
    Executor executor = options_executor(options, &monitor);
    *predicted = (DataForecast){.ahead = (size_t)options->ahead, .level = options->level};
    if (options->ahead && options->states)
        return fail(
            err, ODEFIT_BAD_USAGE,
            "--states smooths over all the rows that are seen, so it cannot go with --ahead");
    if (!model_is_fitted(model))
        return fail(err, ODEFIT_BAD_USAGE,
                    "these are equations, not a fitted model; run 'odefit fit DATA --equations "
                    "FILE' first");
    if (!dataset_for_model(arena, tables, model, options, false, &monitor, &predicted->dataset,
                           err) ||
        !levels_recall(arena, model, &predicted->dataset, err))
        return false;
    predicted->series = predicted->dataset.series;
    const Series *series = &predicted->series;
    if ((options->until && !extend(arena, model, options->until, predicted, err)) ||
        !(options->ahead
              ? forecast_ahead(arena, model, series, max_size(warmup, 1), predicted->ahead,
                               options->level, &executor, &predicted->forecast, err)
              : forecast_series(arena, model, series, warmup, options->level, &executor,
                                &predicted->forecast, err)) ||
        (options->states && !forecast_quantities(arena, model, series, warmup, &executor,
                                                 &predicted->quantities, err)))
        return false;
    report_outliers(arena, model, predicted, &monitor);
    report_outcomes(model, predicted, &monitor);
    return arena_ok(arena, err);
}

bool predicted_check(const DataForecast *predicted, Error *err) {
    for (size_t r = 0; r < predicted->series.run_count; r++) {
        size_t end = predicted->forecast.runs[r].end;
        if (end < predicted->series.runs[r].end)
            return fail(err, ODEFIT_DIVERGED, "the forecast diverged at %s",
                        moment(predicted, r, end).text);
    }
    return true;
}

/* As the user wrote it, unless its table has another unit than the first. */
static Phrase time_in_result(const Layout *layout, const Origin *origin, double number) {
    const TimeColumn *time = layout->times + origin->table;
    Conversion own = time->numbers, first = layout->times->numbers;
    return own.factor == first.factor && own.offset == first.offset
               ? time_as_written(layout->tables.at + origin->table, time, origin->row, number)
               : time_to_text(layout->times, number);
}

/* For each row of the series, its row in the result: the tables' rows in their own order, and then
 * the added ones. Also writes the times and runs as the user wrote them. */
static size_t *place_rows(const DataForecast *predicted, Result *result) {
    const Layout *layout = &predicted->dataset.layout;
    const Table *table = layout->tables.at;
    int time_column = layout->times->column, run_column = layout->run_columns[0];
    bool has_runs = run_column >= 0 || layout->tables.count > 1;
    const char **times =
        result_add_texts(result, time_column < 0 ? "t" : table->columns[time_column].header);
    const char **runs =
        has_runs
            ? result_add_texts(result, run_column < 0 ? "run" : table->columns[run_column].header)
            : nullptr;
    double *numbers = NEW(&result->arena, double, result->rows);
    size_t *places = NEW(&result->arena, size_t, result->rows), added = layout->rows, before = 0,
           index = 0;
    Pool pool = {.arena = &result->arena};
    if (result->arena.failed) return nullptr;
    result->columns->numbers = numbers;
    for (size_t r = 0; r < layout->run_count; r++) {
        Run run = predicted->series.runs[r];
        const Origin *origin = layout->origins + layout->runs[r].begin;
        const char *label = pool_copy(&pool, layout->runs[r].label);
        for (; index < origin->table; index++)
            before += layout->tables.at[index].row_count;
        for (size_t row = run.begin; row < run.end; row++, origin++) {
            const char *stamp = predicted->stamps ? predicted->stamps[row] : nullptr;
            size_t place = places[row] = stamp ? added++ : before + origin->row;
            numbers[place] = convert(layout->times->numbers,
                                     predicted->series.epoch + predicted->series.time[row]);
            times[place] = pool_copy(
                &pool, stamp ? stamp : time_in_result(layout, origin, numbers[place]).text);
            if (runs) runs[place] = label;
        }
    }
    return places;
}

static const char *const SUFFIXES[] = {"", "_lo", "_hi"};

/* These bands are of the quantity itself, with no measurement's noise. */
static void add_quantities(Result *result, const Model *model, const DataForecast *predicted,
                           const size_t *places) {
    size_t count = (size_t)quantity_count(&model->system);
    double z = normal_half_width(predicted->level);
    for (size_t c = 0; c < 3 * count; c++) {
        Unmeasured quantity = quantity_at(&model->system, (int)c / 3);
        Bounds bounds =
            quantity.state == NONE ? UNBOUNDED : model->system.states[quantity.state].bounds;
        double *cells = result_add_numbers(
            result, result_distinct_name(
                        result, (Names){},
                        text_format(&result->arena, "%s%s", quantity.name, SUFFIXES[c % 3])));
        double side = c % 3 == 1 ? -z : c % 3 ? z : 0;
        for (size_t row = 0, at = c / 3; cells && row < result->rows; row++, at += count)
            cells[places[row]] = clamp(predicted->quantities.values[at] +
                                           side * sqrt(predicted->quantities.variances[at]),
                                       bounds.low, bounds.high);
    }
}

/* The forecast's arrays are freed as the result takes their place, as each may be very large. */
static void add_outputs(Arena *arena, Result *result, const System *system, DataForecast *predicted,
                        const size_t *places) {
    double **parts[] = {&predicted->forecast.mean, &predicted->forecast.low,
                        &predicted->forecast.high};
    size_t first = result->column_count;
    Names outputs = {};
    for (int j = 0; j < system->output_count; j++)
        names_add(&result->arena, &outputs, system->outputs[j].name);
    for (int c = 0; c < 3 * system->output_count; c++) {
        const char *name =
            text_format(&result->arena, "%s%s", system->outputs[c / 3].name, SUFFIXES[c % 3]);
        result_add_blank(result, c % 3 ? result_distinct_name(result, outputs, name) : name);
    }
    for (int part = 0; part < 3 && !result->arena.failed; part++) {
        for (int j = 0; j < system->output_count; j++) {
            double *cells = result->columns[first + 3 * (size_t)j + part].numbers;
            for (size_t row = 0, at = (size_t)j; row < result->rows;
                 row++, at += system->output_count)
                cells[places[row]] =
                    convert(predicted->dataset.output_units[j], (*parts[part])[at]);
        }
        arena_release(arena, *parts[part]);
        *parts[part] = nullptr;
    }
}

Result *forecast_result(Arena *arena, const Model *model, DataForecast *predicted, Error *err) {
    arena_release(arena, predicted->forecast.deviation);
    arena_release(arena, predicted->series.measured);
    predicted->forecast.deviation = predicted->series.measured = nullptr;
    Result *result = result_new(predicted->series.rows);
    size_t *places = result ? place_rows(predicted, result) : nullptr;
    if (places) add_outputs(arena, result, &model->system, predicted, places);
    if (places && predicted->quantities.values) add_quantities(result, model, predicted, places);
    if (places) arena_release(&result->arena, places);
    return result_checked(result, err);
}

Result *score_result(const Model *model, const DataForecast *predicted, Error *err) {
    const Series *series = &predicted->series;
    Result *result = result_new(series->run_count * series->outputs);
    if (!result) return result_checked(result, err);
    const char **runs = result_add_texts(result, "run"),
               **columns = result_add_texts(result, "column");
    double *cells = result_add_numbers(result, "cells"), *rmse = result_add_numbers(result, "rmse");
    double *nrmse = result_add_numbers(result, "nrmse"),
           *coverage = result_add_numbers(result, "coverage");
    double *repeats = predicted->ahead ? result_add_numbers(result, "last_value_rmse") : nullptr;
    result->rows = 0;
    for (size_t r = 0; !result->arena.failed && r < series->run_count; r++)
        for (int j = 0; j < series->outputs; j++) {
            Score score = forecast_score(&predicted->forecast, series, r, j, predicted->ahead);
            if (!score.cells) continue;
            size_t row = result->rows++;
            runs[row] = text_format(&result->arena, "%s", predicted->dataset.layout.runs[r].label);
            columns[row] = text_format(&result->arena, "%s", model->system.outputs[j].name);
            cells[row] = (double)score.cells;
            rmse[row] = score.rmse * predicted->dataset.output_units[j].factor;
            nrmse[row] = score.nrmse;
            if (repeats)
                repeats[row] = score.persistence * predicted->dataset.output_units[j].factor;
            coverage[row] = score.coverage;
        }
    if (result->rows || result->arena.failed) return result_checked(result, err);
    result_free(result);
    error_set(err, ODEFIT_BAD_DATA,
              "%s: nothing is measured after the warm-up, so there is nothing to score; try a "
              "shorter --warmup",
              predicted->dataset.layout.tables.at->path);
    return nullptr;
}
