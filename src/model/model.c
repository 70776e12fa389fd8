#include "model/model.h"

#include "system/expand.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_FEATURES = MAX_WIDTH;

[[nodiscard]] static bool term_joins(const Term *term, int depth, unsigned *joins, Error *err) {
    unsigned direct = 1U << depth;
    if (term->layer > depth)
        return fail(err, ODEFIT_BAD_DATA, "%s cannot join layer %d: the network has %s",
                    term->origin, term->layer, counted((size_t)depth, "hidden layer").text);
    *joins = term->layer > 0 ? 1U << term->layer : direct;
    if (term->layer == LAYER_ALL) *joins |= (direct - 1) & ~1U;
    return true;
}

[[nodiscard]] static bool add_network(Model *model, NetworkShape shape, Network *network,
                                      Error *err) {
    double weights = model->theta_size, inputs = shape.features;
    for (int l = 0; l <= shape.depth; l++) {
        double outputs = l < shape.depth ? shape.widths[l] : shape.outputs;
        weights += (inputs + 1) * outputs;
        inputs = outputs + shape.features;
    }
    if (weights > MAX_WEIGHTS)
        return fail(err, ODEFIT_BAD_USAGE, "the networks pass the limit of %d weights",
                    MAX_WEIGHTS);
    *network = network_lay_out(&model->arena, shape, &model->theta_size);
    return arena_ok(&model->arena, err);
}

[[nodiscard]] static bool lay_out_net(Model *model, const Net *net, Network *network, Error *err) {
    const Architecture *architecture = &model->architecture;
    int depth = architecture->layers.depth, features = net->argument_count + net->term_count;
    unsigned joins[MAX_FEATURES];
    if (features > MAX_FEATURES || net->outputs > MAX_WIDTH)
        return fail(err, ODEFIT_BAD_USAGE, "a net has more than %d terms or calls", MAX_FEATURES);
    for (int i = 0; i < net->argument_count; i++)
        joins[i] = 1U | (unsigned)architecture->skip << depth;
    for (int i = 0; i < net->term_count; i++)
        if (!term_joins(model->system.terms + net->terms[i], depth, joins + net->argument_count + i,
                        err))
            return false;
    model->scaling.net_count += features + net->outputs;
    return add_network(model,
                       (NetworkShape){architecture->layers.widths, depth, architecture->activation,
                                      joins, features, net->outputs},
                       network, err);
}

bool model_encodes(const Model *model, int latent) {
    return model->architecture.encoder_rows &&
           (model->architecture.encoder_corrects || latent_output(&model->system, latent) == NONE);
}

void model_drop_encoder(Model *model) {
    model->architecture.encoder_rows = 0;
    model->theta_size = model->field_size;
    model->networks[model->system.net_count] = (Network){};
}

bool model_encoder_reads(const Model *model, int output) {
    return !model->architecture.given_at_start || !model->architecture.given_at_start[output];
}

[[nodiscard]] static bool lay_out_encoder(Model *model, Error *err) {
    const Architecture *architecture = &model->architecture;
    const System *system = &model->system;
    NetworkShape shape = {.widths = architecture->encoder_layers.widths,
                          .depth = architecture->encoder_layers.depth,
                          .activation = architecture->activation,
                          .features = system->input_count * architecture->encoder_rows};
    for (int j = 0; j < system->output_count; j++)
        shape.features += model_encoder_reads(model, j) * architecture->encoder_rows;
    for (int i = 0; i < latent_count(system); i++)
        shape.outputs += model_encodes(model, i);
    if (!shape.outputs || !shape.features) {
        model->architecture.encoder_rows = 0;
        return true;
    }
    unsigned *joins = NEW(&model->arena, unsigned, shape.features);
    if (!arena_ok(&model->arena, err)) return false;
    for (int i = 0; i < shape.features; i++)
        joins[i] = 1U | (unsigned)architecture->skip << shape.depth;
    shape.joins = joins;
    return add_network(model, shape, model->networks + system->net_count, err);
}

[[nodiscard]] static bool lay_out(Model *model, Error *err) {
    const System *system = &model->system;
    model->networks = NEW(&model->arena, Network, system->net_count + 1);
    if (!arena_ok(&model->arena, err)) return false;
    for (int i = 0; i < system->net_count; i++)
        if (!lay_out_net(model, system->nets + i, model->networks + i, err)) return false;
    model->params_at = model->theta_size;
    model->field_size = model->gains_at = model->theta_size += system->param_count;
    return lay_out_encoder(model, err);
}

static Affine *identities(Arena *arena, int count) {
    Affine *all = NEW(arena, Affine, count);
    for (int i = 0; all && i < count; i++)
        all[i].scale = 1;
    return all;
}

