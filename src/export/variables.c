#include "export/variables.h"

#include "integrate/field.h"
#include "system/expand.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Bundle bundle;
    FmuVariables *all;
    Names names;
    NameIndex index;
} Listing;

/* A name that is taken gets underscores. nullptr if memory ran out. */
static Variable *add(Listing *self, const char *name, int reference, const char *causality,
                     const char *initial) {
    FmuVariables *all = self->all;
    while (names_intern(self->arena, &self->names, &self->index, name) < all->count &&
           !self->arena->failed)
        name = text_format(self->arena, "%s_", name);
    Variable variable = {name,    "",  reference, causality, "continuous",
                         initial, NAN, NAN,       UNBOUNDED};
    return PUSH(self->arena, all->at, all->count, variable) ? all->at + all->count - 1 : nullptr;
}

/* Marks what a member's node reads. Any param may have an effect, so all effects count as read. */
static void mark_reads(Listing *self, const Fitted *fitted, int node, bool *reads) {
    const System *system = &fitted->model->system;
    References first = self->all->references;
    int states = 0;
    for (const Fitted *earlier = self->bundle.members; earlier != fitted; earlier++) {
        states += latent_count(&earlier->model->system);
        first.params += earlier->model->system.param_count;
    }
    if (!reads) return;
    memset(reads + states + system->state_count, true, (size_t)system->effect_count);
    int terms = node_at(&system->graph, node)->uses & USES_NET ? system->term_count : 0;
    for (int i = 0; i <= terms; i++) {
        int root = i < terms ? system->terms[i].value : node;
        self->arena->failed |= !system_mark_leaves(system, root, OP_STATE, reads + states) ||
                               !system_mark_leaves(system, root, OP_INPUT, reads + first.inputs) ||
                               !system_mark_leaves(system, root, OP_PARAM, reads + first.params) ||
                               !system_mark_leaves(system, root, OP_TIME, reads + first.time);
    }
}

static bool *new_reads(Listing *self) {
    return NEW(self->arena, bool, self->all->references.end);
}

static bool *output_reads(Listing *self, int output) {
    bool *reads = new_reads(self);
    for (int m = 0; m < self->bundle.count; m++) {
        const Fitted *fitted = self->bundle.members + m;
        mark_reads(self, fitted, fitted->model->system.outputs[output].value, reads);
    }
    return reads;
}

/* A start that reads the inputs, the time or other states cannot be stated beforehand. One that
 * follows the params, or comes to rest, is stated as a guess. */
static const char *kind_of_start(Expansion *expansion, int latent) {
    const System *system = expansion->system;
    if (latent >= system->state_count) return "exact";
    if (system->states[latent].start == NO_NODE) return system->steady ? "approx" : "exact";
    int start = expand(expansion, system->states[latent].start);
    unsigned uses = node_at(expansion->graph, start)->uses;
    return uses & USES_VARIABLE ? "calculated" : uses & USES_THETA ? "approx" : "exact";
}

/* The member's mean state after its `start` lines, and the kind of each start. */
static void find_starts(Listing *self, const Fitted *fitted, double *starts, const char **kinds) {
    const System *system = &fitted->model->system;
    size_t latents = (size_t)latent_count(system);
    Arena arena = {};
    Field field;
    arena.failed |= !field_init(&field, &arena, fitted->model, fitted->member->theta, &(Error){});
    Expansion expansion = expansion_new(&field.evaluator.graph, system, fitted->model->params_at);
    for (size_t i = 0; !arena.failed && i < latents; i++)
        kinds[i] = kind_of_start(&expansion, (int)i);
    if (!arena.failed) {
        expand_starts(&expansion, NO_NODE);
        memcpy(field.evaluator.point, fitted->member->centre, latents * sizeof(double));
        memcpy(field.evaluator.point + latents + 1,
               self->all->values + self->all->references.inputs,
               (size_t)system->input_count * sizeof(double));
        mapping_values(&(Mapping){&field.evaluator, expansion.point, .count = (int)latents},
                       starts);
    }
    self->arena->failed |= arena.failed;
    arena_free(&arena);
}

/* One member's measured states are the outputs themselves. */
static bool is_output(Bundle bundle, int latent) {
    const System *system = &bundle.members->model->system;
    return bundle.count == 1 && latent != NONE && latent < system->state_count &&
           !system->states[latent].hidden && system->states[latent].output != NONE;
}

static void add_states(Listing *self, const Fitted *fitted) {
    const System *system = &fitted->model->system;
    int first = self->all->count;
    double *starts = self->all->values + first;
    const char **kinds = NEW(self->arena, const char *, latent_count(system));
    if (kinds) find_starts(self, fitted, starts, kinds);
    for (int i = 0; !self->arena->failed && i < latent_count(system); i++) {
        bool shown = is_output(self->bundle, i);
        Variable *state = add(self, stacked_name(self->arena, self->bundle, fitted, i), first + i,
                              shown ? "output" : "local", kinds[i]);
        if (!state) return;
        state->bounds = latent_bounds(system, i);
        starts[i] =
            clamp(isfinite(starts[i]) ? starts[i] : 0, state->bounds.low, state->bounds.high);
        if (strcmp(kinds[i], "calculated") != 0) state->start = starts[i];
        state->nominal = fitted->model->scaling.states[i].scale;
        state->unit = unit_at(self->bundle.model->roles.units, latent_output(system, i));
        if (shown) state->reads = output_reads(self, latent_output(system, i));
    }
}

