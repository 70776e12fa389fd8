#include "estimate/maximum.h"

#include "estimate/mixed.h"

/* Rows that hold a measurement: in the first sample, and the factor to each next one. */
constexpr double FIRST_SAMPLE = 2500;
constexpr double SAMPLE_GROWTH = 8;
constexpr double ROWS_PER_TIME_SCALE = 8;
constexpr size_t FEWEST_ROWS_OF_A_RUN = 100;
/* More rows that raise the cost of each by this much show that the sample misled. */
constexpr double MISLED = 0.5;

constexpr int NOISE_ROUNDS = 4;
constexpr int ITERATIONS = 300;
constexpr double GAIN = 1e-5;
constexpr double TIGHTER = 0.03;
constexpr double LEAST_TOLERANCE = 1e-13;
/* Times the root of the cells, which is how far the cost varies by chance. */
constexpr double UNCHANGED = 1e-3;

typedef struct {
    Spans spans;
    size_t stride;
} Sample;

/* Then skipping a row saves no step. */
static bool steps_follow_rows(const Estimation *estimation) {
    bool follow = system_uses_time(estimation->system);
    for (int i = 0; i < estimation->series->inputs; i++)
        follow |= !estimation->summary->inputs[i].stepwise;
    return follow;
}

/* It skips rows while the fastest column stays resolved, and then cuts runs short or drops them. */
static Sample sample_rows(Arena *arena, const Estimation *estimation, double wanted) {
    const Series *series = estimation->series;
    const Summary *summary = estimation->summary;
    Sample sample = {spans_of_runs(arena, series), 1};
    double filled = 0;
    for (int j = 0; j < series->outputs; j++)
        filled = fmax(filled, (double)summary->outputs[j].values.count);
    if (filled < 2 * wanted || arena->failed) return sample;
    double spacing = summary->step * (double)series->rows / filled;
    if (!steps_follow_rows(estimation)) sample.stride = (size_t)fmin(summary->time_scale / spacing / ROWS_PER_TIME_SCALE, filled / wanted) | 1;
    size_t rows = (size_t)(wanted * (double)series->rows / filled) * sample.stride;
    size_t length = max_size(rows / series->run_count, FEWEST_ROWS_OF_A_RUN * sample.stride);
    for (Span *span = sample.spans.at; span != sample.spans.at + sample.spans.count; span++)
        span->end = min_size(span->end, span->begin + length);
    sample.spans = spans_sample(arena, sample.spans,
                                ceil_div(rows * series->run_count, spans_rows(sample.spans)));
    return sample;
}

void polish(Posterior *posterior) {
    double cells =
        (double)posterior->likelihood.series->rows * posterior->likelihood.series->outputs;
    for (;;) {
        double cost = posterior_minimise(posterior, ITERATIONS, GAIN),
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
        if (changed) posterior_minimise(posterior, ITERATIONS, 100 * GAIN);
    }
    return round > 0;
}

/* Works on the best estimate in the main thread, and says whether its forms changed. */
[[nodiscard]] static bool refine(Multistart *multistart, bool robust, bool last, bool *changed,
                                 Error *err) {
    Arena arena = {};
    Monitor *monitor = multistart->executor->monitor;
    Posterior *posterior =
        posterior_new(&arena, multistart->estimation, &multistart->best, monitor);
    if (posterior) {
        *changed = choose_forms(posterior, robust);
        if (last) polish(posterior);
        if (isfinite(posterior->at.cost))
            multistart->best =
                estimate_copy(multistart->arena, multistart->estimation, &posterior->at);
    }
    bool ok =
        arena_ok(&arena, err) && arena_ok(multistart->arena, err) && monitor_check(monitor, err);
    arena_free(&arena);
    return ok;
}

static bool has_heavy_tails(const Multistart *multistart) {
    for (int j = 0; j < multistart->estimation->series->outputs; j++)
        if (multistart->best.forms[j].law == &STUDENT) return true;
    return false;
}

[[nodiscard]] static bool race(Multistart *multistart, Sample sample, Maximum *maximum,
                               Error *err) {
    if (!multistart_race(multistart, sample.spans, sample.stride, false, err)) return false;
    maximum->starts = multistart->starts;
    maximum->hits = multistart->hits;
    maximum->unbeatable = multistart->adequacy == UNBEATABLE;
    return multistart->hits || fail(err, ODEFIT_DIVERGED,
                                    "from each of %s the equations blow up, or cannot give these "
                                    "data; check them, or give guesses or bounds",
                                    counted((size_t)multistart->starts, "starting point").text);
}

static double cost_per_row(const Estimate *estimate) {
    return estimate->cost * (double)estimate->stride / (double)spans_rows(estimate->windows);
}

[[nodiscard]] static bool search_pooled(Multistart *multistart, bool robust, Maximum *maximum,
                                        Error *err) {
    const Estimation *estimation = multistart->estimation;
    bool pooled = !estimation->system->effect_count, changed = false;
    double wanted = FIRST_SAMPLE;
    Sample sample = sample_rows(multistart->arena, estimation, wanted);
    if (!arena_ok(multistart->arena, err) || !race(multistart, sample, maximum, err) ||
        (pooled && !refine(multistart, robust, false, &changed, err)))
        return false;
    /* Under the wrong law, the wrong basin may have won. */
    if (changed && (multistart->adequacy == UNEXPLAINED || has_heavy_tails(multistart)) &&
        !race(multistart, sample, maximum, err))
        return false;
    while (sample.stride > 1 || spans_rows(sample.spans) < estimation->series->rows) {
        double before = cost_per_row(&multistart->best);
        sample = sample_rows(multistart->arena, estimation, wanted *= SAMPLE_GROWTH);
        if (!arena_ok(multistart->arena, err) ||
            !multistart_race(multistart, sample.spans, sample.stride, true, err))
            return false;
        bool misled = multistart->adequacy == UNEXPLAINED &&
                      cost_per_row(&multistart->best) > before + MISLED &&
                      multistart->work < multistart->budget;
        if ((misled || !multistart->hits) && !race(multistart, sample, maximum, err)) return false;
    }
    return !pooled || refine(multistart, robust, true, &changed, err);
}

bool find_maximum(Arena *arena, const Estimation *estimation, SearchSettings settings,
                  Maximum *maximum, Error *err) {
    Multistart multistart =
        multistart_new(arena, estimation, settings.executor, settings.seed, settings.budget);
    multistart.until_late = settings.until_late;
    *maximum = (Maximum){estimation};
    bool ok = search_pooled(&multistart, settings.robust, maximum, err);
    maximum->estimate = multistart.best;
    maximum->forms = multistart.best.forms;
    maximum->late = multistart.late;
    return ok &&
           (!estimation->system->effect_count || fit_mixed_effects(arena, settings, maximum, err));
}
