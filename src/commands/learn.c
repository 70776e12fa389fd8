#include "commands/learn.h"

#include "commands/distillation.h"
#include "commands/ensemble.h"
#include "commands/finish.h"
#include "commands/structure.h"
#include "discover/dead_time.h"
#include "discover/search.h"

static const char *describe_phase(Arena *arena, Phase phase, const char *subject) {
    bool adam = phase.adam.steps || phase.adam.epochs;
    return text_format(arena, "%s%s%s on %s", adam ? "Adam" : "",
                       adam && phase.lm_steps ? " and " : "",
                       phase.lm_steps ? "Levenberg-Marquardt" : "", subject);
}

static void announce_method(const Partition *partition, const Candidate *candidate) {
    const Settings *settings = &partition->problem->settings;
    const Schedule *schedule = &candidate->schedule;
    Arena *arena = &candidate->model->arena;
    bool derivative = phase_runs(schedule->derivative),
         trajectory = phase_runs(schedule->trajectory);
    const char *reason = settings->recipe != UNSET   ? "the recipe says so"
                         : settings->method != UNSET ? "--method says so"
                         : derivative ? "every state is measured, finely and with little noise"
                         : !model_fully_measured(candidate->model) ? "some states are not measured"
                         : partition->against_derivatives          ? partition->against_derivatives
                                                                   : "--window is set";
    candidate->model->findings.method = text_format(
        arena, "%s%s%s, because %s",
        derivative ? describe_phase(arena, schedule->derivative, "derivatives") : "",
        derivative && trajectory ? ", then " : "",
        trajectory ? describe_phase(arena, schedule->trajectory, "trajectories") : "", reason);
    notice(partition->problem->executor.monitor, "Training by %s.",
           candidate->model->findings.method);
}

static void announce_subsample(const EveryRow *rows) {
    const Partition *partition = rows->partition;
    Monitor *monitor = partition->problem->executor.monitor;
    size_t all = rows->subsample->sound.rows, searched = spans_rows(partition->searched);
    if (rows->subsample->stride > 1 || spans_rows(partition->final) < all)
        notice(monitor, "The search sees %zu %s; the last iterations see all %zu.", searched,
               rows->subsample->stride > 1 ? "local averages of the rows" : "representative rows",
               all);
}

static void record_findings(const Selection *selection, const Blend *blend) {
    const Candidate *chosen = blend->shares[0];
    const Partition *partition = selection->partition;
    Model *model = chosen->model;
    Findings *findings = &model->findings;
    bool plain = system_is_blank(partition->problem->system);
    findings->seed = partition->problem->settings.seed;
    findings->held_out = partition->held_out;
    findings->horizon = 0;
    for (const Trial *trial = partition->folds->trials.at;
         trial != partition->folds->trials.at + partition->folds->trials.count; trial++)
        findings->horizon = fmax(findings->horizon, partition->series->time[trial->span.end - 1] -
                                                        partition->series->time[trial->seen - 1]);
    findings->constant_score = constant_score(partition);
    findings->score = blend->score;
    for (const Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
         c++) {
        if (c->form.degree == 1 && plain)
            findings->linear_score = fmin(findings->linear_score, c->score);
        Verdict verdict = {text_format(&model->arena, "%s", c->form.name), c->model->field_size,
                           c->score, c == chosen};
        (void)PUSH(&model->arena, findings->candidates, findings->candidate_count, verdict);
    }
}

static void announce_result(const Partition *partition, const Candidate *chosen) {
    const Findings *findings = &chosen->model->findings;
    Monitor *monitor = partition->problem->executor.monitor;
    if (isnan(findings->constant_score)) return;
    notice(monitor,
           "Free-run error on %s rows: %.3g of the standard deviation, where the mean scores %.3g.",
           findings->held_out ? "held-out" : "training", findings->score, findings->constant_score);
    if (findings->score > NO_BETTER_THAN_THE_MEAN * findings->constant_score)
        notice(monitor, "This model forecasts no better than the mean.");
}

[[nodiscard]] static Candidate *choose(Selection *selection, Error *err) {
    const Problem *problem = selection->partition->problem;
    if (problem->settings.form == FORM_LINEAR &&
        (wants_network(problem) || training_is_given(&problem->settings) ||
         problem->system->term_count)) {
        error_set(err, ODEFIT_BAD_USAGE,
                  "--form linear has no network, so it takes no recipe, layers, injected terms or "
                  "exact training");
        return nullptr;
    }
    if (training_is_given(&problem->settings)) {
        selection->count = 1;
        return candidate_given(selection->partition, selection->candidates, err)
                   ? selection->candidates
                   : nullptr;
    }
    if (!search(selection, err)) return nullptr;
    Candidate *leader = selection_leader(selection);
    if (!leader) error_set(err, ODEFIT_DIVERGED, "no candidate stayed finite. " DIVERGENCE_ADVICE);

    return leader;
}

