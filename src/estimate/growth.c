#include "estimate/growth.h"

#include "estimate/state_space.h"

#include <string.h>

/* The weights of a layer's last inputs, the net's arguments, and then its bias. Into `to` at
 * `stride`, times `gain`. Each net standardises its arguments by units of its own. */
static void copy_argument_weights(Fitted from, const Model *model, const double *weights,
                                  int old_stride, double *to, int stride, double gain) {
    int old_states = from.model->system.state_count, added = model->system.state_count - old_states;
    int arguments = from.model->system.nets->argument_count;
    double *bias = to + (arguments + added) * stride;
    *bias = gain * weights[arguments * old_stride];
    for (int a = 0; a < arguments + added; a++)
        to[a * stride] = 0;
    for (int a = 0; a < arguments; a++) {
        int place = a < old_states ? a : a + added;
        Affine old = from.model->scaling.nets[a], unit = model->scaling.nets[place];
        double slope = gain * weights[a * old_stride] / old.scale;
        to[place * stride] = slope * unit.scale;
        *bias += slope * (unit.shift - old.shift);
    }
}

static void copy_output(Fitted from, const double *old_theta, int old_output, const Model *model,
                        int output, double *theta) {
    const Layer *old = from.model->networks->layers + 1, *layer = model->networks->layers + 1;
    const double *weights = old_theta + old->weights + old_output;
    double *to = theta + layer->weights + output;
    double gain = from.model->scaling.nets[from.model->networks->features + old_output].scale /
                  model->scaling.nets[model->networks->features + output].scale;
    int old_units = old->inputs - old->joined_count, units = layer->inputs - layer->joined_count;
    for (int unit = 0; unit < old_units; unit++)
        to[unit * layer->outputs] = gain * weights[unit * old->outputs];
    copy_argument_weights(from, model, weights + old_units * old->outputs, old->outputs,
                          to + units * layer->outputs, layer->outputs, gain);
}

void member_grow(Fitted from, const Model *model, Member *to) {
    const System *before = &from.model->system, *system = &model->system;
    const Layer *old = from.model->networks->layers, *layer = model->networks->layers;
    for (int unit = 0; unit < old->outputs; unit++) {
        copy_argument_weights(from, model, from.member->theta + old->weights + unit, old->outputs,
                              to->theta + layer->weights + unit, layer->outputs, 1);
        copy_argument_weights(from, model, from.member->anchors + old->weights + unit, old->outputs,
                              to->anchors + layer->weights + unit, layer->outputs, 1);
    }
    for (int r = 0; r < before->state_count + before->output_count; r++) {
        int j = r - before->state_count,
            output =
                net_output_in(before, j < 0 ? before->states[r].rate : before->outputs[j].value);
        if (output == NONE) continue;
        int place =
            net_output_in(system, j < 0 ? system->states[r].rate : system->outputs[j].value);
        copy_output(from, from.member->theta, output, model, place, to->theta);
        copy_output(from, from.member->anchors, output, model, place, to->anchors);
    }
    memcpy(to->centre, from.member->centre, before->state_count * sizeof(double));
    memcpy(to->spread, from.member->spread, before->state_count * sizeof(double));
    memcpy(to->noise, from.member->noise, before->output_count * sizeof(double));
}
