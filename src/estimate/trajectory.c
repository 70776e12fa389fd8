#include "estimate/trajectory.h"

static void take_group(Trajectory *self, Group group) {
    self->group = group;
    self->row = 0;
    for (int lane = 0; lane < group.lanes; lane++) {
        Span window = self->windows.at[group.items[lane]];
        window.end = window.begin + min_size(span_rows(window), self->most_rows);
        self->spans[lane] = window;
    }
}

/* ---- By fixed steps across lanes ---- */

static const Row *first_across(Objective *objective, Group group, Pass pass) {
    Trajectory *self = (Trajectory *)objective;
    take_group(self, group);
    self->batch.record = pass == PASS_REVERSE;
    self->batch.follow = pass == PASS_JACOBIAN ? sensitivity_follow : nullptr;
    self->batch.follower = &self->sensitivity;
    lanes_begin(&self->batch, group.theta, self->spans, group.lanes, group.locals);
    objective->cells = self->batch.cells;
    return lanes_residuals(&self->batch);
}

static const Row *next_across(Objective *objective) {
    Trajectory *self = (Trajectory *)objective;
    if (!lanes_next(&self->batch)) return nullptr;
    self->row++;
    objective->cells = self->batch.cells;
    return lanes_residuals(&self->batch);
}

static void jacobian_across(Objective *objective, int residual, Row *rows) {
    sensitivity_of_residual(&((Trajectory *)objective)->sensitivity, residual, rows);
}

static void reverse_across(Objective *objective, const Row *seeds, void *gradient,
                           Row *local_gradient) {
    lanes_reverse(&((Trajectory *)objective)->batch, seeds, gradient, local_gradient);
}

/* ---- By rollouts ---- */

/* 0 where the cell is empty. */
static double cell_weight(const Trajectory *self, int output) {
    size_t row = self->spans->begin + self->row;
    return isnan(measured_at(self->series, row)[output])
               ? 0
               : self->weights[output] * weight_at(self->series, row, output);
}

static const Row *rolled_residuals(Trajectory *self) {
    const double *measured = measured_at(self->series, self->spans->begin + self->row);
    for (int j = 0; j < self->series->outputs; j++) {
        double weight = cell_weight(self, j);
        set_lane(self->residuals + j, 0,
                 self->lost    ? INFINITY
                 : weight != 0 ? weight * (self->rollout->outputs[j] - measured[j])
                               : 0);
        self->objective.cells += weight != 0;
    }
    return self->residuals;
}

static void guess_latents(Trajectory *self, const void *theta, const Span *windows, int count) {
    self->batch.record = false;
    self->batch.follow = nullptr;
    lanes_begin(&self->batch, theta, windows, count, nullptr);
}

static const Row *first_rolled(Objective *objective, Group group, Pass pass) {
    Trajectory *self = (Trajectory *)objective;
    take_group(self, group);
    if (!group.locals) guess_latents(self, group.theta, self->spans, 1);
    for (int i = 0; i < latent_count(&self->model->system); i++)
        self->latents[i] =
            group.locals ? self->member->centre[i] : lane_value(self->batch.state + i, 0);
    for (int l = 0; group.locals && l < objective->locals; l++)
        self->latents[self->estimated[l]] = group.locals[l];
    for (int i = 0; i < self->model->system.state_count; i++)
        self->rollout->stepper.assumed[i] = member_state_size(self->member, i);
    self->rollout->monitor = self->batch.monitor;
    self->lost = !rollout_begin(self->rollout, group.theta, *self->spans,
                                self->series->time[self->spans->end - 1], self->latents,
                                pass == PASS_JACOBIAN);
    objective->cells = 0;
    return rolled_residuals(self);
}

static const Row *next_rolled(Objective *objective) {
    Trajectory *self = (Trajectory *)objective;
    if (self->row + 1 == span_rows(*self->spans)) return nullptr;
    self->lost |= !rollout_to_row(self->rollout, self->spans->begin + ++self->row);
    return rolled_residuals(self);
}

static double residual_slope(const Trajectory *self, int residual, int direction) {
    double weight = cell_weight(self, residual);

    return weight == 0 || self->lost ? 0
                                     : weight * rollout_tangent(self->rollout, residual)[direction];
}

static void jacobian_rolled(Objective *objective, int residual, Row *rows) {
    for (int p = 0; p < objective->size + objective->locals; p++)
        set_lane(rows + p, 0, residual_slope((Trajectory *)objective, residual, p));
}

/* Rolls out again, with the sensitivities. */
static void reverse_rolled(Objective *objective, const Row *seeds, void *gradient,
                           Row *local_gradient) {
    Trajectory *self = (Trajectory *)objective;
    if (local_gradient) memset(local_gradient, 0, (size_t)objective->locals * sizeof(Row));
    for (const Row *block = first_rolled(objective, self->group, PASS_JACOBIAN); block;
         block = next_rolled(objective))
        for (int j = 0; j < objective->width; j++) {
            double seed = lane_value(seeds ? seeds++ : block + j, 0);
            for (int p = 0; p < objective->size; p++)
                ((double *)gradient)[p] += seed * residual_slope(self, j, p);
            for (int l = 0; local_gradient && l < objective->locals; l++)
                set_lane(local_gradient + l, 0,
                         lane_value(local_gradient + l, 0) +
                             seed * residual_slope(self, j, objective->size + l));
        }
}

