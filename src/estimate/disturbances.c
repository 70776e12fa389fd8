#include "estimate/disturbances.h"

#include <string.h>

/* Beyond this many states, a filter costs too much to try unasked. */
constexpr int MOST_STATES_TO_DISTURB = 12;
constexpr int ITERATIONS = 60;
constexpr double GAIN = 0.05;
constexpr double TOLERANCE = 1e-5;
/* White noise starts at this share of a state's spread in one time scale: a filter that follows the
 * data closely has few false minima. */
constexpr double FIRST_INTENSITY = 0.1;
/* A drift takes over from white noise as if that had summed it over this many rows. */
constexpr double SUMMED_ROWS = 8;
constexpr int MOST_LOADS = 3;
/* A logarithm this much lower silences a disturbance. */
constexpr double SILENCED = 15;

enum : int { WHITE, WHITE_FROM_GUESSES, SENSOR, LOAD, SECOND_TRY, OTHER_LAW, VARIANTS };
static_assert(VARIANTS == MOST_CONTENDERS);

typedef struct {
    Variant *variants[VARIANTS];
    Estimate from[VARIANTS];
    int first; /* of those in hand */
} Choice;

/* Drops the disturbances that the cost hardly misses, but never all. Returns whether any went. */
static bool prune(Variant *variant, Posterior *posterior) {
    Scatter *scatter = &variant->scatter;
    double cost = posterior->at.cost, price = price_of_a_number(&posterior->at),
           *entry = posterior->at.x + variant->system.param_count;
    int count = scatter->count;
    for (int d = count; d-- > 0 && scatter->count > 1;) {
        int numbers = 1 + (scatter->disturbances[d].time > 0);
        *(entry -= numbers) -= SILENCED;
        if (posterior_evaluate(posterior) < cost + numbers * price) {
            cost = posterior->at.cost;
            memmove(scatter->disturbances + d, scatter->disturbances + d + 1,
                    (size_t)(--scatter->count - d) * sizeof(DisturbanceForm));
        } else {
            *entry += SILENCED;
        }
    }
    return scatter->count < count;
}

[[nodiscard]] static bool fit_variant(Job *job, const void *context) {
    const Choice *choice = context;
    Variant *variant = choice->variants[choice->first + job->index];
    Estimate from = choice->from[choice->first + job->index];
    for (bool again = variant; again;) {
        if (!variant_build(variant, &from, 0, job->err)) return false;
        Posterior *posterior =
            posterior_new(&job->arena, &variant->estimation, &variant->estimate, job->monitor);
        if (!posterior) return fail_memory(job->err);
        posterior_minimise(posterior, ITERATIONS, GAIN);
        if (!variant_keep(variant, posterior, job->err)) return false;
        from = variant->estimate;
        again = isfinite(variant->estimate.cost) && prune(variant, posterior);
    }
    return true;
}

static void add_form(Scatter *scatter, DisturbanceForm form) {
    if (scatter->count < MOST_DISTURBANCE_FORMS) scatter->disturbances[scatter->count++] = form;
}

static Scatter white_sensors(Arena *arena, const Estimation *given) {
    Scatter scatter = {NEW(arena, NoiseForm, given->series->outputs)};
    for (int j = 0; scatter.forms && j < given->series->outputs; j++) {
        const OutputSummary *column = given->summary->outputs + j;
        scatter.forms[j] =
            (NoiseForm){&NORMAL, fmax(is_saturated(given, j) ? 0.01 * column->scale : column->noise,
                                      1e-9 * column->scale)};
    }
    return scatter;
}

/* A position is only ever moved by its velocity. */
static Scatter with_white_rates(const Estimation *given, Scatter scatter) {
    const System *system = given->system;
    for (int i = 0; i < system->state_count && !system->disturbance_count; i++) {
        const Node *rate = system_node(system, system->states[i].rate);
        if (rate->op != OP_STATE || rate->index == i)
            add_form(&scatter, (DisturbanceForm){i, false,
                                                 FIRST_INTENSITY * start_spread(given, i) /
                                                     sqrt(given->summary->time_scale)});
    }
    return scatter;
}

/* White noise that is too weak can be lost, by a step to rates so fast that it leaves no trace. */
static Scatter intensified(Scatter white) {
    for (int d = 0; d < white.count; d++)
        white.disturbances[d].size /= FIRST_INTENSITY;
    return white;
}

