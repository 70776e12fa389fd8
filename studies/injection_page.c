/* The injection study's page, with each kind of figure that its paper has. */
#include "injection.h"

/* Of the moving average that smooths the losses: the weight of the past. */
constexpr double SMOOTHING = 0.2;
constexpr double INTERVAL_LEVEL = 0.68;
constexpr double BAND_LEVEL = 0.95;

static const char *const LAYER_NAMES[] = {"no term", "layer 1", "layer 2", "layer 3"};
static const Colour LAYER_COLOURS[] = {GREY, BLUE, ORANGE, GREEN};

static Moments surviving(const Ensemble *ensemble) {
    Moments errors = {};
    for (int m = 0; m < ensemble->members; m++)
        if (isfinite(ensemble->rfmse[m])) moments_add(&errors, ensemble->rfmse[m]);
    return errors;
}

static double median(Arena *arena, const double *values, int count) {
    double *copy = CLONE(arena, double, values, count);
    return copy ? quantile(copy, (size_t)count, 0.5) : NAN;
}

/* The mean over the members that did not diverge, with an interval from its standard error. */
static void add_summary(Figure *figure, const Experiment *experiment) {
    Arena *arena = figure->arena;
    Names categories = {};
    double best = INFINITY, z = normal_half_width(INTERVAL_LEVEL);
    for (int e = 0; e < experiment->count; e++) {
        const Ensemble *ensemble = experiment->ensembles + e;
        if (surviving(ensemble).count) best = fmin(best, surviving(ensemble).mean);
        if (ensemble->layer <= 1) names_add(arena, &categories, e ? ensemble->term : "none");
    }
    figure_add(figure, (Plot){experiment->system->title,
                              {"injected term", .categories = categories},
                              {"RFMSE / the best", .log = true},
                              .count = 0});
    for (int e = 0; e < experiment->count; e++) {
        int layer = experiment->ensembles[e].layer, category = (e + LAYERS - 1) / LAYERS;
        Moments errors = surviving(experiment->ensembles + e);
        double error =
            errors.count > 1 ? z * moments_deviation(&errors) / sqrt((double)errors.count - 1) : 0;
        const double values[] = {category + (e ? 0.22 * (layer - 2) : 0), errors.mean / best,
                                 fmax(errors.mean - error, errors.low) / best,
                                 (errors.mean + error) / best};
        const double *at = CLONE(arena, double, values, COUNT_OF(values));
        if (at && errors.count)
            figure_mark(figure, (Mark){MARK_WHISKERS, LAYER_COLOURS[layer], LAYER_NAMES[layer], 1,
                                       at, at + 1, at + 2, at + 3, false});
    }
}

static Result *medians_table(Arena *arena, const Experiment *experiment) {
    Result *table = result_new((size_t)experiment->count);
    if (!table) return nullptr;
    const char **terms = result_add_texts(table, "term"),
               **layers = result_add_texts(table, "joins at");
    double *losses = result_add_numbers(table, "median validation loss"),
           *errors = result_add_numbers(table, "median RFMSE");
    const char **diverged = result_add_texts(table, "diverged");
    for (int e = 0; !table->arena.failed && e < experiment->count; e++) {
        const Ensemble *ensemble = experiment->ensembles + e;
        terms[e] = ensemble->term;
        layers[e] = e ? LAYER_NAMES[ensemble->layer] : "";
        losses[e] = median(arena, ensemble->validation_loss, ensemble->members);
        errors[e] = median(arena, ensemble->rfmse, ensemble->members);
        diverged[e] =
            text_format(arena, "%d of %d", ensemble->members - (int)surviving(ensemble).count,
                        ensemble->members);
    }
    return table;
}

/* The plain network for layer 0, and otherwise the one with this term. */
static const Ensemble *ensemble_at(const Experiment *experiment, int term, int layer) {
    return experiment->ensembles + (layer ? term * LAYERS + layer : 0);
}

