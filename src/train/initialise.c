/* Where a member's training sets out from. */
#include "train/subspace.h"
#include "train/train.h"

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

void member_initialise(const Lesson *lesson, Member *member, Random *random) {
    const Model *model = lesson->model;
    const Equations *eq = &model->equations;
    double gain = lesson->schedule.glorot ? 1 : OUTPUT_GAIN;
    *member->facts = (MemberFacts){.step = lesson->schedule.step,
                                   .train_loss = NAN,
                                   .validation_loss = NAN,
                                   .correlation = 1,
                                   .start_variance = 1};
    fill(member->theta, (size_t)model->theta_size, 0);
    for (int n = 0; n < eq->net_count; n++)
        draw_network(model->networks + n, gain, random, member->theta);
    draw_network(&model->encoder, gain, random, member->theta);
    for (int i = 0; i < eq->param_count && lesson->schedule.jitter > 0; i++)
        member->theta[model->params_at + i] = lesson->schedule.jitter * random_normal(random);
    fill(member->anchors, (size_t)model->params_at, 0);
    if (lesson->schedule.outset != OUTSET_RANDOM) {
        for (int n = 0; n < eq->net_count; n++)
            draw_anchors(model->networks + n, random, member->anchors);
        memcpy(member->theta, member->anchors, model->params_at * sizeof(double));
    }

    for (int i = 0; i < eq->state_count; i++) {
        int output = eq->states[i].output;
        const OutputProfile *columns = lesson->profile->outputs;
        member->centre[i] =
            output != NONE ? columns[output].values.mean : model->scaling.states[i].shift;
        member->spread[i] = output != NONE ? columns[output].scale : model->scaling.states[i].scale;
    }
    for (int j = 0; j < eq->output_count; j++)
        member->noise[j] = lesson->profile->outputs[j].noise;
}

bool member_sketch(const Lesson *lesson, Member *member, Random *random, Job *job) {
    const Profile *profile = lesson->profile;
    Sketch sketch = sketch_new(&job->arena, lesson->model);
    double rows = floor(profile->time_scale / profile->step / SAMPLES_PER_TIME_SCALE);
    if (!arena_ok(&job->arena, job->err)) return false;
    if (lesson->parent && !sketch_from_member(&sketch, lesson->parent_model, lesson->parent,
                                              1 / profile->time_scale, random, job->err))
        return false;
    if (lesson->parent)
        member->facts->step = fmin(member->facts->step, lesson->parent->facts->step);
    if (lesson->schedule.outset == OUTSET_SUBSPACE &&
        !sketch_from_data(&sketch, lesson->model, lesson->series, lesson->spans,
                          clamp(rows, 1, 8) * profile->step, job->err))
        return false;
    sketch_into_weights(&sketch, lesson->model, member->theta);

    return true;
}
