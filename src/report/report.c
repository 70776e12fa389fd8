#include "report/report.h"

#include "fit/fit.h"
#include "report/figures.h"
#include "report/page.h"
#include "report/show.h"

/* A run is drawn for this many of the horizons that the fit was judged over. */
constexpr double HORIZONS_DRAWN = 4;

static Figure outlook_figure(Arena *arena, const Model *model, const Outlook *outlook,
                             const Options *options) {
    return forecast_figure(arena, &(Scene){model, &outlook->series, &outlook->forecast,
                                           options->level, outlook->dataset.layout.times->numbers,
                                           outlook->dataset.output_units});
}

bool forecast_plot_save(const Model *model, const Outlook *outlook, const Options *options,
                        Error *err) {
    Arena arena = {};
    Text svg = {.arena = &arena};
    Monitor monitor = options_monitor(options);
    Figure figure = outlook_figure(&arena, model, outlook, options);
    figure_write(&svg, &figure);
    if (outlook->series.run_count > MOST_RUNS_DRAWN || outlook->series.outputs > MOST_COLUMNS_DRAWN)
        notice(&monitor, "The plot shows at most the first %d runs and %d columns.",
               MOST_RUNS_DRAWN, MOST_COLUMNS_DRAWN);
    bool ok = arena_ok(&arena, err) && file_write_text(options->plot, text_string(&svg), err);
    arena_free(&arena);
    return ok;
}

bool model_plot(const Model *model, Tables tables, const Options *options, FILE *stream,
                Error *err) {
    Arena arena = {};
    Text svg = {.arena = &arena};
    Outlook outlook;
    bool ok = !tables.count || outlook_make(&arena, model, tables, options,
                                            scoring_warmup(model, options), &outlook, err);
    if (ok) {
        Figure figure = tables.count ? outlook_figure(&arena, model, &outlook, options)
                                     : loss_figure(&arena, model);
        figure_write(&svg, &figure);
    }
    if ((ok = ok && arena_ok(&arena, err))) fputs(text_string(&svg), stream);
    arena_free(&arena);
    return ok;
}

static const char *compared(Arena *arena, double score, double other, const char *name) {
    double ratio = other / score;
    if (isnan(ratio)) return "";
    if (isinf(other)) return text_format(arena, " %s diverges.", name);
    const char *how = ratio >= 1.1   ? text_format(arena, "%.3g times as much", ratio)
                      : ratio > 0.91 ? "about the same"
                                     : "less than this model";
    return text_format(arena, " %s is off by %.3g%%, %s.", name, 100 * other, how);
}

static void write_verdict(Text *page, const Model *model, double linear_score) {
    const Findings *findings = &model->findings;
    const Clock *clock = &model->roles.clock;
    double score = findings->score;
    const char *verdict = !(score < NO_BETTER_THAN_THE_MEAN * findings->constant_score)
                              ? "no better than the mean"
                          : score < 0.01 ? "almost exactly"
                          : score < 0.15 ? "well"
                          : score < 0.5  ? "fairly well"
                                         : "only roughly";
    text_add(page, "<p><strong>This model forecasts %s data %s.</strong></p>\n",
             findings->held_out ? "held-out" : "its training", verdict);
    page_paragraph(page,
                   "Running freely for up to %.3g %s, it is off by %.3g%% of the columns' standard "
                   "deviation.%s%s",
                   findings->horizon, *clock->unit ? clock->unit : "units of time", 100 * score,
                   compared(page->arena, score, findings->constant_score, "A constant forecast"),
                   compared(page->arena, score, linear_score, "The best linear model"));
    if (!findings->held_out)
        page_paragraph(page, "No rows were held out, because the options fixed the training or the "
                             "data are few. Check the model on other data with 'odefit score'.");
}

static void write_candidates(Text *page, const Findings *findings) {
    if (findings->candidate_count < 2) return;
    page_heading(page, "Candidates");
    page_paragraph(page, "Each ran freely over the same rows. The simplest that no other beat "
                         "clearly was chosen, and refitted.");
    Result *table = result_new((size_t)findings->candidate_count);
    if (table) {
        const char **names = result_add_texts(table, "candidate");
        double *sizes = result_add_numbers(table, "numbers fitted"),
               *scores = result_add_numbers(table, "error / standard deviation");
        for (int i = 0; !table->arena.failed && i < findings->candidate_count; i++) {
            const Verdict *verdict = findings->candidates + i;
            names[i] = verdict->chosen
                           ? text_format(&table->arena, "%s \u2190 chosen", verdict->name)
                           : verdict->name;
            sizes[i] = verdict->size;
            scores[i] = verdict->score;
        }
    }
    page_table(page, table);
}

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
    if (!forecast_series(arena, model, &series, (size_t)model->starting.warmup, &executor,
                         &forecast, err))
        return false;
    Scene scene = {model,
                   &series,
                   &forecast,
                   options->level,
                   dataset->layout.times->numbers,
                   dataset->output_units};
    const Figure figures[] = {forecast_figure(arena, &scene), phase_figure(arena, &scene),
                              residual_figure(arena, &scene), loss_figure(arena, model)};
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
    return (series->outputs == model->equations.output_count &&
            series->inputs == model->equations.input_count) ||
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
        write_verdict(&page, model, linear_score);
        page_heading(&page, "Equations");
        page_code(&page, equations);
        ok = write_figures(&page, model, &dataset, options, err);
        write_candidates(&page, &model->findings);
        write_provenance(&page, model, tables, options);
    }
    ok = ok && page_save(&page, path, err);
    arena_free(&arena);
    return ok;
}
