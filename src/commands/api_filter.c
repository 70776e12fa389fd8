/* The public functions of a filter. */
#include "infer/live.h"

#include <stdlib.h>

struct odefit_filter {
    Arena arena;
    LiveFilter live;
};

odefit_status odefit_filter_new(const odefit_model *model, odefit_filter **filter,
                                odefit_error *error) {
    *error = (Error){};
    *filter = calloc(1, sizeof **filter);
    if (*filter ? live_init(&(*filter)->live, &(*filter)->arena, model, error) : fail_memory(error))
        return ODEFIT_OK;
    odefit_filter_free(*filter);
    *filter = nullptr;
    return error->status;
}

void odefit_filter_free(odefit_filter *filter) {
    if (filter) arena_free(&filter->arena);
    free(filter);
}

const char *odefit_filter_input(const odefit_filter *filter, size_t index) {
    const System *system = &filter->live.tracking.fitted.model->system;
    if (index < (size_t)system->input_count) return system->inputs[index].name;
    index -= (size_t)system->input_count;
    return index < (size_t)system->dose_columns.count ? system->dose_columns.at[index] : nullptr;
}

const char *odefit_filter_column(const odefit_filter *filter, size_t index) {
    const System *system = &filter->live.tracking.fitted.model->system;
    return index < (size_t)system->output_count ? system->outputs[index].name : nullptr;
}

const char *odefit_filter_state(const odefit_filter *filter, size_t index) {
    const System *system = &filter->live.tracking.fitted.model->system;
    return index < (size_t)system->state_count ? system->states[index].name : nullptr;
}

odefit_status odefit_filter_step(odefit_filter *filter, double t, const double *inputs,
                                 const double *measured, odefit_error *error) {
    error->status = ODEFIT_OK;
    error->message[0] = '\0';
    return live_step(&filter->live, t, inputs, measured, error) ? ODEFIT_OK : error->status;
}

const double *odefit_filter_states(const odefit_filter *filter) {
    return filter->live.states;
}

const double *odefit_filter_covariance(const odefit_filter *filter) {
    return filter->live.covariance;
}

const double *odefit_filter_predicted(const odefit_filter *filter) {
    return filter->live.predicted;
}
