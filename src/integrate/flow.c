#include "integrate/flow.h"

#include "graph/derivative.h"
#include "integrate/shifted.h"
#include "system/expand.h"

static int variable_at(Flow *flow, const double *place) {
    return graph_leaf(&flow->evaluator.graph, OP_VARIABLE, (int)(place - flow->evaluator.point));
}

static void list_switches(Flow *flow, Arena *arena) {
    const System *system = &flow->model->system;
    flow->switches = NEW(arena, Switch, system->switch_count + 2 * flow->n);
    flow->switch_count = system->switch_count;
    for (int i = 0; flow->switches && i < flow->n; i++) {
        const double bounds[] = {system->states[i].bounds.low, system->states[i].bounds.high};
        for (int side = 0; side < COUNT_OF(bounds); side++)
            if (isfinite(bounds[side]))
                flow->switches[flow->switch_count++] = (Switch){OP_STEP, i, bounds[side]};
    }
}

static void lay_out_point(Flow *flow, Arena *arena) {
    const System *system = &flow->model->system;
    Evaluator *evaluator = &flow->evaluator;
    const struct {
        double **part;
        int count;
    } parts[] = {{&flow->time, 1},
                 {&flow->inputs, system->input_count},
                 {&flow->inflows, system->dose_count},
                 {&flow->delayed, system->delay_count},
                 {&flow->instant, system->delay_count},
                 {&flow->input_slopes, system->input_count},
                 {&flow->cells, system->dose_columns.count},
                 {&flow->modes, flow->switch_count},
                 {&flow->other_modes, flow->switch_count},
                 {&flow->settling, system->steady}};
    evaluator->size = evaluator->states = flow->n;
    evaluator->variables =
        flow->n + 1 + system->input_count + system->dose_count + system->delay_count;
    for (int i = 0; i < COUNT_OF(parts); i++)
        evaluator->size += parts[i].count;
    evaluator->held = flow->curved || system->delay_count ? 0 : evaluator->size - flow->n - 1;
    evaluator->point = NEW(arena, double, evaluator->size);
    for (int i = 0, at = flow->n; evaluator->point && i < COUNT_OF(parts); at += parts[i++].count)
        *parts[i].part = evaluator->point + at;
}

/* The equations see each state within its bounds, even where a stage has passed one. */
static Expansion expansion_at_point(Flow *flow) {
    const System *system = &flow->model->system;
    Graph *graph = &flow->evaluator.graph;
    Expansion expansion = expansion_new(graph, system, flow->model->params_at);
    int *point = expansion.point, latents = latent_count(system);
    if (!point) return expansion;
    for (int i = 0; i < flow->n; i++)
        point[i] = graph_within(graph, point[i], system->states[i].bounds);
    for (int e = 0; e < system->effect_count; e++)
        point[flow->n + e] = graph_leaf(graph, OP_THETA, flow->model->theta_size + e);
    for (int i = 0; i <= system->input_count; i++)
        point[latents + i] = variable_at(flow, flow->time + i);
    for (int i = 0; i < system->dose_columns.count; i++)
        point[point_size(system) + i] = variable_at(flow, flow->cells + i);
    int *delayed = NEW(graph->arena, int, system->delay_count);
    for (int d = 0; delayed && d < system->delay_count; d++)
        delayed[d] = graph_if(graph, variable_at(flow, flow->instant + d),
                              expand(&expansion, node_at(&system->graph, system->delays[d])->a),
                              variable_at(flow, flow->delayed + d));
    expansion.delayed = delayed;
    return expansion;
}

