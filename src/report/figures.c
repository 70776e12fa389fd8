#include "report/figures.h"

constexpr int MOST_PHASE_POINTS = 1400;
constexpr int MOST_CURVES = 10;

static const char *with_unit(Arena *arena, const char *name, const char *unit) {
    return *unit ? text_format(arena, "%s (%s)", name, unit) : name;
}

static const char *output_label(Arena *arena, const Comparison *comparison, int output) {
    return with_unit(arena, comparison->model->system.outputs[output].name,
                     comparison->outputs[output].unit);
}

static Plot time_plot(Arena *arena, const Comparison *comparison, Run run, const char *label) {
    const Clock *clock = &comparison->model->roles.clock;
    return (Plot){.title = *run.label ? text_format(arena, "Run %s", run.label) : nullptr,
                  .x = {with_unit(arena, clock->column ? clock->column : "t",
                                  clock->dated                 ? ""
                                  : converts(comparison->time) ? comparison->time.unit
                                                               : clock->unit),
                        .clock = clock},
                  .y.label = label};
}

/* One column of a (rows, outputs) array, over a run. */
static double *along(Arena *arena, const Comparison *comparison, const double *cells, Run run,
                     int output) {
    size_t outputs = (size_t)comparison->series->outputs;
    return strided(arena, cells + run.begin * outputs + output, run.end - run.begin, outputs, 0);
}

/* With `centred`, everything is drawn as a distance from the forecast. */
static void add_comparison(Figure *figure, const Comparison *comparison, size_t r, int output,
                           bool centred) {
    Arena *arena = figure->arena;
    const Series *series = comparison->series;
    Run run = series->runs[r];
    size_t rows = run.end - run.begin, seen = comparison->forecast->runs[r].seen;
    double *time = strided(arena, series->time + run.begin, rows, 1, series->epoch);
    double *data = along(arena, comparison, series->measured, run, output),
           *mean = along(arena, comparison, comparison->forecast->mean, run, output);
    double *low = along(arena, comparison, comparison->forecast->low, run, output),
           *high = along(arena, comparison, comparison->forecast->high, run, output);
    if (arena->failed) return;

    size_t measured = 0;
    for (size_t i = 0; i < rows; i++) {
        Conversion unit = comparison->outputs[output];
        double origin = centred ? convert(unit, mean[i]) : 0;
        measured += !isnan(data[i]);
        high[i] = convert(unit, high[i]) - origin;
        low[i] = convert(unit, low[i]) - origin;
        data[i] = convert(unit, data[i]) - origin;
        mean[i] = convert(unit, mean[i]);
        time[i] = convert(comparison->time, time[i]);
    }
    const char *label = output_label(arena, comparison, output);
    Plot plot = time_plot(arena, comparison, run,
                          centred ? text_format(arena, "error in %s", label) : label);
    if (seen < run.end) plot.divider = time + (seen - 1 - run.begin);
    figure_add(figure, plot);
    figure_mark(figure,
                (Mark){MARK_BAND, BLUE, text_format(arena, "%g%% band", 100 * comparison->level),
                       rows, time, nullptr, low, high, !centred});
    figure_mark(figure, (Mark){MARK_DOTS, BLACK, centred ? "measured \u2212 forecast" : "measured",
                               rows, time, data, .loose = false});
    if (!centred)
        figure_mark(figure, (Mark){MARK_LINE, BLUE, "forecast", rows, time, mean,
                                   .loose = 2 * measured > rows});
}

static Figure comparisons(Arena *arena, const Comparison *comparison, bool centred) {
    size_t runs = min_size(comparison->series->run_count, MOST_RUNS_DRAWN);
    Figure figure = {.arena = arena, .columns = (int)runs};
    for (int j = 0; j < min_int(comparison->series->outputs, MOST_COLUMNS_DRAWN); j++)
        for (size_t r = 0; r < runs; r++)
            add_comparison(&figure, comparison, r, j, centred);
    return figure;
}

Figure forecast_figure(Arena *arena, const Comparison *comparison) {
    return comparisons(arena, comparison, false);
}

Figure residual_figure(Arena *arena, const Comparison *comparison) {
    return comparisons(arena, comparison, true);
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

/* A lone column is drawn against its own past. */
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
    figure_add(figure, plot);
    for (int model = 0; model <= 1; model++) {
        const double *first = sources[model] + run.begin * outputs;
        figure_mark(figure,
                    (Mark){model ? MARK_LINE : MARK_DOTS, model ? BLUE : BLACK,
                           model ? "forecast" : "measured", count,
                           strided(arena, first + across, count, stride * outputs, 0),
                           strided(arena, first + lag * outputs + up, count, stride * outputs, 0),
                           .loose = model});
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
