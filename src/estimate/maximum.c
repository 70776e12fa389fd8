#include "estimate/maximum.h"

#include "estimate/disturbances.h"
#include "estimate/links.h"
#include "estimate/mixed.h"
#include "estimate/robustness.h"
#include "estimate/sample.h"

#include <string.h>

/* Rows that hold a measurement: in the first sample, and the factor to each next one. */
constexpr double FIRST_SAMPLE = 2500;
constexpr double SAMPLE_GROWTH = 8;
/* More rows that raise the cost of each by this much show that the sample misled. */
constexpr double MISLED = 0.5;
/* Of the budget: until disturbances are tried, and after that. */
constexpr double EARLY_SHARE = 0.05;
constexpr double LATER_SHARE = 0.2;

constexpr int NOISE_ROUNDS = 4;
constexpr int ITERATIONS = 300;
constexpr double GAIN = 1e-5;
constexpr double ROUGH_GAIN = 1e-3;
/* A filter's passes are dear, and it comes to them from near its minimum. */
constexpr int FILTER_ITERATIONS = 15;
constexpr double STAGE_GAIN = 0.05;
constexpr double TIGHTER = 0.03;
constexpr double LEAST_TOLERANCE = 1e-13;
/* Times the root of the cells, which is how far the cost varies by chance. */
constexpr double UNCHANGED = 3e-3;

typedef struct {
    Arena *arena;
    const Estimation *given;
    SearchSettings settings;
    Multistart multistart; /* of the given system without its disturbances */
    Sample sample;
    double wanted; /* its rows */
    Maximum *maximum;
    Error *err;
} Search;

void maximum_take(Maximum *maximum, Variant *variant) {
    maximum->variant = variant;
    maximum->estimation = &variant->estimation;
    maximum->estimate = variant->estimate;
    maximum->scatter = variant->scatter;
}

bool maximum_move(Maximum *maximum, const Posterior *posterior, Error *err) {
    if (maximum->variant && !variant_keep(maximum->variant, posterior, err)) return false;
    if (maximum->variant) return maximum_take(maximum, maximum->variant), true;
    maximum->estimate = posterior->at;
    maximum->scatter.forms = posterior->at.forms;
    return true;
}

void polish(Posterior *posterior) {
    double cells =
        (double)posterior->likelihood.series->rows * posterior->likelihood.series->outputs;
    for (;;) {
        double cost = posterior->likelihood.filter
                          ? posterior_minimise(posterior, FILTER_ITERATIONS, STAGE_GAIN / 5)
                          : posterior_minimise(posterior, ITERATIONS, GAIN),
               tolerance = posterior->at.tolerance;
        posterior->at.tolerance = fmax(TIGHTER * tolerance, LEAST_TOLERANCE);
        double change = fabs(posterior_evaluate(posterior) - cost);
        if (tolerance > LEAST_TOLERANCE && isfinite(change) && change > UNCHANGED * sqrt(cells))
            continue;
        posterior->at.tolerance = tolerance;
        posterior->at.cost = cost;
        return;
    }
}

/* Alternates between the params and each column's best form. Returns whether any form changed. */
static bool choose_forms(Posterior *posterior, bool robust) {
    const Likelihood *likelihood = &posterior->likelihood;
    int round = 0;
    for (bool changed = true; changed && round < NOISE_ROUNDS; round += changed) {
        changed = false;
        if (isinf(posterior_evaluate(posterior))) break;
        for (int j = 0; j < likelihood->series->outputs; j++) {
            NoiseForm ranked[MOST_FORMS];
            if (!uses_form(likelihood, j) || is_saturated(likelihood->estimation, j)) continue;
            forms_ranked(likelihood->residuals[j],
                         robust && may_have_outliers(likelihood->estimation, j), ranked);
            if (same_family(ranked, posterior->at.forms + j)) continue;
            posterior->at.forms[j] = *ranked;
            changed = true;
        }
        if (changed) posterior_minimise(posterior, ITERATIONS, ROUGH_GAIN);
    }
    return round > 0;
}

[[nodiscard]] static bool goes_on(const Search *self) {
    return arena_ok(self->arena, self->err) &&
           monitor_check(self->settings.executor->monitor, self->err);
}

static Posterior *posterior_of(Search *self, const Estimation *estimation,
                               const Estimate *estimate) {
    return self->arena->failed
               ? nullptr
               : posterior_new(self->arena, estimation, estimate, self->settings.executor->monitor);
}

