#include "report/figures.h"

constexpr int MOST_PHASE_POINTS = 1400;
constexpr int MOST_CURVES = 10;

static const char FORECAST[] = "forecast";

const char *with_unit(Arena *arena, const char *name, const char *unit) {
    return *unit ? text_format(arena, "%s (%s)", name, unit) : name;
}

const char *output_label(Arena *arena, const Comparison *comparison, int output) {
    return with_unit(arena, comparison->model->system.outputs[output].name,
                     comparison->outputs[output].unit);
}

Axis time_axis(Arena *arena, const Comparison *comparison) {
    const Clock *clock = &comparison->model->roles.clock;
    const char *unit = clock->dated                 ? ""
                       : converts(comparison->time) ? comparison->time.unit
                                                    : clock->unit;
    return (Axis){with_unit(arena, clock->column ? clock->column : "t", unit), .clock = clock};
}

static Plot time_plot(Arena *arena, const Comparison *comparison, Run run, const char *label) {
    return (Plot){.title = *run.label ? text_format(arena, "Run %s", run.label) : nullptr,
                  .x = time_axis(arena, comparison),
                  .y.label = label};
}

static double *converted(double *values, size_t count, Conversion unit) {
    for (size_t i = 0; values && i < count; i++)
        values[i] = convert(unit, values[i]);
    return values;
}

static double *times_of(Arena *arena, const Comparison *comparison, Run run) {
    size_t rows = run.end - run.begin;
    return converted(
        strided(arena, comparison->series->time + run.begin, rows, 1, comparison->series->epoch),
        rows, comparison->time);
}

/* One column of a (rows, outputs) array, over a run. */
static double *along(Arena *arena, const Comparison *comparison, const double *cells, Run run,
                     int output) {
    size_t outputs = (size_t)comparison->series->outputs;
    return converted(
        strided(arena, cells + run.begin * outputs + output, run.end - run.begin, outputs, 0),
        run.end - run.begin, comparison->outputs[output]);
}

/* `name` is that of the model's line. */
static void add_comparison(Figure *figure, const Comparison *comparison, size_t r, int output,
                           const char *name) {
    Arena *arena = figure->arena;
    const Forecast *forecast = comparison->forecast;
    Run run = comparison->series->runs[r];
    size_t rows = run.end - run.begin, seen = forecast->runs[r].seen, measured = 0, censored = 0;
    double *time = times_of(arena, comparison, run), *limits = NEW(arena, double, rows),
           *data = along(arena, comparison, comparison->series->measured, run, output);
    if (arena->failed) return;
    for (size_t i = 0; i < rows; i++) {
        bool limited = censored_at(comparison->series, run.begin + i, output);
        measured += !isnan(data[i]);
        censored += limited;
        limits[i] = limited ? data[i] : NAN;
        if (limited) data[i] = NAN;
    }
    Plot plot = time_plot(arena, comparison, run, output_label(arena, comparison, output));
    if (seen < run.end && name == FORECAST) plot.divider = time + (seen - 1 - run.begin);
    figure_add(figure, plot);
    figure_mark(figure,
                (Mark){MARK_BAND, BLUE, text_format(arena, "%g%% band", 100 * comparison->level),
                       rows, time, nullptr, along(arena, comparison, forecast->low, run, output),
                       along(arena, comparison, forecast->high, run, output), .loose = true});
    figure_mark(figure, (Mark){MARK_DOTS, BLACK, "measured", rows, time, data});
    if (censored)
        figure_mark(figure, (Mark){MARK_DOTS, ORANGE, "only a limit", rows, time, limits});
    figure_mark(figure, (Mark){MARK_LINE, BLUE, name, rows, time,
                               along(arena, comparison, forecast->mean, run, output),
                               .loose = 2 * measured > rows});
}

static Figure comparisons(Arena *arena, const Comparison *comparison, size_t runs,
                          const char *name) {
    Figure figure = {.arena = arena, .columns = (int)min_size(runs, MOST_RUNS_DRAWN)};
    for (int j = 0; j < min_int(comparison->series->outputs, MOST_COLUMNS_DRAWN); j++)
        for (size_t r = 0; r < runs; r++)
            add_comparison(&figure, comparison, r, j, name);
    return figure;
}

Figure forecast_figure(Arena *arena, const Comparison *comparison) {
    return comparisons(arena, comparison, min_size(comparison->series->run_count, MOST_RUNS_DRAWN),
                       FORECAST);
}

size_t fits_drawn(const Series *series) {
    return min_size(series->run_count,
                    (size_t)(MOST_FITS_DRAWN / min_int(series->outputs, MOST_COLUMNS_DRAWN)));
}

Figure fit_figure(Arena *arena, const Comparison *comparison) {
    return comparisons(arena, comparison, fits_drawn(comparison->series), "fit");
}

