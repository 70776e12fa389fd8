#include "commands/ensemble.h"

#include "select/schedule.h"

#include <string.h>

constexpr int PAPER_MEMBERS = 10;
constexpr int BOOTSTRAP_STEPS = 10;

/* One that scores this many times worse on rows that it has seen than its fold's did without them
 * has gone unstable. Under the second score, that cannot be told from chance. */
constexpr double RELAPSE = 2;
constexpr double SMALL_SCORE = 0.02;
/* Other terms would have served a patchwork as well, so its constants understate the doubt. */
constexpr double PATCHWORK_DOUBT = 4;
/* A held-out score, and a fit. */
constexpr double FORECASTS_FAR = 0.1;
constexpr double DRIFT_WORTH_WEIGHING = 1e-4;
constexpr double SOLVED_FINALLY = 3e-19;

static int wanted_members(const Problem *problem, const Blend *blend) {
    const Settings *settings = &problem->settings;
    if (settings->members != UNSET) return settings->members;
    if (settings->recipe != UNSET) return settings->recipe == RECIPE_PGNN ? PAPER_MEMBERS : 1;
    return blend->count * (int)ceil_div((size_t)budget_of(problem)->members, (size_t)blend->count);
}

/* Where residuals are a slow drift, only long windows weigh it as a forecast will. */
static bool ends_on_long_windows(const Partition *partition, const Candidate *candidate) {
    return candidate->finished && !candidate->schedule.observed &&
           partition->problem->settings.window == UNSET && !partition->whole_runs &&
           candidate->schedule.trajectory.lm_steps &&
           (candidate->schedule.seen_rows ||
            (candidate->score < FORECASTS_FAR && candidate->fit > DRIFT_WORTH_WEIGHING &&
             4 * candidate->folds->facts->correlation > (double)candidate->schedule.last_window));
}

/* A driven linear model has no false minima to avoid by then, and every further start would take up
 * some of what its slow modes show. An unstable mode that one start could hide is caught by the
 * test of stability. */
static bool ends_on_whole_runs(const Partition *partition, const Candidate *candidate) {
    return candidate->finished && is_linear(candidate) && is_driven(partition) &&
           !candidate->schedule.observed && partition->problem->settings.window == UNSET &&
           !partition->whole_runs;
}

/* Networks differ by their seeds; those that the folds trained are a head start. */
static Entry own_entry(const Partition *partition, Candidate *candidate, int index) {
    Entry entry = {.candidate = candidate,
                   .schedule = candidate->schedule,
                   .spans = partition->final,
                   .fold = index % partition->fold_count,
                   .trials = partition->folds->trials,
                   .stream = (uint64_t)index};
    entry.schedule.solved_loss = SOLVED_FINALLY;
    entry.schedule.hasty = false;
    entry.schedule.checked = partition->problem->settings.substeps == UNSET &&
                             partition->problem->settings.recipe == UNSET;
    bool lengthens = ends_on_long_windows(partition, candidate);
    if (lengthens) {
        entry.schedule.last_window = max_size(entry.schedule.last_window, partition->horizon);
        entry.schedule.seen_rows = rows_for_a_start(partition, candidate->model);
    }
    if (ends_on_whole_runs(partition, candidate)) {
        entry.schedule.last_window =
            max_size(entry.schedule.last_window, STRESS_HORIZONS * partition->horizon);
        entry.schedule.seen_rows = 0;
        lengthens = false;
    }
    if (candidate->finished && index < partition->fold_count &&
        isfinite(candidate->folds[index].facts->train_loss)) {
        entry.from = candidate->folds + index;
        entry.schedule = schedule_onward(entry.schedule);
        if (lengthens)
            entry.schedule.first_window = candidate->schedule.seen_rows
                                              ? candidate->schedule.first_window
                                              : candidate->schedule.last_window;
    } else if (index && candidate->finished && partition->fold_count == 1) {
        entry.schedule.stepping = candidate->folds->facts->stepping;
    }
    return entry;
}

/* Other models have one best fit. Refitting it to resampled data shows how well the data pin
 * it down. */
static Entry resampled_entry(const Entry *best, int index) {
    Entry entry = *best;
    entry.schedule = schedule_onward(best->schedule);

    int steps = best->schedule.weighed
                    ? min_int(best->schedule.trajectory.lm_steps, BOOTSTRAP_STEPS)
                    : BOOTSTRAP_STEPS;
    bool linear = best->member.facts->train_loss < LINEAR_LOSS;
    entry.schedule.trajectory = (Phase){.lm_steps = linear ? 1 : steps};
    entry.schedule.weighed |= linear;
    entry.schedule.least_step = best->member.facts->stepping.step;
    entry.schedule.checked = false;
    entry.from = &best->member;
    entry.stream = (uint64_t)(index + 1) / 2;
    entry.bootstrap =
        (index % 2 ? 1 : -1) * (best->candidate->form.patchwork ? PATCHWORK_DOUBT : 1);
    return entry;
}

static double validation_of(const Entry *entry) {
    double loss = entry->member.facts->validation_loss;
    return entry->schedule.validation_share > 0 && phase_runs(entry->schedule.derivative) &&
                   !isnan(loss)
               ? loss
               : square(entry->score.error);
}

static bool has_relapsed(const Entry *entry) {
    if (entry->score.runs_away != 0) return entry->candidate->finished;
    return entry->bootstrap == 0 && entry->candidate->finished &&
           !(entry->score.error < RELAPSE * fmax(entry->candidate->scores->error, SMALL_SCORE));
}