/* What happens at an instant, where a switch simply has its value. */
static void build_jumps(Flow *flow, Expansion *expansion) {
    const System *system = &flow->model->system;
    Evaluator *evaluator = &flow->evaluator;
    Arena *arena = evaluator->graph.arena;
    for (int e = 0; e < system->event_count; e++) {
        flow->resets[e] = mapping_new(evaluator, system->events[e].reset_count);
        for (int i = 0; !arena->failed && i < flow->resets[e].count; i++)
            flow->resets[e].roots[i] = expand(expansion, system->events[e].resets[i].value);
    }
    for (int d = 0; d < system->dose_count; d++) {
        const int parts[] = {system->doses[d].amount, system->doses[d].lag,
                             system->doses[d].duration};
        arena->failed |= !system_mark_leaves(system, parts[0], OP_DOSE,
                                             flow->dose_reads + d * system->dose_columns.count);
        flow->doses[d] = mapping_new(evaluator, COUNT_OF(parts));
        for (int i = 0; !arena->failed && i < COUNT_OF(parts); i++)
            if (parts[i] != NO_NODE) flow->doses[d].roots[i] = expand(expansion, parts[i]);
    }
    flow->starts = mapping_new(evaluator, flow->n);
    flow->rests = mapping_new(evaluator, system->rests != NO_NODE);
    flow->reports = mapping_new(evaluator, system_report_count(system));
    flow->lags = mapping_new(evaluator, system->delay_count);
    if (arena->failed) return;
    for (int d = 0; d < system->delay_count; d++)
        flow->lags.roots[d] = expand(expansion, node_at(&system->graph, system->delays[d])->b);
    for (int i = 0, *root = flow->reports.roots; i < system->definition_count; i++)
        if (system->definitions[i].reported)
            *root++ = expand(expansion, system->definitions[i].value);
    if (flow->rests.count) *flow->rests.roots = expand(expansion, system->rests);
    expand_starts(expansion, NO_NODE);
    memcpy(flow->starts.roots, expansion->point, (size_t)flow->n * sizeof(int));
}

static void build_rates(Flow *flow, Expansion *expansion) {
    const System *system = &flow->model->system;
    Graph *graph = &flow->evaluator.graph;
    int *rates = flow->plain->rates.roots, *guards = flow->plain->guards.roots;
    for (int i = 0; i < flow->n; i++)
        rates[i] = expand(expansion, system->states[i].rate);
    for (int d = 0; d < system->dose_count; d++)
        if (system->doses[d].duration != NO_NODE)
            rates[system->doses[d].state] = graph_add(graph, rates[system->doses[d].state],
                                                      variable_at(flow, flow->inflows + d));
    for (int k = system->switch_count; k < flow->switch_count; k++) {
        Switch own = flow->switches[k];
        double side = own.bound == system->states[own.state].bounds.low ? 1 : -1;
        int room =
            graph_affine(graph, side, graph_leaf(graph, OP_VARIABLE, own.state), -side * own.bound);
        guards[k] = graph_if(graph, variable_at(flow, flow->modes + k), room,
                             graph_affine(graph, side, rates[own.state], 0));
    }
    for (int k = system->switch_count; k < flow->switch_count; k++)
        rates[flow->switches[k].state] = graph_if(graph, variable_at(flow, flow->modes + k),
                                                  rates[flow->switches[k].state], ZERO);
    for (int i = 0; system->steady && i < flow->n; i++)
        if (system->states[i].start != NO_NODE)
            rates[i] = graph_if(graph, variable_at(flow, flow->settling), ZERO, rates[i]);
}

static void visit(Traversal *traversal, const Mapping *mapping) {
    for (int i = 0; i < mapping->count; i++)
        traverse(traversal, &mapping->evaluator->graph, mapping->roots[i]);
}

static bool has_visited(Flow *flow, const Traversal *traversal, const double *variable) {
    int node = variable_at(flow, variable);
    for (int i = 0; i < traversal->count; i++)
        if (traversal->order[i] == node) return true;
    return false;
}

static void find_drivers(Flow *flow) {
    const System *system = &flow->model->system;
    Arena scratch = {};
    Traversal traversal = {.arena = &scratch};
    visit(&traversal, &flow->starts);
    flow->starts_itself = true;
    for (int i = 0; i < traversal.count; i++) {
        const Node *node = node_at(&flow->evaluator.graph, traversal.order[i]);
        flow->starts_itself &= node->op != OP_VARIABLE || node->index >= flow->n;
    }
    traversal_restart(&traversal);
    visit(&traversal, &flow->plain->rates);
    flow->forced = has_visited(flow, &traversal, flow->time);
    visit(&traversal, &flow->plain->guards);
    visit(&traversal, &flow->conditions);
    visit(&traversal, &flow->rests);
    for (int e = 0; e < system->event_count; e++)
        visit(&traversal, flow->resets + e);
    for (int i = 0; i < system->input_count; i++)
        flow->drives[i] = flow->curved || has_visited(flow, &traversal, flow->inputs + i);
    visit(&traversal, &flow->starts);
    visit(&traversal, &flow->lags);
    for (int d = 0; d < system->dose_count; d++)
        visit(&traversal, flow->doses + d);
    for (int i = 0; i < traversal.count; i++) {
        const Node *node = node_at(&flow->evaluator.graph, traversal.order[i]);
        if (node->op == OP_THETA) flow->steers[node->index] = true;
    }
    flow->evaluator.graph.arena->failed |= scratch.failed;
    arena_free(&scratch);
}

