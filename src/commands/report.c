#include "commands/report.h"

#include "commands/fit.h"
#include "commands/levels.h"
#include "infer/estimates.h"
#include "report/excerpt.h"
#include "report/figures.h"
#include "report/findings.h"
#include "report/nets.h"
#include "report/profiles.h"
#include "report/residuals.h"
#include "report/responses.h"
#include "report/show.h"

/* A forecast is drawn for this many of the horizons that the fit was judged over. */
constexpr size_t HORIZONS_DRAWN = 4;
/* The residuals come from about this many rows, of up to this many runs. */
constexpr size_t ROWS_CHECKED = 10'000;
constexpr size_t RUNS_CHECKED = 100;
constexpr size_t ROWS_OF_A_SMOOTH_LINE = 100;

typedef struct {
    Text *page;
    const Model *model;
    const Dataset *dataset;
    const Options *options;
} Report;

/* Of runs from across the data, up to `rows` of each. */
static Spans first_rows(const Report *self, size_t runs, size_t rows) {
    Arena *arena = self->page->arena;
    Spans spans = spans_sample(arena, spans_of_runs(arena, &self->dataset->series), runs);
    for (Span *span = spans.at; span != spans.at + spans.count; span++)
        span->end = min_size(span->end, span->begin + rows);
    return spans;
}

static size_t rows_in_horizon(const Model *model) {
    return (size_t)fmin(model->findings.horizon / model->roles.step + 1, ROWS_CHECKED);
}

/* A filter's path follows every row that it sees, so its fit is its predictions of the next. */
[[nodiscard]] static bool compare(const Report *self, const Model *model, const Series *series,
                                  size_t warmup, Comparison *comparison, Error *err) {
    Arena *arena = self->page->arena;
    Monitor quiet = {};
    Executor executor = options_executor(self->options, &quiet);
    Forecast *forecast = NEW(arena, Forecast, 1);
    *comparison = (Comparison){self->model,
                               series,
                               forecast,
                               self->options->level,
                               self->dataset->layout.times->numbers,
                               self->dataset->output_units,
                               self->dataset->input_units};
    if (!arena_ok(arena, err)) return false;
    if (model->starting.filtered && warmup == SEE_EVERYTHING)
        return forecast_ahead(arena, model, series, 1, 1, comparison->level, &executor, forecast,
                              err);
    return forecast_series(arena, model, series, warmup, comparison->level, &executor, forecast,
                           err);
}

/* Unless it has no plots. `caption` may be nullptr. */
static void write_section(Text *page, const char *heading, const char *caption, Figure figure) {
    if (!figure.count) return;
    page_heading(page, heading);
    if (caption) page_paragraph(page, "%s", caption);
    figure_write(page, &figure);
}

/* A sentence after another, if any runs or columns are left out. */
static const char *shown(const Report *self, size_t runs) {
    const Series *whole = &self->dataset->series;
    Text text = {.arena = self->page->arena};
    if (runs < whole->run_count)
        text_add(&text, " Shown are %zu of the %zu runs.", runs, whole->run_count);
    if (whole->outputs > MOST_COLUMNS_DRAWN)
        text_add(&text, " Shown are %d of the %d columns.", MOST_COLUMNS_DRAWN, whole->outputs);
    return text_string(&text);
}

[[nodiscard]] static bool write_forecasts(const Report *self, Error *err) {
    Arena *arena = self->page->arena;
    const Model *model = self->model;
    size_t warmup = (size_t)model->starting.warmup;
    size_t rows = max_size(HORIZONS_DRAWN * rows_in_horizon(model), 2 * warmup + 20);
    Series series = series_excerpt(arena, &model->system, &self->dataset->series,
                                   first_rows(self, MOST_RUNS_DRAWN, rows), 0);
    Comparison ahead;
    if (!compare(self, model, &series, warmup, &ahead, err)) return false;
    write_section(self->page, "Data and forecast",
                  text_format(arena, "The model sees %s of each run, and then runs freely.%s",
                              counted(warmup, "row").text, shown(self, series.run_count)),
                  forecast_figure(arena, &ahead));
    write_section(self->page, "Inputs", nullptr, input_figure(arena, &ahead));
    write_section(self->page, "Phase portrait", nullptr, phase_figure(arena, &ahead));
    return true;
}

static const char *kind_of_fit(Arena *arena, Starting starting) {
    if (starting.filtered) return "The filter's prediction of each row, from those before it.";
    return text_format(
        arena, "The model's path through each %s, with all its rows seen.",
        starting.from_first_row ? "run" : text_format(arena, "stretch of %d rows", starting.rows));
}

