/* Finds where, within a step, a guard first leaves its mode. */
#include "integrate/guards.h"

#include <float.h>

/* Guards are sampled at these fractions of a step. They are uneven, so that no period fits them. */
static constexpr double FRACTIONS[] = {0, 0.1727, 0.5, 0.8273, 1};
constexpr int SAMPLES = COUNT_OF(FRACTIONS);
/* A parabola through the ends and the middle misses the other samples by its misfit. It resolves a
 * guard that stays so many misfits inside its mode, or moves one way by twice that, or that it
 * fits to this share of its range. */
constexpr double MISFITS = 10;
constexpr double EXACT = 1e-4;
/* A kink is never resolved, so only this many steps are taken back until one is. */
constexpr int MOST_DISTRUSTED = 12;
constexpr double NEAR_AN_END = 1e-4;
constexpr int LAST_HALVINGS = 16;

typedef struct {
    double time, *guards;
} Sample;

static void take_sample(Rollout *self, Sample *sample, double time) {
    Stepper *stepper = &self->stepper;
    bool ends = time >= stepper->time;
    if (!ends) stepper_interpolate(stepper, time, self->work, (size_t)stepper->n);
    sample->time = ends ? stepper->time : time;
    flow_apply(&self->flow, &self->flow.regime->guards, sample->time,
               ends ? stepper->y : self->work, sample->guards, 0);
}

static bool any_left(const Rollout *self, const double *guards) {
    for (int k = 0; k < self->flow.switch_count; k++)
        if (has_left(self, guards, k)) return true;
    return false;
}

/* The earliest secant's root among the guards that have left at `high`, as a fraction. */
static double secant(const Rollout *self, Sample low, Sample high) {
    double least = 1;
    for (int k = 0; k < self->flow.switch_count; k++) {
        if (!has_left(self, high.guards, k)) continue;
        double from = watched(self, low.guards, k), to = watched(self, high.guards, k);
        least = fmin(least, (nearest_edge(self, k, to) - from) / (to - from));
    }
    return least;
}

static bool passes_a_corner(Rollout *self) {
    Stepper *stepper = &self->stepper;
    flow_apply(&self->flow, &self->flow.regime->guards, stepper->time, stepper->y, self->guards, 0);
    for (int k = 0; k < self->flow.switch_count; k++)
        if (self->flow.switches[k].corner && has_left(self, self->guards, k)) return true;
    return false;
}

/* Exactly on a surface that the states pass through, only some of its switches would have left. */
static bool lies_on_the_way(const Rollout *self, const double *guards, const double *later) {
    for (int k = 0; k < self->flow.switch_count; k++)
        if (self->flow.switches[k].on_states && guards[k] == 0 && later[k] != 0) return true;
    return false;
}

static void narrow(Rollout *self, Sample *low, Sample *high, Sample *spare, double time) {
    take_sample(self, spare, time);
    bool past =
        any_left(self, spare->guards) && !lies_on_the_way(self, spare->guards, high->guards);
    Sample *replaced = past ? high : low, old = *replaced;
    *replaced = *spare;
    *spare = old;
}

/* Secants, pushed a little toward the middle so that both ends close in; and bisection whenever one
 * has not halved the bracket. The step then ends just past the crossing. */
static void locate(Rollout *self, Sample low, Sample high, Sample spare) {
    Stepper *stepper = &self->stepper;
    double resolution = DBL_EPSILON * (2 * fabs(high.time) + stepper->length),
           first = high.time - low.time, width, before = INFINITY;
    while ((width = high.time - low.time) > 2 * resolution) {
        double fraction = secant(self, low, high);
        fraction += copysign(fmin(0.02 * width / first, fabs(0.5 - fraction)), 0.5 - fraction);
        if (width > before / 2 && before < first) fraction = 0.5;
        before = width;
        narrow(self, &low, &high, &spare,
               clamp(low.time + fraction * width, low.time + resolution, high.time - resolution));
    }
    /* To the last bit, so that t >= 5 holds at a row at 5, and t > 5 does not. */
    for (int halving = 0; halving < LAST_HALVINGS && nextafter(low.time, high.time) < high.time;
         halving++)
        narrow(self, &low, &high, &spare, (low.time + high.time) / 2);
    /* No mode hides a corner from the step's later stages, so it is taken again, up to there. */
    double fraction = (high.time - stepper->begin) / stepper->length;
    if (fraction > NEAR_AN_END && fraction < 1 - NEAR_AN_END && stepper->fixed_step == 0 &&
        passes_a_corner(self)) {
        self->aim = high.time;
        stepper_undo(stepper);
        return;
    }
    if (high.time < stepper->time)
        stepper_interpolate(stepper, high.time, stepper->y, stepper->size);
    stepper->time = high.time;
    self->crossed = true;
}

