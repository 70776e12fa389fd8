#include "select/entries.h"

#include <string.h>

typedef struct {
    const Partition *partition;
    Entry *entries;
    Numbers *results; /* each is a member's numbers, and then a score */
} Work;

constexpr int SCORE_NUMBERS = sizeof(LogScore) / sizeof(double);

/* The noise runs together as the residuals did: neighbours' correlation is (L - 1) / (L + 1). */
[[nodiscard]] static bool bootstrap(const Entry *entry, Training *training, Job *job) {
    const Series *series = training->series;
    training->resampled =
        CLONE(&job->arena, double, series->measured, series->rows * series->outputs);
    if (!arena_ok(&job->arena, job->err)) return false;
    double length = entry->from->facts->correlation, kept = (length - 1) / (length + 1);
    for (const Span *span = entry->spans.at; span != entry->spans.at + entry->spans.count; span++) {
        double noise[max_int(series->outputs, 1)] = {}, fresh = 1;
        for (size_t row = span->begin; row < span->end; row++, fresh = sqrt(1 - square(kept)))
            for (int j = 0; j < series->outputs; j++) {
                noise[j] = kept * noise[j] + fresh * random_normal(&training->random);
                training->resampled[row * series->outputs + j] +=
                    entry->bootstrap * entry->from->noise[j] * noise[j] / weight_at(series, row, j);
            }
    }
    return true;
}

Training entry_training(const Partition *partition, const Entry *entry) {
    const Candidate *parent = entry->candidate->form.parent;
    const Provenance *provenance = entry->candidate->form.provenance;
    bool same_rows = !entry->series || entry->series->rows == partition->series->rows;
    return (Training){.model = entry->candidate->model,
                      .path = provenance && same_rows ? provenance->path : nullptr,
                      .series = entry->series ? entry->series : partition->series,
                      .summary = partition->summary,
                      .spans = entry->spans,
                      .schedule = entry->schedule,
                      .from = entry->from,
                      .random =
                          random_stream((uint64_t)partition->problem->settings.seed, entry->stream),
                      .parent_model = parent ? parent->model : nullptr,
                      .parent = parent ? parent->folds + entry->fold : nullptr};
}

/* Terms that were found in all the rows are scored by those that the fold's own rows gave. */
[[nodiscard]] static bool score_entry(const Partition *partition, const Entry *entry,
                                      LogScore *score, Job *job) {
    Form form = entry->candidate->form;
    const System *own =
        entry->races && form.provenance ? form.provenance->folds[entry->fold] : nullptr;
    if (!own)
        return score_member(partition, entry->candidate->model, &entry->member, entry->trials,
                            score, job->err);
    form.system = own, form.provenance = nullptr;
    Candidate candidate;
    Entry stand_in = {&candidate, .spans = entry->spans, .stream = entry->stream};
    bool ok = candidate_make(partition, form, &candidate, job->err);
    if (ok) {
        stand_in.schedule =
            candidate.tries[min_int(entry->candidate->best_try, candidate.try_count - 1)];
        stand_in.member = member_new(&job->arena, candidate.model);
        Training training = entry_training(partition, &stand_in);
        *score = score_forecast(partition, entry->trials, nullptr);
        ok = arena_ok(&job->arena, job->err) && train_member(&training, &stand_in.member, job) &&
             (isinf(stand_in.member.facts->train_loss) ||
              score_member(partition, candidate.model, &stand_in.member, entry->trials, score,
                           job->err));
    }
    model_free(candidate.model);
    return ok;
}

[[nodiscard]] static bool train_entry(Job *job, const void *context) {
    const Work *work = context;
    const Partition *partition = work->partition;
    Entry *entry = work->entries + job->index;
    Member *member = &entry->member;

    Training training = entry_training(partition, entry);
    if ((entry->bootstrap != 0 && !bootstrap(entry, &training, job)) ||
        !train_member(&training, member, job))
        return false;
    if (entry->bootstrap != 0) { /* the added noise is no fact about the data */
        memcpy(member->noise, entry->from->noise, partition->series->outputs * sizeof(double));
        member->facts->correlation = entry->from->facts->correlation;
        member->facts->start_variance = entry->from->facts->start_variance;
        if (isfinite(member->facts->train_loss))
            member->facts->train_loss = entry->from->facts->train_loss;
    }
    LogScore score = {.error = INFINITY};
    if (!isinf(member->facts->train_loss) && !score_entry(partition, entry, &score, job))
        return false;
    double *result = memcpy(work->results[job->index].at, member->numbers.at,
                            member->numbers.count * sizeof(double));
    memcpy(result + member->numbers.count, &score, sizeof score);
    return true;
}

static void leave_drafts(const Entry *entries, size_t count) {
    for (const Entry *entry = entries; entry != entries + count; entry++) {
        const MemberFacts *facts = entry->member.facts, *kept = entry->candidate->folds->facts;
        if (!entry->candidate->finished && facts && isfinite(facts->train_loss) &&
            facts->stepping.step > 0 && (!kept || facts->train_loss < kept->train_loss))
            entry->candidate->folds[0] = entry->member;
    }
}

bool entries_train(Arena *arena, const Partition *partition, const char *stage, Entry *entries,
                   size_t count, Error *err) {
    Arena scratch = {};
    Work work = {partition, entries, NEW(&scratch, Numbers, count)};
    for (size_t i = 0; work.results && i < count; i++) {
        entries[i].member = member_new(arena, entries[i].candidate->model);
        size_t size = entries[i].member.numbers.count + SCORE_NUMBERS;
        work.results[i] = (Numbers){NEW(&scratch, double, size), size};
    }
    JobList jobs = {stage, count, train_entry, &work, work.results, .divisible = true};
    bool ok = arena_ok(&scratch, err) && arena_ok(arena, err) &&
              jobs_run(&partition->problem->executor, &jobs, err);
    for (size_t i = 0; ok && i < count; i++) {
        Numbers numbers = entries[i].member.numbers;
        memcpy(numbers.at, work.results[i].at, numbers.count * sizeof(double));
        memcpy(&entries[i].score, work.results[i].at + numbers.count, sizeof(LogScore));
    }
    if (!ok) leave_drafts(entries, count);
    arena_free(&scratch);
    return ok;
}

/* LM carries on by itself. Adam alone goes on at a gentler rate. */
Schedule schedule_onward(Schedule schedule) {
    Phase *phases[] = {&schedule.derivative, &schedule.trajectory};
    for (int i = 0; i < COUNT_OF(phases); i++) {
        if (phases[i]->lm_steps) phases[i]->adam.steps = 0;
        phases[i]->adam.rate /= 3;
    }
    if (schedule.trajectory.lm_steps) schedule.derivative = (Phase){};
    schedule.first_window = schedule.last_window;
    return schedule;
}
