#include "estimate/observer.h"

#include <string.h>

/* Each column begins by taking its own state this far toward the measurement. */
constexpr double FIRST_GAIN = 0.7;
constexpr size_t WINDOW_OVER_START = 6;

/* Where no state is a column, the first states began as the columns. */
static void guess_gains(const System *system, double *gains) {
    for (int j = 0; j < system->output_count; j++) {
        int state = system->outputs[j].state != NONE ? system->outputs[j].state : j;
        if (state < system->state_count) gains[state * system->output_count + j] = FIRST_GAIN;
    }
}

bool fit_prediction_errors(const Training *training, Member *member, Job *job) {
    const System *system = &training->model->system;
    size_t count = (size_t)system->state_count * system->output_count;
    Model model = *training->model;
    model.architecture.encoder_rows = 0;
    model.theta_size = model.field_size += (int)count;
    model.observer_step = training->summary->step;
    Member fitted = member_new(&job->arena, &model);
    Member start = member_new(&job->arena, &model);
    if (!arena_ok(&job->arena, job->err)) return false;
    if (dot(member->gains, member->gains, count) == 0) guess_gains(system, member->gains);
    memcpy(start.theta, member->theta, model.gains_at * sizeof(double));
    memcpy(start.theta + model.gains_at, member->gains, count * sizeof(double));
    memcpy(start.facts, member->facts,
           (member->numbers.count - (size_t)training->model->theta_size) * sizeof(double));

    Training observed = *training;
    observed.model = &model;
    observed.from = &start;
    Schedule *schedule = &observed.schedule;
    schedule->observed = schedule->checked = schedule->probed = false;
    schedule->derivative = (Phase){};
    schedule->trajectory.adam.steps = 0;
    /* Free starts could cancel an unstable mode of the observer, which would seem to predict
     * better. */
    schedule->seen_rows = max_size((size_t)model.starting.warmup, 2);
    schedule->first_window = schedule->last_window =
        max_size(schedule->last_window, WINDOW_OVER_START * schedule->seen_rows);
    if (!train_member(&observed, &fitted, job)) return false;
    memcpy(member->theta, fitted.theta, model.gains_at * sizeof(double));
    memcpy(member->gains, fitted.theta + model.gains_at, count * sizeof(double));
    member->facts->stepping = fitted.facts->stepping;
    return true;
}
