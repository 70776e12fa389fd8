#include "estimate/train.h"

#include "estimate/cell_noise.h"
#include "estimate/derivatives.h"
#include "estimate/findings.h"
#include "estimate/observer.h"

constexpr int MOST_ADAM_WINDOWS = 100000;
constexpr int SUMMARY_WINDOWS = 32;
constexpr int SUMMARY_ROWS = 16;
constexpr int OVERLAPPING_LANES = 4;
constexpr int PROBED_WINDOWS = 4;
constexpr double PROBE_TOLERANCE = 1e-3;
constexpr int MOST_JUDGED_WINDOWS = 256;
constexpr int WINDOW_GROWTH = 4;
constexpr int MOST_REWEIGHINGS = 8;
constexpr int REWEIGHED_STEPS = 8;

/* Float32 keeps about four digits of a change when values lie this many scales from zero. */
constexpr double FARTHEST_IN_FLOAT32 = 300;
constexpr double WIDEST_IN_FLOAT32 = 1e9;
/* Noisy derivatives may see no use for a net that trajectories would. A net that the prior has
 * flattened sits at a saddle and never recovers, so the prior is weak until they have their say. */
constexpr double EARLY_PENALTY = 0.01;

static bool suits_float32(double mean, double scale) {
    return fabs(mean) < FARTHEST_IN_FLOAT32 * scale && scale < WIDEST_IN_FLOAT32 &&
           scale > 1 / WIDEST_IN_FLOAT32;
}

static const Kernels *adam_kernels(const Training *training) {
    const Summary *summary = training->summary;
    bool narrow = system_is_continuous(&training->model->system) &&
                  !system_uses_time(&training->model->system) && suits_float32(0, summary->step);
    for (int j = 0; j < training->series->outputs; j++)
        narrow &= suits_float32(summary->outputs[j].values.mean, summary->outputs[j].scale);
    for (int i = 0; i < training->series->inputs; i++)
        narrow &= suits_float32(summary->inputs[i].values.mean, summary->inputs[i].scale);
    return narrow ? training->model->kernels.f32 : training->model->kernels.f64;
}

[[nodiscard]] static bool adam_on_samples(const Training *training, Member *member, Samples samples,
                                          Program program, Random *random, Tracker *tracker) {
    const Schedule *schedule = &training->schedule;
    Arena *arena = &tracker->job->arena;
    Objective *objective = regression_new(arena, adam_kernels(training), program, samples, 0);
    uint32_t *items = all_items(arena, samples.count);
    if (!arena_ok(arena, tracker->job->err)) return false;
    size_t held_out = (size_t)(schedule->validation_share * (double)samples.count);
    random_shuffle(random, items, samples.count);
    return adam_train(objective, member->theta, (size_t)training->model->field_size,
                      (Items){items + held_out, samples.count - held_out}, (Items){items, held_out},
                      schedule->derivative.adam, random, tracker);
}

[[nodiscard]] static bool fit_derivatives(const Training *training, Member *member, Random *random,
                                          Tracker *tracker) {
    const Model *model = training->model;
    const Schedule *schedule = &training->schedule;
    Phase phase = schedule->derivative;
    Job *job = tracker->job;
    Program program = compile_rate_errors(&job->arena, model);
    Samples samples =
        derivative_samples(&job->arena, model, training->series, training->spans, schedule->order);
    if (!arena_ok(&job->arena, job->err)) return false;
    if (!samples.count)
        return fail(job->err, ODEFIT_BAD_DATA,
                    "no two neighbouring rows are fully measured, so there are no derivatives to "
                    "train on; use --method trajectory");
    double end = tracker->to;
    if (phase.lm_steps) tracker->to = tracker->from + 0.1 * (end - tracker->from);
    if ((phase.adam.steps || phase.adam.epochs) &&
        !adam_on_samples(training, member, samples, program, random, tracker))
        return false;
    if (!phase.lm_steps) return true;

    if (schedule->lm_samples)
        samples = spread_samples(&job->arena, model, samples, schedule->lm_samples);
    LmProblem problem = field_problem(
        model, member,
        regression_new(&job->arena, model->kernels.f64, program, samples, model->field_size),
        schedule->penalty * (schedule->trajectory.lm_steps ? EARLY_PENALTY : 1));
    problem.unknowns = member->theta;
    problem.iterations = phase.lm_steps;
    problem.exhaustive = schedule->exact;
    Misfit misfit;
    return arena_ok(&job->arena, job->err) &&
           lm_train(&problem, &misfit, tracker_until(tracker, end));
}