static Regime *regime_new(Flow *flow, const int *leaders) {
    Evaluator *evaluator = &flow->evaluator;
    int outputs = flow->model->system.output_count;
    if (system_states_noise(&flow->model->system)) outputs = noise_output(outputs, outputs);
    Regime regime = {CLONE(evaluator->graph.arena, int, leaders, flow->switch_count), leaders,
                     mapping_new(evaluator, flow->n), mapping_new(evaluator, outputs),
                     mapping_new(evaluator, (leaders ? 2 : 1) * flow->switch_count)};
    return CLONE(evaluator->graph.arena, Regime, &regime, 1);
}

static void build_plain_regime(Flow *flow) {
    const System *system = &flow->model->system;
    Arena *arena = flow->evaluator.graph.arena;
    Expansion expansion = expansion_at_point(flow);
    int *modes = NEW(arena, int, system->switch_count);
    flow->regime = flow->plain = regime_new(flow, nullptr);
    flow->conditions = mapping_new(&flow->evaluator, system->event_count);
    if (arena->failed) return;
    for (int k = 0; k < system->switch_count; k++)
        modes[k] = variable_at(flow, flow->modes + k);
    expansion.modes = modes;
    build_rates(flow, &expansion);
    for (int j = 0, *roots = flow->plain->outputs.roots; j < system->output_count; j++) {
        Noise noise = system->outputs[j].noise;
        roots[j] = expand(&expansion, system->outputs[j].value);
        for (int a = 0; noise.law && a < noise.law->arguments; a++)
            roots[noise_output(system->output_count, j) + a] =
                expand(&expansion, noise.arguments[a]);
    }
    for (int e = 0; e < system->event_count; e++)
        flow->conditions.roots[e] = expand(&expansion, system->events[e].condition);
    for (int k = 0; k < system->switch_count; k++) {
        expand(&expansion, system->switches[k]);
        flow->switches[k] = (Switch){
            expansion.guards[k].op, NONE,
            .corner = op_has_corners(node_at(&system->graph, system->switches[k])->op),
            .on_states = node_at(&system->graph, system->switches[k])->uses & USES_VARIABLE};
        flow->plain->guards.roots[k] = expansion.guards[k].argument;
    }
    for (int k = 0; k < flow->switch_count; k++)
        flow->plain->leaders[k] = NONE;
    find_drivers(flow);
}

void flow_init(Flow *flow, Arena *arena, const Model *model) {
    const System *system = &model->system;
    *flow = (Flow){{graph_new(arena), model->networks, model->kernels.f64},
                   model,
                   system->state_count,
                   .resets = NEW(arena, Mapping, system->event_count),
                   .doses = NEW(arena, Mapping, system->dose_count),
                   .dose_reads = NEW(arena, bool, system->dose_count * system->dose_columns.count),
                   .drives = NEW(arena, bool, system->input_count),
                   .cubics = NEW(arena, Cubic, system->input_count),
                   .steers = NEW(arena, bool, model->theta_size + system->effect_count)};
    for (int i = 0; i < system->input_count; i++)
        flow->curved |= input_degree(system->inputs + i) > 0;
    list_switches(flow, arena);
    lay_out_point(flow, arena);
    if (arena->failed) return;
    Expansion expansion = expansion_at_point(flow);
    if (!arena->failed) build_jumps(flow, &expansion);
    build_plain_regime(flow);
}