/* While a state slides along a switch, its rate may read anything. */
static void add_rates(Listing *self, const Fitted *fitted) {
    const System *system = &fitted->model->system;
    const char *time = time_unit(self->bundle.model);
    int first = self->all->count - self->all->references.rates;
    for (int i = 0; !self->arena->failed && i < latent_count(system); i++) {
        Variable state = self->all->at[first + i];
        Variable *rate = add(self, text_format(self->arena, "der(%s)", state.name),
                             self->all->count, "local", "calculated");
        if (!rate) return;
        if (*state.unit && *time) rate->unit = text_format(self->arena, "%s/%s", state.unit, time);
        if (!system->jumps) rate->reads = new_reads(self);
        if (i < system->state_count) mark_reads(self, fitted, system->states[i].rate, rate->reads);
        if (rate->reads) rate->reads[first + i] |= is_bounded(state.bounds);
    }
}

static void add_columns(Listing *self) {
    const Model *model = self->bundle.model;
    const System *system = &model->system;
    References first = self->all->references;
    Variable *last;
    for (int i = 0; i < system->input_count; i++) {
        if (!(last = add(self, system->inputs[i].name, first.inputs + i, "input", nullptr))) return;
        last->start = self->all->values[last->reference];
        last->unit = unit_at(model->roles.input_units, i);
    }
    for (int j = 0; j < system->output_count; j++) {
        if (is_output(self->bundle, self->bundle.members->model->system.outputs[j].state)) continue;
        if (!(last = add(self, system->outputs[j].name, first.outputs + j, "output", "calculated")))
            return;
        last->unit = unit_at(model->roles.units, j);
        last->reads = output_reads(self, j);
    }
    for (int i = 0; i < system->dose_columns.count; i++) {
        if (!(last = add(self, system->dose_columns.at[i], first.doses + i, "input", nullptr)))
            return;
        last->variability = "discrete";
        last->start = 0;
        last->unit = unit_at(model->roles.dose_units, i);
    }
}

/* A param with a random effect is set through that effect, which is a state. */
static void add_params(Listing *self, const Fitted *fitted, int first) {
    const System *system = &fitted->model->system;
    for (int p = 0; p < system->param_count; p++) {
        const Param *param = system->params + p;
        self->all->values[first + p] = member_param(fitted->model, fitted->member, p, nullptr);
        if (param->effect != NONE) continue;
        Variable *last = add(self, member_name(self->arena, self->bundle, fitted, param->name),
                             first + p, "parameter", "exact");
        if (!last) return;
        last->variability = "tunable";
        last->start = self->all->values[first + p];
        last->bounds = param->bounds;
    }
}

static References references_of(Bundle bundle, int switches) {
    const System *system = &bundle.model->system;
    References first = {.rates = stacked_states(bundle)};
    first.inputs = 2 * first.rates;
    first.outputs = first.inputs + system->input_count;
    first.doses = first.outputs + system->output_count;
    first.time = first.params = first.doses + system->dose_columns.count;
    for (int m = 0; m < bundle.count; m++)
        first.time += bundle.members[m].model->system.param_count;
    first.indicators = first.time + 1;
    first.end = first.indicators + switches;
    return first;
}

bool fmu_variables_make(Arena *arena, Bundle bundle, int switches, FmuVariables *variables,
                        Error *err) {
    References first = references_of(bundle, switches);
    Listing self = {arena, bundle, variables};
    *variables = (FmuVariables){.references = first, .values = NEW(arena, double, first.end)};
    if (!arena_ok(arena, err)) return false;
    for (int i = 0; i < bundle.model->system.input_count; i++)
        variables->values[first.inputs + i] = bundle.model->scaling.inputs[i].shift;
    for (int m = 0; m < bundle.count; m++)
        add_states(&self, bundle.members + m);
    for (int m = 0; m < bundle.count; m++)
        add_rates(&self, bundle.members + m);
    add_columns(&self);
    for (int m = 0, at = first.params; m < bundle.count; m++) {
        add_params(&self, bundle.members + m, at);
        at += bundle.members[m].model->system.param_count;
    }
    Variable *time = add(&self, "time", first.time, "independent", nullptr);
    if (time) time->unit = time_unit(bundle.model);
    for (int k = 0; bundle.fmi == 3 && k < switches; k++)
        add(&self, text_format(arena, "switch%d", k + 1), first.indicators + k, "local",
            "calculated");
    return arena_ok(arena, err);
}