/* Sets `*dip` to the first fraction at which a guard's parabola has left its mode between samples.
 */
static bool is_resolved(const Rollout *self, const Sample *samples, int k, double *dip) {
    double g[SAMPLES], low = INFINITY, high = -INFINITY, misfit = 0;
    for (int s = 0; s < SAMPLES; s++) {
        g[s] = watched(self, samples[s].guards, k);
        low = g[s] < low ? g[s] : low;
        high = g[s] > high ? g[s] : high;
    }
    double bend = 2 * (g[0] + g[4]) - 4 * g[2], slope = g[4] - g[0] - bend,
           vertex = -slope / (2 * bend);
    for (int s = 1; s < SAMPLES; s += 2)
        misfit += fabs(g[0] + FRACTIONS[s] * (slope + FRACTIONS[s] * bend) - g[s]) / 2;
    double extreme = vertex > 0 && vertex < 1 ? g[0] + vertex * slope / 2 : g[0];
    if (!is_outside(self, k, fmin(low, extreme) - MISFITS * misfit) &&
        !is_outside(self, k, fmax(high, extreme) + MISFITS * misfit))
        return true;
    if (vertex > 0 && vertex < *dip) *dip = vertex;
    return !(misfit > EXACT * (high - low)) ||
           fabs(slope + bend) - fabs(bend) > 2 * MISFITS * misfit;
}

void switches_watch(Rollout *self) {
    Stepper *stepper = &self->stepper;
    Sample samples[SAMPLES + 2], *dipped = samples + SAMPLES;
    double dip = 1;
    bool resolved = true;
    for (int s = 0; s < COUNT_OF(samples); s++)
        samples[s].guards = self->samples + 2 * s * self->flow.switch_count;
    for (int s = 0; s < SAMPLES; s++)
        take_sample(self, samples + s,
                    s + 1 < SAMPLES ? stepper->begin + FRACTIONS[s] * stepper->length
                                    : stepper->time);
    for (int k = 0; k < self->flow.switch_count; k++)
        resolved &= is_resolved(self, samples, k, &dip);
    if (!resolved && stepper->fixed_step == 0 && self->distrusted_steps++ < MOST_DISTRUSTED) {
        stepper->wanted = stepper->length / 3;
        stepper_undo(stepper);
        return;
    }
    if (resolved) self->distrusted_steps = 0;
    if (dip < 1) take_sample(self, dipped, stepper->begin + dip * stepper->length);
    for (int s = 1; s < SAMPLES; s++) {
        const Sample *high =
            dip < FRACTIONS[s] && any_left(self, dipped->guards) ? dipped : samples + s;
        if (!any_left(self, high->guards)) continue;
        locate(self, samples[s - 1], *high, samples[SAMPLES + 1]);
        return;
    }
}

bool switches_force(Rollout *self, double stop) {
    Stepper *stepper = &self->stepper;
    double length = fmin(1e3 * stepper->length, stop - stepper->time);
    flow_rates(&self->flow, stepper->time, stepper->initial, stepper->rates[0],
               stepper->directions);
    combine(stepper, stepper->y, stepper->initial, &length, stepper->rates, 1, stepper->size);
    flow_apply(&self->flow, &self->flow.regime->guards, stepper->time + length, stepper->y,
               self->guards, 0);
    self->crossed =
        isfinite(dot(stepper->y, stepper->y, (size_t)stepper->n)) && any_left(self, self->guards);
    if (self->crossed) stepper->time += length;
    return self->crossed;
}
