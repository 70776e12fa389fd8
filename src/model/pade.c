#include "model/pade.h"

#include "language/print.h"
#include "system/expand.h"

static int order_of(const System *system, int delay, PadeOrders orders) {
    return delay_source(system, delay)->op == OP_INPUT ? orders.of_inputs : orders.of_states;
}

static const char *source_name(const System *system, int delay) {
    const Node *source = delay_source(system, delay);
    return source->op == OP_INPUT ? system->inputs[source->index].name
                                  : system->states[source->index].name;
}

static int written(Graph *graph, Op op, int a, int b) {
    return graph_written(graph, op, a, b, NO_NODE);
}

/* Returns the delayed value. A lag that is not positive delays nothing. */
static int add_approximant(System *system, const char *name, Node delay, int order) {
    Graph *graph = &system->graph;
    const char *stem =
        system_unused_stem(system, graph->arena, text_format(graph->arena, "%s.past", name));
    int first = system->state_count, tails[MOST_PADE_STATES + 1] = {}, rest = delay.a;
    int lags = written(graph, OP_GREATER, delay.b, ZERO),
        lag = graph_written(graph, OP_IF, lags, delay.b, graph_number(graph, 1));
    for (int i = order; i--;)
        tails[i] = written(graph, OP_ADD, graph_leaf(graph, OP_STATE, first + i), tails[i + 1]);
    for (int i = 0; i < order && !graph->arena->failed; i++) {
        int state = system_add_state(system, text_format(graph->arena, "%s%d", stem, i + 1), true);
        rest = written(graph, i % 2 ? OP_ADD : OP_SUB, rest, graph_leaf(graph, OP_STATE, state));
        int sum = written(graph, i % 2 ? OP_ADD : OP_SUB, rest, tails[i + 1]),
            factor = graph_number(graph, (i % 2 ? -1 : 1) * (2 * i + 1));
        system_set_rate(system, state,
                        written(graph, OP_MUL, written(graph, OP_DIV, factor, lag), sum));
        if (!system->steady) system->states[state].start = i ? ZERO : delay.a;
    }
    return graph_written(graph, OP_IF, lags, tails[0], delay.a);
}

static int add_input(System *system, const char *name) {
    (void)PUSH(system->graph.arena, system->inputs, system->input_count, (Input){name});
    return graph_leaf(&system->graph, OP_INPUT, system->input_count - 1);
}

static int copy_node(Graph *graph, Node node) {
    if (node.op == OP_NUMBER) return graph_number(graph, node.number);
    return node.b == NO_NODE ? graph_indexed(graph, node.op, node.a, node.index)
                             : graph_written(graph, node.op, node.a, node.b, node.c);
}

static void move(const int *image, int *node) {
    if (*node != NO_NODE) *node = image[*node];
}

/* Of the states before `states`, and of all else that holds a node. */
static void move_roots(System *system, int states, const int *image) {
    for (State *own = system->states; own != system->states + states; own++)
        move(image, &own->rate), move(image, &own->start);
    for (Output *own = system->outputs; own != system->outputs + system->output_count; own++) {
        move(image, &own->value);
        for (int a = 0; own->noise.law && a < own->noise.law->arguments; a++)
            move(image, own->noise.arguments + a);
    }
    for (int i = 0; i < system->definition_count; i++)
        move(image, &system->definitions[i].value);
    for (int i = 0; i < system->term_count; i++)
        move(image, &system->terms[i].value);
    for (Event *own = system->events; own != system->events + system->event_count; own++) {
        move(image, &own->condition);
        for (int r = 0; r < own->reset_count; r++)
            move(image, &own->resets[r].value);
    }
    for (Dose *own = system->doses; own != system->doses + system->dose_count; own++)
        move(image, &own->amount), move(image, &own->lag), move(image, &own->duration);
    for (int i = 0; i < system->disturbance_count; i++)
        move(image, &system->disturbances[i].size), move(image, &system->disturbances[i].time);
    move(image, &system->rests);
}

/* An open state keeps the net that it has, which does not take the new states. */
static System system_without_delays(Arena *arena, const System *given, PadeOrders orders) {
    System system = system_draft(arena, given);
    int *image = NEW(arena, int, given->graph.count);
    system.graph = graph_new(arena);
    for (int i = 0; !arena->failed && i < given->state_count; i++)
        if (given->states[i].open) system_set_rate(&system, i, given->states[i].rate);
    for (int i = 0, d = 0; !arena->failed && i < given->graph.count; i++) {
        Node node = given->graph.nodes[i];
        for (int k = 0; k < OPERANDS; k++)
            move(image, node.operands + k);
        if (node.op != OP_DELAY) {
            image[i] = copy_node(&system.graph, node);
            continue;
        }
        int order = order_of(given, d, orders);
        image[i] = order == DELAY_AS_INPUT
                       ? add_input(&system, expression_text(arena, given, i))
                       : add_approximant(&system, source_name(given, d), node, order);
        d++;
    }
    if (!arena->failed) move_roots(&system, given->state_count, image);
    return system;
}

/* The states, then the approximants', and then the random effects: for each, the latent variable or
 * the input whose units it has. `varies` marks the coefficients whose mean is 0. */
typedef struct {
    int latent, input;
    bool varies;
} Origin;

typedef struct {
    Origin *latents, *inputs;
    int latent_count, input_count;
} Origins;

