#include "infer/live.h"

#include <string.h>

[[nodiscard]] static bool correct(LiveFilter *self, const double *measured) {
    Filter *filter = self->tracking.filter;
    int n = filter->model->system.state_count;
    for (int j = 0; j < self->stream.series.outputs; j++)
        self->predicted[j] = filter_reading(filter, j)[READING_VALUE];
    for (int j = 0; j < self->stream.series.outputs; j++) {
        Innovation cell = filter_innovation(filter, j, measured[j], 0);
        if (!isnan(measured[j]) && tracking_accepts(&self->tracking, j, &cell) &&
            !filter_correct(filter, j, cell))
            return false;
    }
    memcpy(self->states, filter->rollout->y, (size_t)n * sizeof(double));
    for (int at = 0; at < n * n; at++)
        self->covariance[at] = filter->rollout->y[covariance_at(filter->n, at / n, at % n)];
    return true;
}

static bool are_numbers(const Series *series, double time, const double *inputs) {
    bool finite = isfinite(time);
    for (int i = 0; i < series->inputs + series->doses; i++)
        finite &= i < series->inputs ? isfinite(inputs[i]) : !isinf(inputs[i]);
    return finite;
}

bool live_step(LiveFilter *self, double time, const double *inputs, const double *measured,
               Error *err) {
    Series *series = &self->stream.series;
    if (!are_numbers(series, time, inputs))
        return fail(err, ODEFIT_BAD_DATA, "a row's time, inputs and doses must be numbers");
    if (self->started && time - series->epoch < series->time[series->rows - 1])
        return fail(err, ODEFIT_BAD_DATA, "time falls from %g to %g",
                    series->epoch + series->time[series->rows - 1], time);
    if (!self->started) {
        series->epoch = time;
        memcpy(series->measured, measured, (size_t)series->outputs * sizeof *measured);
    }
    size_t row = stream_append(&self->stream, time - series->epoch, inputs, !self->started);
    if (!arena_ok(self->stream.arena, err)) return false;
    self->started = (self->started ? filter_to_row(self->tracking.filter, row)
                                   : tracking_begin(&self->tracking, (Span){0, 0, 1}, nullptr)) &&
                    correct(self, measured);
    return self->started || rollout_explain(self->tracking.filter->rollout, err);
}

/* Programs are compiled when they are first run, so each stepper takes a step now. */
static void rehearse(LiveFilter *self, const Model *model) {
    const System *system = &model->system;
    Rollout *rollout = self->tracking.filter->rollout;
    double start = isnan(system->start_time) ? 0 : system->start_time,
           *inputs =
               NEW(self->stream.arena, double, system->input_count + system->dose_columns.count);
    if (!inputs) return;
    for (int i = 0; i < system->input_count; i++)
        inputs[i] = model->scaling.inputs[i].shift;
    for (int row = 0; row < 3; row++) {
        fill(self->predicted, (size_t)system->output_count, NAN);
        rollout->stepper.implicit = row == 2;
        if (!live_step(self, start + row * model->roles.step, inputs, self->predicted, &(Error){}))
            break;
    }
    stream_prepare(&self->stream, model->roles.step);
    self->started = false;
}

bool live_init(LiveFilter *self, Arena *arena, const Model *model, Error *err) {
    const System *system = &model->system;
    Series *series = &self->stream.series;
    if (!model_is_fitted(model))
        return fail(err, ODEFIT_BAD_USAGE,
                    "these are equations, not a fitted model; fit them first");
    *self = (LiveFilter){.stream = {arena,
                                    {1, 1, .outputs = system->output_count, system->input_count,
                                     system->dose_columns.count}},
                         .states = NEW(arena, double, system->state_count),
                         NEW(arena, double, (size_t)system->state_count * system->state_count),
                         NEW(arena, double, system->output_count)};
    if (!series_allocate(arena, series, err) ||
        !tracking_init(&self->tracking, arena, ensemble_member(model, model->best), series, false,
                       FOLLOW_NOTHING, err))
        return false;
    self->stream.rollout = self->tracking.filter->rollout;
    self->tracking.every_cell = model->starting.every_cell;
    rehearse(self, model);
    return arena_ok(arena, err);
}
