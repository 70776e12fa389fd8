#include "estimate/estimation.h"

#include "estimate/sizes.h"
#include "integrate/start.h"
#include "system/expand.h"

#include <stdlib.h>
#include <string.h>

/* With more hidden states than this, a window's first rows could not find them all. */
constexpr int MOST_SHOT_HIDDEN = 8;
/* Of a state's size. */
constexpr double BOUND_MARGIN = 1e-6;

static void free_model(void *model) {
    model_free(model);
}

[[nodiscard]] static Model *with_plain_params(const Estimation *self, Arena *arena, Error *err) {
    const Model *base = self->base.model;
    System plain = system_draft(arena, self->system);
    Architecture architecture = base ? base->architecture : (Architecture){};
    for (int i = 0; i < plain.param_count; i++)
        plain.params[i] = (Param){plain.params[i].name, 0, UNBOUNDED, NONE};
    plain.effect_count = architecture.encoder_rows = 0;
    Model *model = model_new(&plain, architecture, LAYER_DIRECT, err);
    if (model && base)
        memcpy(model->scaling.nets, base->scaling.nets,
               (size_t)base->scaling.net_count * sizeof(Affine));
    if (!model || arena_on_free(arena, free_model, model)) return model;
    model_free(model);
    return (void)fail_memory(err), nullptr;
}

bool estimation_init(Estimation *self, Arena *arena, Error *err) {
    const System *system = self->system;
    int hidden = 0, p = system->param_count;
    self->model = with_plain_params(self, arena, err);
    self->params = CLONE(arena, Param, system->params, p);
    self->sizes = NEW(arena, double, p + system->state_count);
    self->estimated = NEW(arena, int, system->state_count);
    self->starts = 0;
    if (!self->model || !arena_ok(arena, err)) return false;
    for (int i = 0; i < p; i++)
        if (!is_bounded(self->params[i].bounds)) self->params[i].initial = 0;
    for (int i = 0; i < system->state_count; i++)
        hidden += system->states[i].output == NONE;
    self->may_shoot = !system_is_determined(system) && system_is_continuous(system) &&
                      hidden <= MOST_SHOT_HIDDEN && !system->disturbance_count;
    for (int i = 0; i < system->state_count && !system->disturbance_count; i++)
        if (self->may_shoot || system->states[i].start == NO_NODE)
            self->estimated[self->starts++] = i;
    for (int i = 0; self->base.model && i < p + system->state_count; i++)
        self->sizes[i] =
            i < p ? fabs(system->params[i].initial) : member_state_size(self->base.member, i - p);
    return self->base.model ||
           balance_sizes(self->model, system, self->series, self->summary, self->sizes, err);
}

/* Levels are numbered in the order in which the runs first have them, effect after effect. */
double level_count(const Estimation *self, int effect) {
    size_t runs = self->series->run_count;
    int last = NONE;
    for (size_t run = 0; self->levels && run < runs; run++)
        last = max_int(last, self->levels[run * self->system->effect_count + effect]);
    return last == NONE ? (double)runs : last - self->levels[effect] + 1;
}

bool is_saturated(const Estimation *self, int output) {
    const OutputSummary *column = self->summary->outputs + output;
    return column->first_only ||
           column->values.count <= (size_t)self->system->param_count + self->starts;
}

bool may_have_outliers(const Estimation *self, int output) {
    const System *system = self->system;
    size_t unknowns = (size_t)system->param_count +
                      self->series->run_count * (self->starts + system->effect_count);
    return self->summary->outputs[output].values.count > 3 * unknowns;
}

/* Of this size and sign if the bounds allow, and otherwise as far inside them. */
static double placed(Bounds bounds, double value) {
    if (value > bounds.low && value < bounds.high) return value;
    if (-value > bounds.low && -value < bounds.high) return -value;
    double room = fmin(fabs(value), (bounds.high - bounds.low) / 4);
    if (bounds.low > 0) room = fmin(room, bounds.low);
    return fabs(value - bounds.low) < fabs(value - bounds.high) ? bounds.low + room
                                                                : bounds.high - room;
}

double entry_near(const Estimation *self, int param, double value) {
    return param_free(self->params + param, placed(self->params[param].bounds, value));
}

double guess_state(const Estimation *self, Span window, int state, double otherwise) {
    const System *system = self->system;
    const Series *series = self->series;
    const State *own = system->states + state;
    int slope_of = velocity_column(self->model, state);
    double value = NAN, margin = BOUND_MARGIN * self->sizes[system->param_count + state];
    if (own->output != NONE)
        value = series_interpolate(series, own->output, window.begin, window.end,
                                   series->time[window.begin], &(size_t){window.begin});
    else if (slope_of != NONE)
        value = early_slope(
            series, (Span){window.run, window.begin, min_size(window.begin + 3, window.end)},
            slope_of);
    /* Where doses fill a state, it is most likely empty before the first. */
    for (int d = 0; d < system->dose_count; d++)
        if (system->doses[d].state == state) value = 0;
    return clamp(isfinite(value) ? value : otherwise, own->bounds.low + margin,
                 own->bounds.high - margin);
}

double start_spread(const Estimation *self, int state) {
    int output = self->system->states[state].output;
    if (output != NONE) return self->summary->outputs[output].scale;
    return 2 * (self->base.model ? self->base.member->spread[state]
                                 : self->sizes[self->system->param_count + state]);
}

static int compare_begins(const void *a, const void *b) {
    size_t first = ((const Span *)a)->begin, second = ((const Span *)b)->begin;
    return (first > second) - (first < second);
}

void start_belief(const Estimation *self, Span window, double *belief) {
    const Member *member = self->base.member;
    Spans windows = self->found.windows;
    int n = self->system->state_count;
    const Span *found =
        windows.count ? bsearch(&window, windows.at, windows.count, sizeof window, compare_begins)
                      : nullptr;
    for (int i = 0; i < n; i++) {
        belief[i] = guess_state(self, window, i,
                                self->base.model ? member->centre[i]
                                                 : self->sizes[self->system->param_count + i]);
        belief[n + i] = start_spread(self, i);
        if (!found) continue;
        belief[i] = self->found.states[(found - windows.at) * latent_count(self->system) + i];
        belief[n + i] = fmin(belief[n + i], self->found.doubt * member->spread[i]);
    }
}
