#include "train/shooting.h"

#include "base/linear.h"

#include <string.h>

/* The prior on a start, in spreads: before and after the states' sizes are known. */
constexpr double FIRST_LOOSENESS = 30;
constexpr double LOOSENESS = 5;
/* Halving the step must move the loss by this share. */
constexpr double STEP_EFFECT = 0.01;
constexpr double POOR_LOSS = 0.03;
/* No column is weighed more than this many times another, relative to their scales. */
constexpr double WIDEST_WEIGHTS = 10;
constexpr double LEAST_RUN_SPREAD = 0.01;
/* A mean squared residual above this belongs to a window that has run away. */
constexpr double WILD_LOSS = 1000;

/* A turn must lower the loss by this share, and new starts may raise it by this factor. */
constexpr double TURN_GAIN = 0.01;
constexpr double TURN_SETBACK = 100;

constexpr int SHORTEST_SPLIT = 4;
constexpr int STEPS_PER_TURN = 5;
constexpr int PROBES = 16;
constexpr int LEAST_DRIFT = 4;

static void set_step(Shooting *shooting, double step) {
    shooting->whole->walk.longest_step = shooting->starts_only->walk.longest_step = step;
}

bool shooting_init(Shooting *shooting, const Lesson *lesson, Member *member, Tracker *tracker) {
    const Model *model = lesson->model;
    Arena *arena = &tracker->job->arena;
    const Kernels *kernels = model->kernels.f64;

    *shooting =
        (Shooting){.lesson = lesson,
                   .series = *lesson->series,
                   .member = member,
                   .tracker = tracker,
                   .path = NEW(arena, double, lesson->series->rows * model->equations.state_count),
                   .looseness = lesson->from || lesson->parent ? LOOSENESS : FIRST_LOOSENESS};
    shooting->whole = trajectory_new(arena, model, &shooting->series, kernels,
                                     lesson_shoots(lesson) ? model->field_size : 0);
    shooting->starts_only = trajectory_new(arena, model, &shooting->series, kernels, 0);

    if (!arena_ok(arena, tracker->job->err)) return false;

    shooting->whole->walk.usual = member->centre;
    shooting->whole->walk.monitor = shooting->starts_only->walk.monitor = tracker->job->monitor;
    shooting->problem = (LmProblem){.model = model,
                                    .objective = &shooting->whole->objective,
                                    .prior = &shooting->prior,
                                    .anchors = member->anchors,
                                    .penalty = lesson->schedule.penalty,
                                    .least_variance = lesson->schedule.least_variance,
                                    .exhaustive = lesson->schedule.exact,
                                    .starts_held = lesson->schedule.seen_rows > 0};
    set_step(shooting, member->facts->step);
    return true;
}

static double *starts_of(const Shooting *shooting) {
    return shooting->problem.unknowns + shooting->problem.objective->size;
}

static void measure(Shooting *shooting) {
    shooting->misfit = lm_misfit(&shooting->problem, shooting->member->theta, starts_of(shooting));
}

static double noise_variance(const Shooting *shooting) {
    const Walk *walk = &shooting->whole->walk;
    double sum = 0;
    for (int j = 0; j < walk->series->outputs; j++)
        sum += square(walk->weights[j] * shooting->member->noise[j]);
    return fmax(sum / walk->series->outputs * shooting->member->facts->start_variance, 1e-12);
}

[[nodiscard]] static bool refine(Shooting *shooting, bool from_afar, double *factors) {
    Refinement refinement = {.theta = shooting->member->theta,
                             .prior = &shooting->prior,
                             .variance = noise_variance(shooting),
                             .from_afar = from_afar,
                             .most_rows = min_size(shooting->lesson->schedule.seen_rows,
                                                   spans_longest(shooting->whole->windows) / 2),
                             .factors = factors};
    return refine_starts(shooting->starts_only, &refinement, starts_of(shooting),
                         shooting->tracker->job->err);
}

