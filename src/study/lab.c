#include "study/lab.h"

#include "fit/fit.h"

#include "model/file.h"
#include "solve/simulate.h"
#include "study/systems.h"

static const char STAGE[] = "Training the study's networks", CHECKPOINT[] = "checkpoint";

static bool simulate_run(const Lab *lab, const Model *model, const double *start, double step,
                         Run run, double *table, Series *series) {
    Series clock = {.rows = 1, .run_count = 1, .runs = &(Run){0, 1, ""}, .time = &(double){}};
    Simulation simulation = {
        SOLVER_DOPRI, lab->options->tolerance, 1,      model->members->theta, start, &clock,
        step,         run.end - run.begin,     nullptr};
    size_t reached, width = (size_t)simulation_width(model);
    if (!simulate(model, &simulation, table, &reached, lab->err)) return false;
    for (size_t row = run.begin; row < run.end; row++, table += width) {
        series->time[row] = *table;
        memcpy(measured_at(series, row), table + 1, series->outputs * sizeof *table);
    }
    return true;
}

bool lab_simulate(Lab *lab, const char *name, const double *starts, size_t runs, int given,
                  double step, size_t rows, Series *series, Names *columns) {
    Model *model = model_from_equations((Source){name, study_equations(name)}, lab->err);
    if (!model) return false;
    *series =
        (Series){.rows = runs * rows, .run_count = runs, .outputs = model->equations.state_count};
    *columns = (Names){};
    for (int i = 0; i < series->outputs; i++)
        names_add(&lab->arena, columns,
                  text_format(&lab->arena, "%s", model->equations.states[i].name));
    double *table = NEW(&lab->arena, double, (rows * simulation_width(model))), start[MAX_STATES];
    bool ok = series_allocate(&lab->arena, series, lab->err);
    for (size_t r = 0; ok && r < runs; r++) {
        fill(start, MAX_STATES, NAN);
        memcpy(start, starts + r * given, given * sizeof *start);
        series->runs[r] = (Run){r * rows, (r + 1) * rows, ""};
        ok = simulate_run(lab, model, start, step, series->runs[r], table, series);
    }
    model_free(model);
    return ok;
}

Series lab_columns(Lab *lab, const Series *series, int outputs) {
    Series fewer = *series;
    fewer.outputs = outputs;
    fewer.measured = NEW(&lab->arena, double, (series->rows * outputs));
    for (size_t row = 0; fewer.measured && row < series->rows; row++)
        memcpy(measured_at(&fewer, row), measured_at(series, row), outputs * sizeof(double));
    return fewer;
}

static int relay(void *user, odefit_event event, const char *text, double fraction) {
    Lab *lab = user;
    (void)text;
    if (event != ODEFIT_PROGRESS || fraction == 0 || !lab->outer.listener) return 0;
    return lab->outer.listener(lab->outer.user, event, STAGE,
                               (lab->done + fraction * lab->current) / lab->total);
}

Model *lab_fit(Lab *lab, const char *name, const char *equations, const Series *series,
               Wishes wishes, double work) {
    Arena arena = {};
    Source source = {name, equations};
    Equations parsed;
    Profile profile;
    Problem problem = {
        &source, 1, &parsed, series, &profile, wishes, options_executor(lab->options, &lab->inner),
        0};
    problem.executor.journal = &lab->journal;
    lab->current = work;
    if (lab->done == 0) monitor_progress(&lab->outer, STAGE, 0);
    bool ready = arena_ok(&lab->arena, lab->err) && directory_make(lab->directory, lab->err) &&
                 equations_parse(&arena, &source, 1, &parsed, lab->err) &&
                 profile_make(&arena, series, &profile, lab->err);
    Model *model = ready ? fit_problem(problem, lab->err) : nullptr;
    if (lab->inner.cancelled) {
        model_free(model);
        model = nullptr;
    }
    lab->done += work;
    arena_free(&arena);
    return model;
}

bool lab_predict(Lab *lab, const Model *model, const Member *member, const Series *series,
                 Prediction *prediction) {
    Trials trials = {};
    for (size_t r = 0; r < series->run_count; r++) {
        Run run = series->runs[r];
        trials_add(&lab->arena, &trials, (Span){r, run.begin, run.end},
                   run.begin + (size_t)model->starting.warmup);
    }
    *prediction = (Prediction){
        .values = NEW(&lab->arena, double, series->rows * series->outputs),
        .states = NEW(&lab->arena, double, series->rows * model->equations.state_count)};
    return arena_ok(&lab->arena, lab->err) &&
           predict(model, member, series, trials, *prediction, lab->err);
}

static const char *path_in(Lab *lab, const char *name) {
    return text_format(&lab->arena, "%s/%s", lab->directory, name);
}

bool lab_publish(Lab *lab, Result *result, Text *page) {
    const char *table = path_in(lab, "results.csv"), *report = path_in(lab, "report.html");
    page_paragraph(page, "Made by odefit %s with seed %d.", odefit_version(),
                   lab->options->wishes.seed);
    result = result_checked(result, lab->err);
    bool writes = team_leads(lab->options->team);
    bool ok = result && arena_ok(&lab->arena, lab->err) &&
              (!writes || (result_save(result, ODEFIT_CSV, table, lab->err) &&
                           page_save(page, report, lab->err)));
    result_free(result);
    if (!ok || !writes) return ok;
    remove(path_in(lab, CHECKPOINT));
    notice(&lab->outer, "Wrote %s and %s.", table, report);
    return true;
}

bool study_run(const char *name, const char *directory, const Options *options, Error *err) {
    int study = word_index("injection|hidden-state", name);
    if (study < 0)
        return fail(err, ODEFIT_BAD_USAGE,
                    "there is no study '%s'; choose injection or hidden-state", name);
    Lab lab = {
        .options = options, .directory = directory, .err = err, .outer = options_monitor(options)};
    lab.inner = (Monitor){.listener = relay, .user = &lab};
    bool ok = journal_open(&lab.journal, path_in(&lab, CHECKPOINT), true, &lab.outer, err) &&
              (study ? study_hidden_state(&lab) : study_injection(&lab));
    journal_close(&lab.journal);
    arena_free(&lab.arena);
    return ok;
}
