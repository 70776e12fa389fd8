#include "integrate/timeline.h"

#include "language/print.h"

constexpr double STEPS_PER_ROW = 1000;
constexpr double USUAL_STEPS = 1e5;
constexpr double USUAL_TOLERANCE = 1e-8;
constexpr int STEPS_PER_CHECK = 256;

/* Entries of theta from `first` on, and then latent variables. */
typedef struct {
    int first, thetas;
    const int *latents;
    int count;
    bool all_stepped;
} Wanted;

/* Returns how many of them the stepper has. */
static int set_directions(Rollout *self, Arena *arena, Wanted wanted) {
    int thetas = wanted.thetas, count = wanted.count;
    const Model *model = self->flow.model;
    int n = self->flow.n, effects = model->system.effect_count,
        size = model->theta_size + effects + n, stepped = 0;
    int *columns = NEW(arena, int, size);
    /* Along a slide, the outputs read the infusions' tangents, which are the stepper's. */
    bool keeps_all = wanted.all_stepped || model->system.delay_count ||
                     (model->system.jumps && model->system.dose_count);
    self->all = (Directions){thetas + count};
    self->stepped = NEW(arena, int, size);
    self->origins = NEW(arena, int, thetas + count);
    if (arena->failed) return 0;
    for (int i = 0; i < size; i++)
        columns[i] = self->stepped[i] = NONE;
    for (int d = 0; d < thetas + count; d++) {
        int latent = d < thetas ? NONE : wanted.latents[d - thetas];
        int entry = d < thetas ? wanted.first + d
                               : model->theta_size + (latent < n ? effects + latent : latent - n);
        columns[entry] = d;
        if (entry < size - n) self->all.columns = columns;
        if (keeps_all || entry < model->params_at || entry >= model->field_size ||
            self->flow.steers[entry])
            self->origins[self->stepped[entry] = stepped++] = d;
        if (entry < size - n && self->stepped[entry] != NONE) self->stepped_thetas = stepped;
    }
    return stepped;
}

static Rollout *create(Arena *arena, const Model *model, const Series *series, Wanted wanted) {
    const System *system = &model->system;
    Rollout *self = NEW(arena, Rollout, 1);
    if (!self) return nullptr;
    flow_init(&self->flow, arena, model);
    int stepped = self->stepped_count = set_directions(self, arena, wanted);
    flow_set_directions(&self->flow,
                        (Directions){stepped, self->all.columns ? self->stepped : nullptr});
    stepper_init(&self->stepper, arena, &self->flow);
    size_t n = (size_t)system->state_count, width = 1 + (size_t)self->all.count,
           switches = (size_t)self->flow.switch_count;
    self->series = series;
    self->most_steps = USUAL_STEPS;
    self->steps_per_row = STEPS_PER_ROW;
    self->stepper.tolerance = USUAL_TOLERANCE;
    self->units = NEW(arena, double, width);
    self->between = NEW(arena, double, n *width);
    self->theta =
        NEW(arena, double, system->effect_count ? model->theta_size + system->effect_count : 0);
    self->y = NEW(arena, double, n *width);
    self->outputs = NEW(arena, double, system->output_count * NOISE_PARAMETERS * width);
    self->infusions = NEW(arena, int, system->dose_count);
    self->offsets = NEW(arena, double, switches);
    self->guards = NEW(arena, double, 4 * switches);
    self->samples = NEW(arena, double, 16 * switches);
    self->kept_modes = NEW(arena, double, switches);
    self->truths = NEW(arena, double, 3 * system->event_count);
    self->work = NEW(arena, double, (2 * switches + 2 * n + 3 + system->delay_count) * width);
    self->delay = NEW(arena, double, width);
    self->leaders = NEW(arena, int, switches);
    self->rest =
        NEW(arena, double, self->flow.rests.count * (3 * rest_key_size(self, n * width) + QUAD));
    if (arena->failed) return nullptr;
    fill(self->units, width, 1);
    return self;
}

Rollout *rollout_new(Arena *arena, const Model *model, const Series *series, int thetas,
                     const int *latents, int latent_count) {
    return create(arena, model, series, (Wanted){0, thetas, latents, latent_count});
}

Rollout *rollout_by_params(Arena *arena, const Model *model, const Series *series) {
    return create(arena, model, series,
                  (Wanted){model->params_at, model->system.param_count, .all_stepped = true});
}

static bool changes_at(const Rollout *self, size_t row) {
    const Series *series = self->series;
    for (int i = 0; i < series->inputs; i++)
        if (self->flow.drives[i] && input_at(series, row)[i] != input_at(series, row - 1)[i])
            return true;
    return self->flow.curved || row_has_dose(series, row);
}

