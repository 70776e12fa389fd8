#include "estimate/mixed.h"

#include <string.h>

constexpr double FIRST_SPREAD = 0.4;
constexpr int ITERATIONS = 60;
constexpr double GAIN = 0.02;
constexpr int RIVAL_FORMS = 3;
constexpr double TOLERANCE = 1e-6;

/* The caller's system, with forms for the noise that it leaves unstated. */
typedef struct {
    Arena arena;
    NoiseForm *forms;
    System system;
    Estimation estimation;
    Estimate estimate;
} NoiseCandidate;

typedef struct {
    const Estimation *given;
    const Estimate *from;
    NoiseCandidate *candidates;
} Comparison;

Estimate unpooled(Arena *arena, const Estimation *estimation, const Estimate *pooled,
                  int pooled_params) {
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
    memcpy(estimate.x, pooled->x, (size_t)pooled_params * sizeof(double));
    for (int i = 0; i < pooled_params; i++) {
        const Param *param = estimation->params + i;
        if (param->effect != NONE)
            estimate.x[p + param->effect] =
                log(FIRST_SPREAD * (is_bounded(param->bounds)
                                        ? 1
                                        : fmax(fabs(pooled->x[i]), estimation->sizes[i] / 4)));
    }
    for (size_t w = pooled->windows.count; w--;)
        memcpy(estimate.latents + pooled->windows.at[w].run * (effects + starts) + effects,
               pooled->x + pooled_params + w * starts, starts * sizeof(double));
    return estimate;
}

/* Goes on from another candidate's estimate. */
static Estimate carried_over(Arena *arena, const Estimation *estimation, const Estimate *from,
                             int params, int from_params) {
    Estimate estimate = *from;
    size_t p = (size_t)estimation->system->param_count,
           effects = (size_t)estimation->system->effect_count;
    if (!(estimate.x = NEW(arena, double, p + effects))) return estimate;
    memcpy(estimate.x, from->x, (size_t)params * sizeof(double));
    memcpy(estimate.x + p, from->x + from_params, effects * sizeof(double));
    return estimate;
}

[[nodiscard]] static bool fit_candidate(Job *job, const void *context) {
    const Comparison *comparison = context;
    const Estimation *given = comparison->given;
    NoiseCandidate *self = comparison->candidates + job->index;
    Arena *arena = &self->arena;
    int p = given->system->param_count;
    self->system = system_draft(arena, given->system);
    for (int j = 0; j < self->system.output_count; j++)
        if (!self->system.outputs[j].noise.law)
            (is_saturated(given, j) ? form_state : form_state_with_params)(self->forms + j,
                                                                           &self->system, j);
    if (!system_complete(&self->system, job->err) ||
        !estimation_init(&self->estimation, arena, &self->system, given->series, given->summary,
                         job->err))
        return false;
    self->estimation.levels = given->levels;
    self->estimation.all_levels = given->all_levels;
    Estimate from = comparison->from->latents
                        ? carried_over(arena, &self->estimation, comparison->from, p,
                                       comparison->candidates[-1].system.param_count)
                        : unpooled(arena, &self->estimation, comparison->from, p);
    Posterior *posterior = arena->failed
                               ? nullptr
                               : posterior_new(&job->arena, &self->estimation, &from, job->monitor);
    if (!posterior) return fail_memory(job->err);
    posterior_minimise(posterior, ITERATIONS, GAIN);
    self->estimate = estimate_copy(arena, &self->estimation, &posterior->at);
    return arena_ok(arena, job->err);
}

static void free_candidates(void *subject) {
    for (int c = 0; c <= RIVAL_FORMS; c++)
        arena_free(&((NoiseCandidate *)subject)[c].arena);
}

/* Rival c gives each column the cth best form for its residuals, the first candidate's aside. */
static int list_rivals(Posterior *first, const Estimation *given, bool robust,
                       NoiseCandidate *candidates) {
    int count = 0;
    if (isinf(posterior_evaluate(first))) return 0;
    for (int j = 0; j < given->series->outputs; j++) {
        NoiseForm ranked[MOST_FORMS];
        if (given->system->outputs[j].noise.law || is_saturated(given, j)) continue;
        int forms = forms_ranked(first->likelihood.residuals[j],
                                 robust && may_have_outliers(given, j), ranked),
            rivals = 0;
        for (int i = 0; i < forms && rivals < RIVAL_FORMS; i++)
            if (!same_family(ranked + i, candidates->forms + j))
                candidates[++rivals].forms[j] = ranked[i];
        count = max_int(count, rivals);
    }
    return count;
}

static const NoiseCandidate *best_candidate(const NoiseCandidate *candidates, int count) {
    const NoiseCandidate *best = candidates;
    double price = log((double)candidates->estimation.series->rows) / 2;
    for (const NoiseCandidate *rival = candidates + 1; rival != candidates + count; rival++)
        if (rival->estimate.cost + price * (rival->system.param_count - best->system.param_count) <
            best->estimate.cost)
            best = rival;
    return best;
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

[[nodiscard]] static bool conclude(Arena *arena, const NoiseCandidate *best, Monitor *monitor,
                                   Maximum *maximum, Error *err) {
    const Estimation *given = maximum->estimation;
    Posterior *posterior = posterior_new(arena, &best->estimation, &best->estimate, monitor);
    double *values = NEW(arena, double, best->system.param_count);
    if (!arena_ok(arena, err)) return false;
    polish(posterior);
    if (!monitor_check(monitor, err)) return false;
    if (isinf(posterior->at.cost))
        return fail(
            err, ODEFIT_DIVERGED,
            "the equations blow up once the runs have values of their own; give them bounds");
    for (int i = 0; i < best->system.param_count; i++)
        values[i] = estimate_value(&best->estimation, &posterior->at, i);
    const double *next = values + given->system->param_count;
    for (int j = 0; j < given->series->outputs; j++)
        if (!given->system->outputs[j].noise.law && !is_saturated(given, j))
            next = form_take_values(best->forms + j, next);
    centre_free_effects(&best->estimation, &posterior->at);
    maximum->estimation = &best->estimation;
    maximum->estimate = posterior->at;
    maximum->forms = best->forms;
    return true;
}

bool fit_mixed_effects(Arena *arena, SearchSettings settings, Maximum *maximum, Error *err) {
    const Estimation *given = maximum->estimation;
    Monitor *monitor = settings.executor->monitor;
    NoiseCandidate *candidates = NEW(arena, NoiseCandidate, 1 + RIVAL_FORMS);
    if (!candidates || !arena_on_free(arena, free_candidates, candidates)) return fail_memory(err);
    for (int c = 0; c <= RIVAL_FORMS; c++)
        candidates[c].forms = CLONE(arena, NoiseForm, maximum->forms, given->series->outputs);
    Comparison comparison = {given, &maximum->estimate, candidates};
    JobList jobs = {"Fitting each run's own values", 1, fit_candidate, &comparison};
    if (!arena_ok(arena, err) || !jobs_run(settings.executor, &jobs, err)) return false;

    Posterior *first =
        posterior_new(arena, &candidates->estimation, &candidates->estimate, monitor);
    if (!arena_ok(arena, err)) return false;
    comparison = (Comparison){given, &candidates->estimate, candidates + 1};
    jobs.stage = "Comparing noise laws";
    jobs.count = (size_t)list_rivals(first, given, settings.robust, candidates);
    return jobs_run(settings.executor, &jobs, err) &&
           conclude(arena, best_candidate(candidates, 1 + (int)jobs.count), monitor, maximum, err);
}