[[nodiscard]] static bool take_windows(Shooting *shooting, Spans windows, bool refined) {
    const Model *model = shooting->lesson->model;
    Job *job = shooting->tracker->job;
    size_t n = (size_t)model->equations.state_count,
           size = (size_t)shooting->problem.objective->size;
    trajectory_set_windows(shooting->whole, windows);
    shooting->problem.overlap =
        (double)spans_rows(windows) / (double)spans_rows(shooting->lesson->spans);
    trajectory_set_windows(shooting->starts_only, windows);
    arena_release(&job->arena, shooting->problem.unknowns);
    shooting->problem.unknowns = NEW(&job->arena, double, size + windows.count * n);
    if (!arena_ok(&job->arena, job->err)) return false;
    shooting->prior = start_prior(model, shooting->member, shooting->looseness);
    for (size_t w = 0; shooting->has_path && w < windows.count; w++)
        memcpy(starts_of(shooting) + w * n, shooting->path + windows.at[w].begin * n,
               n * sizeof(double));
    if (!shooting->has_path)
        guess_starts(shooting->whole, shooting->member->theta, starts_of(shooting));
    if (refined && !refine(shooting, true, nullptr)) return false;
    measure(shooting);
    return true;
}

/* Halves the windows whose residuals have run away. */
static Spans split_wild(Shooting *shooting) {
    Objective *objective = &shooting->whole->objective;
    Spans windows = shooting->whole->windows, tame = {};
    Arena *arena = &shooting->tracker->job->arena;
    uint32_t items[MAX_LANES];
    for (size_t first = 0; first < windows.count; first += (size_t)objective->kernels->lanes) {
        Group group =
            group_from(objective, first, shooting->member->theta, starts_of(shooting), items);
        Row squares = objective_lane_squares(objective, group);
        for (int lane = 0; lane < group.lanes; lane++) {
            Span window = windows.at[first + lane], rest = window;
            size_t rows = span_rows(window);
            if (rows > SHORTEST_SPLIT && !(lane_value(&squares, lane) < WILD_LOSS * (double)rows)) {
                window.end = rest.begin = window.begin + rows / 2;
                (void)PUSH(arena, tame.at, tame.count, window);
            }
            (void)PUSH(arena, tame.at, tame.count, rest);
        }
    }
    return tame;
}

bool shooting_cut(Shooting *shooting, Spans windows, bool refined) {
    for (size_t before = 0; windows.count > before;) {
        if (!take_windows(shooting, windows, refined)) return false;
        before = windows.count;
        if (refined && !(shooting->misfit.loss.squares < WILD_LOSS)) windows = split_wild(shooting);
    }
    return arena_ok(&shooting->tracker->job->arena, shooting->tracker->job->err);
}

bool shooting_halve_step(Shooting *shooting) {
    double *step = &shooting->member->facts->step;
    if (*step / 2 < shooting->lesson->schedule.least_step * (1 - 1e-9)) return false;
    Misfit coarse = shooting->misfit;
    set_step(shooting, *step / 2);
    measure(shooting);
    double before = mean_loss(coarse.loss), after = mean_loss(shooting->misfit.loss);
    bool pointless = shooting->lesson->schedule.hasty && before > POOR_LOSS && after > before / 2;
    if (isinf(before) ||
        (isfinite(after) && !pointless && fabs(after - before) > STEP_EFFECT * before &&
         fmax(before, after) > shooting->lesson->schedule.solved_loss)) {
        *step /= 2;
        return true;
    }
    set_step(shooting, *step);
    shooting->misfit = coarse;
    return false;
}

[[nodiscard]] static bool descend(Shooting *shooting, int iterations) {
    LmProblem *problem = &shooting->problem;
    size_t bytes = (size_t)problem->objective->size * sizeof(double);
    problem->iterations = iterations;
    memcpy(problem->unknowns, shooting->member->theta, bytes);
    bool ok = lm_train(problem, &shooting->misfit, shooting->tracker);
    memcpy(shooting->member->theta, problem->unknowns, bytes);
    return ok;
}

