#include "select/subsample.h"

#include "base/linear.h"

#include <string.h>

/* Below this share of a column's scale, smoothing would add more bias than it removes noise. */
constexpr double NOISE_WORTH_SMOOTHING = 3e-4;

constexpr double MOST_CENSORED = 0.75; /* of a column's cells */

constexpr int LIMIT_REACH = 2; /* in rows */
constexpr int CUBIC = 4;
constexpr int ROWS_PER_TIME_SCALE = 8;
constexpr int FEWEST_RUN_ROWS = 50;

static double smoothed(const Series *series, Run run, size_t row, size_t reach, int output) {
    size_t begin = row - min_size(reach, row - run.begin), end = min_size(row + reach + 1, run.end);
    double gram[CUBIC * CUBIC] = {}, side[CUBIC] = {};
    double span = series->time[end - 1] - series->time[begin];
    size_t before = 0, after = 0;
    for (size_t at = begin; at < end; at++) {
        double value = measured_at(series, at)[output],
               s = (series->time[at] - series->time[row]) / span;
        const double powers[CUBIC] = {1, s, s * s, s * s * s};
        if (isnan(value)) continue;
        before += at <= row;
        after += at >= row;
        for (int i = 0; i < CUBIC; i++) {
            side[i] += powers[i] * value;
            for (int j = 0; j <= i; j++)
                gram[i * CUBIC + j] += powers[i] * powers[j];
        }
    }
    if (!before || !after || before + after <= CUBIC + 1 || !cholesky(gram, CUBIC))
        return measured_at(series, row)[output];
    solve_factored(gram, CUBIC, side, 1);
    return side[0];
}

/* A patchy column's cells are too few to drop. */
static bool must_keep(const Series *series, const Summary *summary, size_t row) {
    for (int i = 0; i < series->inputs; i++)
        if (summary->inputs[i].stepwise && input_at(series, row)[i] != input_at(series, row - 1)[i])
            return true;
    for (int j = 0; j < series->outputs; j++)
        if (2 * summary->outputs[j].values.count < series->rows &&
            !isnan(measured_at(series, row)[j]))
            return true;
    return false;
}

static size_t next_kept(const Series *series, const Summary *summary, Run run, size_t row,
                        size_t stride) {
    size_t limit = min_size(row + stride, run.end), next = row + 1;
    while (next < limit && !must_keep(series, summary, next))
        next++;
    return next;
}

static double held_mean(const Series *series, size_t row, size_t next, int input) {
    double first = input_at(series, row)[input], sum = 0;
    for (size_t at = row; at < next; at++)
        sum += (input_at(series, at)[input] - first) * (series->time[at + 1] - series->time[at]);
    return sum != 0 ? first + sum / (series->time[next] - series->time[row]) : first;
}

/* Keeps every `stride`th row of each run, and the rows where a stepwise input switches. A noisy
 * column's value is that of a cubic fitted around it, and a held input's its mean over the step. */
[[nodiscard]] static bool average_rows(Arena *arena, Subsample *self, Error *err) {
    const Series *series = &self->sound;
    const Summary *summary = &self->sound_summary;
    Series *coarse = &self->coarse;
    *coarse = *series;
    coarse->rows = 0;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        for (size_t row = run->begin; row < run->end;
             row = next_kept(series, summary, *run, row, self->stride))
            coarse->rows++;
    if (!series_allocate(arena, coarse, err)) return false;
    for (size_t r = 0, out = 0; r < series->run_count; r++) {
        Run run = series->runs[r];
        coarse->runs[r] = (Run){out, out, run.label};
        for (size_t row = run.begin, next; row < run.end; row = next, coarse->runs[r].end = ++out) {
            next = next_kept(series, summary, run, row, self->stride);
            coarse->time[out] = series->time[row];
            for (int j = 0; j < series->outputs; j++) {
                const OutputSummary *column = summary->outputs + j;
                bool smooths = column->noise > NOISE_WORTH_SMOOTHING * column->scale &&
                               2 * column->values.count >= series->rows;
                measured_at(coarse, out)[j] = smooths ? smoothed(series, run, row, self->stride, j)
                                                      : measured_at(series, row)[j];
            }
            for (int i = 0; i < series->inputs; i++)
                input_at(coarse, out)[i] =
                    self->whole->system->inputs[i].interpolation == INPUT_HELD && next < run.end
                        ? held_mean(series, row, next, i)
                        : input_at(series, row)[i];
        }
    }
    return series_find_slopes(coarse, err);
}