static void add_losses(Figure *figure, const Experiment *experiment, int term, bool validation) {
    const char *title =
        text_format(figure->arena, "%s loss, with %s", validation ? "Validation" : "Training",
                    experiment->system->terms[term]);
    figure_add(figure,
               (Plot){title, {.label = "epoch"}, {"mean squared error", .log = true}, .count = 0});
    for (int layer = 0; layer <= LAYERS; layer++) {
        const Ensemble *ensemble = ensemble_at(experiment, term, layer);
        size_t count = ensemble->curves->count;
        double *epochs = NEW(figure->arena, double, count),
               *losses = NEW(figure->arena, double, count);
        for (size_t i = 0; !figure->arena->failed && i < count; i++) {
            double mean = 0;
            for (const LossCurves *c = ensemble->curves; c != ensemble->curves + ensemble->members;
                 c++)
                mean += (i >= c->count ? NAN
                         : validation  ? c->validation[i]
                                       : c->train[i]) /
                        ensemble->members;
            epochs[i] = (double)i + 1;
            losses[i] = i ? (1 - SMOOTHING) * mean + SMOOTHING * losses[i - 1] : mean;
        }
        figure_mark(figure, (Mark){layer ? MARK_LINE : MARK_DASHES, LAYER_COLOURS[layer],
                                   LAYER_NAMES[layer], count, epochs, losses, .loose = false});
    }
}

static void add_forecast(Figure *figure, const Experiment *experiment, const Ensemble *ensemble,
                         int column) {
    Arena *arena = figure->arena;
    const Trajectories *test = &experiment->test;
    double *mean = NEW(arena, double, test->rows), *low = NEW(arena, double, test->rows),
           *high = NEW(arena, double, test->rows);
    double z = normal_half_width(BAND_LEVEL);
    for (size_t row = 0; !arena->failed && row < test->rows; row++) {
        Moments members = {};
        for (int m = 0; m < ensemble->members; m++)
            if (isfinite(ensemble->rfmse[m]))
                moments_add(&members, ensemble->forecasts[m].columns[column][row]);
        mean[row] = members.count ? members.mean : NAN;
        low[row] = mean[row] - z * moments_deviation(&members);
        high[row] = mean[row] + z * moments_deviation(&members);
    }
    int lost = ensemble->members - (int)surviving(ensemble).count;
    Text title = {.arena = arena};
    text_add(&title, "%s%s%s", ensemble->term, ensemble->layer ? ", " : "",
             LAYER_NAMES[ensemble->layer]);
    if (lost) text_add(&title, " (%d lost)", lost);
    figure_add(
        figure,
        (Plot){text_string(&title), {.label = "t"}, {.label = test->names.at[column]}, .count = 0});
    figure_mark(figure, (Mark){MARK_BAND, BLUE, "95% of members", test->rows, test->time, nullptr,
                               low, high, true});
    figure_mark(figure, (Mark){MARK_LINE, BLUE, "members' mean", test->rows, test->time, mean,
                               .loose = true});
    figure_mark(figure, (Mark){MARK_DASHES, BLACK, "truth", test->rows, test->time,
                               test->columns[column], .loose = false});
}

static void write_experiment(Text *page, const Experiment *experiment) {
    page_heading(page, experiment->system->title);
    page_table(page, medians_table(page->arena, experiment));
    for (int term = 0; term < (experiment->count - 1) / LAYERS; term++) {
        Figure losses = {.arena = page->arena, .columns = 2},
               forecasts = {.arena = page->arena, .columns = LAYERS + 1};
        add_losses(&losses, experiment, term, false);
        add_losses(&losses, experiment, term, true);
        for (int plot = 0; plot < 2 * (LAYERS + 1); plot++)
            add_forecast(&forecasts, experiment, ensemble_at(experiment, term, plot % (LAYERS + 1)),
                         plot / (LAYERS + 1));
        figure_write(page, &losses);
        figure_write(page, &forecasts);
    }
}

Text injection_page(Arena *arena, const Experiment *experiments, int count) {
    Text page = page_begin(arena, "Injecting known terms into a network");
    page_paragraph(
        &page,
        "The study of Robinson, Pawar, Rasheed and San (2022; arXiv 2205.06858), with its "
        "misprints corrected. A "
        "network learns a system's derivative, with a known term joined to one hidden layer or "
        "with none. RFMSE is "
        "the mean squared error of an Euler forecast from a start that training did not use.");
    page_heading(&page, "Forecast error");
    page_paragraph(&page, "Each point is an ensemble's mean, with its 68%% interval. A member "
                          "whose RFMSE passes 10,000 times the test "
                          "run's variance has diverged: it is counted in the tables, marked as "
                          "lost in the forecasts, and left out of means.");
    Figure summary = {.arena = arena, .columns = 3};
    for (int i = 0; i < count; i++)
        add_summary(&summary, experiments + i);
    figure_write(&page, &summary);
    for (int i = 0; i < count; i++)
        write_experiment(&page, experiments + i);
    return page;
}
