#include "estimate/projection.h"

/* With more rows than this, they cost as much as the path. */
constexpr size_t MOST_ROWS = 2000;
constexpr int ITERATIONS = 30;
constexpr double GAIN = 1e-3;
constexpr double MOST_FALL = 0.01; /* the factor, in one step */

struct Projection {
    Posterior *posterior;
    Scoring scoring;
    Directions directions;
    int *params;        /* (directions) */
    double *x, *slopes; /* their entries, and the slopes of their links */
    bool *predicts;     /* (params): a prediction reads it, and not only the noise */
    double others;      /* the cost of the other params' priors */
};

static const Param *param_of(const Projection *self, int direction) {
    return self->posterior->likelihood.estimation->params + self->params[direction];
}

static double projected_cost(void *subject, const double *x, Curvature *curvature) {
    Projection *self = subject;
    Posterior *posterior = self->posterior;
    int count = self->directions.count;
    const double *information = posterior->information;
    double *slopes = self->slopes;
    for (int a = 0; a < count; a++)
        posterior->values[self->params[a]] = param_value(param_of(self, a), x[a]);
    double cost =
        likelihood_of_record(&posterior->likelihood, posterior->values,
                             curvature ? self->directions : (Directions){}, posterior->information);
    for (int a = 0; curvature && a < count; a++) {
        slopes[a] = param_slope(param_of(self, a), x[a]);
        curvature->gradient[a] = slopes[a] * information[count * count + a];
        for (int b = 0; b <= a; b++)
            curvature->gram[a * count + b] = slopes[a] * information[a * count + b] * slopes[b];
    }
    posterior->prior_cost = self->others;
    for (int a = 0; a < count; a++)
        posterior->prior_cost += add_prior(param_of(self, a), x[a], a, curvature);
    cost += posterior->prior_cost;
    return isfinite(cost) ? cost : INFINITY;
}

/* Scoring is exact in one step for a scale, and for the square of a spread, so a positive param
 * moves in that power of itself. */
static void projected_move(void *subject, const double *x, const double *step, double *out) {
    const Projection *self = subject;
    for (int a = 0; a < self->directions.count; a++) {
        const Param *param = param_of(self, a);
        double change = (self->predicts[self->params[a]] ? 1 : 2) * step[a] *
                        param_slope(param, x[a]) / param_value(param, x[a]);
        bool bends = param->bounds.low >= 0 && change != 0;
        out[a] = move_param(param, x[a],
                            step[a] * (bends ? log1p(fmax(change, MOST_FALL - 1)) / change : 1));
    }
}

static bool may_slide(const Flow *flow) {
    for (int k = 0; k < flow->switch_count; k++)
        if (flow->switches[k].on_states && !flow->switches[k].corner) return true;
    return false;
}

Projection *projection_new(Arena *arena, Posterior *posterior) {
    Likelihood *likelihood = &posterior->likelihood;
    int p = likelihood->estimation->system->param_count, count = 0;
    int *columns = NEW(arena, int, p), *params = NEW(arena, int, p);
    Projection *self = NEW(arena, Projection, 1);
    /* A filter's path follows the noise, and along a slide the outputs are another regime's. */
    if (arena->failed || likelihood->filter || likelihood->estimation->base.model ||
        may_slide(&likelihood->rollout->flow))
        return nullptr;
    for (int i = 0; i < p; i++) {
        columns[i] = likelihood->rollout->flow.steers[i] ? NONE : count;
        if (columns[i] != NONE) params[count++] = i;
    }
    if (!count) return nullptr;
    ScoringProblem problem = {self, projected_cost, projected_move};
    *self = (Projection){posterior,
                         scoring_new(arena, problem, count, 0),
                         {count, columns},
                         params,
                         NEW(arena, double, count),
                         NEW(arena, double, count),
                         NEW(arena, bool, p)};
    const System *system = likelihood->estimation->system;
    for (int j = 0; j < system->output_count && !arena->failed; j++)
        arena->failed =
            !system_mark_leaves(system, system->outputs[j].value, OP_PARAM, self->predicts);
    scoring_set_blocks(&self->scoring, 0);
    size_t room = min_size(likelihood->series->rows, MOST_ROWS);
    likelihood->record =
        (PathRecord){NEW(arena, size_t, room), 0, room,
                     NEW(arena, double, room * likelihood->rollout->flow.evaluator.size)};
    return arena->failed ? nullptr : self;
}

double projection_refit(Projection *self, double *x, double cost) {
    Posterior *posterior = self->posterior;
    if (isinf(cost) || posterior->likelihood.record.count > posterior->likelihood.record.room)
        return cost;
    self->others = posterior->prior_cost;
    for (int a = 0; a < self->directions.count; a++) {
        self->x[a] = x[self->params[a]];
        self->others -= add_prior(param_of(self, a), self->x[a], a, nullptr);
        self->scoring.held[a] = posterior->scoring.held[self->params[a]];
    }
    posterior->likelihood.silent = true;
    scoring_minimise(&self->scoring, self->x, ITERATIONS, GAIN);
    posterior->likelihood.silent = false;
    for (int a = 0; a < self->directions.count; a++)
        x[self->params[a]] = self->x[a];
    likelihood_forget_residuals(&posterior->likelihood);
    return projected_cost(self, self->x, nullptr);
}