/* 1 where the user's options count the rows, or the equations' events need them. */
static size_t choose_stride(const Problem *problem) {
    const Series *series = problem->series;
    const Settings *settings = &problem->settings;
    if (training_is_given(settings) || settings->window != UNSET || settings->substeps != UNSET ||
        is_anchored(problem))
        return 1;
    size_t longest = 0;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        longest = max_size(longest, run->end - run->begin);
    double harmless =
        fmin(problem->summary->time_scale / problem->summary->step / ROWS_PER_TIME_SCALE,
             (double)longest / FEWEST_RUN_ROWS);
    return max_size(
        min_size((size_t)harmless, ceil_div(series->rows, budget_of(problem)->search_rows / 2)), 1);
}

[[nodiscard]] static bool coarsen(Arena *arena, Subsample *self, Error *err) {
    Problem *problem = &self->problem;
    if (!average_rows(arena, self, err) ||
        !summary_make(arena, &self->coarse, &self->coarse_summary, err))
        return false;
    for (int j = 0; j < self->coarse.outputs; j++) { /* averages blur a column's limits */
        const OutputSummary *from = self->sound_summary.outputs + j;
        OutputSummary *to = self->coarse_summary.outputs + j;
        to->values.low = from->values.low, to->rests_low = from->rests_low;
        to->values.high = from->values.high, to->rests_high = from->rests_high;
    }
    problem->series = &self->coarse;
    problem->summary = &self->coarse_summary;
    problem->written_inputs = self->coarse.inputs;
    if (problem->settings.warmup != UNSET)
        problem->settings.warmup = (int)ceil_div((size_t)problem->settings.warmup, self->stride);
    return true;
}

static bool is_near_a_limit(const Series *series, size_t row, int output) {
    for (size_t at = row - min_size(row, LIMIT_REACH);
         at < min_size(row + LIMIT_REACH + 1, series->rows); at++)
        if (censored_at(series, at, output)) return true;
    return false;
}

/* Their neighbours go too: near a limit, only the cells that noise moved away from it are measured.
 * A column that is mostly censored has little else to show its size by, and so keeps its limits. */
static void empty_censored(Series *series, const Summary *summary, int output) {
    size_t near = 0;
    for (size_t row = 0; row < series->rows; row++)
        near += !isnan(measured_at(series, row)[output]) && is_near_a_limit(series, row, output);
    for (size_t row = 0;
         (double)near < MOST_CENSORED * (double)summary->outputs[output].values.count &&
         row < series->rows;
         row++)
        if (is_near_a_limit(series, row, output)) measured_at(series, row)[output] = NAN;
}

[[nodiscard]] static bool empty_cells(Arena *arena, Subsample *self, Error *err) {
    Series *sound = &self->sound;
    sound->measured = CLONE(arena, double, sound->measured, sound->rows * sound->outputs);
    if (!arena_ok(arena, err)) return false;
    for (size_t i = 0; i < self->suspects.count; i++)
        sound->measured[self->suspects.at[i]] = NAN;
    for (int j = 0; j < sound->outputs; j++)
        empty_censored(sound, self->whole->summary, j);
    sound->censored = nullptr;
    return summary_make(arena, sound, &self->sound_summary, err);
}

bool subsample_make(Arena *arena, const Problem *whole, bool suspicious, Subsample *self,
                    Error *err) {
    *self = (Subsample){whole, .sound = *whole->series, .sound_summary = *whole->summary,
                        .problem = *whole};
    self->problem.series = &self->sound;
    self->problem.summary = &self->sound_summary;
    for (int j = 0; suspicious && j < whole->series->outputs; j++)
        if (!suspects_find(arena, whole->series, whole->summary, j, &self->suspects, err))
            return false;
    if ((self->suspects.count || whole->series->censored) && !empty_cells(arena, self, err))
        return false;
    self->stride = choose_stride(&self->problem);
    return self->stride == 1 || coarsen(arena, self, err);
}
