#include "commands/stabilise.h"

#include "select/schedule.h"

/* In scales. A forecast that has only lost its phase is off by the root of 2. */
constexpr double RUNAWAY = 2.5;

typedef struct {
    const Partition *partition;
    Trial record;
    const Entry *entries;
    bool *runs_away;
} LongRun;

/* Judged by the record's last quarter. */
[[nodiscard]] static bool run_record(Job *job, const void *context) {
    const LongRun *long_run = context;
    const Series *series = long_run->partition->series;
    const Entry *entry = long_run->entries + job->index;
    Trial record = long_run->record;
    size_t rows = span_rows(record.span);
    Prediction prediction = {NEW(&job->arena, double, rows * series->outputs), .rough = true,
                             .monitor = job->monitor};
    if (!arena_ok(&job->arena, job->err) ||
        !predict(entry->candidate->model, &entry->member, series, (Trials){&record, 1, rows},
                 prediction, job->err))
        return false;
    Moments squares = {};
    for (size_t row = rows - rows / 4; row < rows; row++)
        for (int j = 0; j < series->outputs; j++) {
            double truth = measured_at(series, record.span.begin + row)[j];
            double error = (prediction.values[row * series->outputs + j] - truth) /
                           long_run->partition->summary->outputs[j].scale;
            if (!isnan(truth)) moments_add(&squares, fmin(square(error), square(10 * RUNAWAY)));
        }
    long_run->runs_away[job->index] = squares.mean > square(RUNAWAY);
    return true;
}

[[nodiscard]] static bool find_runaways(LongRun long_run, size_t count, Error *err) {
    JobList jobs = {.count = count, .run = run_record, .context = &long_run};
    return jobs_run(&long_run.partition->problem->executor, &jobs, err);
}

static Entry on_whole_record(const Partition *partition, const Entry *trained, size_t rows) {
    Entry entry = *trained;
    entry.from = &trained->member;
    entry.schedule = schedule_onward(trained->schedule);
    entry.schedule.last_window = rows;
    entry.schedule.seen_rows = rows_for_a_start(partition, entry.candidate->model);
    return entry;
}

bool entries_stabilise(Arena *arena, const Partition *partition, Entry *entries, size_t count,
                       Error *err) {
    Span longest = partition->final.at[0];
    for (size_t i = 0; i < partition->final.count; i++)
        if (span_rows(partition->final.at[i]) > span_rows(longest))
            longest = partition->final.at[i];
    if (!is_driven(partition) || !partition->held_out ||
        partition->problem->settings.window != UNSET ||
        span_rows(longest) < 2 * partition->horizon + partition->look_back)
        return true;
    LongRun before = {partition,
                      {longest, longest.begin + partition->look_back, 0},
                      entries,
                      NEW(arena, bool, count)};
    Entry *again = NEW(arena, Entry, count), **owners = NEW(arena, Entry *, count);
    LongRun after = {partition, before.record, again, NEW(arena, bool, count)};
    size_t runaways = 0;
    if (!arena_ok(arena, err) || !find_runaways(before, count, err)) return false;
    for (size_t i = 0; i < count; i++) {
        if (!before.runs_away[i] || !entries[i].schedule.trajectory.lm_steps) continue;
        owners[runaways] = entries + i;
        again[runaways++] = on_whole_record(partition, entries + i, span_rows(longest));
    }
    if (!entries_train(arena, partition, "Steadying members that run away", again, runaways, err) ||
        !find_runaways(after, runaways, err))
        return false;
    size_t wild = 0;
    for (size_t i = 0; i < runaways; i++) {
        again[i].member.facts->validation_loss = square(tally_score(&again[i].tally));
        if (after.runs_away[i])
            wild++;
        else
            *owners[i] = again[i];
    }
    if (wild)
        notice(partition->problem->executor.monitor,
               "Over the whole record, %zu of %s run away; trust only short forecasts.", wild,
               counted(count, "member").text);
    return true;
}
