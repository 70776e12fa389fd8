#include "optimize/regression.h"

#include <string.h>

typedef struct {
    Objective objective;
    Program program;
    char *table; /* the samples, in the kernels' precision */
    Group group;
    Row *frame, *adjoint, *scratch;
} Regression;

static const Row *first(Objective *objective, Group group, Pass pass) {
    Regression *self = (Regression *)objective;
    (void)pass;
    self->group = group;
    objective->cells = (size_t)group.lanes * objective->width;
    objective->kernels->gather(self->frame, self->table, self->program.inputs, group.items,
                               group.lanes);
    objective->kernels->forward(&self->program, group.theta, self->frame, group.lanes);
    return self->frame + self->program.output;
}

static const Row *next(Objective *objective) {
    (void)objective;
    return nullptr;
}

static void expect(const Objective *objective, const uint32_t *items, size_t count) {
    const Regression *self = (const Regression *)objective;
    size_t bytes = (size_t)self->program.inputs * objective->kernels->real_size;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(self->table + items[i] * bytes, 0, 2);
        __builtin_prefetch(self->table + items[i] * bytes + ROW_BYTES / 2 - 1, 0, 2);
    }
}

/* The inputs' adjoints are never read, so they are left to pile up. */
static void pull_back(Regression *self, void *gradient, Row *jacobian) {
    Pullback pullback = {self->adjoint, self->scratch, VARIES_WITH_THETA, gradient, jacobian};
    self->objective.kernels->reverse(&self->program, self->group.theta, self->frame, &pullback,
                                     self->group.lanes);
}

static void jacobian(Objective *objective, int residual, Row *rows) {
    Regression *self = (Regression *)objective;
    memset(rows, 0, (size_t)objective->size * sizeof *rows);
    objective->kernels->fill(self->adjoint + self->program.output + residual, 1);
    pull_back(self, nullptr, rows);
}

static void reverse(Objective *objective, const Row *seeds, void *gradient, Row *local_gradient) {
    Regression *self = (Regression *)objective;
    (void)local_gradient;
    const Row *source = seeds ? seeds : self->frame + self->program.output;
    memcpy(self->adjoint + self->program.output, source, (size_t)objective->width * sizeof(Row));
    pull_back(self, gradient, nullptr);
}

static Objective *with_workspace(const Objective *objective, Arena *arena) {
    Regression *self = CLONE(arena, Regression, objective, 1);
    if (!self) return nullptr;
    self->frame = NEW(arena, Row, self->program.rows);
    self->adjoint = NEW(arena, Row, self->program.values);
    self->scratch = NEW(arena, Row, self->program.scratch);
    return arena->failed ? nullptr : &self->objective;
}

Objective *regression_new(Arena *arena, const Kernels *kernels, Program program, Samples samples,
                          int size) {
    size_t numbers = samples.count * samples.width;
    Regression regression = {.objective = {.kernels = kernels,
                                           .items = samples.count,
                                           .lanes = kernels->lanes,
                                           .width = program.output_count,
                                           .size = size,
                                           .first = first,
                                           .next = next,
                                           .expect = expect,
                                           .jacobian = jacobian,
                                           .reverse = reverse,
                                           .twin = with_workspace},
                             .program = program,
                             .table = arena_alloc(arena, numbers + MAX_LANES, kernels->real_size)};
    if (regression.table) kernels->from_doubles(regression.table, samples.at, numbers);
    return with_workspace(&regression.objective, arena);
}
