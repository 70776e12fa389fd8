#include "integrate/programs.h"

#include "backend/native.h"
#include "backend/unroll.h"
#include "graph/derivative.h"
#include "integrate/inputs.h"
#include "system/expand.h"

#include <string.h>

/* Past this many weights the kernels' products beat native code. Its slopes take a pass over the
 * step for each state, and all of those may have the second number of nodes. */
constexpr int MOST_UNROLLED_WEIGHTS = 256;
constexpr double MOST_SLOPE_NODES = 40000;

typedef struct {
    Arena scratch;
    const Model *model;
    const System *system;
    Graph graph;
    Expansion expansion;
    int latents, extra; /* the first input after the point */
    int *roots;
    int *from; /* (latents): where a move sets out */
} Draft;

/* False if memory ran out. */
static bool draft_begin(Draft *draft, const Model *model, int roots) {
    const System *system = &model->system;
    *draft = (Draft){.model = model,
                     .system = system,
                     .latents = latent_count(system),
                     .extra = point_size(system)};
    draft->graph = graph_new(&draft->scratch);
    draft->expansion = expansion_new(&draft->graph, system, model->params_at);
    draft->roots = NEW(&draft->scratch, int, roots);
    draft->from = NEW(&draft->scratch, int, draft->latents);
    for (int i = 0; draft->from && i < draft->latents; i++)
        draft->from[i] = graph_leaf(&draft->graph, OP_VARIABLE, i);
    return !draft->scratch.failed;
}

static Program draft_end(Draft *draft, Arena *arena, int inputs, const int *roots, int count) {
    Program program =
        compile(arena, &draft->graph,
                (Compilation){draft->model->networks, inputs, draft->latents, .reversible = true},
                roots, count);
    arena_free(&draft->scratch);
    return program;
}

static int input(Draft *draft, int index) {
    return graph_leaf(&draft->graph, OP_VARIABLE, index);
}

/* `side` is 1 for a lower bound and -1 for an upper one. */
static int confine_to(Graph *graph, double bound, double side, int from, int to) {
    if (isinf(bound)) return to;
    int room = graph_affine(graph, side, from, -side * bound);
    return graph_affine(
        graph, side,
        graph_binary(graph, OP_CONFINE, room, graph_affine(graph, side, to, -side * bound)), bound);
}

/* Bends a move from the given state, so that it stays within the bounds. */
static int confined(Draft *draft, int latent, int to) {
    Bounds bounds = latent_bounds(draft->system, latent);
    to = confine_to(&draft->graph, bounds.low, 1, draft->from[latent], to);
    return confine_to(&draft->graph, bounds.high, -1, draft->from[latent], to);
}

/* Moves the point to a stage. `rates` is (stages, states). */
static void move_to_stage(Draft *draft, const Tableau *tableau, int stage, const int *rates) {
    Graph *graph = &draft->graph;
    int *point = draft->expansion.point, n = draft->system->state_count,
        h = input(draft, draft->extra), next = draft->extra + 1;
    for (int i = 0; i < n; i++) {
        point[i] = draft->from[i];
        for (int s = 0; s < stage; s++)
            point[i] = graph_add(graph, point[i],
                                 graph_mul(graph, graph_affine(graph, tableau->a[stage][s], h, 0),
                                           rates[s * n + i]));
        point[i] = confined(draft, i, point[i]);
    }
    point[draft->latents] = graph_add(graph, input(draft, draft->latents),
                                      graph_affine(graph, tableau->c[stage], h, 0));
    for (int i = 0, at = draft->latents + 1; i < draft->system->input_count; i++, at++) {
        point[at] = input(draft, at);
        for (int d = 1; d <= input_degree(draft->system->inputs + i); d++)
            point[at] =
                graph_add(graph, point[at],
                          graph_affine(graph, pow(tableau->c[stage], d), input(draft, next++), 0));
    }
    expansion_restart(&draft->expansion);
}