/* Midway, on a log scale, between a row and a run. */
static double drift_time(const Estimation *given, const Estimate *from) {
    return given->summary->step * sqrt((double)spans_longest(from->windows) * (double)from->stride);
}

static Scatter with_drifting_sensors(const Estimation *given, const Estimate *from,
                                     Scatter scatter) {
    for (int j = 0; j < given->series->outputs; j++)
        if (!is_saturated(given, j))
            add_form(&scatter, (DisturbanceForm){j, true,
                                                 sqrt(scatter.forms[j].additive *
                                                      given->summary->outputs[j].scale),
                                                 drift_time(given, from)});
    return scatter;
}

/* On the states that white noise moves most. */
static Scatter with_loads(const Variant *white) {
    const Estimation *given = white->given;
    Scatter scatter = white->scatter;
    double rows = SUMMED_ROWS * (double)white->estimate.stride;
    for (int d = 0; d < white->scatter.count; d++) {
        DisturbanceForm own = white->scatter.disturbances[d];
        int larger = 0;
        for (const DisturbanceForm *other = white->scatter.disturbances;
             other != white->scatter.disturbances + white->scatter.count; other++)
            larger += other->size / start_spread(given, other->target) >
                      own.size / start_spread(given, own.target);
        if (larger >= MOST_LOADS) continue;
        scatter.disturbances[d].size /= 2;
        add_form(&scatter,
                 (DisturbanceForm){own.target, false, own.size / sqrt(rows * given->summary->step),
                                   drift_time(given, &white->estimate)});
    }
    return scatter;
}

/* The user's guesses, or else the sizes, for the params that `only` marks; with nullptr, for all.
 */
static Estimate from_guesses(Arena *arena, const Estimation *given, Estimate from,
                             const bool *only) {
    from.x = CLONE(arena, double, from.x, given->system->param_count);
    for (int i = 0; from.x && i < given->system->param_count; i++)
        if (!only || only[i])
            from.x[i] =
                entry_near(given, i,
                           given->system->params[i].guessed ? given->system->params[i].initial
                                                            : given->sizes[i]);
    return from;
}

static Variant *better(Variant *a, Variant *b) {
    return b && variant_criterion(b) < variant_criterion(a) ? b : a;
}

/* Gives each column the form that suits its innovations, at half their size. */
static Variant *with_other_laws(Arena *arena, const Variant *best, SearchSettings settings) {
    const Estimation *given = best->given;
    Posterior *posterior =
        posterior_new(arena, &best->estimation, &best->estimate, settings.executor->monitor);
    Variant *other = variant_new(arena, given, &best->scatter);
    bool differs = false;
    if (arena->failed || isinf(posterior_evaluate(posterior))) return nullptr;
    for (int j = 0; j < given->series->outputs; j++) {
        NoiseForm ranked[MOST_FORMS], *form = other->scatter.forms + j;
        if (given->system->outputs[j].noise.law || is_saturated(given, j)) continue;
        forms_ranked(posterior->likelihood.residuals[j],
                     settings.robust && may_have_outliers(given, j), ranked);
        if (same_family(ranked, form)) continue;
        *form = (NoiseForm){ranked->law, ranked->additive / 2, ranked->relative / 2, ranked->dof};
        differs = true;
    }
    return differs ? other : nullptr;
}

/* The columns' mean squared innovations, multiplied together; as a logarithm. */
static double log_squares(Arena *arena, const Variant *variant, Monitor *monitor) {
    Posterior *posterior = posterior_new(arena, &variant->estimation, &variant->estimate, monitor);
    double sum = 0;
    if (!posterior || isinf(posterior_evaluate(posterior))) return INFINITY;
    for (int j = 0; j < variant->given->series->outputs; j++)
        if (!is_saturated(variant->given, j))
            sum += log(mean_square(posterior->likelihood.residuals[j]));
    return sum;
}

/* Large innovations make heavy tails likely, whether the sensor spiked or the plant jumped. A
 * filter that discounts them predicts better after a spike, and worse after a jump. */
static bool lags_behind(Arena *arena, const Variant *other, const Variant *plain,
                        Monitor *monitor) {
    bool discounts = false;
    for (int j = 0; j < other->given->series->outputs; j++)
        discounts |= other->scatter.forms[j].law == &STUDENT;
    return discounts && log_squares(arena, other, monitor) > log_squares(arena, plain, monitor);
}