/* Windows that start at every row, or at every few if there are very many. */
static Spans sliding_windows(Arena *arena, Spans spans, size_t rows) {
    size_t stride = ceil_div(spans_rows(spans), MOST_ADAM_WINDOWS);
    Spans windows = {};
    for (size_t i = 0; i < spans.count; i++) {
        Span span = spans.at[i];
        size_t length = min_size(rows, span_rows(span));
        for (size_t begin = span.begin; begin + length <= span.end; begin += stride)
            (void)PUSH(arena, windows.at, windows.count, (Span){span.run, begin, begin + length});
    }
    return windows;
}

[[nodiscard]] static bool adam_on_windows(const Training *training, Member *member,
                                          AdamSettings settings, Random *random, Tracker *tracker) {
    Arena *arena = &tracker->job->arena;
    const Model *model = training->model;
    Trajectory *trajectory =
        trajectory_new(arena, model, member, training->series, adam_kernels(training),
                       system_is_continuous(&model->system) ? 0 : model->field_size, false);
    Spans windows = sliding_windows(arena, training->spans, training->schedule.adam_window);
    Items items = {all_items(arena, windows.count), windows.count};
    Items judged = {all_items(arena, MOST_JUDGED_WINDOWS),
                    settings.keep_best ? min_size(windows.count, MOST_JUDGED_WINDOWS) : 0};
    if (!arena_ok(arena, tracker->job->err)) return false;
    for (size_t i = 0; i < judged.count; i++)
        judged.at[i] = (uint32_t)(i * windows.count / judged.count);
    if (training->schedule.weighed) weigh_by_noise(model, member->noise, trajectory->weights);
    trajectory_set_windows(trajectory, windows);
    trajectory_set_stepping(trajectory, (Stepping){member->facts->stepping.step});
    trajectory_set_monitor(trajectory, tracker->job->monitor);
    return adam_train(&trajectory->objective, member->theta, (size_t)training->model->theta_size,
                      items, judged, settings, random, tracker);
}

/* Enough overlapping windows to fill the lanes, which cost the same whether full or empty. */
static Spans overlapping_windows(Arena *arena, Spans spans, size_t rows, size_t lanes) {
    size_t total = spans_rows(spans), wanted = lanes * ceil_div(ceil_div(total, rows), lanes);
    Spans windows = {};
    for (const Span *span = spans.at; span != spans.at + spans.count; span++) {
        size_t length = span_rows(*span), reach = length - min_size(rows, length) / 2;
        size_t count = max_size(wanted * length / total, ceil_div(length, rows));
        for (size_t i = 0; i < min_size(count, reach); i++) {
            size_t begin = span->begin + i * reach / min_size(count, reach);
            (void)PUSH(arena, windows.at, windows.count,
                       (Span){span->run, begin,
                              i + 1 < count ? min_size(begin + rows, span->end) : span->end});
        }
    }
    return windows;
}

Spans lm_windows(const Training *training, Arena *arena, size_t rows) {
    if (training->schedule.whole_runs) return training->spans;
    if (!training->schedule.seen_rows) return spans_tile(arena, training->spans, rows);
    return overlapping_windows(arena, training->spans, rows, OVERLAPPING_LANES);
}

