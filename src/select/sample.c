#include "select/sample.h"

constexpr int BLOCK_ROWS = 256;
/* In a sample. With inputs they are long, or their starts would take up much of what a form misses.
 */
constexpr int BLOCKS = 32;
constexpr int DRIVEN_BLOCKS = 8;
constexpr int SHORTEST_PERIOD = 400;
constexpr int LONGEST_PERIOD = 50000;
constexpr int COMPARED_ROWS = 512;

/* In scales: how far inputs may differ from one period to the next; outputs, a quarter of that. */
constexpr double REPEAT_TOLERANCE = 0.2;

/* A block's lowest and highest value of each column, standardised. */
static void describe_block(const Partition *partition, Span block, double *corners) {
    const Series *series = partition->series;
    for (int c = 0; c < series->outputs + series->inputs; c++) {
        int i = c - series->outputs;
        Moments values = {};
        for (size_t row = block.begin; row < block.end; row++)
            moments_add(&values, i < 0 ? measured_at(series, row)[c] : input_at(series, row)[i]);
        double scale =
            i < 0 ? partition->summary->outputs[c].scale : partition->summary->inputs[i].scale;
        *corners++ = values.low / scale;
        *corners++ = values.high / scale;
    }
}

Spans representative(Arena *arena, const Partition *partition, Spans spans, size_t rows) {
    if (spans_rows(spans) <= rows) return spans;
    Spans blocks = spans_tile(
              arena, spans,
              max_size(BLOCK_ROWS, rows / (is_driven(partition) ? DRIVEN_BLOCKS : BLOCKS))),
          sample = {};
    size_t width = 2 * (size_t)(partition->series->outputs + partition->series->inputs);
    size_t wanted = max_size(rows * blocks.count / spans_rows(spans), 2), even = wanted / 2,
           next = 0;
    double *corners = NEW(arena, double, (blocks.count * width)),
           *nearest = NEW(arena, double, blocks.count);
    if (arena->failed) return spans;
    for (size_t b = 0; b < blocks.count; b++)
        describe_block(partition, blocks.at[b], corners + b * width);
    fill(nearest, blocks.count, INFINITY);
    for (size_t count = 0; count < wanted; count++) {
        size_t taken = count < even ? count * blocks.count / even : next;
        nearest[next = taken] = -1;
        for (size_t b = 0; b < blocks.count; b++) {
            double distance = 0;
            for (size_t d = 0; d < width; d++)
                distance += square(corners[b * width + d] - corners[taken * width + d]);
            nearest[b] = fmin(nearest[b], distance);
            if (nearest[b] > nearest[next]) next = b;
        }
    }
    for (size_t b = 0; b < blocks.count; b++) {
        Span *last = sample.count ? sample.at + sample.count - 1 : nullptr;
        if (nearest[b] >= 0) continue;
        if (last && last->run == blocks.at[b].run && last->end == blocks.at[b].begin)
            last->end = blocks.at[b].end;
        else
            (void)PUSH(arena, sample.at, sample.count, blocks.at[b]);
    }
    return sample;
}

static bool repeats_after(const Partition *partition, Span span, size_t lag) {
    const Series *series = partition->series;
    size_t count = span_rows(span) - lag, stride = ceil_div(count, COMPARED_ROWS);
    double allowed = square(REPEAT_TOLERANCE) * (double)ceil_div(count, stride);
    double inputs = 0, outputs = 0;
    for (size_t row = span.begin; row + lag < span.end; row += stride) {
        for (int i = 0; i < series->inputs; i++)
            inputs += square((input_at(series, row + lag)[i] - input_at(series, row)[i]) /
                             partition->summary->inputs[i].scale);
        for (int j = 0; j < series->outputs; j++) {
            double change = measured_at(series, row + lag)[j] - measured_at(series, row)[j];
            if (!isnan(change)) outputs += square(change / partition->summary->outputs[j].scale);
        }
        if (inputs > allowed * series->inputs || outputs > allowed * series->outputs / 16)
            return false;
    }
    return true;
}

Spans without_repeats(Arena *arena, const Partition *partition, Spans spans) {
    if (!is_driven(partition)) return spans;
    spans.at = CLONE(arena, Span, spans.at, spans.count);
    for (Span *span = spans.at; span && span != spans.at + spans.count; span++) {
        size_t lag = 1, longest = min_size(span_rows(*span) / 2, LONGEST_PERIOD);
        while (lag <= longest && repeats_after(partition, *span, lag))
            lag++;
        while (lag <= longest && !repeats_after(partition, *span, lag))
            lag++;
        if (lag <= longest && lag >= SHORTEST_PERIOD) span->end = span->begin + lag;
    }
    return spans;
}
