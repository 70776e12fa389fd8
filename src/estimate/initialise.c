/* Where a member's training sets out from. */
#include "estimate/growth.h"
#include "estimate/subspace.h"
#include "estimate/train.h"

/* A quiet output layer makes a field that is calm enough to integrate from the first step. */
constexpr double OUTPUT_GAIN = 0.1;
/* Anchors put each unit's bend somewhere within the standardised data. */
constexpr double ANCHOR_GAIN = 1.5;
constexpr double ANCHOR_REACH = 2;
constexpr int SAMPLES_PER_TIME_SCALE = 4;

/* Glorot and Bengio's uniform weights, with zero biases. */
static void draw_network(const Network *network, double output_gain, Random *random,
                         double *theta) {
    for (int l = 0; l < network->layer_count; l++) {
        const Layer *layer = network->layers + l;
        double limit = sqrt(6. / (layer->inputs + layer->outputs));
        if (l == network->layer_count - 1) limit *= output_gain;
        for (int i = 0; i < layer->inputs * layer->outputs; i++)
            theta[layer->weights + i] = random_between(random, -limit, limit);
    }
}

static void draw_anchors(const Network *network, Random *random, double *theta) {
    for (int l = 0; l + 1 < network->layer_count; l++) {
        const Layer *layer = network->layers + l;
        double *weight = theta + layer->weights;
        for (int i = 0; i < layer->inputs * layer->outputs; i++)
            *weight++ = ANCHOR_GAIN * random_normal(random) / sqrt(layer->inputs);
        for (int o = 0; o < layer->outputs; o++)
            *weight++ = random_between(random, -ANCHOR_REACH, ANCHOR_REACH);
    }
}

void member_initialise(const Training *training, Member *member, Random *random) {
    const Model *model = training->model;
    const System *system = &model->system;
    double gain = training->schedule.glorot ? 1 : OUTPUT_GAIN;
    *member->facts = (MemberFacts){.stepping = training->schedule.stepping,
                                   .train_loss = NAN,
                                   .validation_loss = NAN,
                                   .correlation = 1,
                                   .start_variance = 1};
    fill(member->theta, (size_t)model->theta_size, 0);
    for (int n = 0; n < system->net_count; n++)
        draw_network(model->networks + n, gain, random, member->theta);
    draw_network(model_encoder(model), gain, random, member->theta);
    for (int i = 0; i < system->param_count && training->schedule.jitter > 0; i++)
        member->theta[model->params_at + i] = training->schedule.jitter * random_normal(random);
    fill(member->anchors, (size_t)model->params_at, 0);
    if (training->schedule.initialisation != INITIAL_RANDOM) {
        for (int n = 0; n < system->net_count; n++)
            draw_anchors(model->networks + n, random, member->anchors);
        memcpy(member->theta, member->anchors, model->params_at * sizeof(double));
    }

    for (int i = 0; i < latent_count(system); i++) {
        int output = latent_output(system, i);
        const OutputSummary *columns = training->summary->outputs;
        member->centre[i] =
            output != NONE ? columns[output].values.mean : model->scaling.states[i].shift;
        member->spread[i] = output != NONE ? columns[output].scale : model->scaling.states[i].scale;
    }
    for (int j = 0; j < system->output_count; j++)
        member->noise[j] = training->summary->outputs[j].noise;
}

bool member_linear_start(const Training *training, Member *member, Random *random, Job *job) {
    const Summary *summary = training->summary;
    StateSpace linear = state_space_new(&job->arena, training->model);
    double rows = floor(summary->time_scale / summary->step / SAMPLES_PER_TIME_SCALE);
    if (!arena_ok(&job->arena, job->err)) return false;
    if (training->parent &&
        !state_space_from_member(&linear, training->parent_model, training->parent,
                                 1 / summary->time_scale, random, job->err))
        return false;
    if (training->parent)
        member->facts->stepping.step =
            fmin(member->facts->stepping.step, training->parent->facts->stepping.step);
    if (training->schedule.initialisation == INITIAL_SUBSPACE &&
        !state_space_from_data(&linear, training->model, training->series, training->spans,
                               clamp(rows, 1, 8) * summary->step, job->err))
        return false;
    state_space_into_weights(&linear, training->model, member->theta);
    /* A driven network is drawn back to its linear parent, which is stable, wherever the data let
     * it. */
    if (training->parent && training->model->architecture.layers.depth && training->series->inputs)
        state_space_into_weights(&linear, training->model, member->anchors);
    if (training->parent && training->parent_model->architecture.layers.depth)
        member_grow((Fitted){training->parent_model, training->parent}, training->model, member);

    return true;
}
