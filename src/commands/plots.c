#include "commands/plots.h"

#include "report/figures.h"

static Figure data_figure(Arena *arena, const Model *model, const DataForecast *data,
                          const Options *options) {
    return forecast_figure(arena,
                           &(Comparison){model, &data->series, &data->forecast, options->level,
                                         data->dataset.layout.times->numbers,
                                         data->dataset.output_units, data->dataset.input_units});
}

bool forecast_plot_save(const Model *model, const DataForecast *data, const Options *options,
                        Error *err) {
    Arena arena = {};
    Text svg = {.arena = &arena};
    Monitor monitor = options_monitor(options);
    Figure figure = data_figure(&arena, model, data, options);
    figure_write(&svg, &figure);
    if (data->series.run_count > MOST_RUNS_DRAWN || data->series.outputs > MOST_COLUMNS_DRAWN)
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
    DataForecast data;
    bool ok = !tables.count || predicted_make(&arena, model, tables, options,
                                              scoring_warmup(model, options), &data, err);
    if (ok) {
        Figure figure =
            tables.count ? data_figure(&arena, model, &data, options) : loss_figure(&arena, model);
        figure_write(&svg, &figure);
    }
    if ((ok = ok && arena_ok(&arena, err))) fputs(text_string(&svg), stream);
    arena_free(&arena);
    return ok;
}
