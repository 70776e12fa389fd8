#include "discover/regressors.h"

#include "discover/edits.h"

/* A velocity is a difference over enough time to keep its noise under this share. */
constexpr double VELOCITY_NOISE = 0.05;

static double column_at(const Series *series, Span span, size_t row, int output, double offset) {
    double time = series->time[row] + offset;
    if (offset == 0 && !isnan(measured_at(series, row)[output]))
        return measured_at(series, row)[output];
    if (time < series->time[span.begin] || time > series->time[span.end - 1]) return NAN;
    while (series->time[row] > time)
        row--;
    return series_interpolate(series, output, span.begin, span.end, time, &row);
}

/* By a central difference of the fourth order; NaN near the span's ends. */
static double velocity_at(const Partition *partition, Span span, size_t row, int output) {
    static const double WEIGHTS[] = {2. / 3, -1. / 12};
    const OutputSummary *column = partition->summary->outputs + output;
    double step = partition->summary->step, sum = 0;
    double lag = step * clamp(ceil(column->noise / (VELOCITY_NOISE * column->rate * step)), 1,
                              ceil((double)partition->pace / 2));
    for (int k = 1; k <= COUNT_OF(WEIGHTS); k++)
        sum += WEIGHTS[k - 1] * (column_at(partition->series, span, row, output, k * lag) -
                                 column_at(partition->series, span, row, output, -k * lag));
    return sum / lag;
}

static void trace(Regressors *regressors) {
    const Partition *partition = regressors->partition;
    const System *system = regressors->system;
    double *cell = regressors->path;
    for (const Span *span = partition->searched.at;
         span != partition->searched.at + partition->searched.count; span++)
        for (size_t row = span->begin; row < span->end; row++)
            for (int i = 0; i < system->state_count; i++, cell++) {
                const State *state = system->states + i;
                *cell = state->output != NONE
                            ? column_at(partition->series, *span, row, state->output, 0)
                            : velocity_at(partition, *span, row,
                                          system->states[state->position].output);
                moments_add(regressors->values + i, *cell);
            }
    for (int i = 0; i < system->state_count; i++)
        if (system->states[i].output != NONE)
            regressors->values[i] = partition->summary->outputs[system->states[i].output].values;
    for (int i = 0; i < system->input_count; i++)
        regressors->values[system->state_count + i] = partition->summary->inputs[i].values;
}

bool regressors_make(Arena *arena, const Partition *partition, Order order, Traits traits,
                     Regressors *regressors, Error *err) {
    const System *given = partition->problem->system;
    System *system = (order == SECOND_ORDER ? draft_second_order : draft_known_part)(arena, given);
    if (!arena_ok(arena, err)) return false;
    *regressors =
        (Regressors){partition,
                     order,
                     traits,
                     system,
                     NEW(arena, double, spans_rows(partition->searched) * system->state_count),
                     NEW(arena, Moments, system->state_count + system->input_count)};
    if (!arena->failed) trace(regressors);
    return arena_ok(arena, err);
}