/* x += K (y - prediction) * gate. The targets y and then their gates are the inputs from `first`
 * on. */
static void correct(Draft *draft, int first) {
    const Model *model = draft->model;
    Graph *graph = &draft->graph;
    int outputs = draft->system->output_count, innovations[outputs];
    for (int j = 0; j < outputs; j++) {
        int predicted = expand(&draft->expansion, draft->system->outputs[j].value);
        innovations[j] = graph_mul(graph, graph_sub(graph, input(draft, first + j), predicted),
                                   input(draft, first + outputs + j));
    }
    for (int i = 0; i < draft->system->state_count; i++) {
        int state = draft->from[i];
        for (int j = 0; j < outputs; j++) {
            int gain = graph_affine(
                graph, model->scaling.states[i].scale / model->scaling.outputs[j].scale,
                graph_leaf(graph, OP_THETA, model_gain(model, i, j)), 0);
            state = graph_add(graph, state, graph_mul(graph, gain, innovations[j]));
        }
        draft->expansion.point[i] = draft->from[i] = confined(draft, i, state);
    }
    expansion_restart(&draft->expansion);
}

/* Leaves the next latents in the point, and returns the number of inputs. */
static int draft_step(Draft *draft, const Model *model, const Tableau *tableau) {
    const System *system = &model->system;
    int n = system->state_count, inputs = point_size(system) + 1;
    for (int i = 0; i < system->input_count; i++)
        inputs += input_degree(system->inputs + i);
    bool ok = draft_begin(draft, model, tableau->stages * n);
    if (ok && model_has_observer(model)) correct(draft, inputs), inputs += 2 * system->output_count;
    for (int s = 0; ok && s < tableau->stages; move_to_stage(draft, tableau, ++s, draft->roots))
        for (int i = 0; i < n; i++)
            draft->roots[s * n + i] = expand(&draft->expansion, system->states[i].rate);
    return inputs;
}

Program compile_step(Arena *arena, const Model *model, const Tableau *tableau) {
    Draft draft;
    int inputs = draft_step(&draft, model, tableau);
    return draft_end(&draft, arena, inputs, draft.expansion.point, draft.latents);
}

/* `roots` begins with the next latents, and has room for B and A. */
static void add_slopes(Draft *draft, int *roots, int size) {
    int n = draft->latents, *by_theta = roots + n, *by_state = by_theta + n * (size + n);
    SparseJacobian jacobian = graph_jacobian(&draft->graph, roots, n, n, size > 0);
    for (int i = 0; i < n && !draft->scratch.failed; i++)
        for (int e = jacobian.first[i]; e < jacobian.first[i + 1]; e++) {
            const Node *source = node_at(&draft->graph, jacobian.at[e].source);
            (source->op == OP_THETA ? by_theta + i * (size + n) : by_state + i * n)[source->index] =
                jacobian.at[e].slope;
        }
}

Program compile_native_step(Arena *arena, const Model *model, const Kernels *kernels, int size) {
    if (!native_calls(kernels).quad || model->params_at > MOST_UNROLLED_WEIGHTS) return (Program){};
    Draft draft;
    int inputs = draft_step(&draft, model, tableau_named(model->architecture.solver));
    int n = draft.latents, count = size == NONE ? n : n * (1 + size + 2 * n);
    if (!draft.scratch.failed)
        unroll_networks(&draft.graph, model->networks, draft.expansion.point, n);
    bool suits = size == NONE || (double)n * draft.graph.count + count <= MOST_SLOPE_NODES;
    int *roots = NEW(&draft.scratch, int, suits ? count : n);
    Program program = {};
    if (suits && !draft.scratch.failed) {
        memcpy(roots, draft.expansion.point, (size_t)n * sizeof *roots);
        if (size != NONE) add_slopes(&draft, roots, size);
        program = native_for_lanes(
            arena, kernels,
            compile(arena, &draft.graph, (Compilation){.inputs = inputs}, roots, count));
    }
    arena->failed |= draft.scratch.failed;
    arena_free(&draft.scratch);
    return program;
}

