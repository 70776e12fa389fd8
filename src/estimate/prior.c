#include "estimate/prior.h"
#include "system/expand.h"

constexpr double DIRECT_PRECISION = 0.05;
constexpr double GAIN_PRECISION = 1;

LocalPrior start_prior_new(Arena *arena, const Trajectory *trajectory) {
    int count = trajectory->objective.locals;
    return (LocalPrior){NEW(arena, double, count), NEW(arena, double, count),
                        NEW(arena, double, count), NEW(arena, Bounds, count)};
}

void start_prior_set(LocalPrior *prior, const Trajectory *trajectory, double looseness) {
    const System *system = &trajectory->model->system;
    for (int l = 0; l < trajectory->objective.locals; l++) {
        int i = trajectory->estimated[l];
        prior->centre[l] = trajectory->member->centre[i];
        prior->scale[l] = trajectory->member->spread[i];
        prior->precision[l] =
            1 / square(prior->scale[l] * (i < system->state_count ? looseness : 1));
        prior->bounds[l] = latent_bounds(system, i);
    }
}

/* sqrt(width) |w| has the gradient of the quadratic penalty |w|^2 / (2 rms(w)). */
static void penalise_groups(const Model *model, const Net *net, const Layer *layer,
                            const double *theta, double *precisions) {
    size_t width = (size_t)layer->outputs;
    for (int i = 0; i < layer->joined_count; i++) {
        int term = layer->joined[i] - net->argument_count;
        if (term < 0 || model->system.terms[net->terms[term]].layer != LAYER_ALL) continue;
        size_t at = layer->weights + (layer->inputs - layer->joined_count + i) * width;
        double rms = sqrt(dot(theta + at, theta + at, width) / (double)width);
        fill(precisions + at, width, precisions[at] / (rms + 1e-4));
    }
}

/* The direct path should take all that it can, and leave the hidden layers the least: a straight
 * line and a known term carry further beyond the data. A polynomial's terms are not known ones,
 * and a weight that has an anchor keeps its prior. */
static void free_direct_path(const Net *net, const Network *network, const double *anchors,
                             double *precisions) {
    const Layer *layer = network->layers + network->layer_count - 1;
    int first = layer->inputs - layer->joined_count;
    for (int i = 0; i <= layer->joined_count; i++) {
        bool polynomial =
            !first && i < layer->joined_count && layer->joined[i] >= net->argument_count;
        for (int o = 0, at = layer->weights + (first + i) * layer->outputs;
             !polynomial && o < layer->outputs; o++, at++)
            if (anchors[at] == 0) precisions[at] = DIRECT_PRECISION;
    }
}

/* The normal law in the param's entry of theta that has its prior's slope and curvature here. */
static void approximate_prior(const Param *param, double entry, double *precision, double *centre) {
    double link = param_slope(param, entry);
    PriorCost prior =
        param->prior.law ? param->prior.law->cost(param_value(param, entry), param->prior.arguments)
                         : (PriorCost){};
    double offset = prior.slope / (prior.curvature * link);
    *precision = isfinite(offset) ? prior.curvature * square(link) : 0;
    *centre = isfinite(offset) ? entry - offset : entry;
}

/* Weights get `penalty`. Those of a term that is offered to all layers get a group penalty, which
 * at these weights acts like this precision, and which drives an unhelpful layer's weights to zero.
 */
static void field_precisions(const void *subject, const double *theta, double penalty,
                             double *precisions, double *centres) {
    const Model *model = subject;
    const System *system = &model->system;
    fill(precisions, (size_t)model->params_at, penalty);
    fill(precisions + model->gains_at, (size_t)(model->field_size - model->gains_at),
         GAIN_PRECISION);
    for (int i = model->params_at; i < model->gains_at; i++)
        approximate_prior(system->params + i - model->params_at, theta[i], precisions + i,
                          centres + i);
    for (int n = 0; n < system->net_count; n++) {
        free_direct_path(system->nets + n, model->networks + n, centres, precisions);
        for (int l = 0; l < model->networks[n].layer_count; l++)
            penalise_groups(model, system->nets + n, model->networks[n].layers + l, theta,
                            precisions);
    }
}

LmProblem field_problem(const Model *model, const Member *member, Objective *objective,
                        double penalty) {
    return (LmProblem){.objective = objective,
                       .weights = model->params_at,
                       .precisions = field_precisions,
                       .subject = model,
                       .anchors = member->anchors,
                       .penalty = penalty};
}
