#include "estimate/multistart.h"

#include "estimate/elite.h"
#include "estimate/projection.h"

#include <string.h>

constexpr int WAVE = 8;
constexpr int APPROACHES = 3;
/* Fresh starts that must agree: where the residuals look like noise, and elsewhere. */
constexpr int HITS_IF_EXPLAINED = 3;
constexpr int HITS = 10;
/* While few starts agree, or few have been tried on a fit that its residuals cannot vouch for, the
 * race goes on for the first share of its budget anyway, or for the second if the cells are few.
 * With time to spare, it tries several times as many. */
constexpr double DOUBT_SHARE = 0.05;
constexpr double SCARCE_SHARE = 0.25;
constexpr int STARTS_IN_DOUBT = 96;
constexpr int WITH_TIME_TO_SPARE = 4;
constexpr int MOST_STARTS = 4000;
/* Of a time limit. The rest is for the last iterations and the intervals. */
constexpr double SEARCH_SHARE = 0.85;
/* Two minima are one if their costs, or all their params relatively, are this close. */
constexpr double SAME_COST = 0.1;
/* Another minimum must be this much lower than the one that the guesses lead to. */
constexpr double TIE = 0.5;
constexpr double SAME_PARAM = 1e-3;
/* No fit can be much better than one that leaves only noise, of under this share of each column's
 * scale, in so many cells for each unknown. */
constexpr double SMALL_NOISE = 0.3;
constexpr size_t AMPLE_CELLS = 25;
/* Residuals this small beside their column are rounding, however they run together. */
constexpr double EXACT_TOLERANCE = 1e-9;

/* The standard deviation of a drawn logarithm starts at 1, and grows to this. */
constexpr double WIDEST_SCATTER = 3;
constexpr double SIGN_FLIPS = 0.15;
constexpr int SCREENED = 4;
/* A start near a minimum either draws this share of its params anew, or scatters every logarithm by
 * this much. */
constexpr Bounds REDRAWN = {0.1, 0.5};
constexpr Bounds JITTER = {0.3, 2.5};
/* A drawn point whose path needs more steps than this is not worth them; but every second wave
 * allows twice as many, every fourth four times, and so on. */
constexpr double PATIENCE = 1000;
constexpr double PATIENCE_PER_ROW = 25;

/* A job's result: this, and then the windows, the forms' numbers and x. */
typedef struct {
    double cost, tolerance, work, windows, adequacy, late, fresh;
} Outcome;

typedef struct {
    const Multistart *multistart;
    Estimate from;
    Spans spans;
    size_t most_windows;
    double rival_cost;
    bool alone;
    Elite elite;
    Numbers results[WAVE];
} Wave;

Multistart multistart_new(Arena *arena, const Estimation *estimation, const Executor *executor,
                          uint64_t seed, double budget) {
    Multistart self = {arena,
                       estimation,
                       executor,
                       seed,
                       budget,
                       {.stride = 1,
                        .x = NEW(arena, double, estimation->system->param_count),
                        .forms = NEW(arena, NoiseForm, estimation->series->outputs),
                        .tolerance = 1,
                        .cost = INFINITY},
                       .deadline = INFINITY};
    if (executor->monitor && executor->monitor->deadline > 0)
        self.deadline =
            SEARCH_SHARE * executor->monitor->deadline + (1 - SEARCH_SHARE) * seconds_now();
    for (int j = 0; self.best.forms && j < estimation->series->outputs; j++)
        self.best.forms[j] = (NoiseForm){&NORMAL, estimation->summary->outputs[j].scale};
    return self;
}

static double draw_param(const Param *param, double size, double scatter, Random *random) {
    Bounds bounds = param->bounds;
    double choice = random_between(random, 0, 1);
    if (param->prior.law && param->prior.law->likely && choice < 0.5)
        return param->prior.law->likely(random, param->prior.arguments);
    if (isfinite(bounds.high - bounds.low) && choice > 0.5)
        return bounds.low > 0 ? exp(random_between(random, log(bounds.low), log(bounds.high)))
                              : random_between(random, bounds.low, bounds.high);
    double centre = param->guessed && param->initial != 0 && choice < 0.25
                        ? param->initial
                        : copysign(size, param->initial);
    return centre * exp(scatter * random_normal(random)) *
           (random_between(random, 0, 1) < SIGN_FLIPS ? -1 : 1);
}