[[nodiscard]] static bool allocate_facts(Model *model, Error *err) {
    Arena *arena = &model->arena;
    const System *system = &model->system;
    model->scaling = (Scaling){
        identities(arena, latent_count(system)),     identities(arena, latent_count(system)),
        identities(arena, system->input_count),      identities(arena, system->output_count),
        identities(arena, model->scaling.net_count), model->scaling.net_count};
    model->starting = (Starting){.warmup = 1, .rows = 1};
    model->roles = (Roles){.output_ranges = NEW(arena, Bounds, system->output_count),
                           .input_ranges = NEW(arena, Bounds, system->input_count),
                           .covariates = NEW(arena, bool, system->input_count),
                           .dose_units = NEW(arena, const char *, system->dose_columns.count),
                           .units = NEW(arena, const char *, system->output_count),
                           .input_units = NEW(arena, const char *, system->input_count)};
    model->calibration.excess = NEW(arena, double, (system->output_count * BAND_KNOTS));
    model->calibration.powers = NEW(arena, double, system->output_count);
    model->findings = (Findings){
        .method = "", .score = NAN, .constant_score = NAN, .linear_score = NAN, .horizon = NAN};
    model->inference = (Inference){.log_likelihood = NAN, .dof = INFINITY, .inflation = 1};
    if (!arena_ok(arena, err)) return false;
    for (int j = 0; j < system->output_count; j++)
        model->roles.units[j] = "";
    for (int i = 0; i < system->input_count; i++)
        model->roles.input_units[i] = "";
    for (int i = 0; i < system->dose_columns.count; i++)
        model->roles.dose_units[i] = "";
    const Affine *units = model->scaling.nets;
    for (Network *network = model->networks; network != model_encoder(model); network++) {
        network->units = units;
        units += network->features + network->outputs;
    }
    return true;
}

/* The model keeps copies of its own. */
[[nodiscard]] static bool take_system(Model *model, const System *system, int open_layer,
                                      Error *err) {
    bool **given = &model->architecture.given_at_start;
    if (*given) *given = CLONE(&model->arena, bool, *given, system->output_count);
    model->system = system_draft(&model->arena, system);
    for (int i = 0; i < model->system.term_count; i++)
        if (model->system.terms[i].layer == LAYER_OPEN) model->system.terms[i].layer = open_layer;
    return arena_ok(system->graph.arena, err) && system_complete(&model->system, err);
}

Model *model_new(const System *system, Architecture architecture, int open_layer, Error *err) {
    Model *model = calloc(1, sizeof *model);
    if (model) model->architecture = architecture;
    if ((model || fail_memory(err)) && kernels_choose(&model->kernels, err) &&
        take_system(model, system, open_layer, err) && lay_out(model, err) &&
        allocate_facts(model, err))
        return model;
    model_free(model);
    return nullptr;
}

void spare_free(Spare *spare) {
    if (spare) arena_free(&spare->arena);
    free(spare);
}

void model_free(Model *model) {
    if (model) spare_free(model->spare);
    for (int i = 0; model && i < model->component_count; i++) {
        spare_free(model->components[i]->spare);
        arena_free(&model->components[i]->arena);
        free(model->components[i]);
    }
    if (model) arena_free(&model->arena);
    free(model);
}

Member member_new(Arena *arena, const Model *model) {
    const System *system = &model->system;
    Member member = {};
    double *facts;
    const struct {
        double **array;
        size_t count;
    } parts[] = {{&member.theta, model->theta_size},
                 {&facts, sizeof(MemberFacts) / sizeof(double)},
                 {&member.centre, latent_count(system)},
                 {&member.spread, latent_count(system)},
                 {&member.noise, system->output_count},
                 {&member.param_error, system->param_count},
                 {&member.net_shares, latent_count(system)},
                 {&member.train_curve, CURVE_POINTS},
                 {&member.validation_curve, CURVE_POINTS},
                 {&member.anchors, model->params_at},
                 {&member.gains, (size_t)system->state_count * system->output_count}};
    for (int i = 0; i < COUNT_OF(parts); i++)
        member.numbers.count += parts[i].count;
    double *next = member.numbers.at = NEW(arena, double, member.numbers.count);
    if (!next) return (Member){};
    for (int i = 0; i < COUNT_OF(parts); next += parts[i++].count)
        *parts[i].array = next;
    member.facts = (MemberFacts *)facts;
    fill(member.param_error, (size_t)system->param_count, NAN);
    return member;
}

void member_copy(Member *to, const Member *from) {
    memcpy(to->numbers.at, from->numbers.at, from->numbers.count * sizeof(double));
}

bool model_add_members(Model *model, int count, Error *err) {
    for (int i = 0; i < count; i++)
        (void)PUSH(&model->arena, model->members, model->member_count,
                   member_new(&model->arena, model));
    return arena_ok(&model->arena, err);
}

void model_add_component(Model *model, Model *component) {
    component->roles = model->roles;
    component->starting = model->starting;
    component->findings = model->findings;
    component->findings.runs.count = 0;
    model->components[model->component_count++] = component;
}

int ensemble_size(const Model *model) {
    int size = model->member_count;
    for (int i = 0; i < model->component_count; i++)
        size += model->components[i]->member_count;
    return size;
}

Fitted ensemble_member(const Model *model, int index) {
    Fitted fitted = {model, nullptr, index + 1, ensemble_size(model)};
    for (int i = 0; index >= fitted.model->member_count; fitted.model = model->components[i++])
        index -= fitted.model->member_count;
    fitted.member = fitted.model->members + index;
    return fitted;
}

bool model_fully_measured(const Model *model) {
    for (int i = 0; i < model->system.state_count; i++)
        if (model->system.states[i].output == NONE) return false;
    return !model->system.effect_count && !model_has_first_only(model);
}

bool model_has_first_only(const Model *model) {
    for (int j = 0; j < model->system.output_count; j++)
        if (!model_encoder_reads(model, j)) return true;
    return false;
}

double member_param(const Model *model, const Member *member, int param, const double *latents) {
    const Param *own = model->system.params + param;
    double effect =
        latents && own->effect != NONE ? latents[model->system.state_count + own->effect] : 0;
    return param_value(own, member->theta[model->params_at + param] + effect);
}

double member_effect_spread(const Model *model, const Member *member, int param) {
    const Param *own = model->system.params + param;
    return member->spread[model->system.state_count + own->effect] *
           (is_bounded(own->bounds) ? 1 : param_slope(own, 0));
}
