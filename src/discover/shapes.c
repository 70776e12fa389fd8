#include "discover/shapes.h"

#include "backend/mapping.h"
#include "infer/predict.h"
#include "system/expand.h"

/* Rows that one start serves, unless the equations say how each run starts. */
constexpr size_t WINDOW = 50;

static void add_point(PathPoints *points, const System *system, const Series *series, size_t row) {
    size_t latents = (size_t)latent_count(system);
    double *point = points->at + points->count * points->size;
    memcpy(point, points->states + row * latents, latents * sizeof *point);
    point[latents] = series->epoch + series->time[row];
    memcpy(point + latents + 1, input_at(series, row), series->inputs * sizeof *point);
    points->count += isfinite(dot(point, point, latents));
}

bool path_points(Arena *arena, Fitted fitted, const Series *series, Spans spans, size_t most,
                 PathPoints *points, Error *err) {
    Model model = *fitted.model;
    const System *system = &model.system;
    size_t latents = (size_t)latent_count(system),
           stride = max_size(ceil_div(spans_rows(spans), most), 1);
    size_t size = (size_t)point_size(system) + system->dose_columns.count;
    Spans windows = model.starting.from_first_row ? spans : spans_tile(arena, spans, WINDOW);
    Trials trials = {};
    for (const Span *window = windows.at; window != windows.at + windows.count; window++)
        trials_add(arena, &trials, *window, window->end);
    model.starting.rows = max_int(model.starting.rows, (int)spans_longest(windows));
    *points = (PathPoints){NEW(arena, double, (series->rows * latents)),
                           NEW(arena, double, ((most + 1) * size)), .size = size};
    Prediction prediction = {NEW(arena, double, (trials.rows * series->outputs)),
                             .states = NEW(arena, double, (trials.rows * latents)), .rough = true};
    if (!arena_ok(arena, err) || !predict(&model, fitted.member, series, trials, prediction, err))
        return false;
    fill(points->states, series->rows * latents, NAN);
    for (const Trial *trial = trials.at; trial != trials.at + trials.count; trial++)
        for (size_t row = trial->span.begin, at = trial->out; row < trial->span.end; row++, at++) {
            memcpy(points->states + row * latents, prediction.states + at * latents,
                   latents * sizeof(double));
            if (at % stride == 0) add_point(points, system, series, row);
        }
    return true;
}

/* The point has room for one more variable. */
static Evaluator evaluator_for(Arena *arena, const Model *model, const Member *member) {
    int size = point_size(&model->system) + model->system.dose_columns.count + 1;
    return (Evaluator){.graph = graph_new(arena),
                       .networks = model->networks,
                       .kernels = model->kernels.f64,
                       .point = NEW(arena, double, size),
                       .size = size,
                       .theta = member->theta};
}

double *nets_along(Arena *arena, const Unknowns *unknowns, const Member *member,
                   PathPoints points) {
    const Model *model = unknowns->model;
    int count = unknowns->variable_count + unknowns->count;
    Evaluator evaluator = evaluator_for(arena, model, member);
    Expansion expansion = expansion_new(&evaluator.graph, &model->system, model->params_at);
    Mapping mapping = mapping_new(&evaluator, count);
    double *table = NEW(arena, double, (count * points.count)), *values = NEW(arena, double, count);
    for (int i = 0, u = -unknowns->variable_count; i < count && !arena->failed; i++, u++)
        mapping.roots[i] =
            expand(&expansion, u < 0 ? unknowns->variables[i].node : unknowns->at[u].node);
    for (size_t k = 0; k < points.count && !arena->failed; k++) {
        memcpy(evaluator.point, points.at + k * points.size, points.size * sizeof(double));
        mapping_values(&mapping, values);
        for (int i = 0; i < count; i++)
            table[i * points.count + k] = values[i];
    }
    return arena->failed ? nullptr : table;
}

/* The argument becomes the last variable, also within any injected terms. */
static int sliced_call(Expansion *expansion, const Unknowns *unknowns, Slice slice, int last) {
    const System *system = expansion->system;
    const Unknown *unknown = unknowns->at + slice.unknown;
    Graph *graph = expansion->graph;
    int features[unknown->count], moving = graph_leaf(graph, OP_VARIABLE, last);
    for (int f = 0; f < unknown->arguments; f++)
        features[f] = f == slice.argument
                          ? moving
                          : expand(expansion, unknowns->variables[unknown->variables[f]].node);
    const Node *own =
        system_node(system, unknowns->variables[unknown->variables[slice.argument]].node);
    if (own->op == OP_STATE) expansion->point[own->index] = moving;
    if (own->op == OP_INPUT) expansion->point[latent_count(system) + 1 + own->index] = moving;
    expansion_restart(expansion);
    for (int f = unknown->arguments; f < unknown->count; f++)
        features[f] = expand(expansion, unknowns->variables[unknown->variables[f]].node);
    NetCall call = system->calls[node_at(&system->graph, unknown->node)->index];
    int list = graph_list(graph, features, unknown->count);
    return graph_indexed(graph, OP_OUTPUT, graph_indexed(graph, OP_CALL, list, call.net),
                         call.output);
}

void net_slice(Arena *arena, const Unknowns *unknowns, const Member *member, Slice slice,
               double *values) {
    const Model *model = unknowns->model;
    Evaluator evaluator = evaluator_for(arena, model, member);
    Expansion expansion = expansion_new(&evaluator.graph, &model->system, model->params_at);
    Mapping mapping = mapping_new(&evaluator, 1);
    int last = evaluator.size - 1;
    if (arena->failed) return;
    mapping.roots[0] = sliced_call(&expansion, unknowns, slice, last);
    memcpy(evaluator.point, slice.point, last * sizeof(double));
    for (size_t k = 0; k < slice.count && !arena->failed; k++) {
        evaluator.point[last] = slice.places[k];
        mapping_values(&mapping, values + k);
    }
}
