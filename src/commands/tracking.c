#include "commands/tracking.h"

#include "base/special.h"
#include "estimate/disturbances.h"
#include "estimate/sample.h"
#include "infer/bands.h"
#include "infer/estimates.h"
#include "infer/widening.h"

/* A few numbers need few rows, but from all over the record. They are judged on more. */
constexpr size_t WINDOW = 400;
constexpr size_t FITTED_ROWS = 1200;
constexpr size_t JUDGED_ROWS = 2400;
constexpr double FEWEST_PREDICTIONS = 3;
constexpr double LEAST_CORRELATION = 1.5;
/* Of a column's scale. A model that errs by less needs no filter. */
constexpr double NEGLIGIBLE = 1e-4;

typedef struct {
    Arena *arena;
    const Problem *problem;
    Model *model;
    Trials trials;
    AheadScore *scores; /* (AHEAD_KNOTS, outputs) */
    Error *err;
} Tuning;

static bool errs(const Model *model) {
    for (int j = 0; j < model->system.output_count; j++)
        if (model->members[model->best].noise[j] > NEGLIGIBLE * model->scaling.outputs[j].scale)
            return true;
    return false;
}

static bool may_be_disturbed(const Problem *problem, const Model *model) {
    System chosen = model->system;
    chosen.outputs = problem->system->outputs;
    return model->members[model->best].facts->correlation > LEAST_CORRELATION &&
           may_choose_disturbances(&chosen);
}

static Spans windows_of(const Tuning *self, const Estimation *given, size_t rows) {
    if (is_anchored(self->problem))
        return sample_rows(self->arena, given, (double)rows, false).spans;
    Spans runs = spans_of_runs(self->arena, given->series);
    if (given->series->rows <= rows) return runs;
    Spans tiles = spans_tile(self->arena, runs, WINDOW);
    return spans_sample(self->arena, tiles, ceil_div(rows * tiles.count, given->series->rows));
}

/* The model's system, without the noise that was chosen for its free runs. */
static System as_stated(Arena *arena, const Problem *problem, const Model *model) {
    System system = system_draft(arena, &model->system);
    for (int j = 0; j < system.output_count; j++)
        if (!problem->system->outputs[find_output(problem->system, system.outputs[j].name)]
                 .noise.law)
            system.outputs[j].noise.law = nullptr;
    return system;
}

[[nodiscard]] static bool adopt(Tuning *self, const Variant *variant, Arena *arena) {
    Model *model = self->model;
    System *tracked = NEW(arena, System, 1);
    bool *in_noise = NEW(self->arena, bool, model->system.param_count);
    if (!tracked || !in_noise || !system_mark_noise_params(&model->system, in_noise))
        return fail_memory(self->err);
    *tracked = as_stated(arena, self->problem, model);
    scatter_state(&variant->scatter, tracked);
    for (int i = 0; i < model->system.param_count; i++)
        for (Member *member = model->members;
             in_noise[i] && member != model->members + model->member_count; member++)
            member->theta[model->params_at + i] =
                param_free(model->system.params + i,
                           estimate_value(&variant->estimation, &variant->estimate, i));
    return system_complete(tracked, self->err) && (model->tracked = tracked);
}

/* Of the model as it stands. */
[[nodiscard]] static bool score(const Tuning *self, AheadScore *scores) {
    const Problem *problem = self->problem;
    for (int k = 0; k < AHEAD_KNOTS; k++)
        if (!arena_ok(self->arena, self->err) ||
            !score_ahead(self->model, problem->series, self->trials, knot_rows(k),
                         &problem->executor, scores + k * problem->series->outputs, self->err))
            return false;
    return true;
}

/* Pruning often leaves a contender that has been seen before. */
static bool is_new(const Contenders *contenders, int index) {
    const Variant *own = contenders->all[index];
    if (!own || isinf(own->estimate.cost)) return false;
    for (Variant *const *other = contenders->all; *other != own; other++)
        if (*other && fabs(variant_criterion(*other) - variant_criterion(own)) < 1) return false;
    return true;
}

/* One-step errors alone favour a filter that drives the states where the weights never were, so
 * contenders are compared by the logarithms of their errors at every horizon. */
[[nodiscard]] static bool compare(Tuning *self, const Contenders *contenders) {
    int count = AHEAD_KNOTS * self->problem->series->outputs;
    const Variant *best = nullptr;
    double least = INFINITY;
    bool ok = true;
    for (int v = 0; ok && v < MOST_CONTENDERS; v++) {
        const Variant *variant = contenders->all[v];
        if (!is_new(contenders, v)) continue;
        AheadScore *scores = NEW(self->arena, AheadScore, count);
        Moments logs = {};
        ok = adopt(self, variant, self->arena) && score(self, scores);
        for (int at = 0; ok && at < count; at++)
            moments_add(&logs, log(scores[at].rmse));
        if (logs.mean < least) least = logs.mean, best = variant, self->scores = scores;
    }
    self->model->tracked = nullptr;
    return ok && (!best || adopt(self, best, &self->model->arena));
}

