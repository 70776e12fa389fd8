#include "commands/fit.h"

#include "commands/learn.h"
#include "discover/search.h"

Model *fit_problem(Problem problem, Error *err) {
    return learn_model(problem, err);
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
    if (journal_open(&journal, options->checkpoint, options->resume, &monitor, err) &&
        dataset_for_training(&arena, tables, options, &monitor, &dataset, err)) {
        Problem problem = problem_of(&dataset, options, &monitor);
        problem.executor.journal = options->checkpoint ? &journal : nullptr;
        model = fit_problem(problem, err);
    }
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
