#include "backend/mapping.h"

#include "backend/compile.h"
#include "backend/native.h"
#include "backend/schedule.h"
#include "base/numbers.h"
#include "graph/derivative.h"

Mapping mapping_new(Evaluator *evaluator, int count) {
    return (Mapping){evaluator, NEW(evaluator->graph.arena, int, count), count};
}

static Partials partials_new(Arena *arena, int rows, int most) {
    return (Partials){NEW(arena, int, rows + 1), NEW(arena, int, most), NEW(arena, int, most)};
}

static WeightPartial weight_partial(const Evaluator *evaluator, const Node *output, int root,
                                    int slope, int slopes) {
    const Network *network = evaluator->networks + node_at(&evaluator->graph, output->a)->index;
    int count = network_weights(network);
    return (WeightPartial){root,
                           slope,
                           slopes + output->index * (network->features + count) + network->features,
                           network->layers->weights,
                           count,
                           network->units ? network->units[network->features + output->index].scale
                                          : 1};
}

/* `rows` holds each partial's slope, and then for each the slopes of its call. */
static void sort_partials(const Mapping *mapping, Routine *routine, SparseJacobian jacobian,
                          const int *rows) {
    const Evaluator *evaluator = mapping->evaluator;
    Arena *arena = evaluator->graph.arena;
    Partials *kinds[] = {&routine->by_state, &routine->by_other, &routine->by_theta};
    for (int k = 0; k < COUNT_OF(kinds); k++)
        *kinds[k] = partials_new(arena, mapping->count, jacobian.count);
    for (int r = 0; r < mapping->count && !arena->failed; r++) {
        for (int e = jacobian.first[r]; e < jacobian.first[r + 1]; e++) {
            const Node *source = node_at(&evaluator->graph, jacobian.at[e].source);
            Partials *kind = kinds[source->op == OP_THETA ? 2 : source->index >= evaluator->states];
            if (source->op == OP_OUTPUT) {
                (void)PUSH(arena, routine->by_weights, routine->weight_partials,
                           weight_partial(evaluator, source, r, rows[e], rows[jacobian.count + e]));
                continue;
            }
            kind->columns[kind->count] = source->index;
            kind->slots[kind->count++] = rows[e];
        }
        for (int k = 0; k < COUNT_OF(kinds); k++)
            kinds[k]->first[r + 1] = kinds[k]->count;
    }
}

static void build(const Mapping *mapping, Routine *routine, unsigned by) {
    Evaluator *evaluator = mapping->evaluator;
    Graph *graph = &evaluator->graph;
    Arena *arena = graph->arena;
    SparseJacobian jacobian = {};
    if (by)
        jacobian = graph_jacobian(graph, mapping->roots, mapping->count,
                                  by & BY_OTHERS   ? evaluator->variables
                                  : by & BY_STATES ? evaluator->states
                                                   : 0,
                                  by & BY_THETA);
    int count = mapping->count + 2 * jacobian.count, *roots = NEW(arena, int, count);
    routine->rows = NEW(arena, int, routine->row_count = count);
    if (arena->failed) return;
    memcpy(roots, mapping->roots, (size_t)mapping->count * sizeof *roots);
    for (int e = 0; e < jacobian.count; e++) {
        Node source = graph->nodes[jacobian.at[e].source];
        roots[mapping->count + e] = jacobian.at[e].slope;
        if (source.op == OP_OUTPUT)
            roots[mapping->count + jacobian.count + e] =
                graph_written(graph, OP_CALL_SLOPES, source.a, NO_NODE, NO_NODE);
    }
    routine->program =
        compile(arena, graph,
                (Compilation){evaluator->networks, evaluator->size,
                              .by_weights = by & BY_THETA && evaluator->directions.columns &&
                                            *evaluator->directions.columns >= 0,
                              .rows = routine->rows},
                roots, count);
    if (by) sort_partials(mapping, routine, jacobian, routine->rows + mapping->count);
    routine->moving = program_schedule(arena, &routine->program, evaluator->size - evaluator->held);
    double *frame = NEW(arena, double, routine->program.rows + routine->program.scratch);
    arena_release(arena, roots);
    arena_release(arena, jacobian.at);
    routine->frame = arena->failed ? nullptr : frame;
    routine->binding = routine->quad_binding = evaluator->binding - 1;
}