/* ---- Either way ---- */

static Objective *twin_of(const Objective *objective, Arena *arena) {
    Trajectory *twin = CLONE(arena, Trajectory, objective, 1);
    if (!twin) return nullptr;
    const Rollout *original = twin->rollout;
    twin->latents = NEW(arena, double, latent_count(&twin->model->system));
    twin->residuals = NEW(arena, Row, twin->series->outputs);
    twin->rollout = nullptr;
    lanes_take_workspace(&twin->batch, arena);
    if (twin->sensitivity.batch) sensitivity_take_workspace(&twin->sensitivity, &twin->batch);
    if (twin->rolls && original)
        trajectory_set_stepping(twin,
                                (Stepping){twin->batch.longest_step, original->stepper.tolerance});
    return arena->failed ? nullptr : &twin->objective;
}

Trajectory *trajectory_new(Arena *arena, const Model *model, const Member *member,
                           const Series *series, const Kernels *kernels, int size, bool anchored) {
    const System *system = &model->system;
    Trajectory *self = NEW(arena, Trajectory, 1);
    if (!self) return nullptr;
    *self =
        (Trajectory){{.kernels = kernels, .width = series->outputs, .size = size, .twin = twin_of},
                     model,
                     series,
                     NEW(arena, int, latent_count(system)),
                     .member = member,
                     .latents = NEW(arena, double, latent_count(system)),
                     .residuals = NEW(arena, Row, series->outputs)};
    if (!lanes_init(&self->batch, arena, model, series, kernels, &(Error){})) return nullptr;
    self->weights = self->batch.weights;
    self->batch.usual = member->centre;
    for (int i = 0; i < latent_count(system); i++)
        if (!anchored || i >= system->state_count || system->states[i].start == NO_NODE)
            self->estimated[self->objective.locals++] = i;
    return self;
}

void trajectory_set_windows(Trajectory *trajectory, Spans windows) {
    trajectory->windows = windows;
    trajectory->objective.items = windows.count;
    trajectory->most_rows = SIZE_MAX;
}

void trajectory_set_stepping(Trajectory *self, Stepping stepping) {
    Objective *objective = &self->objective;
    const System *system = &self->model->system;
    Arena *arena = self->batch.arena;
    self->rolls = stepping.tolerance > 0 || !system_is_continuous(system) ||
                  objective->locals < latent_count(system);
    objective->lanes = self->rolls ? 1 : objective->kernels->lanes;
    objective->first = self->rolls ? first_rolled : first_across;
    objective->next = self->rolls ? next_rolled : next_across;
    objective->jacobian = self->rolls ? jacobian_rolled : jacobian_across;
    objective->reverse = self->rolls ? reverse_rolled : reverse_across;
    self->batch.longest_step = stepping.step;
    /* Only Levenberg-Marquardt follows sensitivities, and it works in float64. */
    if (!self->rolls && lanes_prepare(&self->batch) && !self->sensitivity.batch &&
        objective->kernels == self->model->kernels.f64)
        (void)sensitivity_init(&self->sensitivity, &self->batch, objective->size, &(Error){});
    if (self->rolls && !self->rollout)
        self->rollout = rollout_new(arena, self->model, self->series, objective->size,
                                    self->estimated, objective->locals);
    if (!self->rolls || !self->rollout) return;
    Stepper *stepper = &self->rollout->stepper;
    stepper->tolerance = stepping.tolerance;
    stepper->fixed_step = stepping.tolerance > 0 ? 0 : stepping.step;
    stepper->tableau =
        tableau_named(stepping.tolerance > 0 ? SOLVER_DOPRI : self->model->architecture.solver);
}

void trajectory_set_monitor(Trajectory *trajectory, Monitor *monitor) {
    trajectory->batch.monitor = trajectory->objective.monitor = monitor;
}

void trajectory_guess_starts(Trajectory *self, const double *theta, double *starts) {
    for (size_t first = 0, lanes; first < self->windows.count; first += lanes) {
        lanes = min_size((size_t)self->objective.kernels->lanes, self->windows.count - first);
        guess_latents(self, theta, self->windows.at + first, (int)lanes);
        for (size_t lane = 0; lane < lanes; lane++)
            for (int l = 0; l < self->objective.locals; l++)
                *starts++ = lane_value(self->batch.state + self->estimated[l], (int)lane);
    }
}

double trajectory_latent(const Trajectory *self, int latent, int lane) {
    if (!self->rolls) return lane_value(self->batch.state + latent, lane);
    return latent >= self->model->system.state_count ? self->latents[latent]
           : self->lost                              ? NAN
                                                     : self->rollout->y[latent];
}

double trajectory_output(const Trajectory *self, int output, int lane) {
    if (!self->rolls) return lane_value(lanes_outputs(&self->batch) + output, lane);
    return self->lost ? NAN : self->rollout->outputs[output];
}