/* With no scatter, the sizes themselves; or the guesses, where there are any and `guessed`. */
static void choose_point(const Estimation *estimation, bool guessed, double scatter, Random *random,
                         double *x, double *hidden) {
    const System *system = estimation->system;
    for (int i = 0; i < system->param_count; i++) {
        const Param *param = system->params + i;
        double value = scatter > 0 ? draw_param(param, estimation->sizes[i], scatter, random)
                       : guessed && param->guessed ? param->initial
                                                   : copysign(estimation->sizes[i], param->initial);
        x[i] = entry_near(estimation, i, value);
    }
    for (int i = 0; i < system->state_count; i++) {
        double size =
            estimation->sizes[system->param_count + i] * exp(scatter / 2 * random_normal(random));
        bool signed_state = scatter > 0 && !is_bounded(system->states[i].bounds);
        hidden[i] = size * (signed_state ? fmin((double)random_below(random, 4) - 1, 1) : 1);
    }
}

/* The best of a few drawn points, by its cost before any step. */
static void screen_points(Posterior *posterior, Spans spans, double scatter, Random *random,
                          double *hidden) {
    const Estimation *estimation = posterior->likelihood.estimation;
    Random best = *random;
    double least = INFINITY;
    posterior->likelihood.unstated = true;
    for (int i = 0; i <= SCREENED; i++) {
        Random before = *random;
        posterior->at.windows.count = 0;
        choose_point(estimation, false, scatter, i < SCREENED ? random : &best, posterior->at.x,
                     hidden);
        if (i == SCREENED) return;
        posterior_set_windows(posterior, spans, hidden);
        if ((posterior->projection ? posterior_minimise(posterior, 0, 0)
                                   : posterior_evaluate(posterior)) < least)
            least = posterior->at.cost, best = before;
    }
}

static void vary(const Estimation *estimation, const double *parent, Random *random, double *x) {
    bool redraws = random_below(random, 2);
    double share = redraws ? random_between(random, REDRAWN.low, REDRAWN.high) : 0;
    double jitter =
        redraws ? JITTER.low : exp(random_between(random, log(JITTER.low), log(JITTER.high)));
    for (int i = 0; i < estimation->system->param_count; i++) {
        const Param *param = estimation->system->params + i;
        double value =
            param_value(estimation->params + i, parent[i]) * exp(jitter * random_normal(random));
        if (random_between(random, 0, 1) < share)
            value = draw_param(param, estimation->sizes[i], WIDEST_SCATTER, random);
        x[i] = entry_near(estimation, i, value);
    }
}

static void exchange(char **next, void *part, size_t bytes, bool reading) {
    if (bytes) memcpy(reading ? part : *next, reading ? *next : part, bytes);
    *next += bytes;
}

static void exchange_estimate(const Estimation *estimation, Numbers result, Estimate *estimate,
                              bool reading) {
    char *next = (char *)result.at + sizeof(Outcome);
    exchange(&next, estimate->windows.at, estimate->windows.count * sizeof(Span), reading);
    for (int j = 0; j < estimation->series->outputs; j++) {
        exchange(&next, &estimate->forms[j].additive, sizeof(double), reading);
        exchange(&next, &estimate->forms[j].relative, sizeof(double), reading);
    }
    exchange(&next, estimate->x, estimate_size(estimation, estimate) * sizeof(double), reading);
}

/* Once there are several minima, every second start sets out from near one. */
static bool is_fresh(const Wave *wave, int number) {
    return wave->elite.count < 2 || number % 2;
}

static Approach set_out(const Wave *wave, int number, Posterior *posterior, double *hidden) {
    const Multistart *multistart = wave->multistart;
    const Estimation *estimation = multistart->estimation;
    Random random = random_stream(multistart->seed, (uint64_t)multistart->drawn + number % WAVE);
    bool goes_on = isfinite(wave->from.cost) && number < 2;
    int waves = number / WAVE;
    choose_point(estimation, number < APPROACHES, 0, &random, posterior->at.x, hidden);
    if (goes_on) {
        memcpy(posterior->at.x, wave->from.x,
               (size_t)estimation->system->param_count * sizeof(double));
        Spans windows = wave->from.windows;
        bool in_pieces = windows.count > 1 && windows.at[0].run == windows.at[1].run;
        return (number == 0) == in_pieces ? APPROACH_SHOOTING : APPROACH_DIRECT;
    }
    posterior->at.windows.count = 0;
    posterior->at.tolerance = 1;
    /* Without shooting, two of the approaches are the same. */
    if (number < APPROACHES + 2 &&
        (estimation->may_shoot || number % APPROACHES != APPROACH_SHOOTING))
        return number % APPROACHES;
    posterior->likelihood.rollout->most_steps = PATIENCE * ((waves + 2) & -(waves + 2));
    posterior->likelihood.rollout->steps_per_row = PATIENCE_PER_ROW;
    if (is_fresh(wave, number)) {
        screen_points(posterior, wave->spans, fmin(1 + waves / 2., WIDEST_SCATTER), &random,
                      hidden);
        return number % APPROACHES;
    }
    vary(estimation, elite_pick(&wave->elite, &random), &random, posterior->at.x);
    return estimation->may_shoot ? number % APPROACHES : APPROACH_DIRECT;
}

