/* Chooses units in which every number that a network reads or writes is about 1. */
#include "model/model.h"

#include "base/random.h"
#include "system/expand.h"

constexpr int SAMPLED_ROWS = 512;

/* A first guess at how far runs differ, in a param's own unit or as a logarithm. */
constexpr double PER_RUN_SPREAD = 0.5;

static double typical_output(const Summary *summary, int outputs, bool magnitude) {
    double logs = 0;
    for (int j = 0; j < outputs; j++)
        logs += log(summary->outputs[j].scale +
                    (magnitude ? fabs(summary->outputs[j].values.mean) : 0));
    return exp(logs / outputs);
}

/* No column says how large a hidden state is, so this goes by what the equations give away. */
static Affine guess_hidden(const System *system, const State *state, const Summary *summary) {
    Bounds bounds = state->bounds;
    bool learned = system_node(system, state->rate)->op == OP_NET;
    double scale = learned ? 1 : typical_output(summary, system->output_count, is_bounded(bounds));

    if (isfinite(bounds.low) && isfinite(bounds.high))
        return (Affine){(bounds.low + bounds.high) / 2, (bounds.high - bounds.low) / 4};
    if (isfinite(bounds.low)) return (Affine){bounds.low + scale, scale / 2};
    if (isfinite(bounds.high)) return (Affine){bounds.high - scale, scale / 2};
    return (Affine){0, scale};
}

static void scale_columns(Model *model, const Summary *summary) {
    const System *system = &model->system;
    Scaling *scaling = &model->scaling;
    for (int i = 0; i < system->input_count; i++)
        scaling->inputs[i] = (Affine){summary->inputs[i].values.mean, summary->inputs[i].scale};
    for (int j = 0; j < system->output_count; j++)
        scaling->outputs[j] = (Affine){summary->outputs[j].values.mean, summary->outputs[j].scale};
    for (int i = system->state_count; i < latent_count(system); i++) {
        scaling->states[i] = (Affine){0, PER_RUN_SPREAD};
        scaling->rates[i].scale = PER_RUN_SPREAD / summary->time_scale;
    }
    for (int i = 0; i < system->state_count; i++) {
        int output = system->states[i].output;
        scaling->states[i] = output == NONE ? guess_hidden(system, system->states + i, summary)
                                            : scaling->outputs[output];
        scaling->rates[i].scale = output == NONE || summary->outputs[output].first_only
                                      ? scaling->states[i].scale / summary->time_scale
                                      : summary->outputs[output].rate;
    }
    for (int i = 0; i < system->state_count; i++) {
        const State *state = system->states + i;
        if (state->position == NONE || state->output != NONE) continue;
        scaling->states[i].scale = scaling->rates[state->position].scale;
        scaling->rates[i].scale = scaling->states[i].scale / summary->time_scale;
    }
}

/* The system's expressions at rows of the data, with its nets silent. */
typedef struct {
    Model *model;
    const Series *series;
    Random random;
    Graph graph;
    Expansion expansion;
    double *point, *values;
} Probe;

static double probed(Probe *probe, int node) {
    return probe->values[expand(&probe->expansion, node)];
}

[[nodiscard]] static bool probe_init(Probe *probe, Arena *arena, Error *err) {
    const System *system = &probe->model->system;
    probe->graph = graph_new(arena);
    probe->expansion = expansion_new(&probe->graph, system, probe->model->params_at);
    for (int i = 0; i < system->state_count; i++) {
        expand(&probe->expansion, system->states[i].rate);
        if (system->states[i].start != NO_NODE) expand(&probe->expansion, system->states[i].start);
    }
    for (int j = 0; j < system->output_count; j++)
        expand(&probe->expansion, system->outputs[j].value);
    for (const Net *net = system->nets; net != system->nets + system->net_count; net++)
        for (int f = 0; f < net->argument_count + net->term_count; f++)
            expand(&probe->expansion, net_feature(system, net, f));
    probe->point = NEW(arena, double, point_size(system) + system->dose_columns.count);
    probe->values = NEW(arena, double, probe->graph.count);
    return arena_ok(arena, err);
}

