#include "train/sketch.h"

#include "solve/field.h"

Sketch sketch_new(Arena *arena, const Model *model) {
    const Equations *eq = &model->equations;
    int width = eq->state_count + eq->input_count + 1;
    return (Sketch){eq->state_count, width,
                    NEW(arena, double, (eq->state_count + eq->output_count) * width)};
}

bool takes_a_sketch(const Model *model) {
    const Equations *eq = &model->equations;
    bool plain = eq->net_count == 1 && model->architecture.skip &&
                 !model->architecture.given_at_start &&
                 eq->nets->argument_count == eq->state_count + eq->input_count;
    for (int a = 0; plain && a < eq->nets->argument_count; a++) {
        Op op = eq->tape.nodes[eq->nets->arguments[a]].op;
        plain = op == OP_STATE || op == OP_INPUT;
    }
    for (int i = 0; plain && i < eq->state_count; i++)
        plain = eq->tape.nodes[eq->states[i].rate].op == OP_NET && eq->states[i].start == NO_NODE;
    return plain;
}

static void add_spare_states(Sketch *sketch, int first, double rate, Random *random) {
    for (int i = first; i < sketch->states; i++) {
        double *row = sketch->matrix + i * sketch->width;
        double decay = rate * exp(random_between(random, -1, 1));
        for (int k = 0; k + 1 < sketch->width; k++)
            if (k < first || k >= sketch->states)
                row[k] = decay * random_normal(random) / sqrt(sketch->width);
        row[i] = -decay;
    }
}

/* `jacobian` is that of `values`, by the point. */
static void standardise(Sketch *sketch, const Model *model, const Affine *states,
                        const double *values, const double *jacobian) {
    const Equations *eq = &model->equations;
    int n = eq->state_count;
    for (int r = 0; r < n + eq->output_count; r++, jacobian += point_rows(model)) {
        Affine unit = r < n ? (Affine){0, states[r].scale} : model->scaling.outputs[r - n];
        double *row = sketch->matrix + (r < n ? r : r - n + sketch->states) * sketch->width;
        for (int i = 0; i < n; i++)
            row[i] = jacobian[i] * states[i].scale / unit.scale;
        for (int i = 0; i < eq->input_count; i++)
            row[sketch->states + i] =
                jacobian[n + 1 + i] * model->scaling.inputs[i].scale / unit.scale;
        row[sketch->width - 1] = (values[r] - unit.shift) / unit.scale;
    }
}

bool sketch_from_member(Sketch *sketch, const Model *model, const Member *member, double rate,
                        Random *random, Error *err) {
    const Equations *eq = &model->equations;
    int n = eq->state_count, rows = n + eq->output_count;
    double point[MAX_POINT_ROWS] = {}, values[2 * MAX_STATES];
    Affine states[MAX_STATES];
    for (int i = 0; i < n; i++) {
        states[i] = eq->states[i].output != NONE ? model->scaling.states[i]
                                                 : (Affine){member->centre[i], member->spread[i]};
        point[i] = states[i].shift;
    }
    for (int i = 0; i < eq->input_count; i++)
        point[n + 1 + i] = model->scaling.inputs[i].shift;
    Arena arena = {};
    Field field;
    double *jacobian = NEW(&arena, double, (rows * point_rows(model)));
    bool ok = field_init(&field, &arena, model, member->theta, err);
    if (ok) {
        field_evaluate(&field, point, values, rows);
        field_jacobian(&field, jacobian, rows);
        standardise(sketch, model, states, values, jacobian);
        add_spare_states(sketch, n, rate, random);
    }
    arena_free(&arena);
    return ok;
}

/* The net's output that a node is, or adds to a number; or NONE. */
static int net_output_in(const Tape *tape, int index) {
    const Node *node = tape->nodes + index;
    if (node->op == OP_ADD) node = tape->nodes + max_int(node->a, node->b);
    return node->op == OP_NET ? node->b : NONE;
}

/* The net reads (x - shift) / scale by units of its own, which are near the sketch's. */
static void write_output(const Sketch *sketch, const double *row, const Model *model, int output,
                         double scale, double *theta) {
    const Equations *eq = &model->equations;
    const Network *network = model->networks;
    const Layer *layer = network->layers + network->layer_count - 1;
    double *weights = theta + layer->weights + output, bias = row[sketch->width - 1];
    double gain = scale / model->scaling.nets[network->features + output].scale;
    for (int a = 0; a < eq->nets->argument_count; a++) {
        const Node *node = eq->tape.nodes + eq->nets->arguments[a];
        bool state = node->op == OP_STATE;
        Affine ours = (state ? model->scaling.states : model->scaling.inputs)[node->a];
        Affine nets = model->scaling.nets[a];
        double slope = row[state ? node->a : sketch->states + node->a] / ours.scale;
        weights[(layer->inputs - layer->joined_count + a) * layer->outputs] =
            gain * slope * nets.scale;
        bias += slope * (nets.shift - ours.shift);
    }
    weights[layer->inputs * layer->outputs] = gain * bias;
}

void sketch_into_weights(const Sketch *sketch, const Model *model, double *theta) {
    const Equations *eq = &model->equations;
    int n = eq->state_count;
    for (int r = 0; r < n + eq->output_count; r++) {
        int output =
            net_output_in(&eq->tape, r < n ? eq->states[r].rate : eq->outputs[r - n].value);
        double scale = (r < n ? model->scaling.states[r] : model->scaling.outputs[r - n]).scale;
        if (output != NONE)
            write_output(sketch, sketch->matrix + r * sketch->width, model, output, scale, theta);
    }
}
