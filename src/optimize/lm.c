#include "optimize/lm.h"

#include "optimize/remainder.h"

#include <string.h>

constexpr double FIRST_DAMPING = 1e-3;
constexpr double SLIGHT_DAMPING = 1e-7;
constexpr double LEAST_DAMPING = 1e-15;
/* Geodesic acceleration: the probe's length, and the largest correction beside the step. */
constexpr double PROBE = 0.1;
constexpr double MOST_BEND = 0.75;
/* A gain under this many v is within the noise. */
constexpr double NEGLIGIBLE_GAIN = 0.05;
constexpr double LEAST_VARIANCE = 1e-22;

/* The curvature may grow by this factor in a step, before float32 is given up for it. */
constexpr double STALE_MARGIN = 3;

constexpr int MOST_REJECTIONS = 12;
constexpr int IDLE_STEPS_TO_STOP = 3;

typedef struct {
    const LmProblem *problem;
    Objective *objective;
    Crew crew;
    Normal normal;
    Schur schur;
    Remainder remainder;
    size_t size, count; /* theta's entries, and all unknowns */
    /* One entry for each unknown. */
    double *precision, *centre, *metric, *gradient, *diagonal, *velocity, *bend, *trial, *other;
} Lm;

typedef struct {
    Loss loss;
    double changes;   /* the squared steps between neighbouring residuals */
    double pairs;     /* of neighbours, in the longest item */
    double residuals; /* with those of empty cells */
} Tally;

typedef struct {
    const double *theta, *locals;
    Tally parts[MOST_WORKERS], all;
} Measuring;

static void tally_group(Tally *tally, Objective *objective, Group group) {
    const Kernels *kernels = objective->kernels;
    Row previous[objective->width], minus_one;
    double blocks = 0;
    kernels->fill(&minus_one, -1);
    for (const Row *block = objective->first(objective, group, PASS_VALUES); block;
         block = objective->next(objective), blocks++) {
        tally->loss.squares += kernels->sum_squares(block, objective->width, group.lanes);
        if (blocks) {
            kernels->add_product(previous, &minus_one, block, objective->width, group.lanes);
            tally->changes += kernels->sum_squares(previous, objective->width, group.lanes);
        }
        for (int j = 0; j < objective->width; j++)
            previous[j] = block[j];
    }
    tally->loss.cells += (double)objective->cells;
    tally->pairs = fmax(tally->pairs, blocks - 1);
    tally->residuals += blocks * objective->width * group.lanes;
}

static void tally_part(void *subject, const Part *part) {
    Measuring *self = subject;
    Tally tally = {};
    uint32_t items[MAX_LANES];
    for (size_t first = part->first; first < part->end; first += (size_t)part->objective->lanes)
        tally_group(&tally, part->objective,
                    part_group(part, first, self->theta, self->locals, items));
    self->parts[part->worker] = tally;
}

static void collect_tally(void *subject, const Part *part) {
    Measuring *self = subject;
    Tally own = self->parts[part->worker], *all = &self->all;
    *all = (Tally){{all->loss.squares + own.loss.squares, all->loss.cells + own.loss.cells},
                   all->changes + own.changes,
                   fmax(all->pairs, own.pairs),
                   all->residuals + own.residuals};
}

static Misfit measure(const LmProblem *problem, Crew *crew, const double *theta,
                      const double *locals) {
    const Objective *objective = problem->objective;
    Measuring measuring = {theta, locals};
    crew_sweep(crew, (Sweep){0, &measuring, tally_part, collect_tally});
    Misfit misfit = {measuring.all.loss, .correlation = 1, .residuals = measuring.all.residuals};
    double changes = measuring.all.changes, pairs = measuring.all.pairs;
    if (!isfinite(misfit.loss.squares) || !crew_ok(crew, &(Error){}))
        misfit.loss.squares = INFINITY;
    /* For neighbours' correlation p, changes / squares = 2 (1 - p); the length is (1 + p) / (1 -
     * p). */
    if (changes > 0 && isfinite(misfit.loss.squares))
        misfit.correlation =
            clamp(4 * misfit.loss.squares * pairs / (pairs + 1) / changes - 1, 1, pairs + 1);
    double unknowns_count = (double)(objective->size + objective->items * objective->locals);
    misfit.unknown_share = fmin(unknowns_count / fmax(misfit.loss.cells, 1), 0.5);
    misfit.variance = fmax(mean_loss(misfit.loss) / (1 - misfit.unknown_share) *
                               misfit.correlation * fmax(problem->overlap, 1),
                           LEAST_VARIANCE);
    return misfit;
}

Misfit lm_misfit(const LmProblem *problem, const double *theta, const double *locals) {
    Crew crew = {problem->objective};
    Misfit misfit = measure(problem, &crew, theta, locals);
    crew_free(&crew);
    return misfit;
}

static bool bends(const LmProblem *problem) {
    return problem->weights > 0 && !problem->straight;
}

static Lm lm_new(const LmProblem *problem) {
    return (Lm){
        problem, problem->objective, {problem->objective}, .size = problem->objective->size};
}

