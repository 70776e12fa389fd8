#include "train/train.h"

#include "train/derivatives.h"
#include "train/findings.h"

constexpr int MOST_ADAM_WINDOWS = 100000;
constexpr int SUMMARY_WINDOWS = 32;
constexpr int SUMMARY_ROWS = 16;
constexpr int OVERLAPPING_LANES = 8;
constexpr int MOST_JUDGED_WINDOWS = 256;
constexpr int WINDOW_GROWTH = 4;
constexpr int MOST_REWEIGHINGS = 8;
constexpr int REWEIGHED_STEPS = 8;

/* Float32 keeps about four digits of a change when values lie this many scales from zero. */
constexpr double FARTHEST_IN_FLOAT32 = 300;
constexpr double WIDEST_IN_FLOAT32 = 1e9;
constexpr double SETTLED_WEIGHTS = 0.3;
/* Noisy derivatives may see no use for a net that trajectories would. A net that the prior has
 * flattened sits at a saddle and never recovers, so the prior is weak until they have their say. */
constexpr double EARLY_PENALTY = 0.01;

static bool suits_float32(double mean, double scale) {
    return fabs(mean) < FARTHEST_IN_FLOAT32 * scale && scale < WIDEST_IN_FLOAT32 &&
           scale > 1 / WIDEST_IN_FLOAT32;
}

static const Kernels *adam_kernels(const Lesson *lesson) {
    const Profile *profile = lesson->profile;
    bool narrow = !equations_use_time(&lesson->model->equations) && suits_float32(0, profile->step);
    for (int j = 0; j < lesson->series->outputs; j++)
        narrow &= suits_float32(profile->outputs[j].values.mean, profile->outputs[j].scale);
    for (int i = 0; i < lesson->series->inputs; i++)
        narrow &= suits_float32(profile->inputs[i].values.mean, profile->inputs[i].scale);
    return narrow ? lesson->model->kernels.f32 : lesson->model->kernels.f64;
}

[[nodiscard]] static bool adam_on_samples(const Lesson *lesson, Member *member, Samples samples,
                                          Program program, Random *random, Tracker *tracker) {
    const Schedule *schedule = &lesson->schedule;
    Arena *arena = &tracker->job->arena;
    Objective *objective = regression_new(arena, adam_kernels(lesson), program, samples, 0);
    uint32_t *items = all_items(arena, samples.count);
    if (!arena_ok(arena, tracker->job->err)) return false;
    size_t held_out = (size_t)(schedule->validation_share * (double)samples.count);
    random_shuffle(random, items, samples.count);
    return adam_train(objective, member->theta, (size_t)lesson->model->field_size,
                      (Items){items + held_out, samples.count - held_out}, (Items){items, held_out},
                      schedule->derivative.adam, random, tracker);
}

