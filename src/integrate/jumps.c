/* What happens at an instant: switches change their modes, events fire, and slides begin and end.
 */
#include "integrate/guards.h"

#include <float.h>

/* Events pile up if this many come each within this share of the time so far. */
constexpr int MOST_HASTY_EVENTS = 100;
constexpr double HASTY = 1e-10;
constexpr int MOST_ROUNDS = 100;
constexpr double PARALLEL = 1e-9;

static void apply(Rollout *self, Mapping *mapping, double *out, int directions) {
    flow_apply(&self->flow, mapping, self->stepper.time, self->stepper.y, out, directions);
}

/* Rounding may leave a guard just outside the mode that the flow calls for. Its edge then moves by
 * that much, until it next switches. */
static void hold_mode(Rollout *self, int k, double mode) {
    double guard = self->guards[k];
    self->flow.modes[k] = mode;
    self->offsets[k] = 0;
    if (op_value(self->flow.switches[k].op, guard, 0, 0) == mode) return;
    bool floors = self->flow.switches[k].op == OP_FLOOR,
         above = op_value(self->flow.switches[k].op, guard, 0, 0) > mode;
    double edge = floors ? mode + above : 0,
           hair = 2 * DBL_EPSILON * (fabs(guard) + fabs(edge)) + 1e-300;
    bool point = self->flow.switches[k].op == OP_SIGN && mode == 0;
    self->offsets[k] = guard - edge + (point ? 0 : above ? hair : -hair);
}

/* A slide ends on the side that its share has passed, or wherever a jump has put its guard. */
static bool end_slides(Rollout *self) {
    Flow *flow = &self->flow;
    const double *before = self->guards + 2 * flow->switch_count;
    bool ended = false;
    for (int k = 0; k < flow->switch_count; k++) {
        int leader = self->leaders[k] = slide_of(self, k);
        if (leader == NONE ||
            (self->guards[leader] == before[leader] && !has_left(self, self->guards, k)))
            continue;
        hold_mode(self, k,
                  watched(self, self->guards, k) > 1 ? flow->other_modes[k] : flow->modes[k]);
        if (self->guards[leader] != before[leader]) self->offsets[k] = 0;
        self->leaders[k] = NONE;
        ended = true;
    }
    if (ended) flow_slide(flow, self->leaders);
    return ended;
}

/* Returns a switch that changed, or NONE. */
static int update_modes(Rollout *self) {
    Flow *flow = &self->flow;
    Stepper *stepper = &self->stepper;
    int changed = NONE;
    apply(self, &flow->regime->guards, self->guards, 0);
    if (flow->regime->slides && end_slides(self)) return 0;
    for (int k = 0; k < flow->switch_count; k++) {
        Switch own = flow->switches[k];
        bool lifted =
            own.state != NONE && flow->modes[k] == 0 && stepper->y[own.state] != own.bound;
        if (slide_of(self, k) != NONE || !(lifted || has_left(self, self->guards, k))) continue;
        flow->modes[k] = lifted ? 1 : op_value(own.op, watched(self, self->guards, k), 0, 0);
        self->offsets[k] = 0;
        changed = k;
        if (own.state == NONE || flow->modes[k] != 0) continue;
        stepper->y[own.state] = own.bound;
        fill(stepper->y + flow->n + own.state * stepper->directions, (size_t)stepper->directions,
             0);
    }
    return changed;
}

/* The event's condition, after those that have just fired. */
static double holds_still(Rollout *self, int event) {
    double *truths = self->truths + 2 * self->flow.conditions.count;
    for (int round = 0; round < MOST_ROUNDS && update_modes(self) != NONE;)
        round++;
    apply(self, &self->flow.conditions, truths, 0);
    return truths[event];
}

/* In the order that they are written in. Returns whether any fired. */
static bool fire_events(Rollout *self) {
    const System *system = &self->flow.model->system;
    Stepper *stepper = &self->stepper;
    double *now = self->truths + system->event_count;
    size_t width = (size_t)stepper->directions;
    bool fired = false, kept = false;
    if (system->event_count) apply(self, &self->flow.conditions, now, 0);
    for (int e = 0; e < system->event_count; self->truths[e] = now[e], e++) {
        const Event *event = system->events + e;
        kept &= event->joins;
        if (now[e] == 0 || self->truths[e] != 0) continue;
        if (fired && event->undoable && (now[e] = holds_still(self, e)) == 0) continue;
        if (!kept) memcpy(self->y, stepper->y, stepper->size * sizeof(double));
        flow_apply(&self->flow, self->flow.resets + e, stepper->time, self->y, self->work,
                   stepper->directions);
        for (int i = 0; i < event->reset_count; i++) {
            stepper->y[event->resets[i].state] = self->work[i];
            memcpy(stepper->y + stepper->n + event->resets[i].state * width,
                   self->work + event->reset_count + i * width, width * sizeof(double));
        }
        fired = kept = true;
    }
    return fired;
}