[[nodiscard]] static bool lm_init(Lm *lm, Misfit misfit, bool keep, Error *err) {
    const LmProblem *problem = lm->problem;
    Objective *objective = problem->objective;
    Arena *arena = lm->crew.arenas;
    lm->count = lm->size + objective->items * objective->locals;
    double **vectors[] = {&lm->precision, &lm->centre, &lm->metric, &lm->gradient, &lm->diagonal,
                          &lm->velocity,  &lm->bend,   &lm->trial,  &lm->other};
    for (int i = 0; i < COUNT_OF(vectors); i++)
        *vectors[i] = NEW(arena, double, lm->count);
    if (problem->anchors && lm->centre && lm->size)
        memcpy(lm->centre, problem->anchors, problem->weights * sizeof(double));
    lm->remainder = (Remainder){&lm->normal, problem->unknowns, lm->trial, lm->other, lm->bend};
    if (!normal_init(&lm->normal, arena, objective, misfit.residuals, keep, err)) return false;
    lm->schur = normal_schur(&lm->normal, arena);
    return arena_ok(arena, err);
}

/* Damping is even across weights and starts, which are standardised. A param has no natural unit,
 * so its damping follows the largest curvature that it has shown, as Marquardt's does. */
static void linearise(Lm *lm, Misfit misfit) {
    const LmProblem *problem = lm->problem;
    const Normal *normal = &lm->normal;
    const double *x = problem->unknowns;
    size_t n = (size_t)lm->objective->locals, width = (size_t)normal->width;
    normal_build(&lm->normal, &lm->crew, x, x + lm->size);
    problem->precisions(problem->subject, x, problem->penalty, lm->precision, lm->centre);
    for (size_t i = 0; i < lm->size; i++) {
        lm->gradient[i] = normal->gram[(width - 1) * normal->stride + i];
        lm->metric[i] = i < (size_t)problem->weights
                            ? misfit.loss.cells
                            : fmax(lm->metric[i], normal->gram[i * normal->stride + i]);
    }
    for (size_t i = lm->size, row = 0; i < lm->count; i++, row++) {
        lm->gradient[i] = normal->local[row * width + width - 1];
        lm->precision[i] = problem->prior->precision[row % n] * (problem->starts_held ? HELD : 1);
        lm->centre[i] = problem->starts_held ? x[i] : problem->prior->centre[row % n];
        lm->metric[i] = misfit.loss.cells / (double)lm->objective->items /
                        square(problem->prior->scale[row % n]);
    }
    for (size_t i = 0; i < lm->count; i++) {
        bool weight = i < min_size(lm->size, (size_t)problem->weights);
        lm->precision[i] *=
            fmax(misfit.variance, weight * problem->least_variance * fmax(problem->overlap, 1));
        lm->gradient[i] += lm->precision[i] * (x[i] - lm->centre[i]);
    }
}

static double cost(const Lm *lm, const double *x, Misfit misfit) {
    double sum = misfit.loss.squares;
    for (size_t i = 0; i < lm->count; i++)
        sum += lm->precision[i] * square(x[i] - lm->centre[i]);
    return sum;
}

/* out = x + a * velocity + b * bend, with the starts kept within their bounds. */
static void displace(const Lm *lm, double a, double b, double *out) {
    const double *x = lm->problem->unknowns;
    for (size_t i = 0; i < lm->count; i++) {
        out[i] = x[i] + a * lm->velocity[i] + (b != 0 ? b * lm->bend[i] : 0);
        if (i < lm->size) continue;
        if (lm->problem->starts_held) out[i] = x[i];
        Bounds bounds = lm->problem->prior->bounds[(i - lm->size) % lm->objective->locals];
        out[i] = within_bounds(bounds, x[i], out[i]);
    }
}

/* The step's second-order correction solves the same system for -J' r'', where r'' is the
 * residuals' second derivative along the velocity. False if it is too large to trust. */
static bool find_bend(Lm *lm) {
    double speed = 0, turn = 0;
    displace(lm, PROBE, 0, lm->trial);
    displace(lm, -PROBE, 0, lm->other);
    remainder_find(&lm->remainder, &lm->crew);
    for (size_t i = 0; i < lm->count; i++)
        lm->bend[i] *= -2 / square(PROBE);
    schur_solve(&lm->schur, lm->bend);
    for (size_t i = 0; i < lm->count; i++) {
        speed += lm->metric[i] * square(lm->velocity[i]);
        turn += lm->metric[i] * square(lm->bend[i]);
    }
    return turn <= square(MOST_BEND) * speed;
}

static void damp(Lm *lm, double damping) {
    for (size_t i = 0; i < lm->count; i++) {
        lm->diagonal[i] = lm->precision[i] + damping * lm->metric[i];
        if (lm->diagonal[i] == 0) lm->diagonal[i] = 1; /* nothing bears on it, so it stays */
    }
}

static bool may_be_narrow(Lm *lm, double damping) {
    damp(lm, damping);
    return normal_may_be_narrow(&lm->normal, lm->diagonal);
}

