#include "commands/report.h"

#include "commands/fit.h"
#include "report/figures.h"
#include "report/findings.h"
#include "report/show.h"

/* A run is drawn for this many of the horizons that the fit was judged over. */
constexpr double HORIZONS_DRAWN = 4;

/* A few runs from across the data, each cut to a length that can be read. */
static Series excerpt(const Model *model, const Series *series, Run runs[MOST_RUNS_DRAWN]) {
    Series part = *series;
    part.runs = runs;
    part.run_count = min_size(series->run_count, MOST_RUNS_DRAWN);
    for (size_t r = 0; r < part.run_count; r++) {
        Run run = runs[r] = series->runs[r * series->run_count / part.run_count];
        double until = series->time[run.begin] + HORIZONS_DRAWN * model->findings.horizon;
        while (runs[r].end > run.begin + 2 * (size_t)model->starting.warmup + 20 &&
               series->time[runs[r].end - 1] > until)
            runs[r].end--;
    }
    return part;
}

[[nodiscard]] static bool write_figures(Text *page, const Model *model, const Dataset *dataset,
                                        const Options *options, Error *err) {
    Arena *arena = page->arena;
    const Series *whole = &dataset->series;
    Monitor quiet = {};
    Executor executor = options_executor(options, &quiet);
    Run runs[MOST_RUNS_DRAWN];
    Series series = excerpt(model, whole, runs);
    Forecast forecast;
    if (!forecast_series(arena, model, &series, (size_t)model->starting.warmup, options->level,
                         &executor, &forecast, err))
        return false;
    Comparison comparison = {model,
                             &series,
                             &forecast,
                             options->level,
                             dataset->layout.times->numbers,
                             dataset->output_units};
    const Figure figures[] = {forecast_figure(arena, &comparison), phase_figure(arena, &comparison),
                              residual_figure(arena, &comparison), loss_figure(arena, model)};
    const char *const headings[] = {"Data and forecast", "Phase portrait", "Residuals",
                                    "Loss in training"};
    for (int i = 0; i < COUNT_OF(figures); i++) {
        page_heading(page, headings[i]);
        if (!i)
            page_paragraph(page,
                           "The model sees %s of each run, and then runs freely. Shown: %zu of %s "
                           "of the training data, and %d of %s.",
                           counted((size_t)model->starting.warmup, "row").text, series.run_count,
                           counted(whole->run_count, "run").text,
                           min_int(series.outputs, MOST_COLUMNS_DRAWN),
                           counted((size_t)series.outputs, "column").text);
        if (i == COUNT_OF(figures) - 1)
            page_paragraph(page, "The loss steps up where training moves on to longer windows, or "
                                 "to more of the data.");
        figure_write(page, figures + i);
    }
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
        (!isnan(linear_score) || score_linear_model(&dataset, options, model, &linear_score, err));
    if (ok) {
        page_verdict(&page, model, linear_score);
        page_heading(&page, "Equations");
        page_code(&page, equations);
        ok = write_figures(&page, model, &dataset, options, err);
        page_candidates(&page, &model->findings);
        write_provenance(&page, model, tables, options);
    }
    ok = ok && page_save(&page, path, err);
    arena_free(&arena);
    return ok;
}
