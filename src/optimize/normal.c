#include "optimize/normal.h"

#include "base/numbers.h"

#include <string.h>

/* Residuals of each lane that are gathered before one product for `local`. */
constexpr int LOCAL_DEPTH = 8;
/* A part has enough rows to pay for adding up its X'X. */
constexpr double PART_ROWS = 512;
/* From this width on the products outweigh the interpreter, so half a group makes a part. */
constexpr int WIDE_X = 128;
/* Of a sum in float32, relative to the sizes of its two columns. */
constexpr double NARROW_ROUNDING = 4e-8;
constexpr double MOST_KEPT_NUMBERS = 1 << 22;

bool normal_init(Normal *normal, Arena *arena, const Objective *objective, double residuals,
                 bool keep, Error *err) {
    int width = objective->size + objective->locals + 1;
    size_t stride = rows_for(objective->kernels, (size_t)width) * objective->kernels->lanes;
    size_t items = objective->items, unit = ceil_div(objective->lanes, width < WIDE_X ? 1 : 2);
    size_t units = (size_t)ceil(PART_ROWS * (double)items / fmax(residuals, 1) / (double)unit);
    *normal = (Normal){objective,
                       width,
                       (int)stride,
                       NEW(arena, double, (stride * stride)),
                       NEW(arena, double, (items * objective->locals * width)),
                       .part_items = unit * max_size(units, 1)};
    if (keep && objective->size && residuals * (double)stride <= MOST_KEPT_NUMBERS)
        normal->kept = NEW(arena, Sheet *, ceil_div(items, normal->part_items));
    return arena_ok(arena, err);
}

Schur normal_schur(const Normal *normal, Arena *arena) {
    const Objective *objective = normal->objective;
    size_t size = (size_t)objective->size, n = (size_t)objective->locals,
           rows = objective->items * n;
    return (Schur){size,
                   n,
                   objective->items,
                   normal->gram,
                   normal->local,
                   (size_t)normal->stride,
                   (size_t)normal->width,
                   NEW(arena, double, (size * size)),
                   NEW(arena, double, (rows * n)),
                   NEW(arena, double, (rows * size))};
}

/* The sheet at `link`, which is made if there is none yet. */
static Sheet *sheet_at(const Normal *normal, Sheet **link, Arena *arena) {
    size_t rows = rows_for(normal->objective->kernels, (size_t)normal->width) * SHEET_ROWS;
    if (!*link) *link = arena_alloc(arena, 1, sizeof(Sheet) + rows * sizeof(Row));
    return *link;
}

/* nullptr if memory ran out. */
static Gatherer *gatherer_of(Normal *normal, const Part *part) {
    Gatherer *own = normal->gatherers + part->worker;
    size_t stride = (size_t)normal->stride;
    if (!own->x)
        *own = (Gatherer){NEW(part->arena, Row, LOCAL_DEPTH * normal->width),
                          NEW(part->arena, Row, (size_t)part->objective->locals * normal->width),
                          NEW(part->arena, double, part->objective->size ? stride *stride : 0)};
    size_t panels = ceil_div(stride, MAX_LANES);
    if (normal->narrow && !own->narrow_gram) {
        own->narrow_panels = NEW(part->arena, Row, panels * SHEET_ROWS);
        own->narrow_gram = NEW(part->arena, float, (stride * stride));
    }
    return part->arena->failed ? nullptr : own;
}

static void fold_narrowly(const Normal *normal, const Gatherer *own) {
    const Kernels *narrow = normal->objective->kernels->narrow;
    int lanes = normal->objective->kernels->lanes;
    for (int panel = 0; panel < normal->stride / lanes; panel++)
        for (int k = 0; k < own->at.used; k++)
            narrow->from_doubles(
                (float *)(own->narrow_panels + panel / 2 * SHEET_ROWS + k) + panel % 2 * lanes,
                (const double *)(own->at.sheet->panels + panel * SHEET_ROWS + k), (size_t)lanes);
    narrow->add_gram(own->narrow_gram, normal->stride, own->narrow_panels, SHEET_ROWS, own->at.used,
                     0, normal->width - 1);
}

static void fold_sheet(const Normal *normal, Gatherer *own) {
    if (normal->narrow) fold_narrowly(normal, own);
    normal->objective->kernels->add_gram(own->gram, normal->stride, own->at.sheet->panels,
                                         SHEET_ROWS, own->at.used,
                                         normal->narrow ? normal->width - 1 : 0, normal->width);
    own->at.used = 0;
}

