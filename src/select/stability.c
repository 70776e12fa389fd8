#include "select/stability.h"

#include "select/constants.h"

#include <string.h>

Series there_and_back(Arena *arena, const Partition *partition, size_t length, size_t rows) {
    const Series *series = partition->series;
    Span span = *partition->searched.at;
    for (size_t s = 1; s < partition->searched.count; s++)
        if (span_rows(partition->searched.at[s]) > span_rows(span))
            span = partition->searched.at[s];
    Series reversed = {rows, 1, .outputs = series->outputs, .inputs = series->inputs,
                       .epoch = series->epoch};
    if (!series_allocate(arena, &reversed, &(Error){})) return reversed;
    *reversed.runs = (Run){0, rows, ""};
    length = min_size(length, span_rows(span));
    for (size_t k = 0; k < rows; k++) {
        size_t row = k / length % 2 ? span.end - 1 - k % length : span.end - length + k % length;
        reversed.time[k] = (double)k * partition->summary->step;
        memcpy(input_at(&reversed, k), input_at(series, row), series->inputs * sizeof(double));
        memcpy(measured_at(&reversed, k), measured_at(series, row),
               series->outputs * sizeof(double));
    }
    arena->failed |= !series_find_slopes(&reversed, &(Error){});
    return reversed;
}

/* An integrator may add the data's whole range each time that the inputs are run through. */
static bool is_beyond_data(const Partition *partition, const double *values, size_t rows,
                           double passes) {
    for (size_t at = 0; at < rows * partition->series->outputs; at++) {
        const OutputSummary *column = partition->summary->outputs + at % partition->series->outputs;
        double margin =
            RUNAWAY * column->scale + passes * (column->values.high - column->values.low);
        if (!(values[at] > column->values.low - margin &&
              values[at] < column->values.high + margin))
            return true;
    }
    return false;
}

bool runs_away(const Partition *partition, const Model *model, const Member *member, bool *wild,
               Error *err) {
    size_t longest = spans_longest(partition->searched),
           rows = STRESS_HORIZONS * partition->horizon;
    bool recurs =
        (double)longest * partition->summary->step > RECURRENCES * partition->summary->time_scale;
    *wild = false;
    if (!(is_driven(partition) || recurs) || !partition->held_out || !model->params_at ||
        partition->whole_runs || leaves_only_noise(partition, member))
        return true;
    Arena arena = {};
    size_t length = min_size(rows / 2, longest),
           seen = min_size(partition->look_back, ceil_div(length, 2));
    Series series = there_and_back(&arena, partition, length, length + rows);
    Trials trials = {};
    for (size_t t = 0; t < STRESS_STARTS; t++) {
        size_t begin = t * (length - seen) / STRESS_STARTS;
        trials_add(&arena, &trials, (Span){0, begin, begin + seen + rows}, begin + seen);
    }
    Prediction prediction = {NEW(&arena, double, trials.rows *series.outputs), .rough = true,
                             .monitor = partition->problem->executor.monitor};
    bool ok = arena_ok(&arena, err) && predict(model, member, &series, trials, prediction, err);
    *wild = ok && is_beyond_data(partition, prediction.values, trials.rows,
                                 (double)rows / (double)length);
    arena_free(&arena);
    return ok;
}