/* Held starts are estimated afresh every few steps, for as long as that helps. */
[[nodiscard]] static bool descend_in_turns(Shooting *shooting, int iterations) {
    Arena *arena = &shooting->tracker->job->arena;
    size_t count = shooting->whole->windows.count * shooting->whole->objective.locals;
    double *kept = NEW(arena, double, count), before = INFINITY;
    for (int left = iterations; kept && left > 0; left -= STEPS_PER_TURN) {
        if (!descend(shooting, min_int(left, STEPS_PER_TURN))) return false;
        Misfit held = shooting->misfit;
        if (left <= STEPS_PER_TURN || !(held.loss.squares < (1 - TURN_GAIN) * before)) break;
        before = held.loss.squares;
        memcpy(kept, starts_of(shooting), count * sizeof *kept);
        if (!refine(shooting, false, nullptr)) return false;
        measure(shooting);
        if (shooting->misfit.loss.squares < TURN_SETBACK * before) continue;
        memcpy(starts_of(shooting), kept, count * sizeof *kept);
        shooting->misfit = held;
    }
    arena_release(arena, kept);
    return arena_ok(arena, shooting->tracker->job->err);
}

bool shooting_fit(Shooting *shooting, int iterations) {
    if (shooting->lesson->shaken) shooting->series.measured = shooting->lesson->shaken;
    while (isinf(shooting->misfit.loss.squares) && shooting_halve_step(shooting))
        ;
    for (int steps = iterations;; steps = iterations / 4 + 2) {
        if (!(shooting->problem.starts_held ? descend_in_turns : descend)(shooting, steps))
            return false;
        if (!shooting_halve_step(shooting)) return true;
    }
}

static void trace_group(Shooting *shooting, Group group, Moments *states) {
    Objective *objective = &shooting->whole->objective;
    const Walk *walk = &shooting->whole->walk;
    for (const Row *block = objective->first(objective, group, PASS_VALUES); block;
         block = objective->next(objective))
        for (int lane = 0; lane < group.lanes; lane++) {
            size_t row = walk->windows[lane].begin + walk->row;
            for (int i = 0; row < walk->windows[lane].end && i < objective->locals; i++) {
                double value = lane_value(walk->state + i, lane);
                shooting->path[row * objective->locals + i] = value;
                if (isfinite(value)) moments_add(states + i, value);
            }
        }
}

static void record_noise(Shooting *shooting) {
    const Series *series = shooting->lesson->series;
    const Misfit *misfit = &shooting->misfit;
    Spans windows = shooting->whole->windows;
    const Objective *objective = shooting->problem.objective;
    /* With an unknown for every cell, small residuals say nothing about the noise. */
    bool saturated =
        misfit->loss.cells <= (double)(objective->size + windows.count * objective->locals);
    for (int j = 0; j < series->outputs; j++) {
        double cells = 0;
        for (size_t w = 0; w < windows.count; w++)
            for (size_t row = windows.at[w].begin; row < windows.at[w].end; row++)
                cells += !isnan(measured_at(series, row)[j]);
        if (cells > 0)
            shooting->member->noise[j] =
                sqrt(misfit->column[j] / cells / (1 - misfit->unknown_share)) /
                shooting->whole->walk.weights[j];
        if (saturated)
            shooting->member->noise[j] =
                fmax(shooting->member->noise[j], shooting->lesson->profile->outputs[j].noise);
    }
    shooting->member->facts->correlation = shooting->member->facts->start_variance =
        misfit->correlation;
}

/* Over the few rows that a start is estimated from, residuals are far smaller than a long window's
 * drift. Weighing those rows by the drift would throw away what they say of the hidden states. */
