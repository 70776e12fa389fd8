#include "infer/live.h"

#include <string.h>

enum : size_t { FIRST, LAST, NEWEST, ROWS };

static void set_row(LiveFilter *self, size_t row, double time, const double *inputs,
                    const double *measured) {
    Series *series = &self->series;
    series->time[row] = time;
    if (series->inputs)
        memmove(input_at(series, row), inputs, (size_t)series->inputs * sizeof *inputs);
    memmove(measured_at(series, row), measured, (size_t)series->outputs * sizeof *measured);
}

/* The next row is not known, so a smooth input is taken as a straight line. */
[[nodiscard]] static bool move_on(LiveFilter *self, bool implicit) {
    Series *series = &self->series;
    Filter *filter = self->tracking.filter;
    for (int i = 0; i < series->inputs; i++)
        series->slope[LAST * series->inputs + i] = series->slope[NEWEST * series->inputs + i] =
            (input_at(series, NEWEST)[i] - input_at(series, LAST)[i]) /
            (series->time[NEWEST] - series->time[LAST]);

    if (!rollout_begin(filter->rollout, self->tracking.fitted.member->theta, (Span){0, LAST, ROWS},
                       series->time[LAST], self->y, false) ||
        !filter_resume(filter))
        return false;
    filter->rollout->stepper.implicit = implicit;
    return filter_to_row(filter, NEWEST);
}

[[nodiscard]] static bool correct(LiveFilter *self, const double *measured) {
    Filter *filter = self->tracking.filter;
    int n = filter->model->system.state_count;
    for (int j = 0; j < self->series.outputs; j++)
        self->predicted[j] = filter_reading(filter, j)[READING_VALUE];
    for (int j = 0; j < self->series.outputs; j++) {
        Innovation cell = filter_innovation(filter, j, measured[j], 0);
        if (!isnan(measured[j]) && tracking_accepts(&self->tracking, j, &cell) &&
            !filter_correct(filter, j, cell))
            return false;
    }
    memcpy(self->y, filter->rollout->y, (size_t)filter->rollout->flow.n * sizeof(double));
    for (int at = 0; at < n * n; at++)
        self->covariance[at] = self->y[covariance_at(filter->n, at / n, at % n)];
    return true;
}

bool live_step(LiveFilter *self, double time, const double *inputs, const double *measured,
               Error *err) {
    Series *series = &self->series;
    if (!isfinite(time + dot(inputs, inputs, (size_t)series->inputs)))
        return fail(err, ODEFIT_BAD_DATA, "a row's time and inputs must be numbers");
    if (!self->started) series->epoch = time;
    if (self->started && time - series->epoch < series->time[LAST])
        return fail(err, ODEFIT_BAD_DATA, "time falls from %g to %g",
                    series->epoch + series->time[LAST], time);
    set_row(self, self->started ? NEWEST : FIRST, time - series->epoch, inputs, measured);
    self->started =
        (self->started ? move_on(self, self->tracking.filter->rollout->stepper.implicit)
                       : tracking_begin(&self->tracking, (Span){0, FIRST, LAST}, nullptr)) &&
        correct(self, measured);
    set_row(self, LAST, time - series->epoch, inputs, measured);
    return self->started || rollout_explain(self->tracking.filter->rollout, err);
}

/* Programs are compiled when they are first run, so each stepper takes a step now. */
static void rehearse(LiveFilter *self, const Model *model) {
    Series *series = &self->series;
    for (int i = 0; i < series->inputs; i++)
        series->input[i] = model->scaling.inputs[i].shift;
    fill(series->measured, (size_t)series->outputs, NAN);
    if (live_step(self, isnan(model->system.start_time) ? 0 : model->system.start_time,
                  series->input, series->measured, &(Error){})) {
        set_row(self, NEWEST, model->roles.step, series->input, series->measured);
        (void)(move_on(self, false) && move_on(self, true));
    }
    self->started = false;
}

bool live_init(LiveFilter *self, Arena *arena, const Model *model, Error *err) {
    const System *system = &model->system;
    if (!model_is_fitted(model))
        return fail(err, ODEFIT_BAD_USAGE,
                    "these are equations, not a fitted model; fit them first");
    if (system->dose_count || system->delay_count)
        return fail(err, ODEFIT_BAD_USAGE,
                    "a live filter keeps no past, so it cannot take 'dose' or 'delay'; use "
                    "forecast with --states");
    *self = (LiveFilter){.series = {ROWS, 1, .outputs = system->output_count, system->input_count},
                         .covariance =
                             NEW(arena, double, (size_t)system->state_count * system->state_count),
                         .predicted = NEW(arena, double, system->output_count)};
    if (!series_allocate(arena, &self->series, err) ||
        !tracking_init(&self->tracking, arena, ensemble_member(model, model->best), &self->series,
                       false, FOLLOW_NOTHING, err))
        return false;
    *self->series.runs = (Run){0, ROWS, ""};
    self->tracking.every_cell = model->starting.every_cell;
    if ((self->y = NEW(arena, double, self->tracking.filter->rollout->flow.n)))
        rehearse(self, model);
    return arena_ok(arena, err);
}