/* A filter that had to find its own starts would take that struggle for a disturbance. */
[[nodiscard]] static bool find_starts(Tuning *self, Estimation *given) {
    Spans windows = windows_of(self, given, FITTED_ROWS);
    size_t latents = (size_t)latent_count(given->system);
    double *states = NEW(self->arena, double, windows.count *latents);
    bool ok = arena_ok(self->arena, self->err);
    for (size_t w = 0; ok && w < windows.count; w++) {
        Span seen = windows.at[w];
        seen.end = min_size(seen.end, seen.begin + (size_t)self->model->starting.rows);
        ok = find_start(given->base, given->series, seen, self->problem->executor.monitor,
                        states + w * latents, self->err);
    }
    given->found = (FoundStarts){windows, states, found_doubt(given->base)};
    return ok;
}

[[nodiscard]] static bool choose(Tuning *self, Estimation *given) {
    const Problem *problem = self->problem;
    Contenders contenders;
    if (!find_starts(self, given)) return false;
    Estimate from = {given->found.windows, 1, NEW(self->arena, double, given->system->param_count)};
    if (!arena_ok(self->arena, self->err)) return false;
    for (int i = 0; i < given->system->param_count; i++)
        from.x[i] = param_free(given->params + i,
                               member_param(self->model, given->base.member, i, nullptr));
    return choose_disturbances(self->arena, given, &from,
                               (SearchSettings){&problem->executor, .robust = problem->robust},
                               &contenders, self->err) &&
           compare(self, &contenders);
}

/* How many times larger the errors of free runs were on held-out rows than on those of training. */
static double optimism(const Model *model) {
    Moments squares = {};
    for (int j = 0; j < model->system.output_count; j++)
        moments_add(&squares,
                    square(model->members[model->best].noise[j] / model->scaling.outputs[j].scale));
    return fmax(model->findings.score / sqrt(squares.mean), 1);
}

/* The weights have seen these rows. New ones will add to the share of a free run's error that is
 * left at this horizon. And few predictions tell a spread poorly, as in Student's law. */
static double needed_widening(const Model *model, int output, AheadScore score) {
    double left = fmin(score.rmse / model->members[model->best].noise[output], 1);
    return score.widening * sqrt(1 + (square(optimism(model)) - 1) * square(left)) *
           student_half_width(CALIBRATED_LEVEL, score.independent) /
           normal_half_width(CALIBRATED_LEVEL);
}

/* A horizon that the windows are too short for keeps the factor of the one before. */
[[nodiscard]] static bool calibrate(Tuning *self) {
    Model *model = self->model;
    int outputs = model->system.output_count;
    double *factors = NEW(&model->arena, double, outputs *AHEAD_KNOTS);
    if (!self->scores &&
        !score(self, self->scores = NEW(self->arena, AheadScore, outputs * AHEAD_KNOTS)))
        return false;
    if (!arena_ok(&model->arena, self->err)) return false;
    for (int at = 0; at < outputs * AHEAD_KNOTS; at++) {
        AheadScore own = self->scores[at % AHEAD_KNOTS * outputs + at / AHEAD_KNOTS];
        factors[at] = own.widening > 0 && own.independent >= FEWEST_PREDICTIONS
                          ? needed_widening(model, at / AHEAD_KNOTS, own)
                      : at % AHEAD_KNOTS ? factors[at - 1]
                                         : 1;
    }
    model->calibration.widenings = factors;
    return true;
}

[[nodiscard]] static bool tune(Tuning *self) {
    const Problem *problem = self->problem;
    const Model *model = self->model;
    System system = as_stated(self->arena, problem, model);
    Estimation given = {&system, problem->series, problem->summary, .holding = HOLD_DYNAMICS,
                        ensemble_member(model, model->best)};
    if (!system_complete(&system, self->err) || !estimation_init(&given, self->arena, self->err))
        return false;
    Spans windows = windows_of(self, &given, JUDGED_ROWS);
    for (const Span *span = windows.at; span != windows.at + windows.count; span++)
        trials_add(self->arena, &self->trials, *span,
                   span->begin +
                       min_size((size_t)model->starting.warmup, ceil_div(span_rows(*span), 2)));
    return ((!system.disturbance_count && !may_be_disturbed(problem, model)) ||
            choose(self, &given)) &&
           calibrate(self);
}

bool fit_tracking(const Problem *problem, Model *model, Error *err) {
    Arena arena = {};
    bool ok = (!model->system.disturbance_count && !errs(model)) ||
              tune(&(Tuning){&arena, problem, model, .err = err});
    arena_free(&arena);
    return ok;
}