/* What the row does not hold is drawn from its scaling. */
static void probe_row(Probe *probe, size_t row) {
    const System *system = &probe->model->system;
    const Series *series = probe->series;
    double *point = probe->point;
    for (int i = 0; i < latent_count(system); i++, point++) {
        Affine unit = probe->model->scaling.states[i];
        Bounds bounds = latent_bounds(system, i);
        *point = latent_output(system, i) == NONE
                     ? NAN
                     : measured_at(series, row)[latent_output(system, i)];
        if (isnan(*point))
            *point = clamp(unit.shift + unit.scale * random_between(&probe->random, -1.7, 1.7),
                           bounds.low, bounds.high);
    }
    *point++ = series->epoch + series->time[row];
    memcpy(point, input_at(series, row), (size_t)series->inputs * sizeof *point);
    graph_evaluate(&probe->graph, probe->point, nullptr, probe->values);
}

/* A `start` line shows the size of a hidden state. */
static void scale_started_states(Probe *probe, Moments *starts) {
    Model *model = probe->model;
    const System *system = &model->system;
    const Series *series = probe->series;
    for (size_t r = 0; r < series->run_count; r += ceil_div(series->run_count, SAMPLED_ROWS)) {
        probe_row(probe, series->runs[r].begin);
        for (int i = 0; i < system->state_count; i++)
            if (system->states[i].start != NO_NODE)
                moments_add(starts + i, probed(probe, system->states[i].start));
    }
    for (int i = 0; i < system->state_count; i++) {
        double size = hypot(starts[i].mean, moments_deviation(starts + i));
        if (system->states[i].output != NONE || !isfinite(size) || size == 0) continue;
        model->scaling.rates[i].scale *= size / 2 / model->scaling.states[i].scale;
        model->scaling.states[i] = (Affine){starts[i].mean / 2, size / 2};
    }
}

static void add_finite(Moments *moments, double value) {
    if (isfinite(value)) moments_add(moments, value);
}

/* How far a net's output moves the rates and outputs, each in its own unit. */
static double output_effect(Probe *probe, int node) {
    constexpr double NUDGE = 1e-4;
    const Model *model = probe->model;
    const System *system = &model->system;
    int n = system->state_count, count = n + system->output_count;
    double changes[count];
    for (int side = 1; side >= 0; side--) {
        probe->values[node] = side * NUDGE;
        graph_evaluate(&probe->graph, probe->point, nullptr, probe->values);
        for (int i = 0; i < count; i++) {
            double value =
                i < n ? probe->values[probe->expansion.plain[system->states[i].rate]] /
                            model->scaling.rates[i].scale
                      : probe->values[probe->expansion.plain[system->outputs[i - n].value]] /
                            model->scaling.outputs[i - n].scale;
            changes[i] = side ? value : changes[i] - value;
        }
    }
    return sqrt(dot(changes, changes, (size_t)count)) / NUDGE;
}

static void sample_nets(Probe *probe, Moments *seen) {
    const Model *model = probe->model;
    const System *system = &model->system;
    for (int n = 0; n < system->net_count; n++)
        for (int f = 0; f < model->networks[n].features; f++)
            add_finite(seen + (model->networks[n].units - model->scaling.nets) + f,
                       probed(probe, net_feature(system, system->nets + n, f)));
    for (int i = 0; i < probe->graph.count; i++) {
        const Node *node = node_at(&probe->graph, i);
        if (node->op != OP_OUTPUT) continue;
        const Network *network = model->networks + node_at(&probe->graph, node->a)->index;
        add_finite(seen + (network->units - model->scaling.nets) + network->features + node->index,
                   output_effect(probe, i));
    }
}

static void scale_nets(Model *model, const Moments *seen, double net_size) {
    Affine *unit = model->scaling.nets;
    for (int n = 0; n < model->system.net_count; n++) {
        for (int i = 0; i < model->networks[n].features; i++, seen++)
            *unit++ = (Affine){seen->mean, scale_of(seen)};
        for (int i = 0; i < model->networks[n].outputs; i++, seen++) {
            double effect = hypot(seen->mean, moments_deviation(seen));
            *unit++ = (Affine){0, effect > 0 ? net_size / effect : 1};
        }
    }
}

bool model_scale(Model *model, const Series *series, const Summary *summary, double net_size,
                 Error *err) {
    Arena arena = {};
    Probe probe = {model, series};
    Moments *seen = NEW(&arena, Moments, model->scaling.net_count),
            *starts = NEW(&arena, Moments, model->system.state_count);
    bool ok = probe_init(&probe, &arena, err);
    if (ok) {
        scale_columns(model, summary);
        scale_started_states(&probe, starts);
        for (size_t i = 0; model->system.net_count && i < SAMPLED_ROWS; i++) {
            probe_row(&probe, random_below(&probe.random, series->rows));
            sample_nets(&probe, seen);
        }
        scale_nets(model, seen, net_size);
    }
    arena_free(&arena);
    return ok;
}
