#include "fit/fit.h"

#include "base/linear.h"

#include "fit/ensemble.h"
#include "fit/finish.h"
#include "select/forms.h"
#include "select/search.h"

static const char *describe_phase(Arena *arena, Phase phase, const char *subject) {
    bool adam = phase.adam.steps || phase.adam.epochs;
    return text_format(arena, "%s%s%s on %s", adam ? "Adam" : "",
                       adam && phase.lm_steps ? " and " : "",
                       phase.lm_steps ? "Levenberg-Marquardt" : "", subject);
}

static void announce_method(const View *view, const Candidate *candidate) {
    const Wishes *wishes = &view->problem->wishes;
    const Schedule *schedule = &candidate->schedule;
    Arena *arena = &candidate->model->arena;
    bool derivative = phase_runs(schedule->derivative),
         trajectory = phase_runs(schedule->trajectory);
    const char *reason = wishes->recipe != UNSET   ? "the recipe says so"
                         : wishes->method != UNSET ? "--method says so"
                         : derivative ? "every state is measured, finely and with little noise"
                         : !model_fully_measured(candidate->model) ? "some states are not measured"
                         : view->against_derivatives               ? view->against_derivatives
                                                                   : "--window is set";
    candidate->model->findings.method = text_format(
        arena, "%s%s%s, because %s",
        derivative ? describe_phase(arena, schedule->derivative, "derivatives") : "",
        derivative && trajectory ? ", then " : "",
        trajectory ? describe_phase(arena, schedule->trajectory, "trajectories") : "", reason);
    notice(view->problem->executor.monitor, "Training by %s.", candidate->model->findings.method);
}

static void announce_view(const View *view) {
    Monitor *monitor = view->problem->executor.monitor;
    if (view->stride > 1)
        notice(monitor, "The rows are far closer than the dynamics need, so each %zu train as one.",
               view->stride);
    if (spans_rows(view->final) < view->series->rows)
        notice(monitor, "Training on a representative %zu of %zu rows.", spans_rows(view->final),
               view->series->rows);
}

static void record_findings(const Contest *contest, const Blend *blend) {
    const Candidate *chosen = blend->shares[0];
    const View *view = contest->view;
    Model *model = chosen->model;
    Findings *findings = &model->findings;
    bool plain = view->problem->equations->formulas.count == view->problem->equations->open_count;
    findings->seed = view->problem->wishes.seed;
    findings->held_out = view->held_out;
    findings->horizon = 0;
    for (const Trial *trial = view->folds->trials.at;
         trial != view->folds->trials.at + view->folds->trials.count; trial++)
        findings->horizon = fmax(findings->horizon, view->series->time[trial->span.end - 1] -
                                                        view->series->time[trial->seen - 1]);
    findings->constant_score = constant_score(view);
    findings->score = blend->score;
    for (const Candidate *c = contest->candidates; c != contest->candidates + contest->judged;
         c++) {
        if (c->form.degree == 1 && plain)
            findings->linear_score = fmin(findings->linear_score, c->score);
        Verdict verdict = {text_format(&model->arena, "%s", c->form.name), c->model->field_size,
                           c->score, c == chosen};
        (void)PUSH(&model->arena, findings->candidates, findings->candidate_count, verdict);
    }
}

static void announce_result(const View *view, const Candidate *chosen) {
    const Findings *findings = &chosen->model->findings;
    Monitor *monitor = view->problem->executor.monitor;
    if (isnan(findings->constant_score)) return;
    notice(monitor,
           "Free-run error on %s rows: %.3g of the standard deviation, where the mean scores %.3g.",
           findings->held_out ? "held-out" : "training", findings->score, findings->constant_score);
    if (findings->score > NO_BETTER_THAN_THE_MEAN * findings->constant_score)
        notice(monitor, "This model forecasts no better than the mean.");
}