static Origins origins_of(Arena *arena, const System *system, PadeOrders orders) {
    Origins all = {};
    for (int i = 0; i < system->input_count; i++)
        (void)PUSH(arena, all.inputs, all.input_count, (Origin){NONE, i});
    for (int i = 0; i < system->state_count; i++)
        (void)PUSH(arena, all.latents, all.latent_count, (Origin){i, NONE});
    for (int d = 0; d < system->delay_count; d++) {
        const Node *source = delay_source(system, d);
        Origin origin = {source->op == OP_STATE ? source->index : NONE,
                         source->op == OP_INPUT ? source->index : NONE};
        if (order_of(system, d, orders) == DELAY_AS_INPUT)
            (void)PUSH(arena, all.inputs, all.input_count, origin);
        for (int i = 0; i < order_of(system, d, orders); i++, origin.varies = true)
            (void)PUSH(arena, all.latents, all.latent_count, origin);
    }
    for (int i = system->state_count; i < latent_count(system); i++)
        (void)PUSH(arena, all.latents, all.latent_count, (Origin){i, NONE});
    return all;
}

static Affine *scales_of(Arena *arena, const Model *model, const Origin *origins, int count) {
    Affine *scales = NEW(arena, Affine, count);
    for (int i = 0; scales && i < count; i++) {
        scales[i] = origins[i].input == NONE ? model->scaling.states[origins[i].latent]
                                             : model->scaling.inputs[origins[i].input];
        if (origins[i].varies) scales[i].shift = 0;
    }
    return scales;
}

/* It serves the field and the rollout. The encoder would no longer fit it. */
static Model *model_without_delays(Arena *arena, const Model *given, PadeOrders orders,
                                   Origins origins, Error *err) {
    Model *model = CLONE(arena, Model, given, 1);
    const char **units = NEW(arena, const char *, origins.input_count);
    if (!arena_ok(arena, err)) return nullptr;
    for (int i = 0; given->roles.input_units && i < origins.input_count; i++)
        if (origins.inputs[i].input != NONE)
            units[i] = given->roles.input_units[origins.inputs[i].input];
    model->roles.input_units = units;
    model->scaling.states = scales_of(arena, given, origins.latents, origins.latent_count);
    model->scaling.inputs = scales_of(arena, given, origins.inputs, origins.input_count);
    model->architecture.encoder_rows = 0;
    model->starting.refine = true;
    model->system = system_without_delays(arena, &given->system, orders);
    if (given->tracked) {
        System tracked = system_without_delays(arena, given->tracked, orders);
        model->tracked = CLONE(arena, System, &tracked, 1);
    }
    if (model->system.state_count > MAX_STATES)
        return (void)fail(err, ODEFIT_BAD_USAGE,
                          "approximating the delays takes more than %d states; lower --pade",
                          MAX_STATES),
               nullptr;
    return system_complete(&model->system, err) &&
                   (!model->tracked || system_complete(model->tracked, err))
               ? model
               : nullptr;
}

static const Member *member_without_delays(Arena *arena, const Model *model, const Member *given,
                                           Origins origins) {
    Member member = *given;
    member.centre = NEW(arena, double, origins.latent_count);
    member.spread = NEW(arena, double, origins.latent_count);
    for (int i = 0; !arena->failed && i < origins.latent_count; i++) {
        Origin own = origins.latents[i];
        member.centre[i] = own.input == NONE && !own.varies ? given->centre[own.latent]
                                                            : model->scaling.states[i].shift;
        member.spread[i] =
            own.input == NONE ? given->spread[own.latent] : model->scaling.states[i].scale;
    }
    return CLONE(arena, Member, &member, 1);
}

bool replace_delays(Arena *arena, Fitted *members, int count, PadeOrders orders, Error *err) {
    const Model *given = nullptr, *model = nullptr;
    Origins origins = {};
    for (Fitted *fitted = members; fitted != members + count; fitted++) {
        if (!fitted->model->system.delay_count) continue;
        if (fitted->model != given) {
            given = fitted->model;
            origins = origins_of(arena, &given->system, orders);
            model = model_without_delays(arena, given, orders, origins, err);
        }
        if (!model) return false;
        fitted->model = model;
        fitted->member = member_without_delays(arena, model, fitted->member, origins);
    }
    return arena_ok(arena, err);
}

double *point_without_delays(Arena *arena, const System *system, PadeOrders orders,
                             const double *point) {
    Origins origins = origins_of(arena, system, orders);
    const double *inputs = point + latent_count(system) + 1;
    int n = origins.latent_count;
    double *wide = NEW(arena, double, n + 1 + origins.input_count);
    if (arena->failed) return nullptr;
    wide[n] = inputs[-1];
    for (int i = 0; i < n + origins.input_count; i++) {
        Origin own = i < n ? origins.latents[i] : origins.inputs[i - n];
        wide[i + (i >= n)] = own.varies          ? 0
                             : own.input == NONE ? point[own.latent]
                                                 : inputs[own.input];
    }
    return wide;
}

double *member_lags(Arena *arena, const Fitted *fitted) {
    const System *system = &fitted->model->system;
    Graph graph = graph_new(arena);
    Expansion expansion = expansion_new(&graph, system, fitted->model->params_at);
    double *lags = NEW(arena, double, system->delay_count);
    int *params = NEW(arena, int, system->param_count);
    for (int p = 0; params && p < system->param_count; p++)
        params[p] = graph_number(&graph, member_param(fitted->model, fitted->member, p, nullptr));
    expansion.params = params;
    for (int d = 0; !arena->failed && d < system->delay_count; d++) {
        int lag = expand(&expansion, node_at(&system->graph, system->delays[d])->b);
        lags[d] = fmax(node_at(&graph, lag)->number, 0); /* numbers fold to a number */
    }
    return arena->failed ? nullptr : lags;
}
