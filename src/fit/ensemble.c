#include "fit/ensemble.h"

#include <string.h>

enum { PAPER_MEMBERS = 10, SHAKEN_STEPS = 10, MOST_KEPT_RUNS = 10000 };

/* A member whose training loss is this many times the best one's found a false minimum. */
static const double FALSE_MINIMUM = 4;
/* Other terms would have served a patchwork as well, so its constants understate the doubt. */
static const double PATCHWORK_DOUBT = 4;
static const double SOLVED_FINALLY = 3e-17;

static int wanted_members(const Problem *problem) {
    const Wishes *wishes = &problem->wishes;
    if (wishes->members != UNSET) return wishes->members;
    if (wishes->recipe != UNSET) return wishes->recipe == RECIPE_PGNN ? PAPER_MEMBERS : 1;
    return budget_of(problem)->members;
}

/* Networks differ by their seeds; those that the folds trained are a head start. */
static Entry own_entry(const View *view, const Candidate *candidate, int index) {
    Entry entry = {.candidate = candidate,
                   .schedule = candidate->schedule,
                   .spans = view->final,
                   .trials = view->folds->trials,
                   .stream = (uint64_t)index};
    entry.schedule.solved_loss = SOLVED_FINALLY;
    if (candidate->finished && index < view->fold_count &&
        isfinite(candidate->folds[index].facts->train_loss)) {
        entry.from = candidate->folds + index;
        entry.schedule = schedule_onward(entry.schedule);
    } else if (index && candidate->finished && view->fold_count == 1) {
        entry.schedule.step = candidate->folds->facts->step;
    }
    return entry;
}

/* Other models have one best fit. Refitting it to shaken data shows how well the data pin it down.
 */
static Entry shaken_entry(const Entry *best, int index) {
    Entry entry = *best;
    entry.schedule = schedule_onward(best->schedule);

    entry.schedule.trajectory = (Phase){.lm_steps = SHAKEN_STEPS};
    entry.schedule.least_step = best->member.facts->step;
    entry.from = &best->member;
    entry.stream = (uint64_t)(index + 1) / 2;
    entry.shake = (index % 2 ? 1 : -1) * (best->candidate->form.patchwork ? PATCHWORK_DOUBT : 1);
    return entry;
}

static double validation_of(const Entry *entry) {
    double loss = entry->member.facts->validation_loss;
    return entry->schedule.validation_share > 0 && phase_runs(entry->schedule.derivative) &&
                   !isnan(loss)
               ? loss
               : square(tally_score(&entry->tally));
}

static bool keep_members(const View *view, Model *model, const Entry *entries, int count, int own,
                         double *score, Error *err) {
    const Wishes *wishes = &view->problem->wishes;
    bool may_drop = wishes->members == UNSET && !training_is_given(wishes);
    double least_loss = INFINITY, best = INFINITY;
    for (int i = 0; i < count; i++)
        least_loss = fmin(least_loss, entries[i].member.facts->train_loss);
    for (int i = 0; i < count; i++) {
        double loss = entries[i].member.facts->train_loss, validation = validation_of(entries + i);
        if (!isfinite(loss) || (may_drop && loss > FALSE_MINIMUM * least_loss)) continue;
        if (!model_add_members(model, 1, err)) return false;
        Member *member = model->members + model->member_count - 1;
        member_copy(member, &entries[i].member);
        member->facts->validation_loss = validation;
        if (model->member_count > 1 && (i >= own || !(validation < best))) continue;
        best = validation;
        model->best = model->member_count - 1;
        *score = tally_score(&entries[i].tally);
    }
    if (model->member_count < count && model->member_count)
        notice(view->problem->executor.monitor, "Left out %s that did not converge.",
               counted((size_t)(count - model->member_count), "member").text);
    return model->member_count ||
           fail(err, ODEFIT_DIVERGED,
                "training never stayed finite. The equations may be stiff, or blow up from these "
                "starting values; try others, bounds, or more --substeps");
}

