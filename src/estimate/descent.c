#include "estimate/descent.h"

#include <string.h>

constexpr int ITERATIONS = 200;
constexpr double GAIN = 2e-3;
/* On the way there. */
constexpr int STAGE_ITERATIONS = 25;
constexpr double STAGE_GAIN = 0.1;
constexpr size_t GROWTH = 4;
/* Windows that start on a smoothed path may be this much longer. The shortest would wander off it.
 */
constexpr size_t GUIDED = 3;

/* Logarithms of how far windows amplify their starts. Past the first they only double; and a
 * joining that costs much more than the unknowns that it frees is then put down to chaos, and
 * undone. Past the last, a start would need too many digits. */
constexpr double BRISK = 1;
constexpr double CHAOTIC = 7;
constexpr double SETBACK = 3; /* for each freed unknown, and again as often for chance */
/* Of the windows. Once fewer could be joined, the rest stay as they are. */
constexpr double WORTH_JOINING = 0.2;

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

/* Puts back the parts of each window that its joining made much worse. Returns whether any was. */
static bool undo_setbacks(Posterior *self, const Estimate *before, const double *costs) {
    Arena *arena = self->likelihood.arena;
    const Estimation *estimation = self->likelihood.estimation;
    size_t p = (size_t)estimation->system->param_count, s = (size_t)estimation->starts,
           count = self->at.windows.count;
    Estimate mixed = estimate_copy(arena, estimation, before);
    double *now = posterior_window_costs(self, before);
    mixed.windows.count = 0;
    for (size_t w = 0, first = 0, end = 0; w < count && !arena->failed; w++, first = end) {
        double parts = 0;
        for (; end < before->windows.count &&
               before->windows.at[end].begin < self->at.windows.at[w].end;
             end++)
            parts += costs[end];
        bool kept = now[w] - parts < SETBACK * (double)((end - first) * s);
        for (size_t k = first; k < (kept ? first + 1 : end); k++) {
            memcpy(mixed.x + p + mixed.windows.count * s,
                   (kept ? self->at.x + w * s : before->x + k * s) + p, s * sizeof(double));
            mixed.windows.at[mixed.windows.count++] =
                kept ? self->at.windows.at[w] : before->windows.at[k];
        }
    }
    if (arena->failed || mixed.windows.count == count) return false;
    self->at = mixed;
    scoring_set_blocks(&self->scoring, mixed.windows.count);
    return true;
}

/* So that a window in a false minimum cannot drag the params from the others. */
static void fit_starts(Posterior *self) {
    size_t p = (size_t)self->scoring.curvature.shared;
    bool held[p + 1];
    memcpy(held, self->scoring.held, p);
    memset(self->scoring.held, true, p);
    posterior_minimise(self, STAGE_ITERATIONS, STAGE_GAIN);
    memcpy(self->scoring.held, held, p);
}

static void shoot(Posterior *self, Spans spans, const double *hidden) {
    Arena *arena = self->likelihood.arena;
    posterior_set_windows(
        self, spans_tile(arena, spans, shortest_window(self) * (self->path ? GUIDED : 1)), hidden);
    double cost = posterior_minimise(self, STAGE_ITERATIONS, STAGE_GAIN);
    for (bool chaotic = false; isfinite(cost) && self->at.windows.count > spans.count;) {
        Estimate before = estimate_copy(arena, self->likelihood.estimation, &self->at);
        double growth = self->likelihood.growth / (double)before.windows.count,
               *costs = growth > BRISK ? posterior_window_costs(self, &before) : nullptr;
        if (arena->failed || (chaotic && 2 * growth > CHAOTIC)) return;
        posterior_set_windows(self, joined(arena, before.windows, growth > BRISK ? 2 : GROWTH),
                              hidden);
        if (costs) fit_starts(self);
        bool undone = costs && undo_setbacks(self, &before, costs);
        chaotic |= undone;
        cost = posterior_minimise(self, STAGE_ITERATIONS, STAGE_GAIN);
        if (undone &&
            (double)self->at.windows.count > (1 - WORTH_JOINING) * (double)before.windows.count)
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