/* Puts a sound member of a fold in place of one that went unstable since. */
static void undo_relapse(Entry *entry) {
    const Candidate *candidate = entry->candidate;
    int fold = entry->fold;
    for (int tried = 0; tried < candidate->folds_done && !fold_is_sound(candidate, fold); tried++)
        fold = (fold + 1) % candidate->folds_done;
    member_copy(&entry->member, candidate->folds + fold);
    entry->score = candidate->scores[fold];
    entry->member.facts->validation_loss = square(entry->score.error);
}

/* Gives a candidate's model those of the entries that are its own. */
[[nodiscard]] static bool keep_members(const Partition *partition, const Candidate *candidate,
                                       const Entry *entries, int count, Error *err) {
    const Settings *settings = &partition->problem->settings;
    Model *model = candidate->model;
    bool may_drop = settings->members == UNSET && !training_is_given(settings);
    double least_loss = INFINITY, best = INFINITY;
    for (const Entry *entry = entries; entry != entries + count; entry++)
        if (entry->candidate == candidate)
            least_loss = fmin(least_loss, entry->member.facts->train_loss);
    for (const Entry *entry = entries; entry != entries + count; entry++) {
        MemberFacts facts = *entry->member.facts;
        if (entry->candidate != candidate || !isfinite(facts.train_loss) ||
            (may_drop && facts.train_loss > square(FALSE_MINIMUM) * least_loss))
            continue;
        if (!model_add_members(model, 1, err)) return false;
        member_copy(model->members + model->member_count - 1, &entry->member);
        if (model->member_count > 1 && (entry->bootstrap != 0 || !(facts.validation_loss < best)))
            continue;
        best = facts.validation_loss;
        model->best = model->member_count - 1;
    }
    return true;
}

[[nodiscard]] static bool train_entries(Arena *arena, const Partition *partition, const char *stage,
                                        Entry *entries, int count, Error *err) {
    if (!entries_train(arena, partition, stage, entries, (size_t)count, err)) return false;
    for (Entry *entry = entries; entry != entries + count; entry++) {
        entry->member.facts->validation_loss = validation_of(entry);
        if (partition->held_out && has_relapsed(entry)) undo_relapse(entry);
    }
    return true;
}

/* Under a noise law, a larger squared error is no sign of a relapse. */
[[nodiscard]] static bool train_on_every_row(Arena *arena, EveryRow *rows, Entry *entries,
                                             int count, Error *err) {
    const Entry *before = CLONE(arena, Entry, entries, count);
    for (int i = 0; i < count; i++)
        describe_every_row(rows, entries[i].candidate->model);
    if (!arena_ok(arena, err) || !every_row_train(arena, rows, entries, count, err)) return false;
    for (Entry *entry = entries; entry != entries + count; entry++, before++) {
        if (!entry->schedule.weighed) continue;
        entry->member.facts->validation_loss = validation_of(entry);
        if (!rows->partition->held_out || !has_relapsed(entry) ||
            (system_states_noise(&entries->candidate->model->system) &&
             entry->score.runs_away == 0))
            continue;
        memcpy(entry->member.theta, before->member.theta,
               (size_t)entry->candidate->model->theta_size * sizeof(double));
        entry->member.facts->validation_loss = before->member.facts->validation_loss;
    }
    return true;
}

bool ensemble_train(Arena *arena, EveryRow *rows, const Blend *blend, double *score, Error *err) {
    const Partition *partition = rows->partition;
    const Candidate *leader = blend->shares[0];
    int count = wanted_members(partition->problem, blend), kept = 0;
    bool bootstraps = blend->count == 1 && leader->finished &&
                      (!has_hidden_layers(leader->model) || leader->form.patience) &&
                      leader->schedule.trajectory.lm_steps;
    int own = bootstraps ? 1 : count;
    Entry *entries = NEW(arena, Entry, count);
    if (!arena_ok(arena, err)) return false;
    for (int i = 0; i < own; i++) {
        int earlier = 0;
        for (int k = 0; k < i; k++)
            earlier += entries[k].candidate == blend->shares[i % blend->count];
        entries[i] = own_entry(partition, blend->shares[i % blend->count], earlier);
    }
    const char *stage = text_format(arena, "Training %s", counted((size_t)own, "member").text);
    if (!train_entries(arena, partition, stage, entries, own, err) ||

        !train_on_every_row(arena, rows, entries, own, err))
        return false;
    if (!isfinite(entries->member.facts->train_loss)) count = own;
    for (int i = own; i < count; i++)
        entries[i] = resampled_entry(entries, i);
    if (!train_entries(arena, partition, "Refitting to resampled data", entries + own, count - own,
                       err))
        return false;
    for (int s = 0; s < blend->count; s++) {
        if (!blend_introduces(blend, s)) continue;
        if (!keep_members(partition, blend->shares[s], entries, count, err)) return false;
        kept += blend->shares[s]->model->member_count;
    }
    if (!leader->model->member_count)
        return fail(err, ODEFIT_DIVERGED, "training never stayed finite. " DIVERGENCE_ADVICE);
    if (kept < count)
        notice(partition->problem->executor.monitor, "Left out %s that did not converge.",
               counted((size_t)(count - kept), "member").text);
    *score = entries[leader->model->member_count == count ? leader->model->best : 0].score.error;
    return true;
}
