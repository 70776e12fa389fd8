#include "optimize/objective.h"

#include "base/numbers.h"

constexpr int ITEMS_PER_CHECK = 256;

Loss objective_loss(Objective *objective, const void *theta, const uint32_t *items, size_t count,
                    size_t following, void *gradient) {
    const Kernels *kernels = objective->kernels;
    Loss loss = {};
    for (size_t done = 0; done < count; done += (size_t)objective->lanes) {
        Group group = {theta, items + done, (int)min_size((size_t)objective->lanes, count - done),
                       nullptr};
        for (const Row *block =
                 objective->first(objective, group, gradient ? PASS_REVERSE : PASS_VALUES);
             block; block = objective->next(objective))
            loss.squares += kernels->sum_squares(block, objective->width, group.lanes);
        loss.cells += (double)objective->cells;
        size_t next = done + (size_t)group.lanes;
        if (objective->expect)
            objective->expect(objective, items + next,
                              min_size((size_t)group.lanes, count + following - next));
        if (gradient) objective->reverse(objective, nullptr, gradient, nullptr);
        if (next % ITEMS_PER_CHECK == 0 && !monitor_continues(objective->monitor)) break;
    }
    return loss;
}

Row objective_lane_squares(Objective *objective, Group group) {
    Row squares = {};
    for (const Row *block = objective->first(objective, group, PASS_VALUES); block;
         block = objective->next(objective))
        for (int j = 0; j < objective->width; j++)
            objective->kernels->add_product(&squares, block + j, block + j, 1, group.lanes);
    return squares;
}

uint32_t *all_items(Arena *arena, size_t count) {
    uint32_t *items = NEW(arena, uint32_t, count);
    for (uint32_t i = 0; items && i < count; i++)
        items[i] = i;
    return items;
}

Group group_from(const Objective *objective, size_t first, const double *theta,
                 const double *locals, uint32_t items[MAX_LANES]) {
    int lanes = (int)min_size((size_t)objective->lanes, objective->items - first);
    for (int lane = 0; lane < lanes; lane++)
        items[lane] = (uint32_t)first + lane;
    return (Group){theta, items, lanes,
                   locals && objective->locals ? locals + first * objective->locals : nullptr};
}
