#include "infer/forecast.h"

#include "infer/bands.h"
#include "integrate/tableau.h"

/* In training ranges: how far a member may stray from the members' median, and from anything. */
constexpr double STRAY_FROM_OTHERS = 5;
constexpr double STRAY_ALONE = 1e12;
/* In training ranges: the margin before a forecast counts as outside. */
constexpr double RANGE_MARGIN = 0.1;
constexpr double MOST_SOLVER_STEPS = 1e9;

constexpr int FARTHEST_LOOK_BACK = 64;
constexpr int TRIALS_PER_JOB = 64;

/* Marks the columns that the row measures in `found`, unless that is nullptr. */
static bool measures(const Series *series, size_t row, bool *found) {
    bool any = false;
    for (int j = 0; j < series->outputs; j++) {
        if (isnan(measured_at(series, row)[j])) continue;
        any = true;
        if (found) found[j] = true;
    }
    return any;
}

static size_t rows_seen(const Series *series, Run run, size_t warmup) {

    if (warmup != SEE_EVERYTHING) return min_size(run.begin + warmup, run.end);
    while (run.end > run.begin + 1 && !measures(series, run.end - 1, nullptr))
        run.end--;
    return run.end;
}

/* The last rows before `seen`: as many as the model looks at, and more if a column is not among
 * them. Empty rows at the end do not count. */
static size_t window_begin(const Model *model, const Series *series, size_t first, size_t seen) {
    bool found[series->outputs];
    if (model->starting.from_first_row) return first;
    for (int j = 0; j < series->outputs; j++)
        found[j] = !model_encoder_reads(model, j);
    size_t begin = seen, counted = 0, rows = (size_t)model->starting.rows;
    while (begin > first && (counted < rows || (memchr(found, false, sizeof found) &&
                                                counted < rows + FARTHEST_LOOK_BACK)))
        counted += measures(series, --begin, found) || counted;
    return begin;
}

/* Trials that predict every row once, each to its own place in the series. */
static Trials forecast_trials(Arena *arena, const Model *model, const Series *series,
                              size_t warmup) {
    Trials trials = {};
    for (size_t r = 0; r < series->run_count; r++) {
        Run run = series->runs[r];
        size_t seen = rows_seen(series, run, warmup);
        for (size_t end = run.end; seen > run.begin && !arena->failed; end = seen) {
            size_t begin = window_begin(model, series, run.begin, seen);
            if (trials_add(arena, &trials, (Span){r, begin, end}, seen))
                trials.at[trials.count - 1].out = begin;
            seen = begin;
        }
    }
    return trials;
}

typedef struct {
    const Model *model;
    const Series *series;
    Trials trials;
    int members;
    size_t shares;  /* jobs for each member */
    double *values; /* (members, rows, outputs) */
    double *start_variance;
} Work;

[[nodiscard]] static bool predict_share(Job *job, const void *context) {
    const Work *work = context;
    const Model *model = work->model;
    size_t member = job->index / work->shares, first = job->index % work->shares * TRIALS_PER_JOB;
    Trials share = {work->trials.at + first, min_size(TRIALS_PER_JOB, work->trials.count - first),
                    0};
    Fitted fitted = ensemble_member(model, (int)member);
    Prediction prediction = {
        .values = work->values + member * work->series->rows * work->series->outputs,
        .start_variance = member == (size_t)model->best ? work->start_variance : nullptr,
        .monitor = job->monitor};
    return predict(fitted.model, fitted.member, work->series, share, prediction, job->err);
}

static double member_value(const Work *work, int member, size_t row, int output) {
    return work->values[(member * work->series->rows + row) * work->series->outputs + output];
}

/* Sets each member's first row that has left the finite numbers, or the other members. */
static void find_losses(const Work *work, Run run, size_t *lost_at, double *values) {
    const Model *model = work->model;
    for (int m = 0; m < work->members; m++)
        lost_at[m] = run.end;
    for (size_t row = run.begin; row < run.end; row++)
        for (int j = 0; j < work->series->outputs; j++) {
            Bounds range = model->roles.output_ranges[j];
            double size = fmax(range.high - range.low, model->scaling.outputs[j].scale);
            double middle = (range.low + range.high) / 2, centre = middle,
                   reach = STRAY_FROM_OTHERS * size / 2;
            size_t alive = 0, near = 0;
            for (int m = 0; m < work->members; m++)
                if (lost_at[m] > row) {
                    values[alive] = member_value(work, m, row, j);
                    near += fabs(values[alive++] - middle) <= reach;
                }
            if (near == alive) continue;
            if (alive > 2) centre = quantile(values, alive, 0.5);
            reach = alive > 2 ? STRAY_FROM_OTHERS * (size + fabs(centre - middle)) : INFINITY;
            for (int m = 0; m < work->members; m++)
                if (lost_at[m] > row && !(fabs(member_value(work, m, row, j) - centre) <
                                          fmin(reach, STRAY_ALONE * size)))
                    lost_at[m] = row;
        }
}

/* The forecast lasts while at least half of the members do. */
static size_t last_with_half(const size_t *lost_at, int members) {
    size_t end = 0;
    for (int m = 0; m < members; m++) {
        int lasting = 0;
        for (int other = 0; other < members; other++)
            lasting += lost_at[other] >= lost_at[m];
        if (2 * lasting >= members) end = max_size(end, lost_at[m]);
    }
    return end;
}

