#include "estimate/shooting.h"

#include "base/linear.h"
#include "estimate/cell_noise.h"
#include "estimate/run_effects.h"

#include <string.h>

/* The prior on a start, in spreads: before and after the states' sizes are known. */
constexpr double FIRST_LOOSENESS = 30;
constexpr double LOOSENESS = 5;
/* Finer steps must move the loss by this share. */
constexpr double STEP_EFFECT = 0.01;
constexpr double POOR_LOSS = 0.03;
/* A tolerance is tightened by this factor, down to the second. */
constexpr double TIGHTER = 0.03;
constexpr double LEAST_TOLERANCE = 1e-13;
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
/* Geodesic acceleration keeps every step of a window in memory. */
constexpr int LONGEST_RECORDED = 4096;
/* Near its best, a fit needs no more than this to begin with. */
constexpr double SLIGHT_DAMPING = 1e-6;

static bool set_stepping(Shooting *shooting, Stepping stepping) {
    trajectory_set_stepping(shooting->whole, stepping);
    trajectory_set_stepping(shooting->starts_only, stepping);
    return !shooting->tracker->job->arena.failed;
}

/* A column with no more cells than there are unknowns could be fitted exactly, whatever its noise,
 * and would then outweigh the others without end. So it counts as if it held one of the worst
 * column's residuals. Returns the largest change, as a logarithm. */
static double weigh_columns(Shooting *shooting) {
    const Training *training = shooting->training;
    const Model *model = training->model;
    int outputs = model->system.output_count;
    double noise[outputs] = {}, weights[outputs], worst = 0, moved = 0;
    for (int j = 0; j < outputs; j++)
        worst =
            fmax(worst, (noise[j] = shooting->member->noise[j]) / model->scaling.outputs[j].scale);
    for (int j = 0; j < outputs; j++)
        if (!(training->schedule.weighed && model->system.outputs[j].noise.law) &&
            shooting->column_cells[j] <= shooting_unknowns(shooting))
            noise[j] = hypot(noise[j], worst * model->scaling.outputs[j].scale /
                                           sqrt((double)spans_rows(training->spans)));
    weigh_by_noise(model, noise, weights);
    for (int j = 0; j < outputs; j++) {
        moved = fmax(moved, fabs(log(weights[j] / shooting->whole->weights[j])));
        shooting->whole->weights[j] = shooting->starts_only->weights[j] = weights[j];
    }
    return moved;
}

static void count_cells(Shooting *shooting) {
    const Series *series = shooting->training->series;
    Spans windows = shooting->whole->windows;
    fill(shooting->column_cells, (size_t)series->outputs, 0);
    for (size_t w = 0; w < windows.count; w++)
        for (size_t row = windows.at[w].begin; row < windows.at[w].end; row++)
            for (int j = 0; j < series->outputs; j++)
                shooting->column_cells[j] += !isnan(measured_at(series, row)[j]);
}

bool shooting_init(Shooting *shooting, const Training *training, Member *member, Tracker *tracker) {
    const Model *model = training->model;
    Arena *arena = &tracker->job->arena;
    const Kernels *kernels = model->kernels.f64;

    *shooting =
        (Shooting){.training = training,
                   .series = *training->series,
                   .member = member,
                   .tracker = tracker,
                   .path = NEW(arena, double, training->series->rows *latent_count(&model->system)),
                   .looseness = training->from || training->parent ? LOOSENESS : FIRST_LOOSENESS};
    bool anchored = training->schedule.whole_runs && member->facts->stepping.tolerance > 0;
    shooting->column_cells = NEW(arena, double, training->series->outputs);
    shooting->column_squares = NEW(arena, double, training->series->outputs);
    shooting->whitenings = NEW(arena, Whitening, training->series->outputs);
    shooting->whole = trajectory_new(arena, model, member, &shooting->series, kernels,
                                     training_shoots(training) ? model->field_size : 0, anchored);
    shooting->starts_only =
        trajectory_new(arena, model, member, &shooting->series, kernels, 0, anchored);
    if (!arena_ok(arena, tracker->job->err)) return false;
    trajectory_set_monitor(shooting->whole, tracker->job->monitor);
    trajectory_set_monitor(shooting->starts_only, tracker->job->monitor);
    shooting->prior = start_prior_new(arena, shooting->whole);
    shooting->problem =
        field_problem(model, member, &shooting->whole->objective, training->schedule.penalty);
    shooting->problem.prior = &shooting->prior;
    shooting->problem.least_variance = training->schedule.least_variance;
    shooting->problem.exhaustive = training->schedule.exact;
    shooting->problem.damping = training->schedule.weighed ? SLIGHT_DAMPING : 0;
    shooting->problem.starts_held = training->schedule.seen_rows > 0;
    return set_stepping(shooting, member->facts->stepping) || fail_memory(tracker->job->err);
}