/* In float32, for as long as the damping hides its rounding. */
static void linearise_for(Lm *lm, Misfit misfit, double damping) {
    lm->normal.narrow = damping > SLIGHT_DAMPING && may_be_narrow(lm, damping);
    linearise(lm, misfit);
    if (!lm->normal.narrow || may_be_narrow(lm, STALE_MARGIN * damping)) return;
    lm->normal.narrow = false;
    linearise(lm, misfit);
}

/* Finds a damped step's velocity, and returns the gain that the linear model predicts; NaN if there
 * is none. */
static double propose(Lm *lm, double damping) {
    damp(lm, damping);
    return schur_reduce(&lm->schur, lm->diagonal)
               ? schur_step(&lm->schur, lm->gradient, lm->metric, damping, lm->velocity)
               : NAN;
}

/* Raises the damping until a step lowers the cost. Returns the gain, or 0 if none does. */
static double improve(Lm *lm, double *damping, Misfit *misfit) {
    double before = cost(lm, lm->problem->unknowns, *misfit), growth = 2;
    double negligible = lm->problem->exhaustive ? 0 : NEGLIGIBLE_GAIN * misfit->variance;
    bool curved = bends(lm->problem);
    for (int attempt = 0; attempt < MOST_REJECTIONS; attempt++, *damping *= growth, growth *= 1.5) {
        double predicted = propose(lm, *damping);
        /* More damping could only promise less. */
        if (attempt && predicted < negligible) break;
        if (!(predicted > 0 && (!curved || find_bend(lm))) &&
            monitor_continues(lm->objective->monitor))
            continue;
        displace(lm, 1, curved ? 0.5 : 0, lm->trial);
        Misfit tried = measure(lm->problem, &lm->crew, lm->trial, lm->trial + lm->size);
        double gain = before - cost(lm, lm->trial, tried);
        if (!monitor_continues(lm->objective->monitor)) break;
        if (!(gain > 0)) continue;
        *damping = fmax(*damping * damping_factor(gain, predicted), LEAST_DAMPING);
        memcpy(lm->problem->unknowns, lm->trial, lm->count * sizeof(double));
        *misfit = tried;
        return gain;
    }
    *damping = FIRST_DAMPING;
    return 0;
}

[[nodiscard]] static bool iterate(Lm *lm, LmProblem *problem, Misfit *misfit, Tracker *tracker) {
    if (problem->damping == 0) problem->damping = FIRST_DAMPING;
    for (int step = 0, idle = 0; step < problem->iterations; step++) {
        linearise_for(lm, *misfit, problem->damping);
        if (!crew_ok(&lm->crew, tracker->job->err) ||
            !monitor_check(tracker->job->monitor, tracker->job->err))
            return false;
        double damping = problem->damping, gain = improve(lm, &problem->damping, misfit);
        tracker_record(tracker, mean_loss(misfit->loss), NAN);

        if (!crew_ok(&lm->crew, tracker->job->err) ||
            !tracker_progress(tracker, (step + 1.) / problem->iterations))
            return false;
        bool held_back = damping > SLIGHT_DAMPING && problem->damping < damping / 2;
        idle = gain < NEGLIGIBLE_GAIN * misfit->variance && !held_back ? idle + 1 : 0;
        if (gain == 0 || (idle == IDLE_STEPS_TO_STOP && !problem->exhaustive)) break;
    }
    return true;
}

bool lm_train(LmProblem *problem, Misfit *misfit, Tracker *tracker) {
    Lm lm = lm_new(problem);
    Error *err = tracker->job->err;
    problem->objective->monitor = tracker->job->monitor;
    *misfit = measure(problem, &lm.crew, problem->unknowns, problem->unknowns + lm.size);
    bool ok = isinf(misfit->loss.squares) ? crew_ok(&lm.crew, err)
                                          : lm_init(&lm, *misfit, bends(problem), err) &&
                                                iterate(&lm, problem, misfit, tracker);
    crew_free(&lm.crew);
    return ok;
}

static bool eliminate_locals(Lm *lm, Misfit misfit, double *gram, double *gradient) {
    linearise(lm, misfit);
    for (size_t i = 0; i < lm->count; i++)
        lm->diagonal[i] = lm->precision[i] + (i < lm->size ? 0 : 1e-12 * lm->metric[i]);
    if (!schur_reduce(&lm->schur, lm->diagonal)) return false;
    schur_reduce_side(&lm->schur, lm->gradient);
    memcpy(gram, lm->schur.reduced, lm->size * lm->size * sizeof *gram);
    memcpy(gradient, lm->gradient, lm->size * sizeof *gradient);
    return true;
}

bool lm_linearise(const LmProblem *problem, Arena *arena, Misfit misfit, double *gram,
                  double *gradient) {
    Lm lm = lm_new(problem);
    bool found =
        lm_init(&lm, misfit, false, &(Error){}) && eliminate_locals(&lm, misfit, gram, gradient);
    arena->failed |= !crew_ok(&lm.crew, &(Error){});
    crew_free(&lm.crew);
    return found && !arena->failed;
}
