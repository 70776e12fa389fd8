#include "report/residuals.h"

#include "report/correlogram.h"

/* A residual that is larger than this many standard deviations is drawn at the edge. */
constexpr double FARTHEST_DRAWN = 6;
/* The chance that a right model fails any of the tests. */
constexpr double FALSE_ALARMS = 0.05;
constexpr int MOST_INPUTS_TESTED = 24;
constexpr int MOST_TESTS_DRAWN = 18;

/* Of one column, over the spread that the model expects there. Censored cells have none. */
typedef struct {
    int output;
    Cells cells;
    size_t *rows;
    double *values;
} Residuals;

static Residuals residuals_of(Arena *arena, const Comparison *fit, int output) {
    const Series *series = fit->series;
    size_t *runs = NEW(arena, size_t, series->rows);
    Residuals own = {
        output, {0, runs}, NEW(arena, size_t, series->rows), NEW(arena, double, series->rows)};
    for (size_t r = 0; !arena->failed && r < series->run_count; r++)
        for (size_t row = series->runs[r].begin; row < series->runs[r].end; row++) {
            size_t cell = row * series->outputs + output;
            double value = (series->measured[cell] - fit->forecast->mean[cell]) /
                           fit->forecast->deviation[cell];
            if (isnan(value) || censored_at(series, row, output)) continue;
            runs[own.cells.count] = r;
            own.rows[own.cells.count] = row;
            own.values[own.cells.count++] = value;
        }
    return own;
}

/* The cells of a column, whose rows are `stride` apart, at the residuals' rows. */
static double *gathered(Arena *arena, const Residuals *own, const double *column, int stride,
                        double shift, Conversion unit) {
    double *values = NEW(arena, double, own->cells.count);
    for (size_t i = 0; values && i < own->cells.count; i++)
        values[i] = convert(unit, column[own->rows[i] * stride] + shift);
    return values;
}

static void add_scatter(Figure *figure, const Comparison *fit, const Residuals *own, Axis axis,
                        const double *x) {
    Arena *arena = figure->arena;
    size_t count = own->cells.count;
    double *near = NEW(arena, double, count), *far = NEW(arena, double, count);
    double z = normal_half_width(fit->level);
    Moments across = {};
    bool any_far = false;
    if (arena->failed || !count) return;
    for (size_t i = 0; i < count; i++) {
        bool is_far = fabs(own->values[i]) > FARTHEST_DRAWN;
        near[i] = is_far ? NAN : own->values[i];
        far[i] = is_far ? copysign(FARTHEST_DRAWN, own->values[i]) : NAN;
        any_far |= is_far;
        moments_add(&across, x[i]);
    }
    const double *edges =
        CLONE(arena, double, ((double[]){across.low, across.high, -z, -z, z, z}), 6);
    if (!edges) return;
    figure_add(figure, (Plot){.title = fit->model->system.outputs[own->output].name,
                              .x = axis,
                              .y.label = "residual / its spread"});
    figure_mark(figure, (Mark){MARK_BAND, BLUE,
                               text_format(arena, "about %g%% should lie here", 100 * fit->level),
                               2, edges, nullptr, edges + 2, edges + 4});
    figure_mark(figure, (Mark){MARK_DOTS, BLACK, "measured \u2212 fit", count, x, near});
    if (any_far)
        figure_mark(figure, (Mark){MARK_DOTS, VERMILION, "farther than drawn", count, x, far});
}

static void add_scatters(Figure *figure, const Comparison *fit, const Residuals *own) {
    Arena *arena = figure->arena;
    const Series *series = fit->series;
    add_scatter(figure, fit, own, time_axis(arena, fit),
                gathered(arena, own, series->time, 1, series->epoch, fit->time));
    add_scatter(
        figure, fit, own,
        (Axis){.label = text_format(arena, "predicted %s", output_label(arena, fit, own->output))},
        gathered(arena, own, fit->forecast->mean + own->output, series->outputs, 0,
                 fit->outputs[own->output]));
}

typedef struct {
    const char *column, *input; /* that is nullptr for the column's own past */
    Correlogram found;
} Test;

typedef struct {
    Test *at;
    int count;
} Tests;

