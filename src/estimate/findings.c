#include "estimate/findings.h"

#include "base/linear.h"
#include "integrate/start.h"
#include "optimize/regression.h"

#include <string.h>

constexpr int ENCODER_SAMPLES = 4000;
constexpr int SHARE_SAMPLES = 1000;

/* A param that the data ignore has this standard error. One that they cannot tell from others has
 * what rounding leaves. */
constexpr double UNDETERMINED = 1e6;
constexpr double ROUNDING = 1e-13;

static const AdamSettings ENCODER_ADAM = {.steps = 2000, .batch = 64, .rate = 0.01, .anneal = true};

/* Start programs' inputs at rows along the path. With `encoded` they are followed by the path's
 * states as targets; otherwise the states are the path's own. */
static Samples sample_path(const Shooting *shooting, size_t wanted, bool encoded) {
    const Model *model = shooting->training->model;
    Spans windows = shooting->whole->windows;
    size_t n = (size_t)latent_count(&model->system), stride = spans_rows(windows) / wanted | 1;
    size_t margin = encoded ? (size_t)model->architecture.encoder_rows - 1 : 0, seen = 0;
    Samples samples = {.width = (encoded ? encoded_start_rows(model) : point_size(&model->system)) +
                                (int)n};
    samples.at = NEW(&shooting->tracker->job->arena, double,
                     (spans_rows(windows) / stride + 1) * samples.width);
    for (size_t w = 0; samples.at && w < windows.count; w++)
        for (Span rest = windows.at[w]; rest.begin < rest.end; rest.begin++) {
            bool first = rest.begin == windows.at[w].begin;
            if ((!first && span_rows(rest) <= margin) || seen++ % stride) continue;
            const double *state = shooting->path + rest.begin * n;
            double *sample = samples.at + samples.count++ * samples.width;
            start_inputs(model, shooting->training->series, rest, encoded ? nullptr : state,
                         shooting->member->centre, sample, 1);
            sample[point_size(&model->system)] = 0;
            if (encoded) memcpy(sample + samples.width - n, state, n * sizeof *state);
        }
    return samples;
}

bool refit_encoder(const Shooting *shooting, const Kernels *kernels, Random *random) {
    const Model *model = shooting->training->model;
    Tracker tracker = *shooting->tracker;
    Arena *arena = &tracker.job->arena;
    size_t size = (size_t)model->theta_size, field = (size_t)model->field_size;
    Samples samples = sample_path(shooting, ENCODER_SAMPLES, true);
    Objective *objective =
        regression_new(arena, kernels, compile_start_errors(arena, model), samples, 0);
    double *theta = CLONE(arena, double, shooting->member->theta, size);
    Items items = {all_items(arena, samples.count), samples.count};
    tracker.record = nullptr;
    if (!arena_ok(arena, tracker.job->err) ||
        !adam_train(objective, theta, size, items, (Items){}, ENCODER_ADAM, random, &tracker))
        return false;
    memcpy(shooting->member->theta + field, theta + field, (size - field) * sizeof *theta);
    return true;
}

/* The covariance is v (J'J)^-1. */
bool find_param_errors(Shooting *shooting) {
    const Model *model = shooting->training->model;
    Linearised *wanted = shooting->training->linearised;
    Job *job = shooting->tracker->job;
    size_t size = (size_t)model->field_size;
    double *gram = wanted ? wanted->gram : NEW(&job->arena, double, (size * size));
    double *gradient = wanted ? wanted->gradient : NEW(&job->arena, double, size);
    if (!arena_ok(&job->arena, job->err)) return false;
    memcpy(shooting->problem.unknowns, shooting->member->theta, size * sizeof(double));
    Misfit misfit = shooting->misfit;
    bool found = lm_linearise(&shooting->problem, &job->arena, misfit, gram, gradient);
    if (wanted)
        *wanted = (Linearised){gram, gradient, found ? misfit.loss.squares : INFINITY,
                               misfit.loss.cells, misfit.variance};
    for (size_t i = (size_t)model->params_at; !wanted && i < size; i++)
        gram[i * size + i] =
            fmax(gram[i * size + i] * (1 + ROUNDING), misfit.variance / square(UNDETERMINED));
    if (!wanted && found && cholesky(gram, (int)size)) {
        invert_factored(gram, (int)size);
        for (size_t i = (size_t)model->params_at; i < (size_t)model->gains_at; i++)
            shooting->member->param_error[i - model->params_at] =
                sqrt(misfit.variance * gram[i * size + i]);
    }
    return arena_ok(&job->arena, job->err);
}

bool find_net_shares(const Shooting *shooting) {
    const Model *model = shooting->training->model;
    Job *job = shooting->tracker->job;
    int n = latent_count(&model->system);
    Samples samples = sample_path(shooting, SHARE_SAMPLES, false);
    Objective *rates = regression_new(&job->arena, model->kernels.f64,
                                      compile_rate_errors(&job->arena, model), samples, 0);
    double *silenced = CLONE(&job->arena, double, shooting->member->theta, model->theta_size);
    if (!arena_ok(&job->arena, job->err)) return false;
    fill(silenced, (size_t)model->params_at, 0);
    Moments whole[n] = {}, learned[n] = {};
    Row full[n];
    uint32_t items[MAX_LANES];
    for (size_t first = 0; first < samples.count; first += (size_t)rates->kernels->lanes) {
        Group group = group_from(rates, first, shooting->member->theta, nullptr, items);
        memcpy(full, rates->first(rates, group, PASS_VALUES), n * sizeof(Row));
        group.theta = silenced;
        const Row *known = rates->first(rates, group, PASS_VALUES);
        for (int i = 0; i < n; i++)
            for (int lane = 0; lane < group.lanes; lane++) {
                moments_add(whole + i, lane_value(full + i, lane));
                moments_add(learned + i, lane_value(full + i, lane) - lane_value(known + i, lane));
            }
    }
    for (int i = 0; i < n; i++)
        shooting->member->net_shares[i] =
            learned[i].squares > 0 ? fmin(learned[i].squares / whole[i].squares, 1) : 0;
    return true;
}