/* Short windows have few false minima, and long ones pin the slow dynamics down. */
[[nodiscard]] static bool grow_windows(Shooting *shooting, double end) {
    const Training *training = shooting->training;
    const Schedule *schedule = &training->schedule;
    Tracker *tracker = shooting->tracker;
    size_t last = min_size(schedule->last_window, spans_longest(training->spans));
    bool trained = training->from || schedule->initialisation != INITIAL_RANDOM ||
                   phase_runs(schedule->derivative) || schedule->trajectory.adam.steps;
    int steps = schedule->trajectory.lm_steps;
    Spans before = {};
    for (size_t rows = schedule->first_window;; rows *= WINDOW_GROWTH) {
        bool final = 2 * rows > last;
        Spans windows = lm_windows(training, &tracker->job->arena, final ? last : rows);
        if (!shooting_cut(shooting, windows, trained || before.count)) return false;
        if (isinf(shooting->misfit.loss.squares) && before.count)
            return shooting_cut(shooting, before, false);

        tracker_until(tracker, final ? end : (tracker->to + end) / 2);
        if (steps && !shooting_fit(shooting, final ? steps : (steps + 1) / 2)) return false;

        while (!steps && !training->linearised && shooting_refine_steps(shooting))
            ;
        if (!shooting_trace(shooting)) return false;
        if (final || isinf(shooting->misfit.loss.squares)) return true;
        before = windows;
    }
}

[[nodiscard]] static bool settle_weights(Shooting *shooting) {
    const Schedule *schedule = &shooting->training->schedule;
    int rounds = schedule->frugal ? !schedule->hasty : MOST_REWEIGHINGS;
    tracker_until(shooting->tracker, shooting->tracker->to);
    for (int round = 0; round < rounds; round++) {
        double moved;
        if (!shooting_reweigh(shooting, &moved)) return false;
        if (moved < SETTLED_WEIGHTS) break;
        int steps = min_int(schedule->trajectory.lm_steps, REWEIGHED_STEPS);
        if (steps && !shooting_fit(shooting, steps)) return false;
        if (!shooting_trace(shooting)) return false;
    }
    return true;
}

[[nodiscard]] static bool lm_on_windows(Shooting *shooting, Random *random) {
    const Training *training = shooting->training;
    const Model *model = training->model;
    if (!grow_windows(shooting, 0.95)) return false;
    if (isinf(shooting->misfit.loss.squares)) return true;
    if (!training->schedule.exact && !training->schedule.weighed && !settle_weights(shooting))
        return false;
    shooting->member->facts->train_loss = shooting_standard_loss(shooting);
    tracker_until(shooting->tracker, 1);
    return (!model->architecture.encoder_rows || training->schedule.weighed ||
            refit_encoder(shooting, adam_kernels(training), random)) &&
           (!model->system.param_count || training->resampled || find_param_errors(shooting));
}

/* Without LM on windows, a sample of them shows the states, the noise and the step that
 * is needed. */
[[nodiscard]] static bool summarise(Shooting *shooting, Random *random) {
    const Training *training = shooting->training;
    const Schedule *schedule = &training->schedule;
    Arena *arena = &shooting->tracker->job->arena;
    AdamSettings further = schedule->trajectory.adam;
    size_t rows = further.steps ? schedule->adam_window : SUMMARY_ROWS;
    Spans windows = spans_sample(
        arena, schedule->whole_runs ? training->spans : spans_tile(arena, training->spans, rows),
        SUMMARY_WINDOWS);
    if (!shooting_cut(shooting, windows, training->model->starting.refine)) return false;
    bool halved = false;
    while (shooting_refine_steps(shooting))
        halved = true;
    further.steps /= 4;
    further.rate /= 4;
    if (halved && further.steps && shooting->member->facts->stepping.tolerance == 0 &&
        !(adam_on_windows(training, shooting->member, further, random,
                          tracker_until(shooting->tracker, 1)) &&
          shooting_cut(shooting, windows, training->model->starting.refine)))
        return false;
    if (!shooting_trace(shooting)) return false;
    double moved;
    for (int round = 0; round < MOST_REWEIGHINGS && training->model->system.effect_count; round++)
        if (!shooting_reweigh(shooting, &moved)) return false;
    return true;
}