static void add_tests(Arena *arena, const Comparison *fit, const Residuals *own, Tests *tests) {
    const System *system = &fit->model->system;
    const char *column = system->outputs[own->output].name;
    Test test = {column, nullptr, autocorrelation(arena, own->cells, own->values)};
    if (test.found.count) (void)PUSH(arena, tests->at, tests->count, test);
    for (int i = 0; i < min_int(system->input_count, MOST_INPUTS_TESTED); i++) {
        const double *input =
            gathered(arena, own, fit->series->input + i, system->input_count, 0, same_unit(""));
        test = (Test){column, system->inputs[i].name,
                      cross_correlation(arena, own->cells, own->values, input)};
        if (test.found.count) (void)PUSH(arena, tests->at, tests->count, test);
    }
}

static void add_correlogram(Figure *figure, const Test *test, double level) {
    Arena *arena = figure->arena;
    const Correlogram *found = &test->found;
    double *low = NEW(arena, double, found->count), *high = NEW(arena, double, found->count);
    if (arena->failed) return;
    for (size_t k = 0; k < found->count; k++)
        low[k] = -(high[k] = normal_half_width(level) * found->errors[k]);
    figure_add(figure, (Plot){.title = text_format(arena, "%s with %s", test->column,
                                                   test->input ? test->input : "its past"),
                              .x.label = "lag, in measurements",
                              .y.label = "correlation"});
    figure_mark(figure, (Mark){MARK_BAND, BLUE, text_format(arena, "%g%% by chance", 100 * level),
                               found->count, found->lags, nullptr, low, high});
    figure_mark(figure, (Mark){MARK_DOTS, BLACK, "rank correlation of the residuals", found->count,
                               found->lags, found->values});
}

static bool fails(Tests tests, const Test *test) {
    return test->found.p_value < FALSE_ALARMS / tests.count;
}

static void page_test_table(Text *page, Tests tests) {
    Result *table = result_new((size_t)tests.count);
    if (table) {
        const char **columns = result_add_texts(table, "residuals of"),
                   **others = result_add_texts(table, "with");
        double *lags = result_add_numbers(table, "at lag"),
               *values = result_add_numbers(table, "correlation"),
               *chances = result_add_numbers(table, "p-value");
        const char **findings = result_add_texts(table, "finding");
        for (int i = 0; !table->arena.failed && i < tests.count; i++) {
            const Test *test = tests.at + i;
            columns[i] = test->column;
            others[i] = test->input ? test->input : "their past";
            lags[i] = test->found.lags[test->found.tested];
            values[i] = rounded(test->found.values[test->found.tested], 2);
            chances[i] = rounded(test->found.p_value, 2);
            findings[i] = fails(tests, test) ? "\u26a0 correlated" : "passes";
        }
    }
    page_table(page, table);
}

static void page_tests(Text *page, Tests tests, double level) {
    Figure figure = {.arena = page->arena, .columns = (int)clamp(tests.count, 2, 3)};
    bool past = false, inputs = false;
    for (int i = 0; i < tests.count; i++) {
        *(tests.at[i].input ? &inputs : &past) |= fails(tests, tests.at + i);
        if (i < MOST_TESTS_DRAWN) add_correlogram(&figure, tests.at + i, level);
    }
    page_heading(page, "Tests of the residuals");
    if (past)
        page_paragraph(page, "Neighbouring residuals agree: the model misses some dynamics or a "
                             "disturbance, or the sensor's error is slow. That matters little if "
                             "they are small beside the data.");
    if (inputs)
        page_paragraph(page,
                       "An input still explains part of the residuals: the model misses some of "
                       "its effect, such as a delay or a nonlinearity. Under feedback, a right "
                       "model can fail this too.");
    if (!past && !inputs) page_paragraph(page, "No test tells the residuals from white noise.");
    page_test_table(page, tests);
    figure_write(page, &figure);
}

void page_residuals(Text *page, const Comparison *fit) {
    Figure figure = {.arena = page->arena, .columns = 2};
    Tests tests = {};
    for (int j = 0; j < min_int(fit->series->outputs, MOST_COLUMNS_DRAWN); j++) {
        Residuals own = residuals_of(page->arena, fit, j);
        add_scatters(&figure, fit, &own);
        add_tests(page->arena, fit, &own, &tests);
    }
    page_heading(page, "Residuals");
    page_paragraph(page, "A trend means that the equations miss something. A spread that changes "
                         "along the prediction calls for another law of the noise.");
    figure_write(page, &figure);
    if (tests.count) page_tests(page, tests, fit->level);
}
