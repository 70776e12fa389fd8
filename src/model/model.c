#include "model/model.h"

#include "kernels/builder.h"

#include <stdlib.h>
#include <string.h>

constexpr int MAX_FEATURES = MAX_WIDTH;

[[nodiscard]] static bool term_joins(const Term *term, int depth, unsigned *joins, Error *err) {
    unsigned direct = 1U << depth;
    if (term->layer > depth)
        return fail_at(err, term->place, "'%s' cannot join layer %d: the network has %s",
                       term->text, term->layer, counted((size_t)depth, "hidden layer").text);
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
        if (!term_joins(model->equations.terms + net->terms[i], depth,
                        joins + net->argument_count + i, err))
            return false;
    model->scaling.net_count += features + net->outputs;
    return add_network(model,
                       (NetworkShape){architecture->layers.widths, depth, architecture->activation,
                                      joins, features, net->outputs},
                       network, err);
}

bool model_encodes(const Model *model, int state) {
    return model->architecture.encoder_rows &&
           (model->architecture.encoder_corrects || model->equations.states[state].output == NONE);
}

bool model_encoder_reads(const Model *model, int output) {
    return !(model->architecture.given_at_start >> output & 1);
}

[[nodiscard]] static bool lay_out_encoder(Model *model, Error *err) {
    const Architecture *architecture = &model->architecture;
    const Equations *eq = &model->equations;
    NetworkShape shape = {.widths = architecture->encoder_layers.widths,
                          .depth = architecture->encoder_layers.depth,
                          .activation = architecture->activation,
                          .features = eq->input_count * architecture->encoder_rows};
    for (int j = 0; j < eq->output_count; j++)
        shape.features += model_encoder_reads(model, j) * architecture->encoder_rows;
    for (int i = 0; i < eq->state_count; i++)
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
    return add_network(model, shape, &model->encoder, err);
}

[[nodiscard]] static bool lay_out(Model *model, Error *err) {
    const Equations *eq = &model->equations;
    model->networks = NEW(&model->arena, Network, eq->net_count);
    if (!arena_ok(&model->arena, err)) return false;
    for (int i = 0; i < eq->net_count; i++)
        if (!lay_out_net(model, eq->nets + i, model->networks + i, err)) return false;
    model->params_at = model->theta_size;
    model->field_size = model->theta_size += eq->param_count;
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
    const Equations *eq = &model->equations;
    model->scaling =
        (Scaling){identities(arena, eq->state_count),          identities(arena, eq->state_count),
                  identities(arena, eq->input_count),          identities(arena, eq->output_count),
                  identities(arena, model->scaling.net_count), model->scaling.net_count};
    model->starting = (Starting){.warmup = 1, .rows = 1};
    model->roles = (Roles){.output_ranges = NEW(arena, Bounds, eq->output_count),
                           .input_ranges = NEW(arena, Bounds, eq->input_count),
                           .units = NEW(arena, const char *, eq->output_count),
                           .input_units = NEW(arena, const char *, eq->input_count)};
    model->calibration.excess = NEW(arena, double, (eq->output_count * BAND_KNOTS));
    model->findings = (Findings){
        .method = "", .score = NAN, .constant_score = NAN, .linear_score = NAN, .horizon = NAN};
    if (!arena_ok(arena, err)) return false;
    for (int j = 0; j < eq->output_count; j++)
        model->roles.units[j] = "";
    for (int i = 0; i < eq->input_count; i++)
        model->roles.input_units[i] = "";
    return true;
}

/* A model is always built from the text that its file will hold. The user's own text is laid out
 * first, so that errors point into it. */
