#include "select/race.h"

/* A model with no net converges in a few steps, so its screening is its whole training. And it can
 * remember no rows, so one fold's member may start another's. */
static bool has_weights(const Candidate *candidate) {
    return candidate->model->params_at > 0;
}

/* Streams depend on the candidate's place, its try and its fold, and on nothing that ran before. */
static Entry entry_for(const Selection *selection, Candidate *candidate, int try, int fold,
                       const Member *from) {
    const Fold *data = selection->partition->folds + fold;
    const Candidate *origin = candidate->form.origin;
    uint64_t place = (uint64_t)(candidate - selection->candidates);
    if (!from && origin && isfinite(origin->folds[fold].facts->train_loss))
        from = origin->folds + fold;
    return (Entry){.candidate = candidate,
                   .schedule =
                       from ? schedule_onward(candidate->tries[try]) : candidate->tries[try],
                   .spans = data->train,
                   .fold = fold,
                   .from = from,
                   .trials = data->trials,
                   .races = true,
                   .stream = (place + 1) << 32 | (uint64_t)try << 16 | (uint64_t)fold};
}

static Entry screening_entry(const Selection *selection, Candidate *candidate, int try) {
    Entry entry = entry_for(selection, candidate, try, 0, nullptr);
    Phase *phases[] = {&entry.schedule.derivative, &entry.schedule.trajectory};
    for (int i = 0; i < COUNT_OF(phases) && has_weights(candidate); i++)
        phases[i]->lm_steps =
            min_int(phases[i]->lm_steps,
                    max_int(phases[i]->lm_steps / SCREENING_SHARE, LEAST_SCREENING_STEPS));
    return entry;
}

static void take_result(const Entry *entry) {
    Candidate *candidate = entry->candidate;
    candidate->folds[entry->fold] = entry->member;
    candidate->scores[entry->fold] = entry->score;
    candidate->fit = sqrt(candidate->folds->facts->train_loss);
    candidate->score =
        isinf(candidate->fit) ? INFINITY : error_over_folds(candidate->scores, entry->fold + 1);
}

/* Free starts make the best use of white noise, but can hide any other error. So a try whose starts
 * do not suit its residuals must lead by a standard error. */
static bool is_better_try(const Partition *partition, const Entry *try, const Entry *best) {
    const Entry *both[] = {try, best};
    bool suits[2];
    for (int i = 0; i < 2; i++)
        suits[i] =
            both[i]->schedule.seen_rows ? false : leaves_only_noise(partition, &both[i]->member);
    for (int i = 0; i < 2; i++)
        suits[i] |= both[i]->schedule.seen_rows && !suits[1 - i];
    return standard_errors_behind(&try->score, &best->score, 1) < suits[0] - suits[1];
}

[[nodiscard]] static bool screen(Selection *selection, const char *stage, Error *err) {
    Candidate *first = selection->candidates + selection->judged,
              *end = selection->candidates + selection->count;
    Entry *entries = NEW(selection->arena, Entry, 0);
    size_t count = 0;
    for (Candidate *c = first; c != end; c++)
        for (int try = 0; try < c->try_count; try++)
            (void)PUSH(selection->arena, entries, count, screening_entry(selection, c, try));
    if (!arena_ok(selection->arena, err) ||
        !entries_train(selection->arena, selection->partition, stage, entries, count, err))
        return false;
    for (Candidate *c = first; c != end; entries += c++->try_count) {
        for (int try = 1; try < c->try_count; try++)
            if (is_better_try(selection->partition, entries + try, entries + c->best_try))
                c->best_try = try;
        take_result(entries + c->best_try);
        c->screening = *c->scores;
        c->schedule = c->tries[c->best_try];
    }
    return true;
}

/* Beside the others, when they had trained for as long. One that has done worse since is no
 * measure. */
static bool is_clearly_behind(const Selection *selection, const Candidate *candidate) {
    int folds = candidate->folds_done;
    LogScore hope = candidate->screening;
    hope.error /= STILL_TO_GAIN;
    for (const Candidate *other = selection->candidates;
         other != selection->candidates + selection->count; other++) {
        if (other->yardstick || other->score >= candidate->score ||
            (other->finished && !selection_admits(selection, other)) || other->folds_done < folds ||
            (!folds && has_head_start(other) && !has_head_start(candidate)))
            continue;
        if ((folds ? standard_errors_behind(candidate->scores, other->scores, folds)
                   : standard_errors_behind(&hope, &other->screening, 1)) > CLEARLY_BEHIND)
            return true;
    }
    return false;
}

/* Those that are plain are cheap, and others set out from them or are compared with them. */
static bool goes_on(const Selection *selection, const Candidate *candidate) {
    return !candidate->finished && isfinite(candidate->score) &&
           (!has_weights(candidate) || is_linear(candidate) ||
            !is_clearly_behind(selection, candidate));
}

/* A fold whose training ended in a false minimum says nothing of the form, which will be shipped
 * from a true one. So it goes on from the first fold's member, though that has seen its rows. */
[[nodiscard]] static bool rescue(Selection *selection, Entry *entries, size_t count, Error *err) {
    Entry *again = NEW(selection->arena, Entry, count),
          **owners = NEW(selection->arena, Entry *, count);
    size_t stuck = 0;
    if (!arena_ok(selection->arena, err)) return false;
    for (Entry *entry = entries, *first = entry; entry != entries + count; entry++) {
        if (entry->candidate != first->candidate) first = entry;
        const Member *sound = first->fold ? entry->candidate->folds : &first->member;
        if (entry->from || model_fully_measured(entry->candidate->model) ||
            !(entry->member.facts->train_loss > square(FALSE_MINIMUM) * sound->facts->train_loss))
            continue;
        owners[stuck] = entry;
        again[stuck++] =
            entry_for(selection, entry->candidate, entry->candidate->best_try, entry->fold, sound);
    }
    if (!entries_train(selection->arena, selection->partition, nullptr, again, stuck, err))
        return false;
    for (size_t i = 0; i < stuck; i++)
        *owners[i] = again[i];
    return true;
}

/* Takes each candidate that goes on over its next folds. Sets `count` to how many trainings that
 * was. */
[[nodiscard]] static bool run_lap(Selection *selection, const char *stage, size_t *count,
                                  Error *err) {
    int folds = selection->partition->fold_count;
    Entry *entries = nullptr;
    *count = 0;
    for (int index = selection->count - 1; index >= selection->judged; index--) {
        Candidate *c = selection->candidates + index;
        for (int fold = c->folds_done;
             fold < min_int(c->folds_done + LAP_FOLDS, folds) && goes_on(selection, c); fold++)
            (void)PUSH(selection->arena, entries, *count,
                       entry_for(selection, c, c->best_try, fold,
                                 !fold || !has_weights(c) ? c->folds : nullptr));
    }
    if (!arena_ok(selection->arena, err) ||
        !entries_train(selection->arena, selection->partition, stage, entries, *count, err) ||
        !rescue(selection, entries, *count, err))
        return false;
    for (const Entry *entry = entries; entry != entries + *count; entry++) {
        take_result(entry);
        entry->candidate->finished = ++entry->candidate->folds_done == folds;
    }
    return true;
}

bool race(Selection *selection, const char *stage, Error *err) {
    const char *in_full = text_format(selection->arena, "%s, the best in full", stage);
    bool ok = screen(selection, stage, err);
    for (size_t count = 1; ok && count;)
        ok = run_lap(selection, in_full, &count, err);
    return ok;
}
