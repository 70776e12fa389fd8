#include "train/train.h"

/* A quiet output layer makes a field that is calm enough to integrate from the first step. */
static const double OUTPUT_GAIN = 0.1;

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

void member_initialise(const Lesson *lesson, Member *member, Random *random) {
    const Model *model = lesson->model;
    const Equations *eq = &model->equations;
    double gain = lesson->schedule.glorot ? 1 : OUTPUT_GAIN;
    fill(member->theta, (size_t)model->theta_size, 0);
    for (int n = 0; n < eq->net_count; n++)
        draw_network(model->networks + n, gain, random, member->theta);
    draw_network(&model->encoder, gain, random, member->theta);
    for (int i = 0; i < eq->param_count && lesson->schedule.jitter > 0; i++)
        member->theta[model->params_at + i] = lesson->schedule.jitter * random_normal(random);

    for (int i = 0; i < eq->state_count; i++) {
        int output = eq->states[i].output;
        const OutputProfile *columns = lesson->profile->outputs;
        member->centre[i] =
            output != NONE ? columns[output].values.mean : model->scaling.states[i].shift;
        member->spread[i] = output != NONE ? columns[output].scale : model->scaling.states[i].scale;
    }
    for (int j = 0; j < eq->output_count; j++)
        member->noise[j] = lesson->profile->outputs[j].noise;
    *member->facts = (MemberFacts){
        .step = lesson->schedule.step, .train_loss = NAN, .validation_loss = NAN, .correlation = 1};
}
