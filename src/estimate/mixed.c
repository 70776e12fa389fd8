#include "estimate/mixed.h"

#include <string.h>

constexpr double FIRST_SPREAD = 0.4;
constexpr int ITERATIONS = 60;
constexpr double GAIN = 0.02;
constexpr int RIVAL_FORMS = 3;
constexpr double TOLERANCE = 1e-6;

typedef struct {
    Variant **variants;
    const Estimate *from;
    int from_params;
} Comparison;

Estimate unpooled(Arena *arena, const Estimation *estimation, const Estimate *pooled) {
    const System *system = estimation->system;
    size_t p = (size_t)system->param_count, effects = (size_t)system->effect_count,
           starts = (size_t)estimation->starts;
    Estimate estimate = {spans_of_runs(arena, estimation->series),
                         1,
                         NEW(arena, double, p + effects),
                         NEW(arena, double, estimation->series->run_count *(effects + starts)),
                         pooled->forms,
                         fmin(pooled->tolerance, TOLERANCE)};
    if (arena->failed) return estimate;
    memcpy(estimate.x, pooled->x, p * sizeof(double));
    for (size_t i = 0; i < p; i++) {
        const Param *param = estimation->params + i;
        if (param->effect != NONE)
            estimate.x[p + param->effect] =
                log(FIRST_SPREAD * (is_bounded(param->bounds)
                                        ? 1
                                        : fmax(fabs(pooled->x[i]), estimation->sizes[i] / 4)));
    }
    for (size_t w = pooled->windows.count; w--;)
        memcpy(estimate.latents + pooled->windows.at[w].run * (effects + starts) + effects,
               pooled->x + p + w * starts, starts * sizeof(double));
    return estimate;
}

[[nodiscard]] static bool fit_variant(Job *job, const void *context) {
    const Comparison *comparison = context;
    Variant *variant = comparison->variants[job->index];
    if (!variant_build(variant, comparison->from, comparison->from_params, job->err)) return false;
    Posterior *posterior =
        posterior_new(&job->arena, &variant->estimation, &variant->estimate, job->monitor);
    if (!posterior) return fail_memory(job->err);
    posterior_minimise(posterior, ITERATIONS, GAIN);
    return variant_keep(variant, posterior, job->err);
}

/* Rival c gives each column the cth best form for its residuals, the first variant's aside. */
static size_t list_rivals(Posterior *first, bool robust, Variant **variants) {
    const Estimation *given = variants[0]->given;
    size_t count = 0;
    if (isinf(posterior_evaluate(first))) return 0;
    for (int j = 0; j < given->series->outputs; j++) {
        NoiseForm ranked[MOST_FORMS];
        if (given->system->outputs[j].noise.law || is_saturated(given, j)) continue;
        int forms = forms_ranked(first->likelihood.residuals[j],
                                 robust && may_have_outliers(given, j), ranked);
        size_t rivals = 0;
        for (int i = 0; i < forms && rivals < RIVAL_FORMS; i++)
            if (!same_family(ranked + i, variants[0]->scatter.forms + j))
                variants[++rivals]->scatter.forms[j] = ranked[i];
        count = max_size(count, rivals);
    }
    return count;
}

/* The typical value of a param whose effects are not shrunk is the mean of its runs'. */
static void centre_free_effects(const Estimation *estimation, Estimate *estimate) {
    size_t own = (size_t)estimation->system->effect_count + estimation->starts,
           runs = estimate->windows.count;
    for (int i = 0; i < estimation->system->param_count; i++) {
        Moments effects = {};
        if (!estimation->params[i].unshrunk) continue;
        double *latents = estimate->latents + estimation->params[i].effect;
        for (size_t r = 0; r < runs; r++)
            moments_add(&effects, latents[r * own]);
        for (size_t r = 0; r < runs; r++)
            latents[r * own] -= effects.mean;
        estimate->x[i] += effects.mean;
    }
}

[[nodiscard]] static bool conclude(Arena *arena, Variant *best, Monitor *monitor, Maximum *maximum,
                                   Error *err) {
    Posterior *posterior = posterior_new(arena, &best->estimation, &best->estimate, monitor);
    if (!posterior) return fail_memory(err);
    polish(posterior);
    if (!monitor_check(monitor, err)) return false;
    if (isinf(posterior->at.cost))
        return fail(
            err, ODEFIT_DIVERGED,
            "the equations blow up once the runs have values of their own; give them bounds");
    centre_free_effects(&best->estimation, &posterior->at);
    if (!variant_keep(best, posterior, err)) return false;
    maximum_take(maximum, best);
    return true;
}

bool fit_mixed_effects(Arena *arena, const Estimation *given, SearchSettings settings,
                       Maximum *maximum, Error *err) {
    Monitor *monitor = settings.executor->monitor;
    Variant *variants[1 + RIVAL_FORMS];
    for (int c = 0; c <= RIVAL_FORMS; c++)
        if (!(variants[c] = variant_new(arena, given, &maximum->scatter))) return fail_memory(err);
    Estimate from = unpooled(arena, given, &maximum->estimate);
    Comparison comparison = {variants, &from, given->system->param_count};
    JobList jobs = {"Fitting each run's own values", 1, fit_variant, &comparison};
    if (!arena_ok(arena, err) || !jobs_run(settings.executor, &jobs, err)) return false;

    Variant *best = variants[0];
    Posterior *first = posterior_new(arena, &best->estimation, &best->estimate, monitor);
    if (!first) return fail_memory(err);
    comparison = (Comparison){variants + 1, &best->estimate, best->system.param_count};
    jobs.stage = "Comparing noise laws";
    jobs.count = list_rivals(first, settings.robust, variants);
    if (!jobs_run(settings.executor, &jobs, err)) return false;
    for (size_t c = 1; c <= jobs.count; c++)
        if (variant_criterion(variants[c]) < variant_criterion(best)) best = variants[c];
    return conclude(arena, best, monitor, maximum, err);
}
