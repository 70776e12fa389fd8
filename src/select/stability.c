#include "select/stability.h"

#include "select/constants.h"

#include <string.h>

Series reversed_inputs(Arena *arena, const Partition *partition, size_t rows) {
    const Series *series = partition->series;
    Span span = *partition->searched.at;
    for (size_t s = 1; s < partition->searched.count; s++)
        if (span_rows(partition->searched.at[s]) > span_rows(span))
            span = partition->searched.at[s];
    Series reversed = {rows, 1, .outputs = series->outputs, .inputs = series->inputs,
                       .epoch = series->epoch};
    if (!series_allocate(arena, &reversed, &(Error){})) return reversed;
    *reversed.runs = (Run){0, rows, ""};
    for (size_t k = 0, length = span_rows(span); k < rows; k++) {
        size_t row = k / length % 2 ? span.begin + k % length : span.end - 1 - k % length;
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
    *wild = false;
    if (!is_driven(partition) || !partition->held_out || !model->params_at ||
        partition->whole_runs || leaves_only_noise(partition, member))
        return true;
    Arena arena = {};
    size_t rows = STRESS_HORIZONS * partition->horizon,
           apart = spans_longest(partition->searched) / STRESS_STARTS;
    Series reversed = reversed_inputs(&arena, partition, rows + STRESS_STARTS * apart);
    Trials trials = {};
    for (size_t t = 0; t < STRESS_STARTS; t++)
        trials_add(&arena, &trials, (Span){0, t * apart, t * apart + rows}, t * apart + 1);
    Prediction prediction = {NEW(&arena, double, trials.rows *reversed.outputs), .rough = true,
                             .monitor = partition->problem->executor.monitor};
    Model bare = *model; /* its encoder would read rows that no plant gave */
    bare.architecture.encoder_rows = 0;
    bool ok = arena_ok(&arena, err) && predict(&bare, member, &reversed, trials, prediction, err);
    *wild = ok && is_beyond_data(partition, prediction.values, trials.rows,
                                 (double)rows / (double)spans_longest(partition->searched));
    arena_free(&arena);
    return ok;
}