/* A guard may read other switches, and an event may set off others. */
[[nodiscard]] static bool settle(Rollout *self, bool fires) {
    int last = NONE;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int changed = self->flow.switch_count ? update_modes(self) : NONE;
        if (!(fires && fire_events(self)) && changed == NONE) return true;
        if (changed != NONE) last = changed;
    }
    self->culprit = last;
    return halt(self, ROLLOUT_CHATTERS);
}

bool switches_begin(Rollout *self) {
    Flow *flow = &self->flow;
    self->crossed = false;
    self->hasty_events = self->distrusted_steps = 0;
    self->last_event = self->aim = -INFINITY;
    for (int k = 0; k < flow->switch_count; k++)
        flow->modes[k] = 1, self->offsets[k] = 0;
    if (!settle(self, false)) return false;
    if (flow->conditions.count) apply(self, &flow->conditions, self->truths, 0);
    return true;
}

bool events_begin(Rollout *self) {
    const System *system = &self->flow.model->system;
    bool due = false;
    for (int e = 0; e < system->event_count; e++)
        if (system->events[e].from_start) due |= self->truths[e] != 0, self->truths[e] = 0;
    return !due || jump_end(self, nullptr);
}

static void shift_time(Rollout *self, const double *delay, double sign) {
    Flow *flow = &self->flow;
    Stepper *stepper = &self->stepper;
    int width = stepper->directions;
    if (!delay || !width) return;
    apply(self, &flow->regime->rates, self->work, 0);
    for (int i = 0; i < flow->n; i++)
        for (int p = 0; p < width; p++)
            stepper->y[flow->n + i * width + p] += sign * self->work[i] * delay[p];
    for (int i = 0; i <= flow->model->system.input_count; i++)
        for (int p = 0; p < width; p++)
            flow->other_tangents[i * width + p] =
                sign < 0 ? 0 : delay[p] * (i ? flow->input_slopes[i - 1] : 1);
    flow->others_move = sign > 0 || flow->model->system.dose_count || flow->delays.count;
}

void jump_begin(Rollout *self, const double *delay) {
    if (self->flow.regime->slides)
        apply(self, &self->flow.regime->guards, self->guards + 2 * self->flow.switch_count, 0);
    shift_time(self, delay, 1);
}

bool jump_end(Rollout *self, const double *delay) {
    if (!settle(self, true)) return false;
    shift_time(self, delay, -1);
    stepper_restart(&self->stepper);
    return true;
}

/* How fast a guard moves. It leaves the guards linearised, and their values in self->guards. */
static double guard_speed(Rollout *self, int k) {
    Flow *flow = &self->flow;
    int others = flow->evaluator.variables - flow->n;
    double speeds[others];
    apply(self, &flow->regime->rates, self->work, 0);
    for (int i = 0; i < others; i++)
        speeds[i] = !i ? 1 : i <= flow->model->system.input_count ? flow->input_slopes[i - 1] : 0;
    for (int d = 0; d < flow->delays.count; d++)
        speeds[flow->delayed - flow->time + d] = flow->delays.at[d].slope;
    mapping_linearise(&flow->regime->guards, self->guards, self->stepper.directions);
    return mapping_speed(&flow->regime->guards, k, self->work, speeds);
}

/* The guard stays at its edge, so the crossing comes later by -(its tangent) / (its speed). */
static void find_delay(Rollout *self, int k) {
    Stepper *stepper = &self->stepper;
    double speed = guard_speed(self, k);
    mapping_tangents(&self->flow.regime->guards, stepper->y + stepper->n,
                     self->flow.others_move ? self->flow.other_tangents : nullptr, self->work);
    for (int p = 0; p < stepper->directions; p++)
        self->delay[p] = speed != 0 ? -self->work[k * stepper->directions + p] / speed : 0;
}

/* A switch that has just been crossed: its guard, and the guard's slopes along two odd directions.
 */
typedef struct {
    bool crossed;
    double guard, slopes[2];
} Crossing;

