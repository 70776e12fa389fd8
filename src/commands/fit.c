#include "commands/fit.h"

#include "base/linear.h"
#include "base/random.h"
#include "commands/estimation.h"
#include "commands/learn.h"
#include "commands/log_likelihood.h"
#include "commands/tracking.h"
#include "discover/challenge.h"
#include "discover/yardstick.h"
#include "language/print.h"

static const char OUT_OF_TIME[] =
    "The time limit ended the search, so this is only the best model so far, with rough bands.";

/* Of all that the result depends on. */
static uint64_t fingerprint(Arena *arena, const Problem *problem) {
    Text equations = {.arena = arena};
    const Series *series = problem->series;
    uint64_t hash =
        hash_bytes((uint64_t)problem->written_inputs, ODEFIT_VERSION, sizeof ODEFIT_VERSION);
    print_system(&equations, problem->system, nullptr);
    hash = hash_bytes(hash, text_string(&equations), equations.length);
    hash = hash_bytes(hash, series->dose, series->rows * series->doses * sizeof(double));
    for (size_t r = 0; r < series->run_count; r++)
        hash = hash_bytes(hash, &series->runs[r].end, sizeof(size_t));
    hash = hash_bytes(hash, &problem->settings, sizeof problem->settings);
    hash = hash_bytes(hash, &problem->robust, sizeof problem->robust);
    hash = hash_bytes(hash, &series->epoch, sizeof series->epoch);
    if (series->censored) hash = hash_bytes(hash, series->censored, series->rows * series->outputs);
    hash = hash_bytes(hash, series->time, series->rows * sizeof(double));
    hash = hash_bytes(hash, series->input, series->rows * series->inputs * sizeof(double));
    return hash_bytes(hash, series->measured, series->rows * series->outputs * sizeof(double));
}

/* At the time limit, a search among nets is cancelled, which leaves its best model so far. */
[[nodiscard]] static Model *learn_in_time(Problem problem, const Dataset *dataset, Error *err) {
    Monitor *monitor = problem.executor.monitor;
    monitor->cancels_if_late = true;
    Model *model = learn_model(&problem, &dataset->layout, err);
    monitor->cancels_if_late = false;
    if (err->status == ODEFIT_CANCELLED && monitor_is_late(monitor)) {
        if (!model)
            return error_set(err, ODEFIT_BAD_USAGE,
                             "the time limit passed before there was a model; allow more"),
                   nullptr;
        *err = (Error){};
        monitor->cancelled = false;
        notice(monitor, "%s", OUT_OF_TIME);
        names_add(&model->arena, &model->inference.warnings, OUT_OF_TIME);
    }
    if (!model || err->status != ODEFIT_OK || training_is_given(&problem.settings) ||
        ((!isnan(model->inference.log_likelihood) ||
          model_log_likelihood(model, dataset, &problem.executor, &model->inference.log_likelihood,
                               err)) &&
         fit_tracking(&problem, model, err)) ||
        err->status == ODEFIT_CANCELLED)
        return model;
    model_free(model);
    return nullptr;
}

/* Under a time limit there is no challenge, and one that is stopped leaves the model whole. */
[[nodiscard]] static Model *estimate_and_challenge(const Problem *problem, const Dataset *dataset,
                                                   Error *err) {
    Model *model = estimate_model(problem, dataset, err);
    if (!model || err->status != ODEFIT_OK || problem->executor.monitor->deadline > 0 ||
        challenge_estimate(problem, model, err) || err->status == ODEFIT_CANCELLED)
        return model;
    model_free(model);
    return nullptr;
}

[[nodiscard]] static Model *fit_problem(Arena *arena, Problem problem, const Dataset *dataset,
                                        Error *err) {
    uint64_t work = problem.executor.journal ? fingerprint(arena, &problem) : 0;
    problem.executor.work = &work;
    if (!(linear_reserve(1) || fail_memory(err)) || !arena_ok(arena, err)) return nullptr;
    return is_estimation(&problem) ? estimate_and_challenge(&problem, dataset, err)
                                   : learn_in_time(problem, dataset, err);
}

static Problem problem_of(const Dataset *dataset, const Options *options, Monitor *monitor) {
    return (Problem){&dataset->system,
                     &dataset->series,
                     &dataset->summary,
                     options->settings,
                     options_executor(options, monitor),
                     dataset->written_inputs,
                     !options->keep_outliers && !training_is_given(&options->settings)};
}

Model *fit_tables(Tables tables, const Options *options, Error *err) {
    Arena arena = {};
    Monitor monitor = options_monitor(options);
    Dataset dataset;
    Model *model = nullptr;
    Journal journal;
    if (options->time_limit > 0) monitor.deadline = seconds_now() + options->time_limit;
    if (journal_open(&journal, options->checkpoint, options->resume, &monitor, err) &&
        dataset_for_training(&arena, tables, options, &monitor, &dataset, err)) {
        Problem problem = problem_of(&dataset, options, &monitor);
        problem.executor.journal = options->checkpoint ? &journal : nullptr;
        model = fit_problem(&arena, problem, &dataset, err);
    }
    if (model) model->starting.every_cell = options->keep_outliers;
    if (model && options->resume)
        notice(&monitor, "Took %s from the checkpoint.",
               counted(journal.found, "finished job").text);
    journal_close(&journal);
    if (model && !dataset_remember(&dataset, model, err)) {
        model_free(model);
        model = nullptr;
    }
    arena_free(&arena);
    return model;
}

bool score_linear_model(const Dataset *dataset, const Options *options, const Model *model,
                        double *score, Error *err) {
    Monitor quiet = {};
    Problem problem = problem_of(dataset, options, &quiet);
    problem.executor.team = nullptr;

    return linear_yardstick(
        &problem, max_int(model->system.state_count - model->system.output_count, 0), score, err);
}
