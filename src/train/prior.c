#include "train/prior.h"

/* Params are all but free: this only keeps one that the data ignore from drifting. */
constexpr double PARAM_PRECISION = 1e-6;
constexpr double DIRECT_PRECISION = 0.05;

StartPrior start_prior(const Model *model, const Member *member, double looseness) {
    StartPrior prior = {.centre = {}};
    for (int i = 0; i < model->equations.state_count; i++) {
        const State *state = model->equations.states + i;
        prior.centre[i] = member->centre[i];
        prior.scale[i] = member->spread[i];
        prior.precision[i] =
            1 / square(member->spread[i] * (state->kind == STATE_PER_RUN ? 1 : looseness));
        prior.bounds[i] = state->bounds;
    }
    return prior;
}

/* sqrt(width) |w| has the gradient of the quadratic penalty |w|^2 / (2 rms(w)). */
static void penalise_groups(const Model *model, const Net *net, const Layer *layer,
                            const double *theta, double *precisions) {
    size_t width = (size_t)layer->outputs;
    for (int i = 0; i < layer->joined_count; i++) {
        int term = layer->joined[i] - net->argument_count;
        if (term < 0 || model->equations.terms[net->terms[term]].layer != LAYER_ALL) continue;
        size_t at = layer->weights + (layer->inputs - layer->joined_count + i) * width;
        double rms = sqrt(dot(theta + at, theta + at, width) / (double)width);
        fill(precisions + at, width, precisions[at] / (rms + 1e-4));
    }
}

/* The direct path should take all that it can, and leave the hidden layers the least: a straight
 * line and a known term carry further beyond the data. A polynomial's terms are not known ones. */
static void free_direct_path(const Net *net, const Network *network, double *precisions) {
    const Layer *layer = network->layers + network->layer_count - 1;
    int first = layer->inputs - layer->joined_count;
    for (int i = 0; i <= layer->joined_count; i++) {
        bool polynomial =
            !first && i < layer->joined_count && layer->joined[i] >= net->argument_count;
        double *row = precisions + layer->weights + (first + i) * layer->outputs;
        if (!polynomial) fill(row, (size_t)layer->outputs, DIRECT_PRECISION);
    }
}

void field_precisions(const Model *model, const double *theta, double penalty, double *precisions) {
    const Equations *eq = &model->equations;
    fill(precisions, (size_t)model->params_at, penalty);
    fill(precisions + model->params_at, (size_t)eq->param_count, PARAM_PRECISION);
    for (int n = 0; n < eq->net_count; n++) {
        free_direct_path(eq->nets + n, model->networks + n, precisions);
        for (int l = 0; l < model->networks[n].layer_count; l++)
            penalise_groups(model, eq->nets + n, model->networks[n].layers + l, theta, precisions);
    }
}