bool inputs_take(Rollout *self, size_t row, bool moving) {
    const Series *series = self->series;
    Flow *flow = &self->flow;
    bool jumps = false, reached = row > self->row && series->time[row] > flow->knot;
    flow->knot = series->time[row];
    for (int i = 0; i < series->inputs; i++) {
        int degree = input_degree(flow->model->system.inputs + i);
        jumps |= !(degree && reached) && flow->inputs[i] != input_at(series, row)[i];
        flow->cubics[i] = input_after(series, row, i, moving ? degree : 0);
        flow->inputs[i] = flow->cubics[i].c[0];
    }
    self->row = row;
    return jumps;
}

/* Until a path has begun, and while it seeks its rest, nothing is delayed. */
static void forget_past(Rollout *self) {
    self->flow.remembers = false;
    fill(self->flow.instant, (size_t)self->flow.delays.count, 1);
}

[[nodiscard]] static bool begin_delays(Rollout *self, size_t run) {
    Flow *flow = &self->flow;
    Stepper *stepper = &self->stepper;
    if (!flow->delays.count) return true;
    flow_apply(flow, &flow->lags, stepper->time, stepper->y, self->work, stepper->directions);
    delays_begin(&flow->delays, self->series, (Span){run, self->series->runs[run].begin, self->end},
                 stepper->time, self->work, stepper->y, flow->n, stepper->directions);
    for (int d = 0; d < flow->delays.count; d++)
        flow->instant[d] = flow->delays.at[d].lag == 0;
    flow->remembers = true;
    jump_begin(self, nullptr);
    return jump_end(self, nullptr);
}

[[nodiscard]] static bool pass_break(Rollout *self, Delay *delay) {
    const double *moves = self->stepper.directions ? delay->lag_tangent : nullptr;
    jump_begin(self, moves);
    delays_pass(&self->flow.delays, delay);
    return jump_end(self, moves);
}

static const double *sample_step(void *subject, double time) {
    Rollout *self = subject;
    stepper_interpolate(&self->stepper, time, self->between, self->stepper.size);
    return self->between;
}

[[nodiscard]] static bool rest_if_told(Rollout *self, size_t row) {
    double rests = 0;
    if (self->flow.rests.count) mapping_values(&self->flow.rests, &rests);
    if (rests == 0) return true;
    inputs_take(self, row, false);
    forget_past(self);
    return come_to_rest(self) && begin_delays(self, self->flow.delays.rows.run);
}

[[nodiscard]] static bool take_knot(Rollout *self) {
    const Series *series = self->series;
    size_t row = self->knot;
    bool moving = row + 1 < self->end && series->time[row + 1] > series->time[row];
    jump_begin(self, nullptr);
    bool jumps = inputs_take(self, row, moving);
    for (self->knot++; self->knot < self->end &&
                       (!(series->inputs || series->doses) || !changes_at(self, self->knot));)
        self->knot = series->inputs || series->doses ? self->knot + 1 : self->end;
    if ((jumps || self->flow.regime->slides) && !jump_end(self, nullptr)) return false;
    if (!rest_if_told(self, row)) return false;
    if (self->flow.rests.count) inputs_take(self, row, moving);
    doses_schedule(self);
    return true;
}

[[nodiscard]] static bool take_step(Rollout *self, double target) {
    Stepper *stepper = &self->stepper;
    double stop = self->until;
    /* A brief smooth pulse would be stepped over from rest, so the rows set the resolution. */
    if (self->flow.forced || stepper->fixed_step > 0 || stop < target) stop = target;
    if (self->knot < self->end && self->series->time[self->knot] < stop)
        stop = self->series->time[self->knot];
    if (self->aim > stepper->time && self->aim < stop) stop = self->aim;
    if (self->delivery_count) stop = fmin(stop, doses_next(self));
    if (self->flow.remembers) stop = fmin(stop, delays_horizon(&self->flow.delays, stepper->time));
    bool stepped = stepper_advance(stepper, stop);
    if (!stepped && !(self->flow.switch_count && switches_force(self, stop)))
        return halt(self, ROLLOUT_BLOWS_UP);
    if (self->flow.switch_count && !self->crossed) switches_watch(self);
    if (stepped && self->flow.remembers)
        delays_record(&self->flow.delays, (Piece){stepper->begin, stepper->time}, sample_step, self,
                      self->flow.n);
    if (++self->steps > self->allowed_steps && stepper->fixed_step == 0)
        return halt(self, ROLLOUT_STALLS);
    return (long)self->steps % STEPS_PER_CHECK || monitor_continues(self->monitor) ||
           halt(self, ROLLOUT_CANCELLED);
}

/* An input that only the outputs read makes no knots, so steps pass over its rows. */
static void catch_up(Rollout *self, double time, size_t last_row) {
    const Series *series = self->series;
    size_t row = self->row;
    if (!series->inputs || self->flow.curved) return;
    while (row < last_row && series->time[row + 1] <= time)
        row++;
    if (row > self->row) inputs_take(self, row, false);
}

