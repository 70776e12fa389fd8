#include "report/nets.h"

#include "discover/shapes.h"
#include "language/print.h"

constexpr int MOST_NET_PLOTS = 18;
constexpr size_t DOTS = 300;
constexpr size_t CURVE = 80;
/* Of an argument's range: how far the curve goes beyond the data on each side. */
constexpr double BEYOND = 0.25;

typedef struct {
    Figure *figure;
    Unknowns unknowns;
    PathPoints points;
    const double *table;
} Drawing;

static const double *values_of(const Drawing *self, int variable) {
    return self->table + variable * self->points.count;
}

static Moments moments_of(const Drawing *self, int variable) {
    Moments moments = {};
    for (size_t k = 0; k < self->points.count; k++)
        moments_add(&moments, values_of(self, variable)[k]);
    return moments;
}

/* The mean itself may lie where the path never goes, as within a cycle. */
static const double *central_point(const Drawing *self, const Unknown *unknown) {
    double distances[DOTS + 1] = {};
    size_t best = 0;
    for (const int *v = unknown->variables; v != unknown->variables + unknown->arguments; v++) {
        Moments moments = moments_of(self, *v);
        for (size_t k = 0; k < self->points.count; k++)
            distances[k] += square((values_of(self, *v)[k] - moments.mean) / scale_of(&moments));
    }
    for (size_t k = 0; k < self->points.count; k++)
        if (distances[k] < distances[best]) best = k;
    return self->points.at + best * self->points.size;
}

static const char *net_label(Arena *arena, const System *system, const Unknown *unknown) {
    if (unknown->drives == NONE) return expression_text(arena, system, unknown->node);
    const char *state = state_in_equations(arena, system, unknown->drives);
    bool whole = system_node(system, system->states[unknown->drives].rate)->op == OP_NET;
    return text_format(arena, whole ? "%s'" : "net in %s'", state);
}

static void add_plot(const Drawing *self, int u, int argument) {
    Arena *arena = self->figure->arena;
    const Model *model = self->unknowns.model;
    const Unknown *unknown = self->unknowns.at + u;
    int variable = unknown->variables[argument];
    Moments range = moments_of(self, variable);
    double *x = NEW(arena, double, (5 * CURVE));
    if (!x || !(range.high > range.low)) return;
    double *best = x + CURVE, *low = best + CURVE, *high = low + CURVE, *own = high + CURVE;
    for (size_t k = 0; k < CURVE; k++)
        x[k] = range.low +
               (range.high - range.low) * ((1 + 2 * BEYOND) * (double)k / (CURVE - 1) - BEYOND);
    Slice slice = {u, argument, central_point(self, unknown), x, CURVE};
    net_slice(arena, &self->unknowns, model->members + model->best, slice, best);
    for (int m = 0; m < model->member_count; m++) {
        net_slice(arena, &self->unknowns, model->members + m, slice, own);
        for (size_t k = 0; k < CURVE; k++)
            low[k] = fmin(m ? low[k] : best[k], own[k]),
            high[k] = fmax(m ? high[k] : best[k], own[k]);
    }
    figure_add(self->figure,
               (Plot){.x.label = expression_text(arena, &model->system,
                                                 self->unknowns.variables[variable].node),
                      .y.label = net_label(arena, &model->system, unknown)});
    /* Each member has its own coordinates for a hidden state. */
    if (model->member_count > 1 &&
        (model_fully_measured(model) || !system_is_blank(&model->system)))
        figure_mark(self->figure, (Mark){MARK_BAND, BLUE, "the members' range", CURVE, x,
                                         .low = low, .high = high, .loose = true});
    figure_mark(self->figure, (Mark){MARK_LINE, BLUE, "the network", CURVE, x, best});
    figure_mark(self->figure, (Mark){MARK_DOTS, ORANGE, "along the data", self->points.count,
                                     values_of(self, variable),
                                     values_of(self, self->unknowns.variable_count + u)});
}

bool net_figure(Arena *arena, const Model *model, const Series *series, Spans spans, Figure *figure,
                Error *err) {
    const Member *best = model->members + model->best;
    *figure = (Figure){.arena = arena, .columns = 3};
    if (!model->system.net_count || !model->architecture.layers.depth) return true;
    Drawing self = {figure, unknowns_of(arena, model)};
    if (!path_points(arena, (Fitted){model, best}, series, spans, DOTS, &self.points, err))
        return false;
    self.table = nets_along(arena, &self.unknowns, best, self.points);
    for (int u = 0; self.table && u < self.unknowns.count; u++)
        for (int a = 0; a < self.unknowns.at[u].arguments && figure->count < MOST_NET_PLOTS; a++)
            add_plot(&self, u, a);
    figure->columns = figure->count % 3 ? 2 : 3;
    return arena_ok(arena, err);
}