/* A member that diverges before the end is left out of the whole run: it was wrong before that. */
static void combine(const Work *work, Run run, const size_t *lost_at, const RunOutcome *outcome,
                    Forecast *forecast) {
    const Model *model = work->model;
    const Series *series = work->series;
    double count = work->members - outcome->lost;
    for (size_t row = run.begin; row < run.end; row++)
        for (int j = 0; j < series->outputs; j++) {
            size_t at = row * series->outputs + j;
            double sum = 0, squares = 0;
            for (int m = 0; m < work->members; m++)
                if (lost_at[m] >= outcome->end) sum += member_value(work, m, row, j);
            double mean = row < outcome->end ? sum / count : NAN;
            for (int m = 0; m < work->members; m++)
                if (lost_at[m] >= outcome->end)
                    squares += square(member_value(work, m, row, j) - mean);
            double spread = count > 1 ? squares / (count - 1) : 0;
            double excess =
                bands_excess(model, j, series->time[row] - series->time[outcome->seen - 1]);
            double start = fmin(work->start_variance[at], bands_ceiling(model, j) + square(mean));
            forecast->mean[at] = mean;
            forecast->deviation[at] = row < outcome->end
                                          ? sqrt(square(model->members[model->best].noise[j]) +
                                                 start + fmax(spread, excess))
                                          : NAN;
        }
}

static bool is_outside(Bounds range, double value) {
    return fabs(value - clamp(value, range.low, range.high)) >
           RANGE_MARGIN * (range.high - range.low);
}

static void find_outside(const Model *model, const Series *series, const double *mean, Run run,
                         RunOutcome *outcome) {
    const System *system = &model->system;
    for (size_t row = outcome->seen; row < outcome->end; row++) {
        outcome->outside = row;
        for (int j = 0; j < system->output_count; j++)
            if (is_outside(model->roles.output_ranges[j], mean[row * system->output_count + j]))
                outcome->outside_column = system->outputs[j].name;
        for (int i = 0; i < system->input_count; i++)
            if (is_outside(model->roles.input_ranges[i], input_at(series, row)[i]))
                outcome->outside_column = system->inputs[i].name;
        if (outcome->outside_column) return;
    }
    outcome->outside = run.end;
}

[[nodiscard]] static bool check_length(const Model *model, const Series *series, Error *err) {
    if (!model->params_at) return true; /* its steps may be of any length */
    double step = INFINITY, steps = 0;
    for (int m = 0; m < ensemble_size(model); m++)
        step = fmin(step, ensemble_member(model, m).member->facts->stepping.step);
    for (const Run *run = series->runs; run != series->runs + series->run_count; run++)
        steps += steps_across(series->time[run->end - 1] - series->time[run->begin], step);
    return steps <= MOST_SOLVER_STEPS ||
           fail(err, ODEFIT_BAD_DATA,
                "the forecast would take %.2g solver steps of %g, past the limit of %.0g; are the "
                "times in the training data's unit?",
                steps, step, MOST_SOLVER_STEPS);
}

bool forecast_series(Arena *arena, const Model *model, const Series *series, size_t warmup,
                     const Executor *executor, Forecast *forecast, Error *err) {
    Arena scratch = {};
    size_t cells = series->rows * series->outputs, members = (size_t)ensemble_size(model);
    Work work = {.model = model,
                 .series = series,
                 .members = (int)members,
                 .trials = forecast_trials(&scratch, model, series, warmup),
                 .values = NEW(&scratch, double, (members * cells)),
                 .start_variance = NEW(&scratch, double, cells)};
    work.shares = ceil_div(work.trials.count, TRIALS_PER_JOB);
    size_t *lost_at = NEW(&scratch, size_t, members);
    double *values = NEW(&scratch, double, members);
    *forecast = (Forecast){NEW(arena, double, cells), NEW(arena, double, cells),
                           NEW(arena, RunOutcome, series->run_count)};
    JobList jobs = {.count = members * work.shares, .run = predict_share, .context = &work};
    bool ok = arena_ok(&scratch, err) && arena_ok(arena, err) && check_length(model, series, err) &&
              jobs_run(executor, &jobs, err);
    for (size_t r = 0; ok && r < series->run_count; r++) {
        Run run = series->runs[r];
        RunOutcome *outcome = forecast->runs + r;
        find_losses(&work, run, lost_at, values);
        outcome->seen = rows_seen(series, run, warmup);
        outcome->end = last_with_half(lost_at, work.members);
        for (size_t m = 0; m < members; m++)
            outcome->lost += lost_at[m] < outcome->end;
        combine(&work, run, lost_at, outcome, forecast);
        find_outside(model, series, forecast->mean, run, outcome);
    }
    arena_free(&scratch);
    return ok;
}

Score forecast_score(const Model *model, const Forecast *forecast, const Series *series, size_t run,
                     int output, double z) {
    Moments truth = {};
    double squares = 0, covered = 0;
    for (size_t row = forecast->runs[run].seen; row < series->runs[run].end; row++) {
        size_t at = row * series->outputs + output;
        double error = forecast->mean[at] - series->measured[at];
        if (isnan(series->measured[at])) continue;
        moments_add(&truth, series->measured[at]);
        squares += isnan(error) ? INFINITY : square(error);
        double reach = copysign(z * forecast->deviation[at], -error);
        covered += fabs(error) <=
                   fabs(bands_edge(model, output, forecast->mean[at], reach) - forecast->mean[at]);
    }
    double cells = (double)truth.count, rmse = sqrt(squares / cells);
    return (Score){truth.count, rmse, truth.squares > 0 ? rmse / moments_deviation(&truth) : NAN,
                   covered / cells};
}