static bool is_in_pieces(const Search *self) {
    return self->multistart.best.windows.count > self->sample.spans.count;
}

[[nodiscard]] static bool race(Search *self) {
    Multistart *multistart = &self->multistart;
    if (!goes_on(self) ||
        !multistart_race(multistart, self->sample.spans, self->sample.stride, false, self->err))
        return false;
    self->maximum->starts = multistart->starts;
    self->maximum->hits = multistart->hits;
    self->maximum->unbeatable = multistart->adequacy == UNBEATABLE;
    return true;
}

/* Under the wrong law, the wrong basin may have won; so a change of law may call for a new race.
 * Random effects would be taken for noise, so their runs wait for this. */
[[nodiscard]] static bool race_and_choose_forms(Search *self) {
    Multistart *multistart = &self->multistart;
    if (!race(self)) return false;
    if (!multistart->hits || self->given->system->effect_count) return true;
    Posterior *posterior = posterior_of(self, multistart->estimation, &multistart->best);
    if (!posterior || !choose_forms(posterior, self->settings.robust) || isinf(posterior->at.cost))
        return goes_on(self);
    bool heavy = false;
    multistart->best = posterior->at;
    for (int j = 0; j < self->given->series->outputs; j++)
        heavy |= posterior->at.forms[j].law == &STUDENT;
    return !(heavy || multistart->adequacy == UNEXPLAINED) || race(self);
}

/* Whether disturbances explain the sample better than the best path without them does. */
static bool beats_undisturbed(Search *self, const Variant *variant, Sample sample) {
    const Estimation *estimation = self->multistart.estimation;
    if (isinf(variant->estimate.cost) || isinf(self->multistart.best.cost))
        return isfinite(variant->estimate.cost);
    Posterior *posterior = posterior_of(self, estimation, &self->multistart.best);
    double *misses = NEW(self->arena, double, estimation->series->outputs);
    if (self->arena->failed) return false;
    if (sample.spans.at != self->sample.spans.at)
        posterior_set_windows(posterior, sample.spans,
                              estimation->sizes + estimation->system->param_count);
    if (!(variant_criterion(variant) < undisturbed_criterion(posterior))) return false;
    for (int j = 0; j < estimation->series->outputs && !is_in_pieces(self); j++)
        misses[j] = mean_residual(posterior->likelihood.residuals[j]) * sqrt(M_PI / 2);
    self->maximum->misses = misses;
    return true;
}

static const double *smoothed_path(Search *self, const Variant *variant) {
    Posterior *posterior = posterior_of(self, &variant->estimation, &variant->estimate);
    if (!posterior || isinf(posterior_evaluate(posterior))) return nullptr;
    return likelihood_smoothed_path(&posterior->likelihood, variant->estimate.windows,
                                    posterior->values);
}

/* A filter's cost is smoother, so it may have found the basin that the paths missed. */
static void shoot_from(Search *self, const Variant *variant) {
    Multistart *multistart = &self->multistart;
    Estimate from =
        multistart_new(self->arena, multistart->estimation, multistart->executor, 0, 0).best;
    Posterior *fresh = posterior_of(self, multistart->estimation, &from),
              *best = posterior_of(self, multistart->estimation, &multistart->best);
    if (self->arena->failed || !(fresh->path = smoothed_path(self, variant))) return;
    memcpy(fresh->at.x, variant->estimate.x,
           (size_t)self->given->system->param_count * sizeof(double));
    fresh->at.stride = self->sample.stride;
    if (isinf(descend(fresh, self->sample.spans, nullptr, APPROACH_SHOOTING))) return;
    choose_forms(fresh, self->settings.robust);
    if (isfinite(multistart->best.cost) &&
        !(undisturbed_criterion(fresh) < undisturbed_criterion(best) - 1))
        return;
    posterior_evaluate(fresh);
    multistart->best = fresh->at;
    multistart->hits = 1;
    multistart->adequacy = posterior_correlation(fresh) > 1 ? UNEXPLAINED : UNBEATABLE;
    self->maximum->unbeatable = multistart->adequacy == UNBEATABLE;
}

/* Before disturbances may explain a misfit away, the search goes on. */
[[nodiscard]] static bool race_again(Search *self, const Variant *variant) {
    Multistart *multistart = &self->multistart;
    if (isfinite(variant->estimate.cost)) shoot_from(self, variant);
    if (is_in_pieces(self) || multistart->adequacy != UNEXPLAINED) return goes_on(self);
    multistart->budget = self->settings.budget * (isinf(variant->estimate.cost) ? 1 : LATER_SHARE);
    return race_and_choose_forms(self);
}

