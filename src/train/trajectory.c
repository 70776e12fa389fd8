#include "train/trajectory.h"

static const Row *first(Objective *objective, Group group, Pass pass) {
    Trajectory *self = (Trajectory *)objective;
    Span windows[MAX_LANES];
    for (int lane = 0; lane < group.lanes; lane++) {
        Span window = self->windows.at[group.items[lane]];
        window.end = window.begin + min_size(span_rows(window), self->most_rows);
        windows[lane] = window;
    }
    self->walk.record = pass == PASS_REVERSE;
    self->walk.follow = pass == PASS_JACOBIAN ? sensitivity_follow : nullptr;
    self->walk.follower = &self->sensitivity;
    walk_begin(&self->walk, group.theta, windows, group.lanes, group.locals);
    objective->cells = self->walk.cells;
    return walk_residuals(&self->walk);
}

static const Row *next(Objective *objective) {
    Walk *walk = &((Trajectory *)objective)->walk;
    if (!walk_next(walk)) return nullptr;
    objective->cells = walk->cells;
    return walk_residuals(walk);
}

static void jacobian(Objective *objective, int residual, Row *rows) {
    sensitivity_of_residual(&((Trajectory *)objective)->sensitivity, residual, rows);
}

static void reverse(Objective *objective, const Row *seeds, void *gradient, Row *local_gradient) {
    walk_reverse(&((Trajectory *)objective)->walk, seeds, gradient, local_gradient);
}

Trajectory *trajectory_new(Arena *arena, const Model *model, const Series *series,
                           const Kernels *kernels, int size) {
    Error ignored;
    Trajectory *self = NEW(arena, Trajectory, 1);
    if (!self || !walk_init(&self->walk, arena, model, series, kernels, &ignored) ||
        !sensitivity_init(&self->sensitivity, &self->walk, size, &ignored))
        return nullptr;
    self->objective = (Objective){.kernels = kernels,
                                  .width = series->outputs,
                                  .locals = model->equations.state_count,
                                  .size = size,
                                  .first = first,
                                  .next = next,
                                  .jacobian = jacobian,
                                  .reverse = reverse};
    return self;
}

void trajectory_set_windows(Trajectory *trajectory, Spans windows) {
    trajectory->windows = windows;
    trajectory->objective.items = windows.count;
    trajectory->most_rows = SIZE_MAX;
}