static Adequacy judge_fit(const Posterior *posterior) {
    const Estimation *estimation = posterior->likelihood.estimation;
    size_t count = 0;
    bool small = true;
    if (posterior->at.tolerance > EXACT_TOLERANCE && posterior_correlation(posterior) > 1)
        return UNEXPLAINED;
    for (int j = 0; j < estimation->series->outputs; j++) {
        Residuals cells = posterior->likelihood.residuals[j];
        count += cells.count;
        small &= !(mean_residual(cells) > SMALL_NOISE * estimation->summary->outputs[j].scale);
    }
    if (count < AMPLE_CELLS * estimate_size(estimation, &posterior->at)) return PLAUSIBLE;
    return small ? UNBEATABLE : EXPLAINED;
}

[[nodiscard]] static bool run_start(Job *job, const void *context) {
    const Wave *wave = context;
    const Estimation *estimation = wave->multistart->estimation;
    int number = wave->multistart->starts + (int)job->index;
    Outcome outcome = {INFINITY, .late = true};
    Posterior *posterior = posterior_new(&job->arena, estimation, &wave->from, job->monitor);
    double *hidden = NEW(&job->arena, double, estimation->system->state_count);
    if (!posterior) return fail_memory(job->err);
    posterior->projection = projection_new(&job->arena, posterior);
    if (!arena_ok(&job->arena, job->err)) return false;
    if (!number || !monitor_is_late(job->monitor)) {
        Approach approach = set_out(wave, number, posterior, hidden);
        posterior->rival_cost = wave->rival_cost;
        descend(posterior, wave->spans, hidden, approach);
        Estimate *at = &posterior->at;
        bool kept =
            isfinite(posterior_evaluate(posterior)) && at->windows.count <= wave->most_windows;
        outcome = (Outcome){kept ? at->cost : INFINITY,
                            at->tolerance,
                            posterior->likelihood.work,
                            (double)at->windows.count,
                            kept ? judge_fit(posterior) : UNEXPLAINED,
                            seconds_now() > wave->multistart->deadline,
                            is_fresh(wave, number)};
        if (kept) exchange_estimate(estimation, wave->results[job->index], at, false);
    }
    memcpy(wave->results[job->index].at, &outcome, sizeof outcome);
    return true;
}

/* Each start beyond one for each run is priced as the Bayesian criterion would. */
static double criterion(const Wave *wave, double cost, size_t windows) {
    return cost + (double)(windows - wave->spans.count) * wave->multistart->estimation->starts *
                      log((double)spans_rows(wave->spans)) / 2;
}

static bool same_params(const Estimation *estimation, const Estimate *a, const Estimate *b) {
    for (int i = 0; i < estimation->system->param_count; i++)
        if (!(fabs(estimate_value(estimation, a, i) - estimate_value(estimation, b, i)) <=
              SAME_PARAM * fabs(estimate_value(estimation, a, i))))
            return false;
    return true;
}

static void note_minimum(Multistart *self, double priced, const Estimate *found) {
    Minima *minima = &self->minima;
    size_t width = 1 + (size_t)self->estimation->system->param_count;
    minima->at =
        arena_reserve(self->arena, minima->at, (minima->count + 1) * width, sizeof(double));
    if (self->arena->failed) return;
    double *own = minima->at + minima->count++ * width;
    *own = priced;
    for (size_t i = 1; i < width; i++)
        own[i] = estimate_value(self->estimation, found, (int)i - 1);
}