Program compile_observation(Arena *arena, const Model *model) {
    Draft draft;
    int count = model->system.output_count;
    for (int j = 0, ok = draft_begin(&draft, model, 2 * count); ok && j < count; j++) {
        int output = draft.roots[count + j] =
            expand(&draft.expansion, model->system.outputs[j].value);
        draft.roots[j] =
            graph_mul(&draft.graph, graph_sub(&draft.graph, output, input(&draft, draft.extra + j)),
                      input(&draft, draft.extra + count + j));
    }
    return draft_end(&draft, arena, draft.extra + 2 * count, draft.roots, 2 * count);
}

Program compile_noise(Arena *arena, const Model *model) {
    Draft draft;
    int count = NOISE_PARAMETERS * model->system.output_count;
    for (int at = 0, ok = draft_begin(&draft, model, count); ok && at < count; at++) {
        const Output *output = model->system.outputs + at / NOISE_PARAMETERS;
        int argument = at % NOISE_PARAMETERS - 1;
        if (argument < 0)
            draft.roots[at] = expand(&draft.expansion, output->value);
        else if (output->noise.law && argument < output->noise.law->arguments)
            draft.roots[at] = expand(&draft.expansion, output->noise.arguments[argument]);
    }
    return draft_end(&draft, arena, draft.extra, draft.roots, count);
}

/* The targets are the inputs from `first` on. */
static Program end_with_errors(Draft *draft, Arena *arena, int first, int *values,
                               const Affine *units) {
    for (int i = 0; values && i < draft->latents; i++)
        values[i] = graph_affine(&draft->graph, 1 / units[i].scale,
                                 graph_sub(&draft->graph, values[i], input(draft, first + i)), 0);
    return draft_end(draft, arena, first + draft->latents, values, draft->latents);
}

Program compile_rate_errors(Arena *arena, const Model *model) {
    Draft draft;
    for (int i = 0, ok = draft_begin(&draft, model, latent_count(&model->system));
         ok && i < model->system.state_count; i++)
        draft.roots[i] = expand(&draft.expansion, model->system.states[i].rate);
    return end_with_errors(&draft, arena, draft.extra, draft.roots, model->scaling.rates);
}

int encoded_start_rows(const Model *model) {
    return point_size(&model->system) + 1 + latent_count(&model->system) +
           model_encoder(model)->features;
}

static void encode(Draft *draft) {
    const Model *model = draft->model;
    Graph *graph = &draft->graph;
    int gates = draft->extra + 1, features = NO_NODE;
    for (int f = 0; f < model_encoder(model)->features; f++)
        features = graph_written(graph, OP_LIST, features, input(draft, gates + draft->latents + f),
                                 NO_NODE);
    int call = graph_indexed(graph, OP_CALL, features, model->system.net_count);
    for (int i = 0, output = 0; i < draft->latents; i++) {
        if (!model_encodes(model, i)) continue;
        int change = graph_affine(graph, model->scaling.states[i].scale,
                                  graph_indexed(graph, OP_OUTPUT, call, output++), 0);
        draft->expansion.point[i] = confined(
            draft, i,
            graph_add(graph, input(draft, i), graph_mul(graph, input(draft, gates + i), change)));
    }
}

Program compile_start(Arena *arena, const Model *model, bool encoded) {
    Draft draft;
    if (draft_begin(&draft, model, 0)) {
        if (encoded) encode(&draft);
        expand_starts(&draft.expansion, input(&draft, draft.extra));
    }
    return draft_end(&draft, arena, encoded ? encoded_start_rows(model) : draft.extra + 1,
                     draft.expansion.point, draft.latents);
}

Program compile_start_errors(Arena *arena, const Model *model) {
    Draft draft;
    if (draft_begin(&draft, model, 0)) encode(&draft);
    return end_with_errors(&draft, arena, encoded_start_rows(model), draft.expansion.point,
                           model->scaling.states);
}