[[nodiscard]] static Candidate *choose(Contest *contest, Error *err) {
    const Problem *problem = contest->view->problem;
    Monitor *monitor = problem->executor.monitor;
    if (problem->wishes.form == FORM_LINEAR &&
        (wants_network(problem) || training_is_given(&problem->wishes) ||
         problem->equations->term_count)) {
        error_set(err, ODEFIT_BAD_USAGE,
                  "--form linear has no network, so it takes no recipe, layers, injected terms or "
                  "exact training");
        return nullptr;
    }
    if (training_is_given(&problem->wishes)) {
        contest->count = 1;
        return candidate_given(contest->view, contest->candidates, err) ? contest->candidates
                                                                        : nullptr;
    }
    if (!search(contest, err)) return nullptr;
    Candidate *leader = contest_leader(contest);
    if (!leader)
        error_set(err, ODEFIT_DIVERGED, "no candidate stayed finite. " STIFFNESS_ADVICE);
    else if (contest->count > 1)
        notice(monitor, "Chose, from %d candidates: %s.", contest->count, leader->form.name);
    return leader;
}

static void announce_blend(const Contest *contest, const Blend *blend) {
    Text names = {.arena = contest->arena};
    for (int s = 1; s < blend->count; s++)
        if (blend_introduces(blend, s))
            text_add(&names, "%s%s", names.length ? "; " : "", blend->shares[s]->form.name);
    if (names.length)
        notice(contest->view->problem->executor.monitor,
               "Forecasts do better when averaged with: %s.", text_string(&names));
}

[[nodiscard]] static bool complete(Contest *contest, Candidate *chosen, Error *err) {
    const View *view = contest->view;
    Blend blend = blend_of(chosen);
    double score;
    if (!blend_choose(contest, &blend, err)) return false;
    announce_blend(contest, &blend);
    announce_method(view, chosen);
    if (!ensemble_train(contest->arena, view, &blend, &score, err)) return false;
    if (!chosen->finished) blend.score = score;
    record_findings(contest, &blend);
    announce_result(view, chosen);
    return ensemble_finish(contest->arena, view, &blend, err) &&
           arena_ok(&chosen->model->arena, err);
}

[[nodiscard]] static Model *salvage(Contest *contest, Error *err) {
    Candidate *best = err->status == ODEFIT_CANCELLED ? contest_best_so_far(contest) : nullptr;
    if (!best || !ensemble_salvage(contest->view, best, err)) return nullptr;
    Blend alone = blend_of(best);
    record_findings(contest, &alone);
    best->model->findings.method = "a fit that was stopped before it finished";
    return arena_ok(&best->model->arena, err) ? best->model : nullptr;
}

/* Of all that the result depends on. */
static uint64_t fingerprint(const Problem *problem) {
    const Series *series = problem->series;
    uint64_t hash =
        hash_bytes((uint64_t)problem->written_inputs, ODEFIT_VERSION, sizeof ODEFIT_VERSION);
    for (const Source *source = problem->sources;
         source != problem->sources + problem->source_count; source++)
        hash = hash_bytes(hash, source->text, strlen(source->text));
    for (size_t r = 0; r < series->run_count; r++)
        hash = hash_bytes(hash, &series->runs[r].end, sizeof(size_t));
    hash = hash_bytes(hash, &problem->wishes, sizeof problem->wishes);
    hash = hash_bytes(hash, &series->epoch, sizeof series->epoch);
    hash = hash_bytes(hash, series->time, series->rows * sizeof(double));
    hash = hash_bytes(hash, series->input, series->rows * series->inputs * sizeof(double));
    return hash_bytes(hash, series->measured, series->rows * series->outputs * sizeof(double));
}

Model *fit_problem(Problem problem, Error *err) {
    Arena arena = {};
    View view;
    Contest *contest = NEW(&arena, Contest, 1);
    Model *model = nullptr;
    uint64_t work = problem.executor.journal ? fingerprint(&problem) : 0;
    problem.executor.work = &work;
    linear_hold_threads();
    if (arena_ok(&arena, err) && view_make(&arena, &problem, &view, err)) {
        announce_view(&view);
        contest->arena = &arena;
        contest->view = &view;
        Candidate *chosen = choose(contest, err);
        model = chosen && complete(contest, chosen, err) ? chosen->model : salvage(contest, err);
        contest_end(contest, model);
    }
    linear_release_threads();
    arena_free(&arena);
    return model;
}

static Problem problem_of(const Dataset *dataset, const Options *options, Monitor *monitor) {
    return (Problem){dataset->sources,
                     dataset->source_count,
                     &dataset->equations,
                     &dataset->series,
                     &dataset->profile,
                     options->wishes,
                     options_executor(options, monitor),
                     dataset->written_inputs};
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
        &problem, max_int(moving_states(model) - model->equations.output_count, 0), score, err);
}
