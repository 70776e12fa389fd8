#include "commands/distillation.h"

#include "select/stability.h"

#include <string.h>

constexpr size_t MOST_ROWS = 2000; /* in each direction */

typedef struct {
    Series series;
    Trial run;
    double *sum, *values;
    int members;
} Teacher;

[[nodiscard]] static bool run_member(Teacher *self, const Partition *partition, const Model *model,
                                     const Member *member, Error *err) {
    return predict(
        model, member, &self->series, (Trials){&self->run, 1, self->series.rows},
        (Prediction){self->values, .rough = true, .monitor = partition->problem->executor.monitor},
        err);
}

/* Of the run in hand from the members' mean, in the columns' scales. */
static double distance(const Teacher *self, const Partition *partition) {
    Moments squares = {};
    for (size_t at = 0; at < self->series.rows * self->series.outputs; at++)
        moments_add(&squares, square((self->values[at] - self->sum[at] / self->members) /
                                     partition->summary->outputs[at % self->series.outputs].scale));
    return sqrt(squares.mean);
}

[[nodiscard]] static bool run_ensemble(Teacher *self, const Partition *partition,
                                       const Blend *blend, Error *err) {
    for (int s = 0; s < blend->count; s++) {
        const Model *model = blend->shares[s]->model;
        for (int m = 0; blend_introduces(blend, s) && m < model->member_count;
             m++, self->members++) {
            if (!run_member(self, partition, model, model->members + m, err)) return false;
            for (size_t at = 0; at < self->series.rows * self->series.outputs; at++)
                self->sum[at] += self->values[at];
        }
    }
    return true;
}

/* The member keeps what it knows of the real data's noise. */
[[nodiscard]] static bool fit_to_mean(Arena *arena, Teacher *self, const Partition *partition,
                                      Candidate *candidate, double error, Error *err) {
    const Model *model = candidate->model;
    Member *best = model->members + model->best;
    Series mean = self->series;
    if (!run_member(self, partition, model, best, err)) return false;
    double before = distance(self, partition);
    if (!(before > NEAR_ENSEMBLE * error)) return true;
    mean.measured = CLONE(arena, double, self->sum, mean.rows *mean.outputs);
    for (size_t at = 0; mean.measured && at < mean.rows * mean.outputs; at++)
        mean.measured[at] /= self->members;
    Entry entry = {candidate,    schedule_onward(candidate->schedule), &mean, {&self->run.span, 1},
                   .from = best, .trials = partition->folds->trials};
    entry.schedule.observed = false;
    entry.schedule.least_variance = 0;
    if (!arena_ok(arena, err) ||
        !entries_train(arena, partition, "Fitting one member to the mean of all", &entry, 1, err))
        return false;
    if (!isfinite(entry.score.error) || entry.score.runs_away != 0) return true;
    MemberFacts facts = *best->facts;
    facts.stepping = entry.member.facts->stepping;
    *entry.member.facts = facts;
    memcpy(entry.member.noise, best->noise, mean.outputs * sizeof(double));
    if (!run_member(self, partition, model, &entry.member, err)) return false;
    if (distance(self, partition) < before) member_copy(best, &entry.member);
    return true;
}

bool distil_ensemble(Arena *arena, const Partition *partition, const Blend *blend, Error *err) {
    Candidate *shown = blend->shares[0];
    if (!is_driven(partition) || partition->whole_runs || !knows_no_physics(partition->problem) ||
        !shown->finished || !shown->model->params_at || !shown->schedule.trajectory.lm_steps ||
        (blend->count == 1 && !has_hidden_layers(shown->model)))
        return true;
    size_t length = min_size(spans_longest(partition->searched), MOST_ROWS),
           cells = 2 * length * partition->series->outputs;
    Teacher self = {there_and_back(arena, partition, length, 2 * length),
                    {{0, 0, 2 * length}, min_size(partition->look_back, length)},
                    NEW(arena, double, cells),
                    NEW(arena, double, cells)};
    return arena_ok(arena, err) && run_ensemble(&self, partition, blend, err) &&
           fit_to_mean(arena, &self, partition, shown, blend->score, err);
}