[[nodiscard]] static bool weigh_start_rows(Shooting *shooting) {
    const Model *model = shooting->lesson->model;
    MemberFacts *facts = shooting->member->facts;
    size_t n = (size_t)model->equations.state_count, rows = (size_t)model->starting.rows;
    if (facts->correlation < LEAST_DRIFT || rows < 2 * n + 2) return true;
    Arena arena = {};
    Spans probes = spans_sample(&arena, spans_tile(&arena, shooting->whole->windows, rows), PROBES);
    double *starts = NEW(&arena, double, (probes.count * n));
    LmProblem problem = {.objective = &shooting->starts_only->objective};
    bool ok = arena_ok(&arena, shooting->tracker->job->err);
    for (size_t w = 0; ok && w < probes.count; w++)
        memcpy(starts + w * n, shooting->path + probes.at[w].begin * n, n * sizeof *starts);
    trajectory_set_windows(shooting->starts_only, probes);
    for (int pass = 0; ok && pass < 2; pass++) {
        Refinement refinement = {shooting->member->theta, &shooting->prior,
                                 .variance = noise_variance(shooting)};
        ok = refine_starts(shooting->starts_only, &refinement, starts, shooting->tracker->job->err);
        facts->start_variance *=
            fmin(lm_misfit(&problem, refinement.theta, starts).variance / refinement.variance, 1);
    }
    trajectory_set_windows(shooting->starts_only, shooting->whole->windows);
    arena_free(&arena);
    return ok;
}

bool shooting_trace(Shooting *shooting) {
    const Objective *objective = &shooting->whole->objective;
    const Equations *eq = &shooting->lesson->model->equations;
    Member *member = shooting->member;
    Moments states[MAX_STATES] = {};
    uint32_t items[MAX_LANES];
    if (isinf(shooting->misfit.loss.squares)) return true;
    for (size_t first = 0; first < objective->items; first += (size_t)objective->kernels->lanes)
        trace_group(shooting,
                    group_from(objective, first, member->theta, starts_of(shooting), items),
                    states);
    for (int i = 0; i < eq->state_count; i++) {
        if (eq->states[i].kind == STATE_PER_RUN || eq->states[i].output != NONE) continue;
        member->centre[i] = states[i].mean;
        member->spread[i] = fmax(moments_deviation(states + i), 0.1 * member->spread[i]);
    }
    record_noise(shooting);
    shooting->has_path = true;
    shooting->looseness = LOOSENESS;
    return weigh_start_rows(shooting);
}

/* Expectation-maximisation: spread^2 = the mean of (a run's estimate)^2 + its variance. */
[[nodiscard]] static bool update_run_spreads(Shooting *shooting, double *moved) {
    const Equations *eq = &shooting->lesson->model->equations;
    Job *job = shooting->tracker->job;
    size_t n = (size_t)eq->state_count, windows = shooting->whole->windows.count;
    double *factors = NEW(&job->arena, double, (windows * n * n)), sums[MAX_STATES] = {};
    if (!arena_ok(&job->arena, job->err) || !refine(shooting, false, factors)) return false;
    for (size_t w = 0; w < windows; w++) {
        invert_factored(factors + w * n * n, (int)n);
        for (size_t i = 0; i < n; i++)
            sums[i] += square(starts_of(shooting)[w * n + i]) + factors[(w * n + i) * n + i];
    }
    for (size_t i = 0; i < n; i++) {
        if (eq->states[i].kind != STATE_PER_RUN) continue;
        double spread = fmax(sqrt(sums[i] / fmax((double)windows - 1, 1)), LEAST_RUN_SPREAD);
        *moved = fmax(*moved, 4 * fabs(log(spread / shooting->member->spread[i])));
        shooting->member->spread[i] = spread;
    }
    arena_release(&job->arena, factors);
    return true;
}

bool shooting_reweigh(Shooting *shooting, double *moved) {
    const Model *model = shooting->lesson->model;
    const double *noise = shooting->member->noise;
    double worst = 1e-300;
    *moved = 0;
    if (model_count_states(model, STATE_PER_RUN) && !update_run_spreads(shooting, moved))
        return false;
    for (int j = 0; j < model->equations.output_count; j++)
        worst = fmax(worst, noise[j] / model->scaling.outputs[j].scale);
    for (int j = 0; j < model->equations.output_count; j++) {
        double scale = model->scaling.outputs[j].scale;
        double weight = worst / fmax(noise[j], scale * worst / WIDEST_WEIGHTS);
        *moved = fmax(*moved, fabs(log(weight / shooting->whole->walk.weights[j])));
        shooting->whole->walk.weights[j] = shooting->starts_only->walk.weights[j] = weight;
    }
    shooting->prior = start_prior(model, shooting->member, shooting->looseness);
    measure(shooting);
    return true;
}