/* The first instruction whose result may be out of date. `held` are the frame's, `stride` apart. */
static int first_stale(const Evaluator *evaluator, const Routine *routine, unsigned binding,
                       const double *held, int stride) {
    const double *wanted = evaluator->point + evaluator->size - evaluator->held;
    if (binding != evaluator->binding) return 0;
    for (int i = 0; i < evaluator->held; i++)
        if (held[i * stride] != wanted[i]) return routine->program.constants;
    return routine->moving;
}

static inline void hold(const Evaluator *evaluator, Routine *routine) {
    int first_held = evaluator->size - evaluator->held,
        from = first_stale(evaluator, routine, routine->binding, routine->frame + first_held, 1);
    for (int i = first_held; i < evaluator->size; i++)
        routine->frame[i] = evaluator->point[i];
    if (from < routine->moving)
        evaluator->kernels->forward_point(&routine->program, from, routine->moving,
                                          evaluator->theta, routine->frame);
    routine->binding = evaluator->binding;
}

static Excerpt moving_code(const Routine *routine) {
    return (Excerpt){&routine->program, routine->moving, routine->program.length, routine->rows,
                     routine->row_count};
}

static const Routine *run(Mapping *mapping, unsigned by, double *values) {
    const Evaluator *evaluator = mapping->evaluator;
    Routine *routine = mapping->routines + by;
    if (!routine->frame) build(mapping, routine, by);
    double *frame = routine->frame;
    if (!frame) return fill(values, (size_t)mapping->count, NAN), nullptr;
    hold(evaluator, routine);
    /* A wide load would wait for the narrow stores. */
    for (int i = 0; i < evaluator->size - evaluator->held; i++)
        frame[i] = ((const volatile double *)evaluator->point)[i];
    if (routine->native) {
        routine->native(frame, nullptr, evaluator->theta);
    } else if (routine->moving < routine->program.length) {
        evaluator->kernels->forward_point(&routine->program, routine->moving,
                                          routine->program.length, evaluator->theta, frame);
        if (!evaluator->interprets && native_is_due(&routine->runs, 1))
            routine->native =
                native_for_point(evaluator->graph.arena, evaluator->kernels, moving_code(routine));
    }
    for (int r = 0; r < mapping->count; r++)
        values[r] = frame[routine->rows[r]];
    return routine;
}

const Routine *mapping_at_quads(Mapping *mapping, const Quad *moving, unsigned by) {
    Evaluator *evaluator = mapping->evaluator;
    Routine *routine = mapping->routines + by;
    int first_held = evaluator->size - evaluator->held;
    if (!routine->frame) build(mapping, routine, by);
    if (routine->frame && !routine->quads) {
        routine->native_quads =
            native_for_quads(evaluator->graph.arena, evaluator->kernels, moving_code(routine));
        routine->quads = NEW(evaluator->graph.arena, Quad, routine->program.rows);
    }
    Quad *frame = routine->quads;
    if (!frame) return nullptr;
    int from = first_stale(evaluator, routine, routine->quad_binding,
                           (double *)(frame + first_held), QUAD);
    memcpy(frame, moving, (size_t)first_held * sizeof *frame);
    for (int i = first_held; (from <= routine->program.constants) && i < evaluator->size; i++)
        frame[i] = (Quad){} + evaluator->point[i];
    int to = routine->native_quads ? routine->moving : routine->program.length;
    if (from < to) forward_quads(&routine->program, from, to, evaluator->theta, frame);
    if (routine->native_quads) routine->native_quads(frame, nullptr, evaluator->theta);
    routine->quad_binding = evaluator->binding;
    return routine;
}

