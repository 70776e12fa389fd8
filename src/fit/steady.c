#include "fit/steady.h"

#include "select/schedule.h"

/* In scales. A forecast that has only lost its phase is off by the root of 2. */
constexpr double RUNAWAY = 2.5;

typedef struct {
    const View *view;
    Trial record;
    const Entry *entries;
    bool *runs_away;
} Marathon;

/* Judged by the record's last quarter. */
[[nodiscard]] static bool run_record(Job *job, const void *context) {
    const Marathon *marathon = context;
    const Series *series = marathon->view->series;
    const Entry *entry = marathon->entries + job->index;
    Trial record = marathon->record;
    size_t rows = span_rows(record.span);
    Prediction prediction = {NEW(&job->arena, double, rows * series->outputs),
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
                           marathon->view->profile->outputs[j].scale;
            if (!isnan(truth)) moments_add(&squares, fmin(square(error), square(10 * RUNAWAY)));
        }
    marathon->runs_away[job->index] = squares.mean > square(RUNAWAY);
    return true;
}

[[nodiscard]] static bool find_runaways(Marathon marathon, size_t count, Error *err) {
    JobList jobs = {.count = count, .run = run_record, .context = &marathon};
    return jobs_run(&marathon.view->problem->executor, &jobs, err);
}

static Entry on_whole_record(const View *view, const Entry *trained, size_t rows) {
    Entry entry = *trained;
    entry.from = &trained->member;
    entry.schedule = schedule_onward(trained->schedule);
    entry.schedule.last_window = rows;
    entry.schedule.seen_rows = rows_for_a_start(view, entry.candidate->model);
    return entry;
}

bool entries_steady(Arena *arena, const View *view, Entry *entries, size_t count, Error *err) {
    Span longest = view->final.at[0];
    for (size_t i = 0; i < view->final.count; i++)
        if (span_rows(view->final.at[i]) > span_rows(longest)) longest = view->final.at[i];
    if (!is_driven(view) || !view->held_out || view->problem->wishes.window != UNSET ||
        span_rows(longest) < 2 * view->horizon + view->look_back)
        return true;
    Marathon before = {
        view, {longest, longest.begin + view->look_back, 0}, entries, NEW(arena, bool, count)};
    Entry *again = NEW(arena, Entry, count), **owners = NEW(arena, Entry *, count);
    Marathon after = {view, before.record, again, NEW(arena, bool, count)};
    size_t runaways = 0;
    if (!arena_ok(arena, err) || !find_runaways(before, count, err)) return false;
    for (size_t i = 0; i < count; i++) {
        if (!before.runs_away[i] || !entries[i].schedule.trajectory.lm_steps) continue;
        owners[runaways] = entries + i;
        again[runaways++] = on_whole_record(view, entries + i, span_rows(longest));
    }
    if (!entries_train(arena, view, "Steadying members that run away", again, runaways, err) ||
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
        notice(view->problem->executor.monitor,
               "Over the whole record, %zu of %s run away; trust only short forecasts.", wild,
               counted(count, "member").text);
    return true;
}
