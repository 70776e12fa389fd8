#include "commands/estimated_model.h"

#include "select/candidate.h"
#include "select/score.h"

#include <string.h>

/* Where the equations explain the data, a forecast's start may look back this many rows. */
constexpr size_t LONGEST_LOOK_BACK = 500;
constexpr int LONGEST_FILTERED = 20000;
/* Of a state's size. */
constexpr double LEAST_SPREAD = 0.1;

static System fitted_system(Arena *arena, const Estimated *self, const Scatter *scatter) {
    const Maximum *maximum = &self->maximum;
    System system = system_draft(arena, self->problem->system);
    for (int i = 0; i < system.param_count; i++) {
        system.params[i].initial = estimate_value(maximum->estimation, &maximum->estimate, i);
        system.params[i].guessed = true;
    }
    scatter_state(scatter ? scatter : &maximum->scatter, &system);
    return system;
}

/* An effect, or its spread, as the model's own link has it. */
static double effect_unit(const Model *model, int param) {
    const Param *own = model->system.params + param;
    return is_bounded(own->bounds) ? 1 : param_slope(own, 0);
}

static void describe_latents(const Estimated *self, const Model *model, Member *member) {
    const System *system = &model->system;
    const Estimate *estimate = &self->maximum.estimate;
    const Estimation *estimation = self->maximum.estimation;
    int p = estimation->system->param_count, n = system->state_count;
    for (int i = 0; i < n; i++) {
        Moments path = self->uncertainty.states[i];
        double spread = fmax(moments_deviation(&path), LEAST_SPREAD * fabs(path.mean));
        member->centre[i] = path.mean;
        member->spread[i] = spread > 0 ? spread : estimation->sizes[p + i];
    }
    for (int i = 0; i < system->param_count; i++) {
        int e = system->params[i].effect;
        Moments effects = {};
        if (e == NONE) continue;
        for (size_t r = 0; estimate->latents && r < estimate->windows.count; r++)
            moments_add(&effects,
                        estimate->latents[r * (system->effect_count + estimation->starts) + e]);
        double spread = !estimate->latents           ? 0
                        : system->params[i].unshrunk ? moments_deviation(&effects)
                                                     : exp(estimate->x[p + e]);
        member->spread[n + e] = spread > 0 ? spread / effect_unit(model, i) : 1;
    }
}

static void fill_member(const Estimated *self, const Model *model, const double *x,
                        Member *member) {
    const Uncertainty *uncertainty = &self->uncertainty;
    const System *system = &model->system;
    double loss = 0;
    for (int i = 0; i < system->param_count; i++) {
        const Param *searched = self->maximum.estimation->params + i, *own = system->params + i;
        double value = param_value(searched, x[i]);
        member->theta[i] = value == own->initial ? 0 : param_free(own, value);
        if (!uncertainty->idle[i])
            member->param_error[i] = sqrt(uncertainty->correlation *
                                          uncertainty->covariance[i * (uncertainty->size + 1)]) /
                                     effect_unit(model, i);
    }
    for (int j = 0; j < system->output_count; j++) {
        member->noise[j] =
            hypot(uncertainty->spreads[j].mean, moments_deviation(uncertainty->spreads + j));
        if (!isfinite(member->noise[j])) member->noise[j] = 0;
        loss += square(member->noise[j] / model->scaling.outputs[j].scale) / system->output_count;
    }
    describe_latents(self, model, member);
    *member->facts = (MemberFacts){{self->problem->summary->step, self->maximum.estimate.tolerance},
                                   loss,
                                   NAN,
                                   uncertainty->correlation,
                                   1};
}

static void keep_effects(const Estimated *self, Model *model) {
    const System *system = &model->system;
    const Series *series = self->problem->series;
    Arena *arena = &model->arena;
    Findings *findings = &model->findings;
    Inference *inference = &model->inference;
    size_t latents = (size_t)latent_count(system),
           own = (size_t)system->effect_count + self->maximum.estimation->starts;
    findings->run_states = NEW(arena, double, series->run_count *latents);
    inference->level_effects = NEW(arena, double, self->levels.names.count);
    for (int l = 0; l < self->levels.names.count; l++)
        names_add(arena, &inference->levels, text_format(arena, "%s", self->levels.names.at[l]));
    for (size_t r = 0;
         r < series->run_count &&
         names_add(arena, &findings->runs, text_format(arena, "%s", series->runs[r].label));
         r++)
        for (int i = 0; i < system->param_count; i++) {
            int e = system->params[i].effect;
            if (e == NONE) continue;
            double effect = findings->run_states[r * latents + system->state_count + e] =
                self->maximum.estimate.latents[r * own + e] / effect_unit(model, i);
            if (system->params[i].group)
                inference->level_effects[self->levels.of_runs[r * system->effect_count + e]] =
                    effect;
        }
    findings->run_index = names_index(arena, findings->runs);
}