/* A held input is drawn as stairs: each row has a second point, at the next row's time. */
static void add_input(Figure *figure, const Comparison *comparison, Run run, int input) {
    Arena *arena = figure->arena;
    const Input *own = comparison->model->system.inputs + input;
    size_t rows = run.end - run.begin, each = own->interpolation == INPUT_HELD ? 2 : 1;
    const double *time = times_of(arena, comparison, run);
    double *x = NEW(arena, double, (each * rows)), *y = NEW(arena, double, (each * rows));
    for (size_t i = 0; !arena->failed && i < each * rows; i++) {
        x[i] = time[min_size(i / each + i % each, rows - 1)];
        y[i] = convert(comparison->inputs[input],
                       input_at(comparison->series, run.begin + i / each)[input]);
    }
    figure_add(figure, time_plot(arena, comparison, run,
                                 with_unit(arena, own->name, comparison->inputs[input].unit)));
    figure_mark(figure, (Mark){MARK_LINE, GREEN, "input", each * rows, x, y});
}

Figure input_figure(Arena *arena, const Comparison *comparison) {
    const Series *series = comparison->series;
    size_t runs = min_size(series->run_count, MOST_RUNS_DRAWN);
    Figure figure = {.arena = arena, .columns = (int)runs};
    for (int i = 0, drawn = 0; i < series->inputs && drawn < MOST_COLUMNS_DRAWN; i++) {
        if (comparison->model->roles.covariates[i]) continue;
        drawn++;
        for (size_t r = 0; r < runs; r++)
            add_input(&figure, comparison, series->runs[r], i);
    }
    return figure;
}

/* Rows over which the forecast moves by about its own spread. */
static size_t embedding_lag(const double *values, size_t rows) {
    Moments all = {};
    for (size_t i = 0; i < rows; i++)
        moments_add(&all, values[i]);
    for (size_t lag = 1;; lag += lag / 2 + 1) {
        Moments changes = {};
        for (size_t i = lag; i < rows; i++)
            moments_add(&changes, values[i] - values[i - lag]);
        if (8 * lag > rows || moments_deviation(&changes) > 0.8 * moments_deviation(&all))
            return lag;
    }
}

/* A lone column is drawn against its own past. With no measured point there is no plot. */
static void add_phase_plot(Figure *figure, const Comparison *comparison, Run run, int across,
                           int up) {
    Arena *arena = figure->arena;
    const double *sources[] = {comparison->series->measured, comparison->forecast->mean};
    const double *forecast = along(arena, comparison, comparison->forecast->mean, run, up);
    size_t rows = run.end - run.begin,
           lag = across == up && forecast ? min_size(embedding_lag(forecast, rows), rows - 1) : 0;
    size_t stride = ceil_div(rows - lag, MOST_PHASE_POINTS), count = ceil_div(rows - lag, stride),
           outputs = (size_t)comparison->series->outputs;
    const char *label = output_label(arena, comparison, across);
    Plot plot = time_plot(arena, comparison, run, output_label(arena, comparison, up));
    plot.x =
        (Axis){.label = lag ? text_format(arena, "%s, %s earlier", label, counted(lag, "row").text)
                            : label};
    for (int model = 0; model <= 1; model++) {
        const double *first = sources[model] + run.begin * outputs;
        double *x = strided(arena, first + across, count, stride * outputs, 0),
               *y = strided(arena, first + lag * outputs + up, count, stride * outputs, 0);
        Mark mark = {model ? MARK_LINE : MARK_DOTS,
                     model ? BLUE : BLACK,
                     model ? FORECAST : "measured",
                     count,
                     converted(x, count, comparison->outputs[across]),
                     converted(y, count, comparison->outputs[up]),
                     .loose = model};
        if (!model && !points_in(&mark)) return;
        if (!model) figure_add(figure, plot);
        figure_mark(figure, mark);
    }
}

Figure phase_figure(Arena *arena, const Comparison *comparison) {
    const Series *series = comparison->series;
    Figure figure = {.arena = arena, .columns = 3};
    for (int pair = 0; pair < (series->outputs > 2 ? 3 : 0); pair++)
        add_phase_plot(&figure, comparison, series->runs[0], pair / 2, (pair + 3) / 2);
    for (size_t r = 0; series->outputs <= 2 && r < min_size(series->run_count, MOST_RUNS_DRAWN);
         r++)
        add_phase_plot(&figure, comparison, series->runs[r], 0, series->outputs - 1);
    return figure;
}

Figure loss_figure(Arena *arena, const Model *model) {
    Figure figure = {.arena = arena, .columns = 2};
    double *points = NEW(arena, double, CURVE_POINTS);
    for (int i = 0; points && i < CURVE_POINTS; i++)
        points[i] = i + 1;
    figure_add(&figure,
               (Plot){.x.label = "recorded step", .y = {"mean squared error", .log = true}});
    for (int m = 0; m < min_int(model->member_count, MOST_CURVES); m++) {
        const Member *member = model->members + m;
        size_t count = (size_t)member->facts->curve_points;
        figure_mark(&figure, (Mark){MARK_LINE, BLUE, "training", count, points, member->train_curve,
                                    .loose = false});
        if (count && !isnan(member->validation_curve[0]))
            figure_mark(&figure, (Mark){MARK_DASHES, ORANGE, "validation", count, points,
                                        member->validation_curve, .loose = false});
    }
    return figure;
}