static const Estimation *with_params_held(Search *self) {
    Estimation *held = CLONE(self->arena, Estimation, self->given, 1);
    if (held) held->holding = HOLD_DYNAMICS;
    return held;
}

/* Chaos leaves a path in pieces although nothing disturbs it. The pieces then give the params,
 * which a filter's linearisation would bias, and the disturbances only serve to track it. */
[[nodiscard]] static bool try_disturbances(Search *self) {
    Multistart *multistart = &self->multistart;
    Contenders contenders;
    Estimate from = {self->sample.spans, self->sample.stride, multistart->best.x};
    bool stated = self->given->system->disturbance_count,
         explained = !stated && multistart->adequacy != UNEXPLAINED;
    const Estimation *given = explained ? with_params_held(self) : self->given;
    if (!goes_on(self) ||
        !choose_disturbances(self->arena, given, &from, self->settings, &contenders, self->err) ||
        (!stated && !race_again(self, contenders.best)))
        return false;
    Variant *variant = contenders.best;
    if (!stated && is_in_pieces(self) && multistart->adequacy != UNEXPLAINED)
        self->maximum->tracking = isfinite(variant->estimate.cost) ? &variant->scatter : nullptr;
    else if (stated || beats_undisturbed(self, variant, self->sample))
        maximum_take(self->maximum, variant);
    return goes_on(self);
}

/* For the best params so far, which are held. nullptr on failure. */
static Variant *disturb_held(Search *self, Sample sample) {
    const Estimation *held = with_params_held(self);
    Estimate from = {sample.spans, 1, self->multistart.best.x};
    Contenders contenders;
    return goes_on(self) && choose_disturbances(self->arena, held, &from, self->settings,
                                                &contenders, self->err)
               ? contenders.best
               : nullptr;
}

/* Errors that run together over fewer rows than the first sample skipped show only now. */
[[nodiscard]] static bool try_fine_disturbances(Search *self) {
    Sample sample = sample_rows(self->arena, self->given, FIRST_SAMPLE, false);
    Variant *variant = disturb_held(self, sample);
    if (!variant) return false;
    variant->estimation.holding = HOLD_NONE;
    if (beats_undisturbed(self, variant, sample)) maximum_take(self->maximum, variant);
    return goes_on(self);
}

/* A filter that only just held a chaotic path may lose it now that the params have moved. */
[[nodiscard]] static bool choose_tracking_again(Search *self) {
    const Variant *variant =
        disturb_held(self, sample_rows(self->arena, self->given, FIRST_SAMPLE, false));
    if (variant && isfinite(variant->estimate.cost)) self->maximum->tracking = &variant->scatter;
    return variant;
}

[[nodiscard]] static bool next_sample(Search *self) {
    self->sample = sample_rows(self->arena, self->given, self->wanted *= SAMPLE_GROWTH, true);
    return goes_on(self);
}

/* The params came from coarse rows, so a filter's numbers are fitted again, to all of a sample. */
[[nodiscard]] static bool refit_tracking(Search *self) {
    Variant *variant = self->maximum->variant,
            *tracking = variant_new(self->arena, variant->given, &variant->scatter);
    Estimate from = variant->estimate;
    from.windows = sample_rows(self->arena, self->given, FIRST_SAMPLE, false).spans;
    from.stride = 1;
    if (!goes_on(self) || !variant_build(tracking, &from, 0, self->err)) return false;
    Posterior *posterior = posterior_of(self, &tracking->estimation, &tracking->estimate);
    if (posterior && isfinite(fit_scatter(posterior)))
        self->maximum->row_by_row = &tracking->scatter;
    return goes_on(self) && variant_keep(tracking, posterior, self->err);
}

[[nodiscard]] static bool finish_disturbed(Search *self) {
    Maximum *maximum = self->maximum;
    Posterior *posterior = posterior_of(self, maximum->estimation, &maximum->estimate);
    size_t coarsest = 1;
    for (bool first = true, all = false; posterior && !all; first = false) {
        if (!next_sample(self)) return false;
        all = sample_is_all(self->sample, self->given->series);
        posterior_set_windows(posterior, self->sample.spans, nullptr);
        posterior->at.stride = max_size(self->sample.stride, coarsest);
        if (first || !all) posterior_minimise(posterior, FILTER_ITERATIONS, STAGE_GAIN);
        if (first && !self->given->system->disturbance_count) choose_stride(posterior);
        if (posterior->at.stride > self->sample.stride) coarsest = posterior->at.stride;
    }
    if (!posterior) return goes_on(self) && fail_memory(self->err);
    polish(posterior);
    maximum->unbeatable = true;
    return goes_on(self) && maximum_move(maximum, posterior, self->err) &&
           (coarsest == 1 || refit_tracking(self));
}

