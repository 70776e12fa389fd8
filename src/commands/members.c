#include "commands/members.h"

[[nodiscard]] static bool check_fitted(const Model *model, Error *err) {
    return model_is_fitted(model) ||
           fail(err, ODEFIT_BAD_USAGE, "these are equations, which have no trained members");
}

Result *members_result(const Model *model, Error *err) {
    if (!check_fitted(model, err)) return nullptr;
    Result *result = result_new((size_t)ensemble_size(model));
    if (!result) return result_checked(result, err);
    double *numbers = result_add_numbers(result, "member"),
           *train = result_add_numbers(result, "train_loss"),
           *validation = result_add_numbers(result, "validation_loss"),
           *best = result_add_numbers(result, "best");
    for (int m = 0; !result->arena.failed && m < ensemble_size(model); m++) {
        const MemberFacts *facts = ensemble_member(model, m).member->facts;
        numbers[m] = m + 1;
        train[m] = facts->train_loss;
        validation[m] = facts->validation_loss;
        best[m] = m == model->best;
    }
    return result_checked(result, err);
}

static void add_column(Result *result, const char *name, const double *cells, int stride,
                       Conversion unit) {
    double *column = result_add_numbers(result, name);
    for (size_t row = 0; column && row < result->rows; row++)
        column[row] = convert(unit, cells[row * stride]);
}

Result *member_losses_result(const Model *model, const Options *options, Error *err) {
    Fitted fitted;
    if (!check_fitted(model, err) || !choose_member(model, options, &fitted, err)) return nullptr;
    Result *result = result_new((size_t)fitted.member->facts->curve_points);
    if (result) {
        add_column(result, "train_loss", fitted.member->train_curve, 1, same_unit(""));
        add_column(result, "validation_loss", fitted.member->validation_curve, 1, same_unit(""));
    }
    return result_checked(result, err);
}

static Result *tabulate_run(const System *system, const Dataset *dataset, Prediction prediction) {
    const Series *series = &dataset->series;
    Result *result = result_new(series->rows);
    if (!result) return nullptr;
    double *times = result_add_numbers(result, "t");
    const char **runs = result_add_texts(result, "run");
    for (size_t r = 0; !result->arena.failed && r < series->run_count; r++) {
        const char *label = text_format(&result->arena, "%s", dataset->layout.runs[r].label);
        for (size_t row = series->runs[r].begin; row < series->runs[r].end; row++) {
            times[row] = convert(dataset->layout.times->numbers, series->epoch + series->time[row]);
            runs[row] = label;
        }
    }
    for (int j = 0; j < system->output_count; j++)
        add_column(result, system->outputs[j].name, prediction.values + j, system->output_count,
                   dataset->output_units[j]);
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].output == NONE)
            add_column(result, system->states[i].name, prediction.states + i, latent_count(system),
                       same_unit(""));
    return result;
}

Result *member_run_result(Arena *arena, const Model *model, Tables tables, const Options *options,
                          Error *err) {
    Monitor monitor = options_monitor(options);
    Fitted fitted;
    Dataset dataset;
    if (!check_fitted(model, err) || !choose_member(model, options, &fitted, err) ||
        !dataset_for_model(arena, tables, model, options, false, &monitor, &dataset, err))
        return nullptr;
    const Series *series = &dataset.series;
    const System *system = &fitted.model->system;
    Trials trials = {};
    for (size_t r = 0; r < series->run_count; r++) {
        Run run = series->runs[r];
        trials_add(arena, &trials, (Span){r, run.begin, run.end},
                   min_size(run.begin + scoring_warmup(model, options), run.end));
    }
    Prediction prediction = {.values = NEW(arena, double, series->rows * series->outputs),
                             .states = NEW(arena, double, series->rows *latent_count(system)),
                             .monitor = &monitor};
    if (!arena_ok(arena, err) ||
        !predict(fitted.model, fitted.member, series, trials, prediction, err))
        return nullptr;
    return result_checked(tabulate_run(system, &dataset, prediction), err);
}