/* Of equal minima the first stays, as it is nearest the user's guesses. */
static void take_result(Multistart *self, Wave *wave, Numbers result, Estimate *found) {
    Outcome outcome;
    memcpy(&outcome, result.at, sizeof outcome);
    int number = self->starts;
    self->work += outcome.work;
    self->late |= outcome.late != 0;
    self->starts += outcome.work > 0;
    self->fresh_starts += outcome.fresh != 0;
    if (isinf(outcome.cost)) return;
    found->windows.count = (size_t)outcome.windows;
    found->cost = outcome.cost;
    found->tolerance = outcome.tolerance;
    exchange_estimate(self->estimation, result, found, true);
    double priced = criterion(wave, found->cost, found->windows.count);
    double gain =
        self->hits ? criterion(wave, self->best.cost, self->best.windows.count) - priced : INFINITY;
    elite_offer(&wave->elite, priced, found->x);
    if (!wave->alone) note_minimum(self, priced, found);
    bool same_point = self->hits && same_params(self->estimation, &self->best, found);
    bool same = same_point || fabs(gain) < (self->hinted ? TIE : SAME_COST);
    self->hits = same ? self->hits + (outcome.fresh != 0) : gain > 0 ? 1 : self->hits;
    double margin = !same ? 0 : self->hinted && !same_point ? TIE : SAME_COST;
    if (gain < margin) return;
    self->hinted = number < APPROACHES;
    self->best = estimate_copy(self->arena, self->estimation, found);
    self->adequacy = (Adequacy)outcome.adequacy;
}

static bool is_in_doubt(const Multistart *self) {
    int wanted = STARTS_IN_DOUBT * (self->until_late ? WITH_TIME_TO_SPARE : 1);
    double share = self->adequacy == PLAUSIBLE ? SCARCE_SHARE : DOUBT_SHARE;
    bool unanimous = self->adequacy > UNEXPLAINED && self->hits == self->fresh_starts;
    if (self->adequacy < EXPLAINED && !unanimous && self->starts < wanted &&
        (self->until_late || self->work < share * self->budget))
        return true;
    return 3 * self->hits < self->fresh_starts &&
           (self->work < DOUBT_SHARE * self->budget || (self->until_late && self->hits < HITS));
}

static bool is_settled(const Multistart *self) {
    if (self->late || self->adequacy == UNBEATABLE) return true;
    if (self->starts >= MOST_STARTS * (self->until_late ? WITH_TIME_TO_SPARE : 1) ||
        (self->work > self->budget && !self->until_late))
        return true;
    return self->hits >= (self->adequacy > UNEXPLAINED ? HITS_IF_EXPLAINED : HITS) &&
           !is_in_doubt(self);
}

bool multistart_race(Multistart *self, Spans spans, size_t stride, bool alone, Error *err) {
    const Estimation *estimation = self->estimation;
    Arena arena = {};
    Wave wave = {self,     self->best,
                 spans,    spans.count + (estimation->may_shoot ? spans_rows(spans) / 2 : 0),
                 INFINITY, alone};
    Estimate found = {{NEW(&arena, Span, wave.most_windows), wave.most_windows},
                      wave.from.stride = stride,
                      .forms =
                          CLONE(&arena, NoiseForm, wave.from.forms, estimation->series->outputs)};
    size_t unknowns = estimate_size(estimation, &found),
           size = (sizeof(Outcome) + wave.most_windows * sizeof(Span)) / sizeof(double) +
                  2 * (size_t)estimation->series->outputs + unknowns;
    JobList jobs = {"Searching from many starting points", alone ? 1 : WAVE, run_start, &wave,
                    wave.results};
    wave.elite = elite_new(&arena, estimation->system->param_count);
    found.x = NEW(&arena, double, unknowns);
    for (size_t i = 0; i < jobs.count; i++)
        wave.results[i] = (Numbers){NEW(&arena, double, size), size};
    bool ok = arena_ok(&arena, err);
    self->starts = self->fresh_starts = self->hits = 0;
    self->adequacy = UNEXPLAINED;
    if (!alone)
        self->minima =
            (Minima){self->minima.at, 0,
                     (double)spans_rows(spans) / (double)(stride * estimation->series->rows)};
    while (ok && (ok = jobs_run(self->executor, &jobs, err))) {
        for (size_t i = 0; i < jobs.count; i++)
            take_result(self, &wave, wave.results[i], &found);
        self->drawn += WAVE;
        if (self->hits) wave.rival_cost = self->best.cost;
        if (!(ok = arena_ok(self->arena, err)) || alone || is_settled(self)) break;
    }
    arena_free(&arena);
    return ok;
}
