#include "optimize/remainder.h"

#include "base/numbers.h"

#include <string.h>

static void set_moves(const Remainder *self, RemainderSpace *space, Group group) {
    const Normal *normal = self->normal;
    size_t size = (size_t)normal->objective->size, n = (size_t)normal->objective->locals;
    for (int lane = 0; lane < group.lanes; lane++) {
        double *move = (double *)space->moves + (size_t)lane * normal->stride;
        for (size_t i = 0; i < size + n; i++) {
            size_t at = i < size ? i : i + group.items[lane] * n;
            move[i] = self->ahead[at] - self->x[at];
        }
        move[size + n] = 1;
    }
}

static void through_sheets(const Remainder *self, RemainderSpace *space, Objective *objective,
                           Group group, SheetCursor *at) {
    const Normal *normal = self->normal;
    size_t size = (size_t)objective->size, n = (size_t)objective->locals;
    set_moves(self, space, group);
    fill((double *)space->pulled, (size_t)group.lanes * normal->stride, 0);
    for (const Row *block = objective->first(objective, group, PASS_VALUES); block;
         block = objective->next(objective))
        for (int j = 0; j < objective->width; j++, at->used += group.lanes) {
            if (sheet_is_full(objective->kernels, *at)) *at = (SheetCursor){at->sheet->next};
            objective->kernels->pull_misses(space->pulled, space->moves, block + j,
                                            at->sheet->panels + at->used, SHEET_ROWS, normal->width,
                                            group.lanes);
        }
    for (int lane = 0; lane < group.lanes; lane++) {
        const double *pulled = (double *)space->pulled + (size_t)lane * normal->stride;
        for (size_t i = 0; i < size; i++)
            space->sum[i] += pulled[i];
        memcpy(self->out + size + group.items[lane] * n, pulled + size, n * sizeof *pulled);
    }
}

static void through_reverse(const Remainder *self, RemainderSpace *space, const Part *part,
                            size_t first) {
    const double *points[] = {self->ahead, self->behind, self->x};
    Objective *objective = part->objective;
    size_t size = (size_t)objective->size, n = (size_t)objective->locals,
           width = (size_t)objective->width;
    uint32_t items[MAX_LANES];
    Row weight, local_gradient[n + 1];
    Group group;
    for (int p = 0; p < COUNT_OF(points); p++) {
        bool centre = points[p] == self->x;
        group = part_group(part, first, points[p], points[p] + size, items);
        objective->kernels->fill(&weight, centre ? -1 : 0.5);
        size_t at = 0;
        for (const Row *block =
                 objective->first(objective, group, centre ? PASS_REVERSE : PASS_VALUES);
             block; block = objective->next(objective), at += width) {
            space->seeds = arena_reserve(part->arena, space->seeds, at + width, sizeof(Row));
            if (part->arena->failed) return;
            if (!p) memset(space->seeds + at, 0, width * sizeof(Row));
            objective->kernels->add_product(space->seeds + at, &weight, block, (int)width,
                                            group.lanes);
        }
    }
    objective->reverse(objective, space->seeds, space->sum, local_gradient);
    for (int lane = 0; lane < group.lanes; lane++)
        for (size_t l = 0; l < n; l++)
            self->out[size + items[lane] * n + l] = lane_value(local_gradient + l, lane);
}

static void run_part(void *subject, const Part *part) {
    Remainder *self = subject;
    const Normal *normal = self->normal;
    Objective *objective = part->objective;
    RemainderSpace *space = self->spaces + part->worker;
    size_t rows = objective->lanes * rows_for(objective->kernels, (size_t)normal->width);
    if (!space->sum)
        *space = (RemainderSpace){NEW(part->arena, double, objective->size),
                                  NEW(part->arena, Row, rows), NEW(part->arena, Row, rows)};
    SheetCursor at = {normal->kept ? normal->kept[part->number] : nullptr};
    uint32_t items[MAX_LANES];
    for (size_t first = part->first; first < part->end && !part->arena->failed;
         first += (size_t)objective->lanes)
        if (normal->kept)
            through_sheets(
                self, space, objective,
                part_group(part, first, self->ahead, self->ahead + objective->size, items), &at);
        else
            through_reverse(self, space, part, first);
}

static void collect_part(void *subject, const Part *part) {
    Remainder *self = subject;
    double *sum = self->spaces[part->worker].sum;
    for (int i = 0; i < part->objective->size; i++) {
        self->out[i] += sum[i];
        sum[i] = 0;
    }
}

void remainder_find(Remainder *remainder, Crew *crew) {
    fill(remainder->out, (size_t)crew->objective->size, 0);
    crew_sweep(crew, (Sweep){remainder->normal->part_items, remainder, run_part, collect_part});
}