/* Gives the stepper's y all the directions. */
static void widen(Rollout *self, const double *y) {
    size_t n = (size_t)self->flow.n, narrow = (size_t)self->stepper.directions,
           wide = (size_t)self->directions;
    memcpy(self->y, y, n * sizeof *y);
    fill(self->y + n, n * wide, 0);
    for (size_t i = 0; i < n; i++)
        for (size_t p = 0; p < narrow; p++)
            self->y[n + i * wide + self->origins[p]] = y[n + i * narrow + p];
}

static void observe(Rollout *self, double time) {
    Stepper *stepper = &self->stepper;
    Flow *flow = &self->flow;
    Mapping *outputs = &flow->regime->outputs;
    bool inflows = flow->others_move && (flow->regime->slides || flow->delays.count);
    bool within = stepper->time > time;
    if (within)
        stepper_interpolate(stepper, time, self->directions ? self->between : self->y,
                            stepper->size);
    if (self->directions || !within) widen(self, within ? self->between : stepper->y);
    for (int k = flow->model->system.switch_count; k < flow->switch_count; k++) {
        Bounds bounds = flow->model->system.states[flow->switches[k].state].bounds;
        self->y[flow->switches[k].state] =
            clamp(self->y[flow->switches[k].state], bounds.low, bounds.high);
    }
    flow_place(flow, time, self->y);
    mapping_differentiate(outputs, self->outputs,
                          !self->directions ? 0
                                            : BY_STATES | (inflows ? BY_OTHERS : 0) |
                                                  (self->all.columns ? BY_THETA : 0));
    if (self->directions)
        mapping_tangents_along(outputs, self->all, self->y + flow->n,
                               inflows ? flow->other_tangents : nullptr,
                               self->outputs + outputs->count);
}

/* What happens at one instant happens in this order: switches, then inputs, then doses. The rows
 * from `end` on do not take effect. */
[[nodiscard]] static bool advance(Rollout *self, double target, size_t end) {
    const Stepper *stepper = &self->stepper;
    bool ok = self->status == ROLLOUT_OK;
    while (ok && stepper->time <= target) {
        bool at_knot = self->knot < end && self->series->time[self->knot] <= stepper->time;
        Delay *due = self->flow.remembers ? delays_due(&self->flow.delays, stepper->time) : nullptr;
        if (self->crossed)
            ok = switches_cross(self, at_knot);
        else if (due)
            ok = pass_break(self, due);
        else if (at_knot)
            ok = take_knot(self);
        else if (self->delivery_count && doses_next(self) <= stepper->time)
            ok = doses_deliver(self);
        else if (stepper->time < target)
            ok = take_step(self, target);
        else
            break;
    }
    return ok;
}

bool coast(Rollout *self, double time) {
    size_t end = self->end;
    double until = self->until;
    self->end = 0;
    self->until = time;
    bool ok = advance(self, time, 0);
    self->end = end;
    self->until = until;
    return ok;
}

[[nodiscard]] static bool reach(Rollout *self, double time, size_t last_row) {
    self->allowed_steps += self->steps_per_row;
    if (!advance(self, time, last_row + 1)) return false;
    catch_up(self, time, last_row);
    observe(self, time);
    return true;
}

void rollout_observe(Rollout *self) {
    observe(self, self->stepper.time);
}

bool rollout_to_row(Rollout *self, size_t row) {
    return reach(self, self->series->time[row], row);
}

bool rollout_to_time(Rollout *self, double time) {
    return reach(self, time, self->end - 1);
}

static void bind(Rollout *self, const double *theta, const double *latents) {
    const Model *model = self->flow.model;
    Flow *flow = &self->flow;
    size_t effects = (size_t)model->system.effect_count;
    if (effects) {
        memcpy(self->theta, theta, (size_t)model->theta_size * sizeof *theta);
        memcpy(self->theta + model->theta_size, latents + flow->n, effects * sizeof *theta);
    }
    flow->evaluator.theta = effects ? self->theta : theta;
    flow->evaluator.binding++;
    flow->epoch = self->series->epoch;
    flow->regime = flow->plain;
    flow->others_move = flow->delays.count;
    forget_past(self);
    fill(flow->other_tangents,
         (size_t)(flow->evaluator.variables - flow->n) * flow->evaluator.directions.count, 0);
    for (int d = 0; d < model->system.dose_count; d++)
        flow->inflows[d] = self->infusions[d] = 0;
}

void rollout_rebind(Rollout *self, const double *theta) {
    self->flow.evaluator.theta = theta;
    self->flow.evaluator.binding++;
}