static void keep_inference(const Estimated *self, Model *model) {
    const Uncertainty *uncertainty = &self->uncertainty;
    const Posterior *posterior = uncertainty->posterior;
    Arena *arena = &model->arena;
    Inference *inference = &model->inference;
    int p = model->system.param_count, effects = model->system.effect_count, n = uncertainty->size;
    Yardstick noise = yardstick_of(uncertainty, NONE);
    for (int i = 0; i < self->warnings.count; i++)
        names_add(arena, &inference->warnings, text_format(arena, "%s", self->warnings.at[i]));
    if (!self->profiles.intervals) return;
    if (!self->maximum.tracking && posterior->at.stride == 1)
        inference->log_likelihood = posterior->prior_cost - posterior->at.cost;
    inference->unknowns = (int)(uncertainty->unknowns + uncertainty->noise_unknowns);
    inference->dof = fmax(noise.dof, 1);
    inference->inflation =
        isinf(noise.count) ? 1 : sqrt(noise.count / fmax(noise.count - uncertainty->unknowns, 1));
    inference->starts = self->maximum.starts;
    inference->hits = self->maximum.hits;
    inference->intervals = NEW(arena, Interval, p + effects);
    inference->correlations = NEW(arena, double, (size_t)p *p);
    for (int i = 0; !arena->failed && i < p + effects; i++)
        inference->intervals[i] = self->profiles.intervals[i < p ? i : n - effects + i - p];
    for (int a = 0; !arena->failed && a < p; a++)
        for (int b = 0; b < p; b++) {
            const double *covariance = uncertainty->covariance, *x = posterior->at.x;
            double sign = copysign(1, param_slope(unknown_param(uncertainty, a), x[a]) *
                                          param_slope(unknown_param(uncertainty, b), x[b]));
            inference->correlations[a * p + b] =
                uncertainty->idle[a] || uncertainty->idle[b]
                    ? NAN
                    : sign * covariance[a * n + b] /
                          sqrt(covariance[a * (n + 1)] * covariance[b * (n + 1)]);
        }
}

static const char *describe_method(Arena *arena, const Estimated *self) {
    const Estimate *estimate = &self->maximum.estimate;
    bool priors = false;
    for (int i = 0; i < self->problem->system->param_count; i++)
        priors |= self->problem->system->params[i].prior.law != nullptr;
    return text_format(
        arena, "%s%s%s%s", priors ? "the posterior's maximum" : "maximum likelihood",
        self->maximum.estimation->system->disturbance_count
            ? " of a Kalman filter's prediction errors"
            : "",
        estimate->latents ? ", with Laplace's method for the random effects" : "",
        estimate->stride > 1
            ? text_format(arena, ", at one row in %zu, as the equations miss faster motion",
                          estimate->stride)
        : estimate->windows.count > self->problem->series->run_count
            ? text_format(arena, ", in %zu%s windows, as longer paths amplify every error",
                          estimate->windows.count, estimate->links ? " linked" : "")
            : "");
}

/* Where the equations miss, their errors grow with the horizon by more than the model knows. */
[[nodiscard]] static bool judge_forecasts(Arena *arena, const Estimated *self,
                                          const Partition *partition, Model *model, Error *err) {
    Findings *findings = &model->findings;
    Trials trials = partition->folds->trials;
    Misses misses = {};
    LogScore score = {};
    findings->horizon = 0;
    for (const Trial *trial = trials.at; trial != trials.at + trials.count; trial++)
        findings->horizon = fmax(findings->horizon, partition->series->time[trial->span.end - 1] -
                                                        partition->series->time[trial->seen - 1]);
    if (!score_member(partition, model, model->members, trials, &score, err)) return false;
    findings->score = score.error;
    findings->constant_score = score_forecast(partition, trials, nullptr).error;
    for (Member *member = model->members; member != model->members + model->member_count; member++)
        member->facts->validation_loss = square(findings->score);
    return self->uncertainty.correlation == 1 || model->starting.filtered ||
           (add_misses(arena, partition, &(Fitted){model, model->members}, 1, trials, &misses,
                       err) &&
            bands_calibrate(model, misses, err));
}

[[nodiscard]] static bool fill_model(Arena *arena, const Estimated *self,
                                     const Partition *partition, Model *model, Error *err) {
    const Estimate *estimate = &self->maximum.estimate;
    if (!model_add_members(model, self->members, err)) return false;
    for (int m = 0; m < self->members; m++)
        fill_member(self, model, self->draws + (size_t)m * self->uncertainty.size,
                    model->members + m);
    if (estimate->latents) keep_effects(self, model);
    keep_inference(self, model);
    model->findings.seed = self->problem->settings.seed;
    model->findings.method = describe_method(&model->arena, self);
    if (self->uncertainty.correlation == 1 && model->starting.rows > 1)
        model->starting.rows =
            max_int(model->starting.rows,
                    (int)min_size(spans_longest(estimate->windows), LONGEST_LOOK_BACK));
    if (self->maximum.row_by_row) {
        System tracked = fitted_system(&model->arena, self, self->maximum.row_by_row);
        if (!system_complete(&tracked, err)) return false;
        model->tracked = CLONE(&model->arena, System, &tracked, 1);
    }
    if ((model->starting.filtered = model->system.disturbance_count)) {
        model->starting.rows = LONGEST_FILTERED;
        model->starting.warmup = (int)partition->warmup;
    }
    return arena_ok(&model->arena, err) &&
           (!self->profiles.intervals || judge_forecasts(arena, self, partition, model, err));
}

Model *estimated_model(const Estimated *self, Error *err) {
    Arena arena = {};
    System system = fitted_system(&arena, self, self->maximum.tracking);
    Partition partition;
    Candidate candidate = {};
    bool ok = arena_ok(&arena, err) && partition_make(&arena, self->problem, &partition, err) &&
              candidate_make(&partition, (Form){.system = &system}, &candidate, err) &&
              fill_model(&arena, self, &partition, candidate.model, err);
    arena_free(&arena);
    if (!ok) model_free(candidate.model);
    return ok ? candidate.model : nullptr;
}
