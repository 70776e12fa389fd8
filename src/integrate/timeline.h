/* What the parts of a rollout share. Each returns false once it has set the rollout's status. */
#pragma once

#include "integrate/rollout.h"

static inline bool halt(Rollout *rollout, RolloutStatus status) {
    rollout->status = status;
    return false;
}

/* A jump at a time that moves by `delay` along each direction is taken at that moving time:
 * S gains f delay before it, and loses the new f delay after. `delay` may be nullptr. */
void jump_begin(Rollout *self, const double *delay);
[[nodiscard]] bool jump_end(Rollout *self, const double *delay);

/* Gives every switch its mode at the start. No event fires. */
[[nodiscard]] bool switches_begin(Rollout *self);
/* After a step: cuts it short where a guard first leaves its mode, or takes it back if it is too
 * long to tell. */
void switches_watch(Rollout *self);
/* After a step has failed: a held mode may have no value past its switch, as in
 * if(x > 0, sqrt(x), 0). Returns whether a tiny Euler step passes one, and if so takes it. */
bool switches_force(Rollout *self, double stop);
/* Passes that point. If the next knot is there too, events see its inputs. */
[[nodiscard]] bool switches_cross(Rollout *self, bool at_knot);
/* Fires the events that say `from start`, if their conditions hold. */
[[nodiscard]] bool events_begin(Rollout *self);

/* Sets the inputs to a row's, and if `moving` on their way to the next. Returns whether any jumps.
 */
bool inputs_take(Rollout *self, size_t row, bool moving);
/* Goes on to a time as if no row followed, and without observing. */
[[nodiscard]] bool coast(Rollout *self, double time);

/* Queues the doses of the row that has just taken effect. */
void doses_schedule(Rollout *self);
/* Room for as many deliveries. Failure shows in the arena. */
void doses_reserve(Rollout *self, size_t count);
/* When the next delivery is due; infinite if there is none. */
double doses_next(const Rollout *self);
[[nodiscard]] bool doses_deliver(Rollout *self);
bool row_has_dose(const Series *series, size_t row);

/* Moves the states that have no start of their own to rest. */
[[nodiscard]] bool find_steady_state(Rollout *self);

/* All that a rest depends on: [time | tolerance | directions | theta | effects | inputs | y]. */
static inline size_t rest_key_size(const Rollout *self, size_t y_size) {
    const Model *model = self->flow.model;
    return 3 + (size_t)model->theta_size + model->system.effect_count + model->system.input_count +
           y_size;
}

/* For `steady where`: follows the path until it rests, and then sets the clock back. */
[[nodiscard]] bool come_to_rest(Rollout *self);
