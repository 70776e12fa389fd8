#include "integrate/stream.h"

#include "integrate/timeline.h"

#include <string.h>

/* There is room for rows this many times as close as was foreseen, and for this many steps in each
 * of those; but no more than this is set aside before it is needed. */
constexpr double CROWDING = 4;
constexpr size_t STEPS_PER_ROW = 4;
constexpr double MOST_FORESEEN_ROWS = 1e5;
constexpr size_t FEWEST_ROWS = 16;
constexpr size_t DELIVERIES = 256;

static void make_room(Stream *self, size_t rows) {
    Series *series = &self->series;
    const struct {
        double **cells;
        int width;
    } parts[] = {{&series->time, 1},
                 {&series->input, series->inputs},
                 {&series->slope, series->inputs},
                 {&series->dose, series->doses}};
    for (int i = 0; i < COUNT_OF(parts); i++)
        *parts[i].cells =
            arena_reserve(self->arena, *parts[i].cells, rows * parts[i].width, sizeof(double));
    if (!self->arena->failed) self->room = rows;
}

void stream_prepare(Stream *self, double step) {
    Rollout *rollout = self->rollout;
    Flow *flow = &rollout->flow;
    const System *system = &flow->model->system;
    double longest = 0;
    flow->evaluator.interprets = true;
    for (int d = 0; d < flow->delays.count; d++)
        longest = fmax(longest, flow->delays.at[d].lag);
    size_t rows = FEWEST_ROWS + (size_t)fmin(2 * CROWDING * longest / step, MOST_FORESEEN_ROWS);
    make_room(self, rows);
    delays_reserve(&flow->delays, rows * STEPS_PER_ROW);
    if (system->dose_count) doses_reserve(rollout, DELIVERIES);
    if (flow->switch_count) mapping_linearise(&flow->plain->guards, rollout->guards, false);
    for (int e = 0; e < system->event_count; e++)
        mapping_values(flow->resets + e, rollout->work);
    for (int d = 0; d < system->dose_count; d++)
        mapping_values(flow->doses + d, rollout->work);
}

static void drop_old_rows(Stream *self) {
    Series *series = &self->series;
    Rollout *rollout = self->rollout;
    size_t gone = delays_drop_rows(&rollout->flow.delays, series->rows - 2);
    size_t kept = (series->rows -= gone) * sizeof(double);
    memmove(series->time, series->time + gone, kept);
    memmove(series->input, input_at(series, gone), kept * series->inputs);
    memmove(series->slope, series->slope + gone * series->inputs, kept * series->inputs);
    memmove(series->dose, doses_at(series, gone), kept * series->doses);
    rollout->row -= gone;
    if (2 * series->rows > self->room) make_room(self, 2 * self->room);
}

/* No later row is known, so a smooth input follows the parabola through its last three. */
static void find_slopes(Series *series, size_t row) {
    const double *time = series->time + row;
    double span = time[0] - time[-1], before = row > 1 ? time[-1] - time[-2] : 0;
    for (ptrdiff_t i = 0, n = series->inputs; i < n; i++) {
        const double *u = input_at(series, row) + i;
        double *slope = series->slope + row * n + i, chord = span > 0 ? (u[0] - u[-n]) / span : 0;
        double bend = span > 0 && before > 0
                          ? (chord - (u[-n] - u[-2 * n]) / before) * span / (span + before)
                          : 0;
        slope[0] = chord + bend;
        if (span > 0) slope[-n] = chord - bend;
    }
}

size_t stream_append(Stream *self, double time, const double *inputs, bool first) {
    Series *series = &self->series;
    Rollout *rollout = self->rollout;
    if (first) series->rows = 0;
    if (!self->room) make_room(self, FEWEST_ROWS);
    if (series->rows && series->rows == self->room) drop_old_rows(self);
    if (self->arena->failed) return 0;
    size_t row = series->rows++;
    series->runs->end = series->rows;
    series->time[row] = time;
    for (int i = 0; i < series->inputs; i++)
        input_at(series, row)[i] = inputs[i];
    for (int i = 0; i < series->doses; i++)
        doses_at(series, row)[i] =
            isnan(inputs[series->inputs + i]) ? 0 : inputs[series->inputs + i];
    if (first) return row;
    find_slopes(series, row);
    rollout->knot = row;
    rollout->end = series->rows;
    rollout->allowed_steps = rollout->steps + rollout->most_steps;
    delays_extend(&rollout->flow.delays, series->rows);
    inputs_take(rollout, row - 1, time > series->time[row - 1]);
    stepper_restart(&rollout->stepper);
    return row;
}