static void announce_blend(const Selection *selection, const Blend *blend) {
    Text names = {.arena = selection->arena};
    for (int s = 1; s < blend->count; s++)
        if (blend_introduces(blend, s))
            text_add(&names, "%s%s", names.length ? "; " : "", blend->shares[s]->form.name);
    if (names.length)
        notice(selection->partition->problem->executor.monitor,
               "Forecasts do better when averaged with: %s.", text_string(&names));
}

[[nodiscard]] static Model *complete(Selection *selection, EveryRow *rows, const Layout *layout,
                                     Candidate *leader, Error *err) {
    const Partition *partition = selection->partition;
    Blend blend = blend_of(leader);
    double score;
    if (!blend_choose(selection, &blend, err)) return nullptr;
    Candidate *chosen = blend.shares[0];
    if (selection->count > 1)
        notice(partition->problem->executor.monitor, "Chose, from %d candidates: %s.",
               selection->count, chosen->form.name);
    announce_blend(selection, &blend);
    announce_method(partition, chosen);
    if (!ensemble_train(selection->arena, rows, &blend, &score, err) ||
        !distil_ensemble(selection->arena, partition, &blend, err))
        return nullptr;
    if (!chosen->finished) blend.score = score;
    record_findings(selection, &blend);
    if (!ensemble_finish(selection->arena, rows, &blend, err) ||
        !conclude_structure(partition, chosen, err))
        return nullptr;
    every_row_announce(selection->arena, rows, layout, chosen->model);
    announce_result(partition, chosen);
    return arena_ok(&chosen->model->arena, err) && arena_ok(selection->arena, err) ? chosen->model
                                                                                   : nullptr;
}

[[nodiscard]] static Model *salvage(Selection *selection, const EveryRow *rows, Error *err) {
    Candidate *best = err->status == ODEFIT_CANCELLED ? selection_best_so_far(selection) : nullptr;
    if (!best || !ensemble_salvage(rows, best, err)) return nullptr;
    Blend alone = blend_of(best);
    record_findings(selection, &alone);
    best->model->findings.method = "a fit that was stopped before it finished";
    return arena_ok(&best->model->arena, err) ? best->model : nullptr;
}

[[nodiscard]] static bool check_effects(const System *system, Error *err) {
    for (const Param *param = system->params; param != system->params + system->param_count;
         param++)
        if (param->group || param->unshrunk)
            return fail(
                err, ODEFIT_BAD_USAGE,
                "the param '%s' is 'per %s%s', which cannot be fitted beside a net, a state "
                "with no equation or an expert's training option; write 'per run'",
                param->name, param->group ? param->group : "run", param->unshrunk ? " free" : "");
    return true;
}

[[nodiscard]] static bool take_subsample(Arena *arena, const Problem *problem, Subsample *subsample,
                                         Error *err) {
    bool explained;
    return subsample_make(arena, problem, problem->robust, subsample, err) &&
           explains_suspects(subsample, &explained, err) &&
           (!explained || subsample_make(arena, problem, false, subsample, err));
}

/* If it finds any, `problem` and its subsample become those of the delayed inputs. */
[[nodiscard]] static bool take_dead_times(Arena *arena, Problem *problem, Subsample *subsample,
                                          double *lags, Error *err) {
    const System *system = problem->system;
    if (!choose_dead_times(&subsample->problem, lags, &problem->feedback, err)) return false;
    if (dot(lags, lags, (size_t)system->input_count) == 0) return true;
    for (int i = 0; i < system->input_count; i++)
        if (lags[i] > 0)
            notice(problem->executor.monitor, "The input '%s' acts after a dead time of %g.",
                   system->inputs[i].name, lags[i]);
    problem->series = delayed_series(arena, problem->series, lags);
    return arena_ok(arena, err) && take_subsample(arena, problem, subsample, err);
}

[[nodiscard]] static bool state_dead_times(Model *model, const double *lags, Error *err) {
    if (dot(lags, lags, (size_t)model->system.input_count) == 0) return true;
    for (int c = 0; c < model->component_count; c++)
        if (!model_delay_inputs(model->components[c], lags, err)) return false;
    return model_delay_inputs(model, lags, err);
}

Model *learn_model(const Problem *given, const Layout *layout, Error *err) {
    Arena arena = {};
    Problem problem = *given;
    double *lags = NEW(&arena, double, given->series->inputs);
    Subsample subsample;
    Partition partition;
    EveryRow rows = {&subsample, &partition};
    Selection *selection = NEW(&arena, Selection, 1);
    Model *model = nullptr;
    if (arena_ok(&arena, err) && check_effects(given->system, err) &&
        take_subsample(&arena, &problem, &subsample, err) &&
        take_dead_times(&arena, &problem, &subsample, lags, err) &&
        partition_make(&arena, &subsample.problem, &partition, err)) {
        announce_subsample(&rows);
        selection->arena = &arena;
        selection->partition = &partition;
        Candidate *chosen = choose(selection, err);
        model = chosen ? complete(selection, &rows, layout, chosen, err) : nullptr;
        if (!model) model = salvage(selection, &rows, err);
        if (model && !state_dead_times(model, lags, err)) model = nullptr;
        selection_end(selection, model);
    }
    arena_free(&arena);
    return model;
}