static void start_from_path(const Shooting *shooting, Spans windows, double *starts) {
    const Trajectory *whole = shooting->whole;
    size_t latents = (size_t)latent_count(&whole->model->system);
    for (size_t w = 0; w < windows.count; w++)
        for (int l = 0; l < whole->objective.locals; l++)
            *starts++ = shooting->path[windows.at[w].begin * latents + whole->estimated[l]];
}

/* Returns whether it had them all. */
static bool start_from_known_path(const Shooting *shooting, Spans windows, double *starts) {
    const Trajectory *whole = shooting->whole;
    const double *path = shooting->training->path;
    size_t latents = (size_t)latent_count(&whole->model->system);
    bool all = path;
    for (size_t w = 0; path && w < windows.count; w++)
        for (int l = 0; l < whole->objective.locals; l++, starts++) {
            double state = path[windows.at[w].begin * latents + whole->estimated[l]];
            if (!isnan(state)) *starts = state;
            all &= !isnan(state);
        }
    return all;
}

static double *starts_of(const Shooting *shooting) {
    return shooting->problem.unknowns + shooting->problem.objective->size;
}

static void measure(Shooting *shooting) {
    shooting->misfit = lm_misfit(&shooting->problem, shooting->member->theta, starts_of(shooting));
}

static double noise_variance(const Shooting *shooting) {
    const Trajectory *batch = shooting->whole;
    double sum = 0;
    for (int j = 0; j < batch->series->outputs; j++)
        sum += square(batch->weights[j] * shooting->member->noise[j]);
    return fmax(sum / batch->series->outputs * shooting->member->facts->start_variance, 1e-12);
}

[[nodiscard]] static bool refine(Shooting *shooting, bool from_afar, double *factors) {
    Refinement refinement = {.theta = shooting->member->theta,
                             .prior = &shooting->prior,
                             .variance = noise_variance(shooting),
                             .from_afar = from_afar,
                             .most_rows = min_size(shooting->training->schedule.seen_rows,
                                                   spans_longest(shooting->whole->windows) / 2),
                             .factors = factors};
    return refine_starts(shooting->starts_only, &refinement, starts_of(shooting),
                         shooting->tracker->job->err);
}

[[nodiscard]] static bool take_windows(Shooting *shooting, Spans windows, bool refined) {
    Job *job = shooting->tracker->job;
    size_t n = (size_t)shooting->problem.objective->locals,
           size = (size_t)shooting->problem.objective->size;
    trajectory_set_windows(shooting->whole, windows);
    shooting->problem.overlap =
        (double)spans_rows(windows) / (double)spans_rows(shooting->training->spans);
    shooting->problem.straight = spans_longest(windows) > LONGEST_RECORDED;
    trajectory_set_windows(shooting->starts_only, windows);
    count_cells(shooting);
    if (shooting->training->schedule.weighed) weigh_columns(shooting);
    arena_release(&job->arena, shooting->problem.unknowns);
    shooting->problem.unknowns = NEW(&job->arena, double, size + windows.count * n);
    if (!arena_ok(&job->arena, job->err)) return false;
    start_prior_set(&shooting->prior, shooting->whole, shooting->looseness);
    /* A path's first row is not its start once doses or a lead-in have moved it. */
    if (shooting->has_path && system_is_continuous(&shooting->whole->model->system))
        start_from_path(shooting, windows, starts_of(shooting));
    else
        trajectory_guess_starts(shooting->whole, shooting->member->theta, starts_of(shooting));
    bool near = start_from_known_path(shooting, windows, starts_of(shooting));
    if (refined && !refine(shooting, !near, nullptr)) return false;
    measure(shooting);
    return true;
}

