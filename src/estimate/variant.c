#include "estimate/variant.h"

#include <string.h>

/* In durations of the data, beyond which a drift is a constant. */
constexpr double LONGEST_DRIFT = 100;

static void add_disturbances(const Scatter *scatter, System *system, Numbering number) {
    for (const DisturbanceForm *form = scatter->disturbances;
         form != scatter->disturbances + scatter->count; form++) {
        Disturbance own = {form->target, form->measured, number(system, form->size), NO_NODE};
        if (form->time > 0) own.time = number(system, form->time);
        (void)PUSH(system->graph.arena, system->disturbances, system->disturbance_count, own);
    }
}

void scatter_state(const Scatter *scatter, System *system) {
    for (int j = 0; j < system->output_count; j++)
        if (!system->outputs[j].noise.law) form_state(scatter->forms + j, system, j);
    add_disturbances(scatter, system, as_number);
}

static void free_variant(void *variant) {
    arena_free(&((Variant *)variant)->arena);
}

Variant *variant_new(Arena *arena, const Estimation *given, const Scatter *scatter) {
    Variant *self = NEW(arena, Variant, 1);
    if (!self || !arena_on_free(arena, free_variant, self)) return nullptr;
    *self = (Variant){.given = given, *scatter, .estimate.cost = INFINITY};
    self->scatter.forms = CLONE(arena, NoiseForm, scatter->forms, given->series->outputs);
    return arena->failed ? nullptr : self;
}

static bool has_params(const Estimation *given, int output) {
    return !given->system->outputs[output].noise.law && !is_saturated(given, output);
}

bool variant_build(Variant *self, const Estimate *from, int from_params, Error *err) {
    const Estimation *given = self->given;
    Arena *arena = &self->arena;
    Estimate estimate = *from;
    self->system = system_draft(arena, given->system);
    for (int j = 0; j < self->system.output_count; j++)
        if (!self->system.outputs[j].noise.law)
            (has_params(given, j) ? form_state_with_params : form_state)(self->scatter.forms + j,
                                                                         &self->system, j);
    add_disturbances(&self->scatter, &self->system, as_param);
    for (int d = self->system.disturbance_count - self->scatter.count;
         d < self->system.disturbance_count && !arena->failed; d++) {
        int time = self->system.disturbances[d].time;
        if (time == NO_NODE) continue;
        Param *param = self->system.params + node_at(&self->system.graph, time)->index;
        param->bounds.high = LONGEST_DRIFT * given->summary->duration;
        param->initial = fmin(param->initial, param->bounds.high / 2);
    }
    self->estimation = *given;
    self->estimation.system = &self->system;
    if (!system_complete(&self->system, err) || !estimation_init(&self->estimation, arena, err))
        return false;
    size_t p = (size_t)self->system.param_count, size = estimate_size(&self->estimation, from);
    if (!(estimate.x = NEW(arena, double, size))) return fail_memory(err);
    memcpy(estimate.x, from->x, (size_t)given->system->param_count * sizeof(double));
    memcpy(estimate.x + p, from->x + from_params, (size - p) * sizeof(double));
    self->estimate = estimate;
    return true;
}

bool variant_keep(Variant *self, const Posterior *posterior, Error *err) {
    double *values = NEW(&self->arena, double, self->system.param_count);
    self->estimate = estimate_copy(&self->arena, &self->estimation, &posterior->at);
    if (!arena_ok(&self->arena, err)) return false;
    for (int i = 0; i < self->system.param_count; i++)
        values[i] = estimate_value(&self->estimation, &self->estimate, i);
    const double *next = values + self->given->system->param_count;
    for (int j = 0; j < self->system.output_count; j++)
        if (has_params(self->given, j)) next = form_take_values(self->scatter.forms + j, next);
    for (DisturbanceForm *form = self->scatter.disturbances;
         form != self->scatter.disturbances + self->scatter.count; form++) {
        form->size = *next++;
        if (form->time > 0) form->time = *next++;
    }
    return true;
}

double price_of_a_number(const Estimate *estimate) {
    return log((double)spans_rows(estimate->windows) / (double)estimate->stride) / 2;
}

double variant_criterion(const Variant *self) {
    return isinf(self->estimate.cost)
               ? INFINITY
               : self->estimate.cost +
                     price_of_a_number(&self->estimate) *
                         (self->system.param_count - self->given->system->param_count);
}