[[nodiscard]] static bool run_round(Arena *arena, Choice *choice, int first, int end,
                                    const Executor *executor, Error *err) {
    JobList jobs = {"Trying disturbances", (size_t)(end - first), fit_variant, choice};
    choice->first = first;
    return arena_ok(arena, err) && jobs_run(executor, &jobs, err);
}

bool choose_disturbances(Arena *arena, const Estimation *given, const Estimate *from,
                         SearchSettings settings, Contenders *contenders, Error *err) {
    const System *system = given->system;
    bool stated = system->disturbance_count, free = given->holding == HOLD_NONE,
         *in_noise = NEW(arena, bool, system->param_count);
    Scatter plain = white_sensors(arena, given);
    if (!arena_ok(arena, err) || !system_mark_noise_params(system, in_noise))
        return fail_memory(err);
    Estimate start = from_guesses(
        arena, given,
        (Estimate){from->windows, from->stride, from->x, nullptr, plain.forms, TOLERANCE},
        in_noise);
    Scatter white = with_white_rates(given, plain),
            sensor = with_drifting_sensors(given, from, plain);
    Choice choice = {{variant_new(arena, given, &white),
                      free ? variant_new(arena, given, &white) : nullptr,
                      stated ? nullptr : variant_new(arena, given, &sensor)},
                     {start, from_guesses(arena, given, start, nullptr), start}};
    if (!run_round(arena, &choice, WHITE, LOAD, settings.executor, err)) return false;

    Variant *best = better(choice.variants[WHITE], choice.variants[WHITE_FROM_GUESSES]);
    if (!stated && isfinite(best->estimate.cost)) {
        Scatter loads = with_loads(best);
        choice.variants[LOAD] = variant_new(arena, given, &loads);
        Variant *leader = better(best, choice.variants[SENSOR]);
        Scatter loser = leader == best ? sensor : intensified(white);
        if (!free) loser = with_drifting_sensors(given, from, best->scatter);
        choice.variants[SECOND_TRY] = variant_new(arena, given, &loser);
        choice.from[LOAD] = best->estimate;
        choice.from[SECOND_TRY] = leader->estimate;
        if (!run_round(arena, &choice, LOAD, OTHER_LAW, settings.executor, err)) return false;
    }
    for (int v = SENSOR; v < OTHER_LAW; v++)
        best = better(best, choice.variants[v]);

    choice.variants[OTHER_LAW] = with_other_laws(arena, best, settings);
    choice.from[OTHER_LAW] = best->estimate;
    if (!run_round(arena, &choice, OTHER_LAW, VARIANTS, settings.executor, err)) return false;
    if (choice.variants[OTHER_LAW] &&
        lags_behind(arena, choice.variants[OTHER_LAW], best, settings.executor->monitor))
        choice.variants[OTHER_LAW] = nullptr;
    memcpy(contenders->all, choice.variants, sizeof choice.variants);
    contenders->best = better(best, choice.variants[OTHER_LAW]);
    return arena_ok(arena, err);
}

double undisturbed_criterion(Posterior *posterior) {
    const Estimation *estimation = posterior->likelihood.estimation;
    Scoring *scoring = &posterior->scoring;
    double criterion = posterior_evaluate(posterior);
    if (!scoring_linearise(scoring, posterior->at.x) || !scoring_reduce(scoring, 1e-9))
        return criterion;
    for (size_t row = 0, n = (size_t)estimation->starts; row < posterior->at.windows.count * n;
         row++) {
        int own = scoring->curvature.shared + (int)(row % n);
        if (*curvature_at(&scoring->curvature, row / n, own, own) > 0)
            criterion +=
                log(hypot(1, scoring->factors[row * n + row % n] *
                                 start_spread(estimation, estimation->estimated[row % n])));
    }
    for (int j = 0; j < estimation->series->outputs; j++)
        if (uses_form(&posterior->likelihood, j))
            criterion += price_of_a_number(&posterior->at) * form_size(posterior->at.forms + j);
    return criterion;
}

bool may_choose_disturbances(const System *system) {
    return !system->effect_count && !system->disturbance_count && !system_states_noise(system) &&
           system->state_count <= MOST_STATES_TO_DISTURB;
}
