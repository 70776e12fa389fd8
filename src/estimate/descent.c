#include "estimate/descent.h"

constexpr int ITERATIONS = 200;
constexpr double GAIN = 2e-3;
/* On the way there. */
constexpr int STAGE_ITERATIONS = 25;
constexpr double STAGE_GAIN = 0.1;
constexpr size_t GROWTH = 4;

/* Logarithms of how far windows amplify their starts. Past the first they only double. Past the
 * second, a joining that raises each cell's cost by the third is put down to chaos. */
constexpr double BRISK = 1.5;
constexpr double CHAOTIC = 2.5;
constexpr double SETBACK = 0.1;

/* Enough rows to hold more cells than a window has starts, and to see the fastest column move. */
static size_t shortest_window(const Posterior *posterior) {
    const Estimation *estimation = posterior->likelihood.estimation;
    const Series *series = estimation->series;
    double filled =
        series->outputs - (double)estimation->summary->empty_cells / (double)series->rows;
    return (size_t)fmax((2 * estimation->starts + 1) / filled * (double)posterior->at.stride + 1,
                        1.5 * estimation->summary->time_scale / estimation->summary->step);
}

static Spans joined(Arena *arena, Spans windows, size_t count) {
    Spans longer = {};
    for (size_t w = 0, taken = 0; w < windows.count; w++, taken++) {
        if (longer.count && taken < count && windows.at[w].run == windows.at[w - 1].run) {
            longer.at[longer.count - 1].end = windows.at[w].end;
        } else {
            (void)PUSH(arena, longer.at, longer.count, windows.at[w]);
            taken = 0;
        }
    }
    return longer;
}

static double cell_count(const Likelihood *likelihood) {
    size_t cells = 0;
    for (int j = 0; j < likelihood->series->outputs; j++)
        cells += likelihood->residuals[j].count;
    return (double)cells;
}

static void shoot(Posterior *self, Spans spans, const double *hidden) {
    Arena *arena = self->likelihood.arena;
    const Estimation *estimation = self->likelihood.estimation;
    posterior_set_windows(self, spans_tile(arena, spans, shortest_window(self)), hidden);
    double cost = posterior_minimise(self, STAGE_ITERATIONS, STAGE_GAIN),
           cells = cell_count(&self->likelihood);
    while (isfinite(cost) && self->at.windows.count > spans.count && !arena->failed) {
        Estimate before = estimate_copy(arena, estimation, &self->at);
        double growth = self->likelihood.growth / (double)before.windows.count;
        posterior_set_windows(self, joined(arena, before.windows, growth > BRISK ? 2 : GROWTH),
                              hidden);
        double freed = (double)(before.windows.count - self->at.windows.count) * estimation->starts;
        cost = posterior_minimise(self, STAGE_ITERATIONS, STAGE_GAIN);
        if (growth < CHAOTIC || cost - before.cost < freed + SETBACK * cells || arena->failed)
            continue;
        self->at = before;
        posterior_set_windows(self, before.windows, hidden);
        return;
    }
}

static void lengthen(Posterior *self, Spans spans, const double *hidden) {
    Arena *arena = self->likelihood.arena;
    size_t longest = spans_longest(spans),
           params = (size_t)self->likelihood.estimation->system->param_count;
    size_t rows = shortest_window(self) + 2 * params * self->at.stride / spans.count;
    for (double cost = 0; isfinite(cost) && 3 * rows < 2 * longest; rows *= 2) {
        Spans first = {CLONE(arena, Span, spans.at, spans.count), spans.count};
        for (size_t w = 0; first.at && w < first.count; w++)
            first.at[w].end = min_size(first.at[w].end, first.at[w].begin + rows);
        posterior_set_windows(self, first, hidden);
        cost = posterior_minimise(self, STAGE_ITERATIONS / 2, STAGE_GAIN);
    }
    posterior_set_windows(self, spans, hidden);
}

double descend(Posterior *self, Spans spans, const double *hidden, Approach approach) {
    double rival = self->rival_cost;
    self->rival_cost = INFINITY;
    /* A stated law may rule a poor path out altogether, and then shows no way to a better one. */
    self->likelihood.unstated = approach != APPROACH_DIRECT;
    if (approach == APPROACH_SHOOTING && self->likelihood.estimation->may_shoot)
        shoot(self, spans, hidden);
    else if (approach != APPROACH_DIRECT)
        lengthen(self, spans, hidden);
    else
        posterior_set_windows(self, spans, hidden);
    self->likelihood.unstated = false;
    if (system_states_noise(self->likelihood.estimation->system) &&
        isinf(posterior_evaluate(self))) {
        self->likelihood.unstated = true;
        posterior_minimise(self, STAGE_ITERATIONS, STAGE_GAIN);
        self->likelihood.unstated = false;
    }
    self->rival_cost = rival;
    return posterior_minimise(self, ITERATIONS, GAIN);
}