/* A start that is fitted to few rows would take up their residuals, so each serves a horizon. */
[[nodiscard]] static bool write_fits(const Report *self, Error *err) {
    Arena *arena = self->page->arena;
    const Series *whole = &self->dataset->series;
    Model model = *self->model;
    size_t runs = min_size(whole->run_count, RUNS_CHECKED);
    Spans spans = first_rows(self, runs, ROWS_CHECKED / runs);
    model.starting.rows = max_int(model.starting.rows, (int)rows_in_horizon(&model));
    model.starting.from_first_row |= spans_longest(spans) <= (size_t)model.starting.rows;
    bool smooth = model.starting.from_first_row && model.architecture.solver != SOLVER_EULER &&
                  !model.starting.filtered;
    Series series =
        series_excerpt(arena, &model.system, whole, spans, smooth ? ROWS_OF_A_SMOOTH_LINE : 0);
    Comparison fit;
    if (!compare(self, &model, &series, SEE_EVERYTHING, &fit, err)) return false;
    const char *part =
        spans_rows(spans) < whole->rows
            ? text_format(arena, " The residuals below are those of %zu of the %zu rows.",
                          spans_rows(spans), whole->rows)
            : "";
    write_section(self->page, "Each run's fit",
                  text_format(arena, "%s%s%s", kind_of_fit(arena, model.starting),
                              shown(self, fits_drawn(&series)), part),
                  fit_figure(arena, &fit));
    page_residuals(self->page, &fit);
    return true;
}

[[nodiscard]] static bool write_responses(const Report *self, Error *err) {
    Monitor quiet = {};
    Executor executor = options_executor(self->options, &quiet);
    Analysis analysis;
    if (!has_responses(self->model)) return true;
    if (!analyze_ensemble(
            self->page->arena, self->model,
            (AnalysisSettings){self->model->best, .executor = &executor, .skips_exponents = true},
            &analysis, err))
        return false;
    page_responses(self->page, &analysis);
    return true;
}

[[nodiscard]] static bool write_networks(const Report *self, Error *err) {
    Figure figure;
    if (!net_figure(self->page->arena, self->model, &self->dataset->series,
                    first_rows(self, RUNS_CHECKED, ROWS_CHECKED), &figure, err))
        return false;
    write_section(self->page, "What the network does",
                  "Each curve moves one argument, from a point in the middle of the data. The dots "
                  "show where the data lie: beyond them the network is a guess.",
                  figure);
    return true;
}

[[nodiscard]] static bool write_figures(const Report *self, Error *err) {
    Arena *arena = self->page->arena;
    if (!write_forecasts(self, err) || !write_fits(self, err) || !write_networks(self, err) ||
        !write_responses(self, err))
        return false;
    write_section(
        self->page, "Likelihood profiles",
        "How far the log-likelihood falls as one param is moved and the others are refitted. "
        "A side that stays under the line is not bounded by the data.",
        profile_figure(arena, self->model));
    if (!self->model->inference.intervals)
        write_section(
            self->page, "Loss in training",
            "The loss steps up where training moves on to longer windows, or to more of the data.",
            loss_figure(arena, self->model));
    return true;
}

static void write_provenance(Text *page, const Model *model, Tables tables,
                             const Options *options) {
    Text command = {.arena = page->arena};
    text_add(&command, "odefit fit");
    for (size_t i = 0; i < tables.count; i++)
        text_add(&command, " %s", shell_word(page->arena, tables.at[i].path));
    text_add(&command, "%s", options_as_words(page->arena, options));
    page_heading(page, "How it was made");
    page_code(page, text_string(&command));
    page_paragraph(page, "odefit %s, seed %d, %s. Trained by %s.", odefit_version(),
                   model->findings.seed, counted((size_t)ensemble_size(model), "member").text,
                   model->findings.method);
}

[[nodiscard]] static bool check_same_columns(const Model *model, const Series *series, Error *err) {
    return (series->outputs == model->system.output_count &&
            series->inputs == model->system.input_count) ||
           fail(err, ODEFIT_BAD_USAGE,
                "a report needs the data and options that the model was fitted with");
}

bool report_save(const Model *model, Tables tables, const Options *options, const char *path,
                 Error *err) {
    Arena arena = {};
    Monitor quiet = {};
    Dataset dataset;
    double linear_score = model->findings.linear_score;
    Text page = page_begin(&arena, text_format(&arena, "A model of %s", basename(tables.at->path)));
    const char *equations = show_equations(&arena, model, model->members + model->best, err);
    bool ok =
        equations && dataset_for_training(&arena, tables, options, &quiet, &dataset, err) &&
        check_same_columns(model, &dataset.series, err) &&
        levels_recall(&arena, model, &dataset, err) &&
        (!isnan(linear_score) || score_linear_model(&dataset, options, model, &linear_score, err));
    if (ok) {
        page_verdict(&page, model, linear_score);
        page_heading(&page, "Equations");
        page_code(&page, equations);
        ok = write_figures(&(Report){&page, model, &dataset, options}, err);
        page_candidates(&page, &model->findings);
        write_provenance(&page, model, tables, options);
    }
    ok = ok && page_save(&page, path, err);
    arena_free(&arena);
    return ok;
}
