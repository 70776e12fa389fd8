#include "estimate/state_space.h"

#include "integrate/field.h"

StateSpace state_space_new(Arena *arena, const Model *model) {
    const System *system = &model->system;
    int width = system->state_count + system->input_count + 1;
    return (StateSpace){system->state_count, width,
                        NEW(arena, double, (system->state_count + system->output_count) * width)};
}

bool takes_a_state_space(const Model *model) {
    const System *system = &model->system;
    bool plain = system->net_count == 1 && model->architecture.skip &&
                 !model_has_first_only(model) && !system->effect_count &&
                 system_is_continuous(system) &&
                 system->nets->argument_count == system->state_count + system->input_count;
    for (int a = 0; plain && a < system->nets->argument_count; a++) {
        Op op = system_node(system, system->nets->arguments[a])->op;
        plain = op == OP_STATE || op == OP_INPUT;
    }
    for (int i = 0; plain && i < system->state_count; i++)
        plain = system_node(system, system->states[i].rate)->op == OP_NET &&
                system->states[i].start == NO_NODE;
    return plain;
}

static void add_spare_states(StateSpace *linear, int first, double rate, Random *random) {
    for (int i = first; i < linear->states; i++) {
        double *row = linear->matrix + i * linear->width;
        double decay = rate * exp(random_between(random, -1, 1));
        for (int k = 0; k + 1 < linear->width; k++)
            if (k < first || k >= linear->states)
                row[k] = decay * random_normal(random) / sqrt(linear->width);
        row[i] = -decay;
    }
}

/* `jacobian` is that of `values`, by the point. */
static void standardise(StateSpace *linear, const Model *model, const Affine *states,
                        const double *values, const double *jacobian) {
    const System *system = &model->system;
    int n = system->state_count;
    for (int r = 0; r < n + system->output_count; r++, jacobian += point_size(&model->system)) {
        Affine unit = r < n ? (Affine){0, states[r].scale} : model->scaling.outputs[r - n];
        double *row = linear->matrix + (r < n ? r : r - n + linear->states) * linear->width;
        for (int i = 0; i < n; i++)
            row[i] = jacobian[i] * states[i].scale / unit.scale;
        for (int i = 0; i < system->input_count; i++)
            row[linear->states + i] =
                jacobian[n + 1 + i] * model->scaling.inputs[i].scale / unit.scale;
        row[linear->width - 1] = (values[r] - unit.shift) / unit.scale;
    }
}

bool state_space_from_member(StateSpace *linear, const Model *model, const Member *member,
                             double rate, Random *random, Error *err) {
    const System *system = &model->system;
    int n = system->state_count, rows = n + system->output_count;
    double point[point_size(system)] = {};
    Affine states[n];
    for (int i = 0; i < n; i++) {
        states[i] = system->states[i].output != NONE
                        ? model->scaling.states[i]
                        : (Affine){member->centre[i], member->spread[i]};
        point[i] = states[i].shift;
    }
    for (int i = 0; i < system->input_count; i++)
        point[n + 1 + i] = model->scaling.inputs[i].shift;
    Arena arena = {};
    Field field;
    double *jacobian = NEW(&arena, double, (rows * point_size(&model->system)));
    bool ok = field_init(&field, &arena, model, member->theta, err);
    if (ok) {
        standardise(linear, model, states, field_linearise(&field, point, jacobian), jacobian);
        add_spare_states(linear, n, rate, random);
    }
    arena_free(&arena);
    return ok;
}

int net_output_in(const System *system, int index) {
    const Node *node = system_node(system, index);
    if (node->op == OP_ADD) node = system_node(system, max_int(node->a, node->b));
    return node->op == OP_NET ? system->calls[node->index].output : NONE;
}

/* The net reads (x - shift) / scale by units of its own, which are near the linear model's. */
static void write_output(const StateSpace *linear, const double *row, const Model *model,
                         int output, double scale, double *theta) {
    const System *system = &model->system;
    const Network *network = model->networks;
    const Layer *layer = network->layers + network->layer_count - 1;
    double *weights = theta + layer->weights + output, bias = row[linear->width - 1];
    double gain = scale / model->scaling.nets[network->features + output].scale;
    for (int a = 0; a < system->nets->argument_count; a++) {
        const Node *node = system_node(system, system->nets->arguments[a]);
        bool state = node->op == OP_STATE;
        Affine ours = (state ? model->scaling.states : model->scaling.inputs)[node->index];
        Affine nets = model->scaling.nets[a];
        double slope = row[state ? node->index : linear->states + node->index] / ours.scale;
        weights[(layer->inputs - layer->joined_count + a) * layer->outputs] =
            gain * slope * nets.scale;
        bias += slope * (nets.shift - ours.shift);
    }
    weights[layer->inputs * layer->outputs] = gain * bias;
}

void state_space_into_weights(const StateSpace *linear, const Model *model, double *theta) {
    const System *system = &model->system;
    int n = system->state_count;
    for (int r = 0; r < n + system->output_count; r++) {
        int output =
            net_output_in(system, r < n ? system->states[r].rate : system->outputs[r - n].value);
        double scale = (r < n ? model->scaling.states[r] : model->scaling.outputs[r - n]).scale;
        if (output != NONE)
            write_output(linear, linear->matrix + r * linear->width, model, output, scale, theta);
    }
}