[[nodiscard]] static bool fit_derivatives(const Lesson *lesson, Member *member, Random *random,
                                          Tracker *tracker) {
    const Model *model = lesson->model;
    const Schedule *schedule = &lesson->schedule;
    Phase phase = schedule->derivative;
    Job *job = tracker->job;
    Program program = compile_rate_errors(&job->arena, model);
    Samples samples =
        derivative_samples(&job->arena, model, lesson->series, lesson->spans, schedule->order);
    if (!arena_ok(&job->arena, job->err)) return false;
    if (!samples.count)
        return fail(job->err, ODEFIT_BAD_DATA,
                    "no two neighbouring rows are fully measured, so there are no derivatives to "
                    "train on; use --method trajectory");
    double end = tracker->to;
    if (phase.lm_steps) tracker->to = tracker->from + 0.1 * (end - tracker->from);
    if ((phase.adam.steps || phase.adam.epochs) &&
        !adam_on_samples(lesson, member, samples, program, random, tracker))
        return false;
    if (!phase.lm_steps) return true;

    if (schedule->lm_samples)
        samples = spread_samples(&job->arena, model, samples, schedule->lm_samples);
    LmProblem problem = {
        .model = model,
        .objective =
            regression_new(&job->arena, model->kernels.f64, program, samples, model->field_size),
        .unknowns = member->theta,
        .anchors = member->anchors,
        .penalty = schedule->penalty * (schedule->trajectory.lm_steps ? EARLY_PENALTY : 1),
        .iterations = phase.lm_steps,
        .exhaustive = schedule->exact};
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

[[nodiscard]] static bool adam_on_windows(const Lesson *lesson, Member *member,
                                          AdamSettings settings, Random *random, Tracker *tracker) {
    Arena *arena = &tracker->job->arena;
    Trajectory *trajectory =
        trajectory_new(arena, lesson->model, lesson->series, adam_kernels(lesson), 0);
    Spans windows = sliding_windows(arena, lesson->spans, lesson->schedule.adam_window);
    Items items = {all_items(arena, windows.count), windows.count};
    Items judged = {all_items(arena, MOST_JUDGED_WINDOWS),
                    settings.keep_best ? min_size(windows.count, MOST_JUDGED_WINDOWS) : 0};
    if (!arena_ok(arena, tracker->job->err)) return false;
    for (size_t i = 0; i < judged.count; i++)
        judged.at[i] = (uint32_t)(i * windows.count / judged.count);
    trajectory_set_windows(trajectory, windows);
    trajectory->walk.longest_step = member->facts->step;
    trajectory->walk.usual = member->centre;
    trajectory->walk.monitor = tracker->job->monitor;
    return adam_train(&trajectory->objective, member->theta, (size_t)lesson->model->theta_size,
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

static Spans lm_windows(const Lesson *lesson, Arena *arena, size_t rows) {
    if (!lesson->schedule.seen_rows) return spans_tile(arena, lesson->spans, rows);
    return overlapping_windows(arena, lesson->spans, rows, OVERLAPPING_LANES);
}

/* Short windows have few false minima, and long ones pin the slow dynamics down. */
[[nodiscard]] static bool grow_windows(Shooting *shooting, double end) {
    const Lesson *lesson = shooting->lesson;
    const Schedule *schedule = &lesson->schedule;
    Tracker *tracker = shooting->tracker;
    size_t last = min_size(schedule->last_window, spans_longest(lesson->spans));
    bool trained = lesson->from || schedule->outset != OUTSET_RANDOM ||
                   phase_runs(schedule->derivative) || schedule->trajectory.adam.steps;
    int steps = schedule->trajectory.lm_steps;
    Spans before = {};
    for (size_t rows = schedule->first_window;; rows *= WINDOW_GROWTH) {
        bool final = 2 * rows > last;
        Spans windows = lm_windows(lesson, &tracker->job->arena, final ? last : rows);
        if (!shooting_cut(shooting, windows, trained || before.count)) return false;
        if (isinf(shooting->misfit.loss.squares) && before.count)
            return shooting_cut(shooting, before, false);

        tracker_until(tracker, final ? end : (tracker->to + end) / 2);
        if (steps && !shooting_fit(shooting, final ? steps : (steps + 1) / 2)) return false;

        while (!steps && !lesson->linearised && shooting_halve_step(shooting))
            ;
        if (!shooting_trace(shooting)) return false;
        if (final || isinf(shooting->misfit.loss.squares)) return true;
        before = windows;
    }
}

[[nodiscard]] static bool settle_weights(Shooting *shooting) {
    const Schedule *schedule = &shooting->lesson->schedule;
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

/* The mean squared residual in the columns' own scales, whatever weights the fit ended with. */
static double standard_loss(const Shooting *shooting) {
    const Walk *walk = &shooting->whole->walk;
    double squares = 0;
    for (int j = 0; j < walk->series->outputs; j++)
        squares += shooting->misfit.column[j] /
                   square(walk->weights[j] * walk->model->scaling.outputs[j].scale);
    return squares / fmax(shooting->misfit.loss.cells, 1);
}

[[nodiscard]] static bool lm_on_windows(Shooting *shooting, Random *random) {
    const Lesson *lesson = shooting->lesson;
    const Model *model = lesson->model;
    if (!grow_windows(shooting, 0.95)) return false;
    if (isinf(shooting->misfit.loss.squares)) return true;
    if (!lesson->schedule.exact && !settle_weights(shooting)) return false;
    shooting->member->facts->train_loss = standard_loss(shooting);
    tracker_until(shooting->tracker, 1);
    return (!model->architecture.encoder_rows ||
            refit_encoder(shooting, adam_kernels(lesson), random)) &&
           (!model->equations.param_count || find_param_errors(shooting));
}

/* Without LM on windows, a sample of them shows the states, the noise and the step that
 * is needed. */
[[nodiscard]] static bool summarise(Shooting *shooting, Random *random) {
    const Lesson *lesson = shooting->lesson;
    const Schedule *schedule = &lesson->schedule;
    Arena *arena = &shooting->tracker->job->arena;
    AdamSettings further = schedule->trajectory.adam;
    size_t rows = further.steps ? schedule->adam_window : SUMMARY_ROWS;
    Spans windows = spans_sample(arena, spans_tile(arena, lesson->spans, rows), SUMMARY_WINDOWS);
    if (!shooting_cut(shooting, windows, lesson->model->starting.refine)) return false;
    bool halved = false;
    while (shooting_halve_step(shooting))
        halved = true;
    further.steps /= 4;
    further.rate /= 4;
    if (halved && further.steps &&
        !(adam_on_windows(lesson, shooting->member, further, random,
                          tracker_until(shooting->tracker, 1)) &&
          shooting_cut(shooting, windows, lesson->model->starting.refine)))
        return false;
    if (!shooting_trace(shooting)) return false;
    double moved;
    for (int round = 0;
         round < MOST_REWEIGHINGS && model_count_states(lesson->model, STATE_PER_RUN); round++)
        if (!shooting_reweigh(shooting, &moved)) return false;
    return true;
}

bool train_member(const Lesson *lesson, Member *member, Job *job) {
    const Schedule *schedule = &lesson->schedule;
    Random random = lesson->random;
    Tracker tracker = {.job = job, .member = lesson->shaken ? nullptr : member};
    bool shoots = lesson_shoots(lesson);
    if (lesson->from)
        member_copy(member, lesson->from);
    else
        member_initialise(lesson, member, &random);
    if (!lesson->from && schedule->outset >= OUTSET_PARENT &&
        !member_sketch(lesson, member, &random, job))
        return false;

    double first_share = !shoots ? 1 : schedule->derivative.lm_steps ? 0.6 : 0.15;
    if (phase_runs(schedule->derivative) &&
        !fit_derivatives(lesson, member, &random, tracker_until(&tracker, first_share)))
        return false;
    if (schedule->trajectory.adam.steps &&
        !adam_on_windows(lesson, member, schedule->trajectory.adam, &random,
                         tracker_until(&tracker, first_share)))
        return false;

    Shooting shooting;
    if (!shooting_init(&shooting, lesson, member, &tracker) ||
        !(shoots ? lm_on_windows(&shooting, &random) : summarise(&shooting, &random)))
        return false;
    if (!shooting.has_path && phase_runs(schedule->trajectory))
        member->facts->train_loss = INFINITY;
    return !shooting.has_path || !lesson->model->params_at || find_net_shares(&shooting);
}