void flow_set_directions(Flow *flow, Directions directions) {
    Evaluator *evaluator = &flow->evaluator;
    evaluator->directions = directions;
    delays_init(&flow->delays, evaluator->graph.arena, &flow->model->system, directions.count);
    flow->other_tangents = NEW(evaluator->graph.arena, double,
                               (size_t)(evaluator->variables - flow->n) * directions.count);
}

ShiftedJacobian *flow_jacobian(Flow *flow, double time, const double *x, double *rates) {
    Regime *regime = flow->regime;
    flow_place(flow, time, x);
    mapping_differentiate(&regime->rates, rates, BY_STATES);
    if (!regime->jacobian)
        regime->jacobian =
            shifted_new(flow->evaluator.graph.arena, mapping_jacobian(&regime->rates));
    if (regime->jacobian) shifted_set(regime->jacobian, mapping_jacobian(&regime->rates));
    return regime->jacobian;
}

/* How fast a guard moves under these rates. */
static int guard_velocity(Flow *flow, int guard, const int *rates, int *velocities) {
    Graph *graph = &flow->evaluator.graph;
    int inputs = flow->model->system.input_count;
    memcpy(velocities, rates, (size_t)flow->n * sizeof *rates);
    velocities[flow->n] = graph_number(graph, 1);
    for (int i = 0; i < inputs; i++)
        velocities[flow->n + 1 + i] = variable_at(flow, flow->input_slopes + i);
    return graph_velocity(graph, guard, velocities, flow->n + 1 + inputs);
}

/* With the guard's velocities v and w on the two sides, the other side's share is v / (v - w).
 * Slides are blended one after another, so each keeps the earlier ones' guards still too. */
static void blend_slide(Flow *flow, Regime *regime, int leader, int *variables) {
    Graph *graph = &flow->evaluator.graph;
    Mapping *parts[] = {&regime->rates, &regime->guards, &regime->outputs};
    int *others[COUNT_OF(parts)];
    for (int i = 0; i < flow->evaluator.size; i++)
        variables[i] = graph_leaf(graph, OP_VARIABLE, i);
    for (int k = 0; k < flow->switch_count; k++)
        if (regime->leaders[k] == leader)
            variables[flow->modes + k - flow->evaluator.point] =
                variable_at(flow, flow->other_modes + k);
    for (int p = 0; p < COUNT_OF(parts); p++) {
        if (!(others[p] = CLONE(graph->arena, int, parts[p]->roots, parts[p]->count))) return;
        graph_substitute(graph, variables, others[p], parts[p]->count);
    }
    int here = guard_velocity(flow, regime->guards.roots[leader], regime->rates.roots, variables);
    int there = guard_velocity(flow, regime->guards.roots[leader], others[0], variables);
    int share = graph_div(graph, here, graph_sub(graph, here, there));
    for (int p = 0; p < COUNT_OF(parts); p++)
        for (int i = 0, *own = parts[p]->roots; i < parts[p]->count; i++)
            if (others[p][i] != own[i])
                own[i] = graph_add(graph, own[i],
                                   graph_mul(graph, share, graph_sub(graph, others[p][i], own[i])));
    regime->guards.roots[flow->switch_count + leader] = share;
}

void flow_slide(Flow *flow, const int *leaders) {
    Arena *arena = flow->evaluator.graph.arena;
    Regime **link = &flow->plain;
    while (*link &&
           memcmp((*link)->leaders, leaders, (size_t)flow->switch_count * sizeof *leaders) != 0)
        link = &(*link)->next;
    if (!*link) {
        Regime *regime = regime_new(flow, leaders);
        int *variables = NEW(arena, int, flow->evaluator.size);
        if (arena->failed) return;
        memcpy(regime->rates.roots, flow->plain->rates.roots, (size_t)flow->n * sizeof(int));
        memcpy(regime->guards.roots, flow->plain->guards.roots,
               (size_t)flow->switch_count * sizeof(int));
        memcpy(regime->outputs.roots, flow->plain->outputs.roots,
               (size_t)regime->outputs.count * sizeof(int));
        for (int k = 0; k < flow->switch_count; k++)
            if (leaders[k] == k) blend_slide(flow, regime, k, variables);
        *link = regime;
    }
    flow->regime = *link;
}
