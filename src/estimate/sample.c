#include "estimate/sample.h"

constexpr double ROWS_PER_TIME_SCALE = 8;
constexpr size_t FEWEST_ROWS_OF_A_RUN = 100;

/* Then skipping a row saves no step. */
static bool steps_follow_rows(const Estimation *estimation) {
    bool follow = system_uses_time(estimation->system);
    for (int i = 0; i < estimation->series->inputs; i++)
        follow |= !estimation->summary->inputs[i].stepwise;
    return follow;
}

Sample sample_rows(Arena *arena, const Estimation *estimation, double wanted, bool may_skip) {
    const Series *series = estimation->series;
    const Summary *summary = estimation->summary;
    Sample sample = {spans_of_runs(arena, series), 1};
    double filled = 0;
    for (int j = 0; j < series->outputs; j++)
        filled = fmax(filled, (double)summary->outputs[j].values.count);
    if (filled < 2 * wanted || arena->failed) return sample;
    double spacing = summary->step * (double)series->rows / filled;
    if (may_skip && !steps_follow_rows(estimation))
        sample.stride =
            (size_t)fmin(summary->time_scale / spacing / ROWS_PER_TIME_SCALE, filled / wanted) | 1;
    size_t rows = (size_t)(wanted * (double)series->rows / filled) * sample.stride;
    size_t length = max_size(rows / series->run_count, FEWEST_ROWS_OF_A_RUN * sample.stride);
    for (Span *span = sample.spans.at; span != sample.spans.at + sample.spans.count; span++)
        span->end = min_size(span->end, span->begin + length);
    sample.spans = spans_sample(arena, sample.spans,
                                ceil_div(rows * series->run_count, spans_rows(sample.spans)));
    return sample;
}
