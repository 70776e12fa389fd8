#include "data/summary.h"

constexpr int SAMPLED_ROWS = 4000;
constexpr int HIGHEST_ORDER = 8;

double scale_of(const Moments *values) {
    double deviation = moments_deviation(values);
    if (deviation > 1e-13 * fabs(values->mean)) return deviation;
    return values->mean != 0 ? fabs(values->mean) : 1;
}

/* An odd stride, so that it does not fall in step with a pattern of two. */
static size_t sampling_stride(size_t rows) {
    return rows / SAMPLED_ROWS | 1;
}

double typical_step(const Series *series) {
    Arena arena = {};
    size_t count = 0, seen = 0, stride = sampling_stride(series->rows);
    double *steps = NEW(&arena, double, series->rows / stride + 1);
    if (!steps) return NAN;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        for (size_t row = run->begin + 1; row < run->end; row++)
            if (series->time[row] > series->time[row - 1] && seen++ % stride == 0)
                steps[count++] = series->time[row] - series->time[row - 1];
    double median = count ? quantile(steps, count, 0.5) : 1;
    arena_free(&arena);
    return median;
}

/* The filled cells of one column, without repeated times. `ends[i]` is the end of i's run. */
typedef struct {
    double *time, *value;
    uint32_t *ends;
    size_t count;
} Track;

static void collect(const Series *series, int output, Track *track, OutputSummary *summary) {
    track->count = 0;
    summary->first_only = series->rows > series->run_count;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++) {
        size_t first = track->count;
        for (size_t row = run->begin; row < run->end; row++) {
            double value = measured_at(series, row)[output];
            if (isnan(value)) continue;
            moments_add(&summary->values, value);
            summary->first_only &= row == run->begin;
            if (track->count > first && series->time[row] == track->time[track->count - 1])
                continue;
            track->time[track->count] = series->time[row];
            track->value[track->count++] = value;
        }
        for (size_t i = first; i < track->count; i++)
            track->ends[i] = (uint32_t)track->count;
    }
}

/* A divided difference removes every polynomial of lower order. Scaled to unit length, it leaves
 * white noise as large as it was. */
static double unit_difference(const double *time, const double *value, int order) {
    double sum = 0, length = 0, span = time[order] - time[0];
    for (int i = 0; i <= order; i++) {
        double product = 1;
        for (int j = 0; j <= order; j++)
            product *= i == j ? 1 : (time[i] - time[j]) / span;
        sum += (value[i] - value[0]) / product;
        length += 1 / square(product);
    }
    return sum / sqrt(length);
}

static void estimate_noise(const Track *track, OutputSummary *summary) {
    summary->noise = summary->scatter = summary->scale;
    for (int order = 2; order <= HIGHEST_ORDER; order += 2) {
        Moments size = {};
        for (size_t i = 0; i < track->count; i += sampling_stride(track->count))
            if (i + order < track->ends[i])
                moments_add(&size, fabs(unit_difference(track->time + i, track->value + i, order)));
        if (size.count <= (order == 2 ? 0 : 4)) continue;
        summary->noise = fmin(summary->noise, size.mean * sqrt(M_PI / 2));
        summary->scatter = fmin(summary->scatter, hypot(size.mean, moments_deviation(&size)));
    }
}

/* The change over the shortest lag in which it stands clear of the noise. */
static double estimate_rate(const Track *track, const OutputSummary *summary) {
    double rate = 0;
    for (size_t lag = 1; lag < track->count; lag *= 2) {
        Moments change = {}, elapsed = {};
        for (size_t i = 0; i < track->count; i += sampling_stride(track->count))
            if (i + lag < track->ends[i]) {
                moments_add(&change, square(track->value[i + lag] - track->value[i]));
                moments_add(&elapsed, track->time[i + lag] - track->time[i]);
            }
        if (!change.count) break;
        double signal = fmax(change.mean - 2 * square(summary->noise), change.mean / 4);
        rate = sqrt(signal) / elapsed.mean;
        if (signal > 8 * square(summary->noise) || signal > square(summary->scale) / 4) break;
    }
    return rate;
}

/* Rows at which a column is still at `limit`, after it came there within their run. */
static bool rests_at(const Track *track, double limit) {
    size_t resting = 0;
    bool came = false;
    for (size_t i = 1; i < track->count; i++) {
        came = track->ends[i - 1] > i && (came || track->value[i - 1] != limit);
        resting += came && track->value[i] == limit && track->value[i - 1] == limit;
    }
    return resting > 2 + track->count / 100;
}

static InputSummary summary_input(const Series *series, int input) {
    InputSummary summary = {};
    size_t changes = 0;
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        for (size_t row = run->begin; row < run->end; row++) {
            moments_add(&summary.values, input_at(series, row)[input]);
            changes += row > run->begin &&
                       input_at(series, row)[input] != input_at(series, row - 1)[input];
        }
    summary.scale = scale_of(&summary.values);
    summary.covariate = !changes;
    summary.stepwise = 2 * changes < series->rows;
    return summary;
}

static void summary_time(const Series *series, Summary *summary) {
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        for (size_t row = run->begin + 1; row < run->end; row++) {
            double step = series->time[row] - series->time[row - 1];
            summary->duration += step;
            summary->replicates |= step == 0;
            summary->uneven |= fabs(step - summary->step) > 0.01 * summary->step;
        }
    summary->time_scale = fmax(summary->duration / (double)series->run_count, summary->step);
}

bool summary_make(Arena *arena, const Series *series, Summary *summary, Error *err) {
    Arena scratch = {};
    Track track = {.time = NEW(&scratch, double, series->rows),
                   .value = NEW(&scratch, double, series->rows),
                   .ends = NEW(&scratch, uint32_t, series->rows)};
    *summary = (Summary){.outputs = NEW(arena, OutputSummary, series->outputs),
                         .inputs = NEW(arena, InputSummary, series->inputs),
                         .step = typical_step(series)};
    bool ok = (!scratch.failed && !arena->failed && !isnan(summary->step)) || fail_memory(err);
    if (ok) summary_time(series, summary);
    for (int i = 0; ok && i < series->inputs; i++)
        summary->inputs[i] = summary_input(series, i);
    for (int j = 0; ok && j < series->outputs; j++) {
        OutputSummary *output = summary->outputs + j;
        collect(series, j, &track, output);
        output->scale = scale_of(&output->values);
        estimate_noise(&track, output);
        output->rate = estimate_rate(&track, output);
        output->rests_low = rests_at(&track, output->values.low);
        output->rests_high = rests_at(&track, output->values.high);
        if (output->rate > 0)
            summary->time_scale = fmin(summary->time_scale, output->scale / output->rate);
        summary->empty_cells += series->rows - output->values.count;
    }
    for (int j = 0; ok && j < series->outputs; j++)
        if (summary->outputs[j].rate == 0)
            summary->outputs[j].rate = summary->outputs[j].scale / summary->time_scale;
    arena_free(&scratch);
    return ok;
}
