#include "train/normal.h"

#include "base/numbers.h"

#include <string.h>

/* Rows of X that are gathered before one product. */
enum { DEPTH = 128 };

bool normal_init(Normal *normal, Arena *arena, Objective *objective, size_t items, Error *err) {
    int width = objective->size + objective->locals + 1;
    size_t panels = rows_for(objective->kernels, (size_t)width);
    size_t stride = panels * objective->kernels->lanes, locals = (size_t)objective->locals;
    *normal = (Normal){.objective = objective,
                       .width = width,
                       .stride = (int)stride,
                       .gram = NEW(arena, double, stride *stride),
                       .local = NEW(arena, double, items *locals *width),
                       .x = NEW(arena, Row, width),
                       .panels = NEW(arena, Row, panels * DEPTH),
                       .local_sums = NEW(arena, Row, locals * width)};
    return arena_ok(arena, err);
}

static void flush(Normal *normal) {
    normal->objective->kernels->add_gram(normal->gram, normal->stride, normal->panels, DEPTH,
                                         normal->buffered, normal->width);
    normal->buffered = 0;
}

static void add_rows(Normal *normal, int lanes) {
    const Objective *objective = normal->objective;
    const Kernels *kernels = objective->kernels;
    for (int l = 0; l < objective->locals; l++)
        kernels->add_product(normal->local_sums + l * normal->width,
                             normal->x + objective->size + l, normal->x, normal->width, lanes);
    if (!objective->size) return;
    if (normal->buffered + kernels->lanes > DEPTH) flush(normal);
    kernels->transpose(normal->panels + normal->buffered, DEPTH, normal->x, normal->width, lanes);
    normal->buffered += lanes;
}

void normal_add_group(Normal *normal, Group group, size_t slot) {
    Objective *objective = normal->objective;
    size_t sums = (size_t)objective->locals * normal->width;
    memset(normal->local_sums, 0, sums * sizeof(Row));
    for (const Row *block = objective->first(objective, group, PASS_JACOBIAN); block;
         block = objective->next(objective))
        for (int j = 0; j < objective->width; j++) {
            objective->jacobian(objective, j, normal->x);
            normal->x[normal->width - 1] = block[j];
            add_rows(normal, group.lanes);
        }
    for (size_t i = 0; i < sums; i++)
        for (int lane = 0; lane < group.lanes; lane++)
            normal->local[(slot + lane) * sums + i] = lane_value(normal->local_sums + i, lane);
}

Group group_from(const Objective *objective, size_t first, const double *theta,
                 const double *locals, uint32_t items[MAX_LANES]) {
    int lanes = (int)min_size((size_t)objective->kernels->lanes, objective->items - first);
    for (int lane = 0; lane < lanes; lane++)
        items[lane] = (uint32_t)first + lane;
    return (Group){theta, items, lanes,
                   locals && objective->locals ? locals + first * objective->locals : NULL};
}

void normal_build(Normal *normal, const double *theta, const double *locals) {
    const Objective *objective = normal->objective;
    uint32_t items[MAX_LANES];
    memset(normal->gram, 0, (size_t)normal->stride * normal->stride * sizeof(double));
    for (size_t first = 0; first < objective->items && monitor_continues(objective->monitor);
         first += (size_t)objective->kernels->lanes)
        normal_add_group(normal, group_from(objective, first, theta, locals, items), first);
    flush(normal);
}