void rollout_observe_again(Rollout *self, const double *point, Directions directions) {
    Mapping *outputs = &self->flow.plain->outputs;
    memcpy(self->flow.evaluator.point, point, (size_t)self->flow.evaluator.size * sizeof *point);
    mapping_differentiate(outputs, self->outputs, directions.count ? BY_THETA : 0);
    if ((self->directions = directions.count))
        mapping_tangents_along(outputs, directions, nullptr, nullptr,
                               self->outputs + outputs->count);
}

static void set_start(Rollout *self, const double *latents, int directions, bool first) {
    const Model *model = self->flow.model;
    Stepper *stepper = &self->stepper;
    int n = self->flow.n;
    const int *columns = self->stepped + model->theta_size + model->system.effect_count;
    memcpy(self->y, latents, (size_t)n * sizeof *latents);
    fill(self->y + n, (size_t)n * directions, 0);
    for (int i = 0; directions && i < n; i++)
        if (columns[i] >= 0 && columns[i] < directions)
            self->y[n + i * directions + columns[i]] = 1;
    if (first)
        flow_apply(&self->flow, &self->flow.starts, stepper->time, self->y, stepper->y, directions);
    else
        memcpy(stepper->y, self->y, (size_t)n * (1 + directions) * sizeof(double));
    for (int i = 0; self->given && i < n; i++)
        if (self->given[i]) stepper->y[i] = latents[i];
    for (int p = 0; p < directions; p++)
        stepper->units[p] = self->units[self->origins[p]];
    stepper_begin(stepper, directions);
}

bool rollout_begin(Rollout *self, const double *theta, Span window, double until,
                   const double *latents, bool sensitive) {
    const Series *series = self->series;
    const System *system = &self->flow.model->system;
    bool first = window.begin == series->runs[window.run].begin;
    double lead_in = first ? series->epoch + series->time[window.begin] - system->start_time : NAN;
    self->status = ROLLOUT_OK;
    self->culprit = NONE;
    self->directions = sensitive ? self->all.count : 0;
    self->end = window.end;
    self->knot = self->row = window.begin;
    self->origin = self->stepper.time = series->time[window.begin] - (lead_in > 0 ? lead_in : 0);
    self->until = until;
    self->steps = 0;
    self->allowed_steps = self->most_steps;
    self->delivery_count = 0;
    if (lead_in < 0) return halt(self, ROLLOUT_STARTS_LATE);
    /* Where the equations give every start, the latent states move nothing. */
    self->flow.evaluator.directions.count =
        first && self->flow.starts_itself && !system->delay_count ? self->stepped_thetas
                                                                  : self->stepped_count;
    bind(self, theta, latents);
    inputs_take(self, window.begin, false);
    set_start(self, latents, sensitive ? self->flow.evaluator.directions.count : 0, first);
    return switches_begin(self) && (!first || !system->steady || find_steady_state(self)) &&
           begin_delays(self, window.run) && (!first || events_begin(self)) &&
           rollout_to_row(self, window.begin);
}

static const char *switch_text(Arena *arena, const Flow *flow, int index) {
    const System *system = &flow->model->system;
    if (index < system->switch_count)
        return text_format(arena, "'%s'", expression_text(arena, system, system->switches[index]));
    return text_format(arena, "the bound of '%s'",
                       system->states[flow->switches[index].state].name);
}

bool rollout_explain(const Rollout *self, Error *err) {
    Arena arena = {};
    double time = self->flow.epoch + self->stepper.time;
    if (!arena_ok(self->flow.evaluator.graph.arena, err) || !monitor_check(self->monitor, err))
        return false;
    if (self->status == ROLLOUT_STARTS_LATE)
        return fail(err, ODEFIT_BAD_DATA,
                    "the equations start at t = %.10g, which is after the first row, at %.10g",
                    self->flow.model->system.start_time, self->series->epoch + self->stepper.time);
    if (self->status == ROLLOUT_NEVER_RESTS && !self->flow.model->system.steady)
        return fail(
            err, ODEFIT_DIVERGED,
            "'steady where' holds at t = %.6g, but the system never comes to rest from there",
            time);
    if (self->status == ROLLOUT_NEVER_RESTS)
        return fail(
            err, ODEFIT_DIVERGED,
            "'start steady' finds no state of rest; give a start to any state that never settles");
    if (self->status == ROLLOUT_BLOWS_UP)
        return fail(err, ODEFIT_DIVERGED,
                    "the solution blows up or stops being a number at t = %.6g", time);
    if (self->culprit == NONE)
        return fail(
            err, ODEFIT_DIVERGED,
            "the solver stalls at t = %.6g: the equations are too fast for this span of time",
            time);
    error_set(err, ODEFIT_DIVERGED,
              "%.300s switches ever faster at t = %.6g; say what happens once it comes to rest",
              switch_text(&arena, &self->flow, self->culprit), time);
    arena_free(&arena);
    return false;
}