static void add_to_sheet(const Normal *normal, Gatherer *own, Arena *arena, const Row *x,
                         int lanes) {
    const Kernels *kernels = normal->objective->kernels;
    if (sheet_is_full(kernels, own->at)) {
        fold_sheet(normal, own);
        if (normal->kept && sheet_at(normal, &own->at.sheet->next, arena))
            own->at.sheet = own->at.sheet->next;
    }
    kernels->transpose(own->at.sheet->panels + own->at.used, SHEET_ROWS, x, normal->width, lanes);
    own->at.used += lanes;
}

static void add_to_locals(const Normal *normal, const Gatherer *own, int residuals, int lanes) {
    const Objective *objective = normal->objective;
    LaneProduct product = {.y = own->local_sums,
                           .base = own->local_sums,
                           .a = own->x + objective->size,
                           .x = own->x,
                           .a_row = 1,
                           .a_depth = normal->width,
                           .rows = objective->locals,
                           .depth = residuals,
                           .columns = normal->width};
    objective->kernels->add_lane_product(product, lanes);
}

void normal_set_group(Normal *normal, const Part *part, Group group) {
    Objective *objective = part->objective;
    Gatherer *own = gatherer_of(normal, part);
    size_t sums = (size_t)objective->locals * normal->width;
    int gathered = 0;
    if (!own) return;
    memset(own->local_sums, 0, sums * sizeof(Row));
    for (const Row *block = objective->first(objective, group, PASS_JACOBIAN); block;
         block = objective->next(objective))
        for (int j = 0; j < objective->width; j++) {
            Row *x = own->x + gathered * normal->width;
            objective->jacobian(objective, j, x);
            x[normal->width - 1] = block[j];
            if (objective->size) add_to_sheet(normal, own, part->arena, x, group.lanes);
            if (!objective->locals || ++gathered < LOCAL_DEPTH) continue;
            add_to_locals(normal, own, gathered, group.lanes);
            gathered = 0;
        }
    add_to_locals(normal, own, gathered, group.lanes);
    for (int lane = 0; lane < group.lanes; lane++)
        for (size_t i = 0; i < sums; i++)
            normal->local[group.items[lane] * sums + i] = lane_value(own->local_sums + i, lane);
}

static void gather_part(void *subject, const Part *part) {
    Normal *normal = subject;
    Gatherer *own = gatherer_of(normal, part);
    uint32_t items[MAX_LANES];
    if (!own) return;
    own->at = (SheetCursor){
        sheet_at(normal, normal->kept ? normal->kept + part->number : &own->sheet, part->arena)};
    if (!own->at.sheet) return;
    for (size_t first = part->first; first < part->end; first += (size_t)part->objective->lanes)
        normal_set_group(normal, part,
                         part_group(part, first, normal->theta, normal->locals, items));
    if (own->at.used) fold_sheet(normal, own);
}

static void collect_gram(void *subject, const Part *part) {
    Normal *normal = subject;
    const Gatherer *own = normal->gatherers + part->worker;
    for (size_t i = 0; part->objective->size && i < (size_t)normal->width; i++) {
        double *restrict sum = normal->gram + i * normal->stride;
        if (normal->narrow && i + 1 < (size_t)normal->width) {
            float *restrict part_sum = own->narrow_gram + i * normal->stride;
            for (size_t j = 0; j <= i; j++)
                sum[j] += part_sum[j];
            memset(part_sum, 0, (i + 1) * sizeof *part_sum);
        } else {
            double *restrict part_sum = own->gram + i * normal->stride;
            for (size_t j = 0; j <= i; j++)
                sum[j] += part_sum[j];
            memset(part_sum, 0, (i + 1) * sizeof *part_sum);
        }
    }
}

/* With t the curvatures over the diagonal, the errors' norm is under rounding * sqrt(max t * sum
 * t). */
bool normal_may_be_narrow(const Normal *normal, const double *diagonal) {
    double largest = 0, sum = 0;
    for (size_t i = 0; i < (size_t)normal->objective->size; i++) {
        double curvature = normal->gram[i * normal->stride + i],
               t = curvature == 0 ? 0 : curvature / diagonal[i];
        largest = fmax(largest, t);
        sum += t;
    }
    return normal->width >= WIDE_X && NARROW_ROUNDING * sqrt(largest * sum) < 1;
}

void normal_build(Normal *normal, Crew *crew, const double *theta, const double *locals) {
    normal->theta = theta;
    normal->locals = locals;
    fill(normal->gram, (size_t)normal->stride * normal->stride, 0);
    crew_sweep(crew, (Sweep){normal->part_items, normal, gather_part, collect_gram});
}