/* Whether rollouts of the untrained model need the implicit method, or shorter steps than the
 * shortest fixed ones. */
static bool outruns_fixed_steps(const Training *training, const Member *member) {
    Arena arena = {};
    const Series *series = training->series;
    Spans windows =
        spans_sample(&arena, spans_tile(&arena, training->spans, SUMMARY_ROWS), PROBED_WINDOWS);
    Trajectory *probe = trajectory_new(&arena, training->model, member, series,
                                       training->model->kernels.f64, 0, false);
    bool outruns = false;
    if (probe)
        trajectory_set_windows(probe, windows),
            trajectory_set_stepping(probe, (Stepping){.tolerance = PROBE_TOLERANCE});
    for (uint32_t w = 0; probe && !arena.failed && w < windows.count; w++) {
        double duration = series->time[windows.at[w].end - 1] - series->time[windows.at[w].begin];
        objective_loss(&probe->objective, member->theta, &w, 1, 0, nullptr);
        outruns |=
            !probe->lost && (probe->rollout->stepper.implicit ||
                             probe->rollout->steps * training->schedule.least_step > duration);
    }
    arena_free(&arena);
    return outruns;
}

/* Adds a point to the member's curves, and keeps it as its latest losses. */
static void record_losses(void *subject, double train_loss, double validation_loss) {
    Member *member = subject;
    size_t points = (size_t)member->facts->curve_points;
    if (points == CURVE_POINTS) { /* full: keep every other point */
        points /= 2;
        for (size_t i = 0; i < points; i++) {
            member->train_curve[i] = member->train_curve[2 * i + 1];
            member->validation_curve[i] = member->validation_curve[2 * i + 1];
        }
    }
    member->facts->train_loss = member->train_curve[points] = train_loss;
    member->facts->validation_loss = member->validation_curve[points] = validation_loss;
    member->facts->curve_points = (double)(points + 1);
}

bool train_member(const Training *training, Member *member, Job *job) {
    const Schedule *schedule = &training->schedule;
    Random random = training->random;
    Tracker tracker = {job, training->resampled ? nullptr : record_losses, member};
    bool shoots = training_shoots(training);
    if (training->from)
        member_copy(member, training->from);
    else
        member_initialise(training, member, &random);
    if (!training->from && schedule->initialisation >= INITIAL_PARENT &&
        !member_linear_start(training, member, &random, job))
        return false;

    bool outruns = schedule->probed && !training->from && schedule->trajectory.lm_steps &&
                   member->facts->stepping.tolerance == 0 && outruns_fixed_steps(training, member);
    if (outruns) member->facts->stepping.tolerance = tolerance_for(1);

    double first_share = !shoots ? 1 : schedule->derivative.lm_steps ? 0.6 : 0.15;
    if (phase_runs(schedule->derivative) &&
        !fit_derivatives(training, member, &random, tracker_until(&tracker, first_share)))
        return false;
    if (schedule->trajectory.adam.steps && !outruns &&
        !adam_on_windows(training, member, schedule->trajectory.adam, &random,
                         tracker_until(&tracker, first_share)))
        return false;

    /* Only fixed steps have an observer. */
    bool observed = schedule->observed && member->facts->stepping.tolerance == 0;
    Training traced = *training;
    if (observed)
        traced.schedule.trajectory.lm_steps = 0,
        traced.schedule.first_window = schedule->last_window;
    if (observed && !fit_prediction_errors(training, member, job)) return false;

    Shooting shooting;
    if (!shooting_init(&shooting, &traced, member, &tracker) ||
        !(shoots ? lm_on_windows(&shooting, &random) : summarise(&shooting, &random)))
        return false;
    if (!shooting.has_path && phase_runs(schedule->trajectory))
        member->facts->train_loss = INFINITY;
    return !shooting.has_path || !training->model->params_at || find_net_shares(&shooting);
}