static double cost_per_row(const Estimate *estimate) {
    return estimate->cost * (double)estimate->stride / (double)spans_rows(estimate->windows);
}

[[nodiscard]] static bool finish_undisturbed(Search *self) {
    Multistart *multistart = &self->multistart;
    bool skipped = self->sample.stride > 1;
    multistart->budget = self->settings.budget;
    while (multistart->hits && !sample_is_all(self->sample, self->given->series)) {
        double before = cost_per_row(&multistart->best);
        if (!next_sample(self) ||
            !multistart_race(multistart, self->sample.spans, self->sample.stride, true, self->err))
            return false;
        bool misled = multistart->adequacy == UNEXPLAINED &&
                      cost_per_row(&multistart->best) > before + MISLED &&
                      multistart->work < multistart->budget;
        if ((misled || !multistart->hits) && !race(self)) return false;
        if (!multistart->hits) multistart->best.cost = INFINITY;
    }
    if (isinf(multistart->best.cost) || self->given->system->effect_count) return true;
    Posterior *posterior = posterior_of(self, multistart->estimation, &multistart->best);
    if (!posterior) return goes_on(self);
    choose_forms(posterior, self->settings.robust);
    polish(posterior);
    if (isfinite(posterior->at.cost) && is_in_pieces(self)) link_windows(posterior);
    if (isfinite(posterior->at.cost)) multistart->best = posterior->at;
    bool hidden_by_stride = skipped && multistart->adequacy == UNEXPLAINED && !is_in_pieces(self) &&
                            may_choose_disturbances(self->given->system);
    return goes_on(self) && (!hidden_by_stride || try_fine_disturbances(self));
}

static const Estimation *without_disturbances(Search *self) {
    if (!self->given->system->disturbance_count) return self->given;
    System *system = CLONE(self->arena, System, self->given->system, 1);
    Estimation *estimation = CLONE(self->arena, Estimation, self->given, 1);
    if (!goes_on(self)) return nullptr;
    system->disturbance_count = 0;
    estimation->system = system;
    return estimation_init(estimation, self->arena, self->err) ? estimation : nullptr;
}

[[nodiscard]] static bool search(Search *self) {
    Multistart *multistart = &self->multistart;
    bool stated = self->given->system->disturbance_count,
         may_choose = may_choose_disturbances(self->given->system);
    self->sample = sample_rows(self->arena, self->given, self->wanted, true);
    multistart->until_late = self->settings.until_late && !stated && !may_choose;
    if (stated || may_choose) multistart->budget *= stated ? 0 : EARLY_SHARE;
    if (!race_and_choose_forms(self)) return false;
    bool doubtful = multistart->adequacy == UNEXPLAINED || is_in_pieces(self);
    if ((stated || (may_choose && doubtful)) && !try_disturbances(self)) return false;
    if (!self->maximum->variant && !finish_undisturbed(self)) return false;
    if (self->maximum->tracking && isfinite(multistart->best.cost))
        return choose_tracking_again(self);
    return !self->maximum->variant || finish_disturbed(self);
}

bool find_maximum(Arena *arena, const Estimation *estimation, SearchSettings settings,
                  Maximum *maximum, Error *err) {
    Search self = {arena, estimation, settings, .wanted = FIRST_SAMPLE, maximum, err};
    const Estimation *plain = without_disturbances(&self);
    *maximum = (Maximum){plain, {.cost = INFINITY}};
    if (!plain) return false;
    self.multistart =
        multistart_new(arena, plain, settings.executor, settings.seed, settings.budget);
    bool ok = search(&self);
    maximum->late = self.multistart.late;
    maximum->minima = self.multistart.minima;
    if (!maximum->variant) {
        maximum->estimate = self.multistart.best;
        maximum->scatter.forms = self.multistart.best.forms;
    }
    if (ok && isinf(maximum->estimate.cost))
        return fail(err, ODEFIT_DIVERGED,
                    "from each of %s the equations blow up, or cannot give these data; check them, "
                    "or give guesses or bounds",
                    counted((size_t)maximum->starts, "starting point").text);
    return ok && (!estimation->system->effect_count ||
                  fit_mixed_effects(arena, estimation, settings, maximum, err));
}
