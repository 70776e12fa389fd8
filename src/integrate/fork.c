#include "integrate/fork.h"

static void exchange(Fork *self, size_t *used, void *part, size_t bytes, bool leaving) {
    if (leaving) self->kept = arena_reserve(self->arena, self->kept, *used + bytes, 1);
    if (self->arena->failed || !bytes) return;
    memcpy(leaving ? self->kept + *used : part, leaving ? part : self->kept + *used, bytes);
    *used += bytes;
}

static void exchange_all(Fork *self, bool leaving) {
    Rollout *rollout = self->rollout;
    Flow *flow = &rollout->flow;
    Stepper *stepper = &rollout->stepper;
    const System *system = &flow->model->system;
    size_t used = 0;
#define EXCHANGE(items, count)                                                                     \
    exchange(self, &used, (void *)(items), (size_t)(count) * sizeof(typeof(*(items))), leaving)
    EXCHANGE(&rollout->row, 1), EXCHANGE(&rollout->knot, 1), EXCHANGE(&rollout->status, 1);
    EXCHANGE(&rollout->steps, 1), EXCHANGE(&rollout->crossed, 1), EXCHANGE(&rollout->aim, 1);
    EXCHANGE(&rollout->last_event, 1), EXCHANGE(&rollout->hasty_events, 1);
    EXCHANGE(&rollout->delivery_count, 1), EXCHANGE(rollout->deliveries, rollout->delivery_count);
    EXCHANGE(rollout->infusions, system->dose_count),
        EXCHANGE(rollout->truths, system->event_count);
    EXCHANGE(rollout->offsets, flow->switch_count), EXCHANGE(&flow->regime, 1),
        EXCHANGE(&flow->knot, 1);
    EXCHANGE(flow->evaluator.point, flow->evaluator.size),
        EXCHANGE(flow->cubics, system->input_count);
    EXCHANGE(&stepper->time, 1), EXCHANGE(&stepper->wanted, 1), EXCHANGE(stepper->y, flow->n);
    EXCHANGE(stepper->largest, flow->n);
    EXCHANGE(&stepper->eighth_order, 1), EXCHANGE(&stepper->calm_steps, 1);
    EXCHANGE(flow->delays.at, flow->delays.count), EXCHANGE(&flow->delays.piece_count, 1);
    flow->delays.keeps_all = leaving;
#undef EXCHANGE
}

void fork_leave(Fork *self) {
    exchange_all(self, true);
}

bool fork_return(Fork *self) {
    exchange_all(self, false);
    stepper_restart(&self->rollout->stepper);
    return !self->arena->failed;
}