static void probe_surfaces(Rollout *self, Crossing *crossings) {
    Flow *flow = &self->flow;
    mapping_linearise(&flow->regime->guards, self->guards, false);
    double direction[flow->evaluator.variables];
    for (int probe = 0; probe < 2; probe++) {
        for (int i = 0; i < flow->evaluator.variables; i++)
            direction[i] = sin((i + 1) * (i + 1.5 + probe));
        for (int k = 0; k < flow->switch_count; k++)
            crossings[k].slopes[probe] =
                mapping_speed(&flow->regime->guards, k, direction, direction + flow->n);
    }
}

static bool share_a_surface(Crossing a, Crossing b) {
    double one = a.slopes[0] * b.slopes[1], other = a.slopes[1] * b.slopes[0];
    return !(fabs(one - other) > PARALLEL * fabs(one));
}

/* If the new flow leads straight back over the lead's surface, the old modes return. If theirs
 * still leads into it, the state slides; otherwise it has bounced. */
static void turn_back(Rollout *self, int lead, Crossing *crossings) {
    Flow *flow = &self->flow;
    double way = flow->modes[lead] - self->kept_modes[lead];
    bool turns = way * guard_speed(self, lead) < 0 && self->guards[lead] == crossings[lead].guard;
    for (int k = 0; k < flow->switch_count; k++) {
        bool own = crossings[k].crossed && share_a_surface(crossings[k], crossings[lead]);
        self->leaders[k] = own ? lead : slide_of(self, k);
        if (own && turns)
            flow->other_modes[k] = flow->modes[k], hold_mode(self, k, self->kept_modes[k]);
        crossings[k].crossed &= !own;
    }
    if (!turns || !(way * guard_speed(self, lead) > 0)) return;
    flow_slide(flow, self->leaders);
    jump_begin(self, nullptr);
}

[[nodiscard]] static bool count_event(Rollout *self, int lead) {
    double time = self->stepper.time;
    bool hasty = time - self->last_event <=
                 HASTY * (time - self->origin) + 1e3 * DBL_EPSILON * self->stepper.length;
    self->hasty_events = hasty ? self->hasty_events + 1 : 0;
    self->last_event = time;
    self->culprit = lead;
    return self->hasty_events < MOST_HASTY_EVENTS + 2 * self->flow.switch_count ||
           halt(self, ROLLOUT_CHATTERS);
}

/* On its way from one side to the other a guard is 0, which `when x == 1` must see. */
static void pass_through_zero(Rollout *self, const Crossing *crossings) {
    Flow *flow = &self->flow;
    bool passes = false;
    for (int k = 0; k < flow->switch_count; k++)
        if (crossings[k].crossed && flow->switches[k].op == OP_SIGN &&
            flow->modes[k] * crossings[k].guard < 0)
            flow->modes[k] = 0, passes = true;
    if (passes) fire_events(self);
}

bool switches_cross(Rollout *self, bool at_knot) {
    Flow *flow = &self->flow;
    Crossing crossings[flow->switch_count];
    int lead = NONE, any = 0, count = 0;
    self->crossed = false;
    apply(self, &flow->regime->guards, self->guards, 0);
    for (int k = flow->switch_count; k-- > 0;) {
        bool left = has_left(self, self->guards, k);
        if (left) any = k;
        bool jumps = left && slide_of(self, k) == NONE && !flow->switches[k].corner;
        if (jumps) lead = k;
        crossings[k] = (Crossing){jumps && flow->switches[k].state == NONE, self->guards[k]};
        count += crossings[k].crossed;
    }
    /* At a corner, and where a slide ends, the rates are continuous, so the timing does not matter.
     */
    const double *delay = lead != NONE && self->stepper.directions ? self->delay : nullptr;
    if (count > 1) probe_surfaces(self, crossings);
    memcpy(self->kept_modes, flow->modes, (size_t)flow->switch_count * sizeof(double));
    if (delay) find_delay(self, lead);
    if (at_knot && flow->conditions.count && !flow->regime->slides)
        inputs_take(self, self->knot, false);
    jump_begin(self, delay);
    if (flow->conditions.count) pass_through_zero(self, crossings);
    if (!count_event(self, lead == NONE ? any : lead) || !settle(self, true)) return false;
    for (int k = 0; k < flow->switch_count; k++)
        if (crossings[k].crossed) turn_back(self, k, crossings);
    return jump_end(self, delay);
}