bool ensemble_train(Arena *arena, const View *view, const Candidate *candidate, const char *key,
                    double *score, Error *err) {
    int count = wanted_members(view->problem);
    bool shakes = candidate->finished && !has_hidden_layers(candidate->model) &&
                  candidate->schedule.trajectory.lm_steps;
    int own = shakes ? 1 : count;
    Entry *entries = NEW(arena, Entry, count);
    if (!arena_ok(arena, err)) return false;
    for (int i = 0; i < own; i++)
        entries[i] = own_entry(view, candidate, i);
    const char *stage = text_format(arena, "Training %s", counted((size_t)own, "member").text);
    if (!entries_train(arena, view, stage, key, entries, (size_t)own, err)) return false;
    if (!isfinite(entries->member.facts->train_loss)) count = own;
    for (int i = own; i < count; i++)
        entries[i] = shaken_entry(entries, i);
    return entries_train(arena, view, "Refitting to shaken data", NULL, entries + own,
                         (size_t)(count - own), err) &&
           keep_members(view, candidate->model, entries, count, own, score, err);
}

static bool calibrate(Arena *arena, const View *view, const Candidate *candidate, Error *err) {
    Model *model = candidate->model;
    Misses misses = {0};
    if (view->problem->wishes.recipe != UNSET)
        return true; /* the papers' bands are the members' spread */
    for (int f = 0; f < view->fold_count; f++) {
        const Member *member =
            candidate->finished ? candidate->folds + f : model->members + model->best;
        if (!add_misses(arena, view, model, member, view->folds[f].trials, &misses, err))
            return false;
    }
    return bands_calibrate(model, misses, err);
}

static bool keep_run_params(Arena *arena, const View *view, Model *model, Error *err) {
    const Series *series = view->series;
    if (!model_count_states(model, STATE_PER_RUN) || series->run_count > MOST_KEPT_RUNS)
        return true;
    Trials trials = {0};
    Names labels = {0};
    for (size_t r = 0; r < series->run_count; r++) {
        Run run = series->runs[r];
        Span span = {r, run.begin, min_size(run.end, run.begin + (size_t)model->starting.rows)};
        trials_add(arena, &trials, span, span.end);
        names_add(&model->arena, &labels, text_format(&model->arena, "%s", run.label));
    }
    Prediction prediction = {
        .values = NEW(arena, double, trials.rows * series->outputs),
        .starts = NEW(&model->arena, double, trials.count * model->equations.state_count)};
    if (!arena_ok(arena, err) || !arena_ok(&model->arena, err) ||
        !predict(model, model->members + model->best, series, trials, prediction, err))
        return false;
    model->findings.runs = labels;
    model->findings.run_states = prediction.starts;
    return true;
}

/* Thinning smoothed some of the noise away, and rows in the view stand for several. */
static void undo_thinning(const View *view, Model *model) {
    if (view->stride == 1) return;
    if (model->starting.warmup > 1) model->starting.warmup *= (int)view->stride;
    if (view->problem->wishes.warmup != UNSET)
        model->starting.warmup = view->problem->wishes.warmup;
    if (model->starting.rows > 1) model->starting.rows *= (int)view->stride;
    for (Member *member = model->members; member != model->members + model->member_count;
         member++) {
        double before = 0, after = 0;
        for (int j = 0; j < view->series->outputs; j++) {
            const OutputProfile *raw = view->problem->profile->outputs + j;
            double smooth = fmin(view->profile->outputs[j].noise, member->noise[j]);
            before += square(member->noise[j] / raw->scale);
            member->noise[j] =
                sqrt(square(member->noise[j]) + fmax(square(raw->noise) - square(smooth), 0));
            after += square(member->noise[j] / raw->scale);
        }
        if (after > 0)
            member->facts->correlation =
                fmax(member->facts->correlation * (double)view->stride * before / after, 1);
    }
}

bool ensemble_finish(Arena *arena, const View *view, const Candidate *candidate, Error *err) {
    if (!calibrate(arena, view, candidate, err) ||
        !keep_run_params(arena, view, candidate->model, err))
        return false;
    undo_thinning(view, candidate->model);
    return true;
}