void mapping_hold(Mapping *mapping) {
    hold(mapping->evaluator, mapping->routines);
}

void mapping_values(Mapping *mapping, double *values) {
    run(mapping, 0, values);
}

void mapping_differentiate(Mapping *mapping, double *values, unsigned by) {
    mapping->linearised = run(mapping, by, values);
}

void mapping_linearise(Mapping *mapping, double *values, bool tangents) {
    mapping_differentiate(mapping, values,
                          BY_STATES | BY_OTHERS |
                              (tangents && mapping->evaluator->directions.columns ? BY_THETA : 0));
}

SparseRows mapping_jacobian(const Mapping *mapping) {
    const Routine *routine = mapping->linearised;
    if (!routine) return (SparseRows){};
    return (SparseRows){mapping->count, routine->by_state.first, routine->by_state.columns,
                        routine->by_state.slots, routine->frame};
}

double mapping_speed(const Mapping *mapping, int root, const double *states, const double *others) {
    const Routine *routine = mapping->linearised;
    double sum = 0;
    if (!routine) return NAN;
    for (int e = routine->by_state.first[root]; e < routine->by_state.first[root + 1]; e++)
        sum += routine->frame[routine->by_state.slots[e]] * states[routine->by_state.columns[e]];
    for (int e = routine->by_other.first[root]; e < routine->by_other.first[root + 1]; e++)
        sum += routine->frame[routine->by_other.slots[e]] *
               others[routine->by_other.columns[e] - mapping->evaluator->states];
    return sum;
}

void mapping_dense_jacobian(const Mapping *mapping, double *jacobian) {
    const Routine *routine = mapping->linearised;
    size_t width = (size_t)mapping->evaluator->variables;
    fill(jacobian, mapping->count * width, routine ? 0 : NAN);
    for (int other = 0; routine && other < 2; other++) {
        const Partials *kind = other ? &routine->by_other : &routine->by_state;
        for (int r = 0; r < mapping->count; r++)
            for (int e = kind->first[r]; e < kind->first[r + 1]; e++)
                jacobian[r * width + kind->columns[e]] = routine->frame[kind->slots[e]];
    }
}

static void add_scaled(const Kernels *kernels, double *to, double scale, const double *from,
                       int count) {
    kernels->combine(to, to, &scale, &from, 1, (size_t)count);
}

void mapping_tangents_along(const Mapping *mapping, Directions directions, const double *states,
                            const double *others, double *tangents) {
    const Evaluator *evaluator = mapping->evaluator;
    const Routine *routine = mapping->linearised;
    int width = directions.count;
    if (!routine || !states) fill(tangents, (size_t)mapping->count * width, routine ? 0 : NAN);
    if (!routine) return;
    const Partials *other = &routine->by_other, *theta = &routine->by_theta;
    if (states)
        evaluator->kernels->sparse_product(tangents, mapping_jacobian(mapping), states, width);
    for (int r = 0; others && r < mapping->count; r++)
        for (int e = other->first[r]; e < other->first[r + 1]; e++)
            add_scaled(evaluator->kernels, tangents + r * width, routine->frame[other->slots[e]],
                       others + (other->columns[e] - evaluator->states) * width, width);
    for (int r = 0; theta->count && r < mapping->count; r++)
        for (int e = theta->first[r]; e < theta->first[r + 1]; e++) {
            int column = directions.columns[theta->columns[e]];
            if (column >= 0) tangents[r * width + column] += routine->frame[theta->slots[e]];
        }
    for (int w = 0; w < routine->weight_partials; w++) {
        WeightPartial own = routine->by_weights[w];
        if (directions.columns[own.first] >= 0)
            add_scaled(
                evaluator->kernels, tangents + own.root * width + directions.columns[own.first],
                routine->frame[own.slope] * own.scale, routine->frame + own.gradient, own.count);
    }
}

void mapping_tangents(const Mapping *mapping, const double *states, const double *others,
                      double *tangents) {
    mapping_tangents_along(mapping, mapping->evaluator->directions, states, others, tangents);
}