[[nodiscard]] static bool parse_and_lay_out(Model *model, const Source *sources, int count,
                                            int open_layer, Error *err) {
    Model draft = {.architecture = model->architecture};
    Text text = {.arena = &model->arena};
    bool ok = equations_parse(&draft.arena, sources, count, &draft.equations, err) &&
              lay_out(&draft, err);
    if (ok) equations_write(&text, &draft.equations, nullptr, open_layer);
    arena_free(&draft.arena);
    model->text = text_string(&text);
    return ok && arena_ok(&model->arena, err) &&
           equations_parse(&model->arena, &(Source){"the model's equations", model->text}, 1,
                           &model->equations, err) &&
           lay_out(model, err);
}

Model *model_new(const Source *sources, int count, Architecture architecture, int open_layer,
                 Error *err) {
    Model *model = calloc(1, sizeof *model);
    if (model) model->architecture = architecture;
    if ((model || fail_memory(err)) && kernels_choose(&model->kernels, err) &&
        parse_and_lay_out(model, sources, count, open_layer, err) && allocate_facts(model, err))
        return model;
    model_free(model);
    return nullptr;
}

void model_free(Model *model) {
    for (int i = 0; model && i < model->ally_count; i++) {
        arena_free(&model->allies[i]->arena);
        free(model->allies[i]);
    }
    if (model) arena_free(&model->arena);
    free(model);
}

Member member_new(Arena *arena, const Model *model) {
    const Equations *eq = &model->equations;
    Member member = {};
    double *facts;
    const struct {
        double **array;
        size_t count;
    } parts[] = {
        {&member.theta, model->theta_size},       {&facts, sizeof(MemberFacts) / sizeof(double)},
        {&member.centre, eq->state_count},        {&member.spread, eq->state_count},
        {&member.noise, eq->output_count},        {&member.param_error, eq->param_count},
        {&member.net_shares, eq->state_count},    {&member.train_curve, CURVE_POINTS},
        {&member.validation_curve, CURVE_POINTS}, {&member.anchors, model->params_at}};
    for (int i = 0; i < COUNT_OF(parts); i++)
        member.numbers.count += parts[i].count;
    double *next = member.numbers.at = NEW(arena, double, member.numbers.count);
    if (!next) return (Member){};
    for (int i = 0; i < COUNT_OF(parts); next += parts[i++].count)
        *parts[i].array = next;
    member.facts = (MemberFacts *)facts;
    fill(member.param_error, (size_t)eq->param_count, NAN);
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

void model_add_ally(Model *model, Model *ally) {
    ally->roles = model->roles;
    ally->starting = model->starting;
    ally->findings = model->findings;
    ally->findings.runs.count = 0;
    model->allies[model->ally_count++] = ally;
}

int ensemble_size(const Model *model) {
    int size = model->member_count;
    for (int i = 0; i < model->ally_count; i++)
        size += model->allies[i]->member_count;
    return size;
}

Fitted ensemble_member(const Model *model, int index) {
    Fitted fitted = {model, nullptr, index + 1, ensemble_size(model)};
    for (int i = 0; index >= fitted.model->member_count; fitted.model = model->allies[i++])
        index -= fitted.model->member_count;
    fitted.member = fitted.model->members + index;
    return fitted;
}

bool model_fully_measured(const Model *model) {
    for (int i = 0; i < model->equations.state_count; i++)
        if (model->equations.states[i].output == NONE) return false;
    return !model->architecture.given_at_start;
}

int model_count_states(const Model *model, StateKind kind) {
    int count = 0;
    for (int i = 0; i < model->equations.state_count; i++)
        count += model->equations.states[i].kind == kind;
    return count;
}

bool model_param_values(const Model *model, const double *params, const double *states,
                        double *values, Error *err) {
    const Equations *eq = &model->equations;
    double *nodes = calloc((size_t)eq->tape.count, sizeof *nodes);
    if (!nodes) return fail_memory(err);
    equations_evaluate(eq, (Leaves){.states = states, .params = params}, nodes);
    for (int i = 0; i < eq->param_count; i++)
        values[i] = nodes[eq->params[i].value];
    free(nodes);
    return true;
}
