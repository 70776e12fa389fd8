/* Chooses units in which every number that a network reads or writes is about 1. */
#include "model/model.h"

#include "base/random.h"

constexpr int SAMPLED_ROWS = 512;

/* A first guess at how far runs differ, in a param's own unit or as a logarithm. */
constexpr double PER_RUN_SPREAD = 0.5;

static double typical_output(const Profile *profile, int outputs, bool magnitude) {
    double logs = 0;
    for (int j = 0; j < outputs; j++)
        logs += log(profile->outputs[j].scale +
                    (magnitude ? fabs(profile->outputs[j].values.mean) : 0));
    return exp(logs / outputs);
}

/* No column says how large a hidden state is, so this goes by what the equations give away. */
static Affine guess_hidden(const Equations *eq, const State *state, const Profile *profile) {
    Bounds bounds = state->bounds;
    bool learned = eq->tape.nodes[state->rate].op == OP_NET;
    double scale = learned ? 1 : typical_output(profile, eq->output_count, is_bounded(bounds));
    if (state->kind == STATE_PER_RUN) return (Affine){0, PER_RUN_SPREAD};
    if (isfinite(bounds.low) && isfinite(bounds.high))
        return (Affine){(bounds.low + bounds.high) / 2, (bounds.high - bounds.low) / 4};
    if (isfinite(bounds.low)) return (Affine){bounds.low + scale, scale / 2};
    if (isfinite(bounds.high)) return (Affine){bounds.high - scale, scale / 2};
    return (Affine){0, scale};
}

static void scale_columns(Model *model, const Profile *profile) {
    const Equations *eq = &model->equations;
    Scaling *scaling = &model->scaling;
    for (int i = 0; i < eq->input_count; i++)
        scaling->inputs[i] = (Affine){profile->inputs[i].values.mean, profile->inputs[i].scale};
    for (int j = 0; j < eq->output_count; j++)
        scaling->outputs[j] = (Affine){profile->outputs[j].values.mean, profile->outputs[j].scale};
    for (int i = 0; i < eq->state_count; i++) {
        int output = eq->states[i].output;
        scaling->states[i] =
            output == NONE ? guess_hidden(eq, eq->states + i, profile) : scaling->outputs[output];
        scaling->rates[i].scale = output == NONE || profile->outputs[output].first_only
                                      ? scaling->states[i].scale / profile->time_scale
                                      : profile->outputs[output].rate;
    }
    for (int i = 0; i < eq->state_count; i++) {
        const State *state = eq->states + i;
        if (state->position == NONE || state->output != NONE) continue;
        scaling->states[i].scale = scaling->rates[state->position].scale;
        scaling->rates[i].scale = scaling->states[i].scale / profile->time_scale;
    }
}

/* Evaluates the tape at a row. What the row does not hold is drawn from its scaling. */
static void evaluate_row(const Model *model, const Series *series, size_t row, Random *random,
                         double *nodes) {
    const Equations *eq = &model->equations;
    double states[MAX_STATES];
    for (int i = 0; i < eq->state_count; i++) {
        const State *state = eq->states + i;
        Affine unit = model->scaling.states[i];
        states[i] = state->output == NONE ? NAN : measured_at(series, row)[state->output];
        if (isnan(states[i]))
            states[i] = clamp(unit.shift + unit.scale * random_between(random, -1.7, 1.7),
                              state->bounds.low, state->bounds.high);
    }
    Leaves leaves = {series->epoch + series->time[row], states, input_at(series, row), nullptr};
    equations_evaluate(eq, leaves, nodes);
}

/* A `start` line shows the size of a hidden state. */
static void scale_started_states(Model *model, const Series *series, Random *random,
                                 double *nodes) {
    const Equations *eq = &model->equations;
    Moments starts[MAX_STATES] = {};
    for (size_t r = 0; r < series->run_count; r += ceil_div(series->run_count, SAMPLED_ROWS)) {
        evaluate_row(model, series, series->runs[r].begin, random, nodes);
        for (int i = 0; i < eq->state_count; i++)
            if (eq->states[i].start != NO_NODE) moments_add(starts + i, nodes[eq->states[i].start]);
    }
    for (int i = 0; i < eq->state_count; i++) {
        double size = hypot(starts[i].mean, moments_deviation(starts + i));
        if (eq->states[i].output != NONE || !isfinite(size) || size == 0) continue;
        model->scaling.rates[i].scale *= size / 2 / model->scaling.states[i].scale;
        model->scaling.states[i] = (Affine){starts[i].mean / 2, size / 2};
    }
}

static void add_finite(Moments *moments, double value) {
    if (isfinite(value)) moments_add(moments, value);
}

/* How far a net's output moves the rates and outputs, each in its own unit. */
static double output_effect(const Model *model, int node, double *nodes) {
    constexpr double NUDGE = 1e-4;
    const Equations *eq = &model->equations;
    double changes[2 * MAX_STATES] = {};
    for (int side = 1; side >= 0; side--) {
        nodes[node] = side * NUDGE;
        tape_evaluate(&eq->tape, nodes);
        double sign = side ? 1 : -1;
        for (int i = 0; i < eq->state_count; i++)
            changes[i] += sign * nodes[eq->states[i].rate] / model->scaling.rates[i].scale;
        for (int j = 0; j < eq->output_count; j++)
            changes[MAX_STATES + j] +=
                sign * nodes[eq->outputs[j].value] / model->scaling.outputs[j].scale;
    }
    return sqrt(dot(changes, changes, COUNT_OF(changes))) / NUDGE;
}

static void sample_nets(const Model *model, double *nodes, Moments *seen) {
    const Equations *eq = &model->equations;
    for (int n = 0; n < eq->net_count; n++) {
        const Net *net = eq->nets + n;
        for (int i = 0; i < net->argument_count; i++)
            add_finite(seen++, nodes[net->arguments[i]]);
        for (int i = 0; i < net->term_count; i++)
            add_finite(seen++, nodes[eq->terms[net->terms[i]].value]);
        for (int i = 0; i < eq->tape.count; i++)
            if (eq->tape.nodes[i].op == OP_NET && eq->tape.nodes[i].a == n)
                add_finite(seen + eq->tape.nodes[i].b, output_effect(model, i, nodes));
        seen += net->outputs;
    }
}

static void scale_nets(Model *model, const Moments *seen, double net_size) {
    Affine *unit = model->scaling.nets;
    for (int n = 0; n < model->equations.net_count; n++) {
        for (int i = 0; i < model->networks[n].features; i++, seen++)
            *unit++ = (Affine){seen->mean, scale_of(seen)};
        for (int i = 0; i < model->networks[n].outputs; i++, seen++) {
            double effect = hypot(seen->mean, moments_deviation(seen));
            *unit++ = (Affine){0, effect > 0 ? net_size / effect : 1};
        }
    }
}

bool model_scale(Model *model, const Series *series, const Profile *profile, double net_size,
                 Error *err) {
    Arena arena = {};
    Random random = {};
    double *nodes = NEW(&arena, double, model->equations.tape.count);
    Moments *seen = NEW(&arena, Moments, model->scaling.net_count);
    bool ok = arena_ok(&arena, err);
    if (ok) {
        scale_columns(model, profile);
        scale_started_states(model, series, &random, nodes);
        for (size_t i = 0; model->equations.net_count && i < SAMPLED_ROWS; i++) {
            evaluate_row(model, series, random_below(&random, series->rows), &random, nodes);
            sample_nets(model, nodes, seen);
        }
        scale_nets(model, seen, net_size);
    }
    arena_free(&arena);
    return ok;
}
