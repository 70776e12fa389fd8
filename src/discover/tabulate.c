#include "discover/tabulate.h"

#include "backend/compile.h"
#include "base/numbers.h"

Tabulator tabulator_new(const Kernels *kernels, Graph *graph, Tabulation wanted, const int *roots,
                        int count) {
    Arena *arena = graph->arena;
    Tabulator self = {kernels, .roots = count};
    if (arena->failed) return self;
    self.jacobian = graph_jacobian(graph, roots, count, wanted.slopes_by, wanted.by_theta);
    int width = tabulator_width(&self), *all = NEW(arena, int, width);
    self.rows = NEW(arena, int, width);
    self.sources = NEW(arena, Node, self.jacobian.count);
    if (arena->failed) return self;
    memcpy(all, roots, (size_t)count * sizeof *all);
    for (int e = 0; e < self.jacobian.count; e++) {
        all[count + e] = self.jacobian.at[e].slope;
        self.sources[e] = graph->nodes[self.jacobian.at[e].source];
    }
    self.program = compile(arena, graph, (Compilation){.inputs = wanted.inputs, .rows = self.rows},
                           all, width);
    self.frame = NEW(arena, Row, self.program.rows);
    return self;
}

void tabulate(const Tabulator *self, const double *theta, const double *const *inputs,
              size_t points, double *table) {
    for (size_t first = 0; first < points; first += (size_t)self->kernels->lanes) {
        size_t lanes = min_size((size_t)self->kernels->lanes, points - first);
        for (int i = 0; i < self->program.inputs; i++)
            memcpy(self->frame + i, inputs[i] + first, lanes * sizeof(double));
        self->kernels->forward(&self->program, theta, self->frame, (int)lanes);
        for (int r = 0; r < tabulator_width(self); r++)
            memcpy(table + r * points + first, self->frame + self->rows[r], lanes * sizeof(double));
    }
}