/* Halves the windows whose residuals have run away. Along a known path, so has one that lies far
 * off beside the others: chaos has taken it the wrong way. */
static Spans split_wild(Shooting *shooting) {
    double wild = shooting->training->path
                      ? shooting->series.outputs *
                            clamp(2 * mean_loss(shooting->misfit.loss), POOR_LOSS, WILD_LOSS)
                      : WILD_LOSS;
    Objective *objective = &shooting->whole->objective;
    Spans windows = shooting->whole->windows, tame = {};
    Arena *arena = &shooting->tracker->job->arena;
    uint32_t items[MAX_LANES];
    for (size_t first = 0; first < windows.count; first += (size_t)objective->lanes) {
        Group group =
            group_from(objective, first, shooting->member->theta, starts_of(shooting), items);
        Row squares = objective_lane_squares(objective, group);
        for (int lane = 0; lane < group.lanes; lane++) {
            Span window = windows.at[first + lane], rest = window;
            size_t rows = span_rows(window);
            if (rows > SHORTEST_SPLIT && !(lane_value(&squares, lane) < wild * (double)rows)) {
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
        if (refined && !shooting->training->schedule.whole_runs &&
            (shooting->training->path || !(shooting->misfit.loss.squares < WILD_LOSS)))
            windows = split_wild(shooting);
    }
    return arena_ok(&shooting->tracker->job->arena, shooting->tracker->job->err);
}

typedef struct {
    Stepping stepping;
    Misfit misfit;
} Probe;

/* The misfit that other steps would give. */
static Probe probe(Shooting *shooting, Stepping stepping) {
    Probe result = {stepping, shooting->misfit};
    if (set_stepping(shooting, stepping))
        result.misfit = lm_misfit(&shooting->problem, shooting->member->theta, starts_of(shooting));
    set_stepping(shooting, shooting->member->facts->stepping);
    return result;
}

static bool changes_fit(const Shooting *shooting, Probe finer) {
    const Schedule *schedule = &shooting->training->schedule;
    double before = mean_loss(shooting->misfit.loss), after = mean_loss(finer.misfit.loss);
    if (isinf(before)) return finer.stepping.tolerance == 0 || isfinite(after);
    bool pointless = schedule->hasty && before > POOR_LOSS && after > before / 2;
    return isfinite(after) && !pointless && fabs(after - before) > STEP_EFFECT * before &&
           fmax(before, after) > schedule->solved_loss;
}

static bool take(Shooting *shooting, Probe finer) {
    shooting->misfit = finer.misfit;
    if (mean_loss(finer.misfit.loss) < LINEAR_LOSS) shooting->problem.damping = SLIGHT_DAMPING;
    return set_stepping(shooting, shooting->member->facts->stepping = finer.stepping);
}

/* A rollout has the last word, but it costs as much as all the lanes together. So training stays
 * with fixed steps for as long as halving them closes the gap to it. */
static bool check_fixed_steps(Shooting *shooting, Stepping half) {
    double now = mean_loss(shooting->misfit.loss);
    Probe exact = probe(shooting, (Stepping){2 * half.step, tolerance_for(sqrt(now))});
    if (!changes_fit(shooting, exact)) return false;
    Probe finer = probe(shooting, half);
    double truth = mean_loss(exact.misfit.loss);
    bool converges = fabs(mean_loss(finer.misfit.loss) - truth) < fabs(now - truth) / 2;
    return take(shooting, converges && isfinite(now) ? finer : exact);
}

bool shooting_refine_steps(Shooting *shooting) {
    const Schedule *schedule = &shooting->training->schedule;
    Stepping now = shooting->member->facts->stepping;
    bool fixed = now.tolerance == 0;
    Stepping next = fixed ? (Stepping){now.step / 2}
                          : (Stepping){now.step, fmax(TIGHTER * now.tolerance, LEAST_TOLERANCE)};
    if (fixed ? next.step >= schedule->least_step * (1 - 1e-9) : now.tolerance > LEAST_TOLERANCE) {
        Probe finer = probe(shooting, next);
        if (changes_fit(shooting, finer)) return take(shooting, finer);
    }
    return fixed && schedule->checked && check_fixed_steps(shooting, next);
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
    if (shooting->training->resampled) shooting->series.measured = shooting->training->resampled;
    while (isinf(shooting->misfit.loss.squares) && shooting_refine_steps(shooting))
        ;
    for (int steps = iterations;; steps = iterations / 4 + 2) {
        if (!(shooting->problem.starts_held ? descend_in_turns : descend)(shooting, steps))
            return false;
        if (!shooting_refine_steps(shooting)) return true;
    }
}

static void trace_group(Shooting *shooting, Group group, Moments *states) {
    Trajectory *whole = shooting->whole;
    Objective *objective = &whole->objective;
    int latents = latent_count(&whole->model->system);
    for (const Row *block = objective->first(objective, group, PASS_VALUES); block;
         block = objective->next(objective)) {
        for (int j = 0; j < objective->width; j++)
            shooting->column_squares[j] +=
                objective->kernels->sum_squares(block + j, 1, group.lanes);
        for (int lane = 0; lane < group.lanes; lane++) {
            size_t row = whole->spans[lane].begin + whole->row;
            for (int j = 0; row < whole->spans[lane].end && j < objective->width; j++)
                whitening_add(shooting->whitenings + j, lane, !whole->row,
                              isnan(measured_at(&shooting->series, row)[j])
                                  ? NAN
                                  : lane_value(block + j, lane));
            for (int i = 0; row < whole->spans[lane].end && i < latents; i++) {
                double value = shooting->path[row * latents + i] =
                    trajectory_latent(whole, i, lane);
                if (isfinite(value)) moments_add(states + i, value);
            }
        }
    }
}

static void record_noise(Shooting *shooting) {
    const Misfit *misfit = &shooting->misfit;
    double *noise = shooting->member->noise;
    Moments logs = {};
    count_cells(shooting);
    for (int j = 0; j < shooting->series.outputs; j++) {
        double unit =
            shooting->whole->weights[j] * shooting->whole->model->scaling.outputs[j].scale;
        moments_add(&logs, log(whitened_size(shooting->whitenings + j) / unit));
        if (shooting->column_cells[j] > 0)
            noise[j] = sqrt(shooting->column_squares[j] / shooting->column_cells[j] /
                            (1 - misfit->unknown_share)) /
                       shooting->whole->weights[j];
        /* With an unknown for every cell, small residuals say nothing about the noise. */
        if (misfit->loss.cells <= shooting_unknowns(shooting))
            noise[j] = fmax(noise[j], shooting->training->summary->outputs[j].noise);
    }
    shooting->member->facts->innovation = logs.count ? exp(logs.mean) : NAN;
    shooting->member->facts->correlation = shooting->member->facts->start_variance =
        misfit->correlation;
}

double shooting_standard_loss(const Shooting *shooting) {
    const Trajectory *whole = shooting->whole;
    double squares = 0;
    for (int j = 0; j < whole->series->outputs; j++)
        squares += shooting->column_squares[j] /
                   square(whole->weights[j] * whole->model->scaling.outputs[j].scale);
    return squares / fmax(shooting->misfit.loss.cells, 1);
}

/* Over the few rows that a start is estimated from, residuals are far smaller than a long window's
 * drift. Weighing those rows by the drift would throw away what they say of the hidden states. */
[[nodiscard]] static bool weigh_start_rows(Shooting *shooting) {
    const Model *model = shooting->training->model;
    MemberFacts *facts = shooting->member->facts;
    size_t n = (size_t)shooting->whole->objective.locals, rows = (size_t)model->starting.rows;
    if (facts->correlation < LEAST_DRIFT || rows < 2 * n + 2 ||
        !system_is_continuous(&model->system) || (int)n < latent_count(&model->system))
        return true;
    Arena arena = {};
    Spans probes = spans_sample(&arena, spans_tile(&arena, shooting->whole->windows, rows), PROBES);
    double *starts = NEW(&arena, double, (probes.count * n));
    LmProblem problem = {.objective = &shooting->starts_only->objective};
    bool ok = arena_ok(&arena, shooting->tracker->job->err);
    if (ok) start_from_path(shooting, probes, starts);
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
    const System *system = &shooting->training->model->system;
    Member *member = shooting->member;
    Moments states[latent_count(system)] = {};
    uint32_t items[MAX_LANES];
    if (!arena_ok(&shooting->tracker->job->arena, shooting->tracker->job->err)) return false;
    if (isinf(shooting->misfit.loss.squares)) return true;
    fill(shooting->column_squares, (size_t)objective->width, 0);
    memset(shooting->whitenings, 0, objective->width * sizeof(Whitening));
    for (size_t first = 0; first < objective->items; first += (size_t)objective->lanes)
        trace_group(shooting,
                    group_from(objective, first, member->theta, starts_of(shooting), items),
                    states);
    for (int i = 0; i < system->state_count; i++) {
        if (system->states[i].output != NONE) continue;
        member->centre[i] = states[i].mean;
        member->spread[i] = fmax(moments_deviation(states + i), 0.1 * member->spread[i]);
    }
    record_noise(shooting);
    shooting->has_path = true;
    shooting->looseness = LOOSENESS;
    return weigh_start_rows(shooting);
}

[[nodiscard]] static bool estimate_effects(Shooting *shooting, Arena *arena, RunEffects *effects) {
    size_t n = (size_t)shooting->whole->objective.locals;
    Error *err = shooting->tracker->job->err;
    double *factors = NEW(arena, double, (shooting->whole->windows.count * n * n));
    if (!arena_ok(arena, err) || !refine(shooting, false, factors)) return false;
    *effects = pool_effects(arena, shooting->whole, &shooting->prior, starts_of(shooting), factors);
    return arena_ok(arena, err);
}

/* Expectation-maximisation: spread^2 = the mean of (a run's estimate)^2 + its variance. */
[[nodiscard]] static bool update_run_spreads(Shooting *shooting, double *moved) {
    const System *system = &shooting->training->model->system;
    Arena arena = {};
    RunEffects effects;
    bool ok = estimate_effects(shooting, &arena, &effects);
    for (int e = 0; ok && e < system->effect_count; e++) {
        double *own = shooting->member->spread + system->state_count + e, sum = 0, runs = 0;
        for (size_t r = 0, at = (size_t)e; r < shooting->series.run_count;
             r++, at += (size_t)system->effect_count)
            if (effects.windows[r])
                sum += square(effects.means[at]) + effects.variances[at], runs++;
        double spread = fmax(sqrt(sum / fmax(runs - 1, 1)), LEAST_RUN_SPREAD);
        *moved = fmax(*moved, 4 * fabs(log(spread / *own)));
        *own = spread;
    }
    arena_free(&arena);
    return ok;
}

bool shooting_run_states(Shooting *shooting, double *run_states) {
    const System *system = &shooting->training->model->system;
    const Series *series = &shooting->series;
    size_t latents = (size_t)latent_count(system), count = (size_t)system->effect_count;
    Arena arena = {};
    RunEffects effects;
    bool ok = estimate_effects(shooting, &arena, &effects);
    for (size_t r = 0; ok && r < series->run_count; r++, run_states += latents) {
        for (int i = 0; i < system->state_count; i++) {
            double state = shooting->path[series->runs[r].begin * latents + i];
            run_states[i] = isfinite(state) ? state : shooting->member->centre[i];
        }
        memcpy(run_states + system->state_count, effects.means + r * count, count * sizeof(double));
    }
    arena_free(&arena);
    return ok;
}

bool shooting_reweigh(Shooting *shooting, double *moved) {
    *moved = 0;
    if (shooting->training->model->system.effect_count && !update_run_spreads(shooting, moved))
        return false;
    *moved = fmax(*moved, weigh_columns(shooting));
    start_prior_set(&shooting->prior, shooting->whole, shooting->looseness);
    measure(shooting);
    return true;
}
