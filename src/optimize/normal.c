#include "optimize/normal.h"

#include "base/numbers.h"

#include <string.h>

/* Gathered before one product: rows of X for `gram`, and residuals of each lane for `local`. */
constexpr int DEPTH = 128;
constexpr int LOCAL_DEPTH = 8;

bool normal_init(Normal *normal, Arena *arena, Objective *objective, size_t items, Error *err) {
    int width = objective->size + objective->locals + 1;
    size_t panels = rows_for(objective->kernels, (size_t)width);
    size_t stride = panels * objective->kernels->lanes, locals = (size_t)objective->locals;
    *normal = (Normal){.objective = objective,
                       .width = width,
                       .stride = (int)stride,
                       .gram = NEW(arena, double, (stride * stride)),
                       .local = NEW(arena, double, (items * locals * width)),
                       .x = NEW(arena, Row, LOCAL_DEPTH * width),
                       .panels = NEW(arena, Row, panels * DEPTH),
                       .local_sums = NEW(arena, Row, locals * width)};
    return arena_ok(arena, err);
}

static void flush(Normal *normal) {
    normal->objective->kernels->add_gram(normal->gram, normal->stride, normal->panels, DEPTH,
                                         normal->buffered, normal->width);
    normal->buffered = 0;
}

static void add_to_gram(Normal *normal, const Row *x, int lanes) {
    const Kernels *kernels = normal->objective->kernels;
    if (normal->buffered + kernels->lanes > DEPTH) flush(normal);
    kernels->transpose(normal->panels + normal->buffered, DEPTH, x, normal->width, lanes);
    normal->buffered += lanes;
}

static void add_to_locals(Normal *normal, int residuals, int lanes) {
    const Objective *objective = normal->objective;
    LaneProduct product = {.y = normal->local_sums,
                           .a = normal->x + objective->size,
                           .x = normal->x,
                           .a_row = 1,
                           .a_depth = normal->width,
                           .rows = objective->locals,
                           .depth = residuals,
                           .columns = normal->width};
    objective->kernels->add_lane_product(product, lanes);
}

void normal_add_group(Normal *normal, Group group, size_t slot) {
    Objective *objective = normal->objective;
    size_t sums = (size_t)objective->locals * normal->width;
    int gathered = 0;
    memset(normal->local_sums, 0, sums * sizeof(Row));
    for (const Row *block = objective->first(objective, group, PASS_JACOBIAN); block;
         block = objective->next(objective))
        for (int j = 0; j < objective->width; j++) {
            Row *x = normal->x + gathered * normal->width;
            objective->jacobian(objective, j, x);
            x[normal->width - 1] = block[j];
            if (objective->size) add_to_gram(normal, x, group.lanes);
            if (!objective->locals || ++gathered < LOCAL_DEPTH) continue;
            add_to_locals(normal, gathered, group.lanes);
            gathered = 0;
        }
    add_to_locals(normal, gathered, group.lanes);
    for (size_t i = 0; i < sums; i++)
        for (int lane = 0; lane < group.lanes; lane++)
            normal->local[(slot + lane) * sums + i] = lane_value(normal->local_sums + i, lane);
}

Group group_from(const Objective *objective, size_t first, const double *theta,
                 const double *locals, uint32_t items[MAX_LANES]) {
    int lanes = (int)min_size((size_t)objective->lanes, objective->items - first);
    for (int lane = 0; lane < lanes; lane++)
        items[lane] = (uint32_t)first + lane;
    return (Group){theta, items, lanes,
                   locals && objective->locals ? locals + first * objective->locals : nullptr};
}

void normal_build(Normal *normal, const double *theta, const double *locals) {
    const Objective *objective = normal->objective;
    uint32_t items[MAX_LANES];
    memset(normal->gram, 0, (size_t)normal->stride * normal->stride * sizeof(double));
    for (size_t first = 0; first < objective->items && monitor_continues(objective->monitor);
         first += (size_t)objective->lanes)
        normal_add_group(normal, group_from(objective, first, theta, locals, items), first);
    flush(normal);
}
