#include "infer/forecast.h"

#include "estimate/noise_forms.h"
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

Trials forecast_trials(Arena *arena, const Model *model, const Series *series, size_t warmup) {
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
    size_t shares;   /* jobs for each member */
    double **values; /* (members) of (rows, outputs); those that are given are used */
    double *start_variance, *noise; /* of the best member; as in Prediction */
    bool *outliers;
    int first; /* the member that the others follow */
} Work;

[[nodiscard]] static bool predict_share(Job *job, const void *context) {
    const Work *work = context;
    const Model *model = work->model;
    size_t member = job->index / work->shares, first = job->index % work->shares * TRIALS_PER_JOB;
    Trials share = {work->trials.at + first, min_size(TRIALS_PER_JOB, work->trials.count - first),
                    0};
    Fitted fitted = ensemble_member(model, work->first + (int)member);
    bool best = work->first + (int)member == model->best;
    Prediction prediction = {.values = work->values[member],
                             .start_variance = best ? work->start_variance : nullptr,
                             .noise = best ? work->noise : nullptr,
                             .rough = !best && model->starting.filtered,
                             .every_cell = model->starting.every_cell,
                             .outliers = best ? work->outliers : nullptr,
                             .monitor = job->monitor};
    return predict(fitted.model, fitted.member, work->series, share, prediction, job->err);
}

static double member_value(const Work *work, int member, size_t row, int output) {
    return work->values[member][row * work->series->outputs + output];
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

static void law_at(const Work *work, size_t cell, double prediction, double *at) {
    const Model *model = work->model;
    size_t output = cell % work->series->outputs;
    const NoiseLaw *law = model->system.outputs[output].noise.law;
    at[0] = prediction;
    for (int a = 0; a < NOISE_ARGUMENTS; a++)
        at[1 + a] = law ? work->noise[cell * NOISE_ARGUMENTS + a]
                        : model->members[model->best].noise[output];
}

/* A member that diverges before the end is left out of the whole run: it was wrong before that.
 * Members that were drawn around a maximum only show its uncertainty. */
static Moments members_at(const Work *work, const size_t *lost_at, size_t end, size_t row,
                          int output) {
    Moments members = {};
    for (int m = 0; m < work->members; m++)
        if (lost_at[m] >= end) members.mean += member_value(work, m, row, output), members.count++;
    bool drawn = work->model->inference.intervals && lost_at[work->model->best] >= end;
    members.mean = drawn ? member_value(work, work->model->best, row, output)
                         : members.mean / (double)members.count;
    for (int m = 0; m < work->members; m++)
        if (lost_at[m] >= end)
            members.squares += square(member_value(work, m, row, output) - members.mean);
    return members;
}

static void combine(const Work *work, Run run, const size_t *lost_at, const RunOutcome *outcome,
                    Band *bands, Forecast *forecast) {
    const Model *model = work->model;
    const Series *series = work->series;
    for (size_t row = run.begin; row < run.end; row++)
        for (int j = 0; j < series->outputs; j++) {
            size_t cell = row * series->outputs + j;
            if (row >= outcome->end) {
                forecast->mean[cell] = forecast->deviation[cell] = forecast->low[cell] =
                    forecast->high[cell] = NAN;
                continue;
            }
            Moments members = members_at(work, lost_at, outcome->end, row, j);
            double at[NOISE_PARAMETERS],
                spread = members.squares / fmax((double)members.count - 1, 1);
            law_at(work, cell, members.mean, at);
            if (!isfinite(at[1])) at[1] = model->members[model->best].noise[j];
            double variance =
                fmin(work->start_variance[cell], bands_ceiling(model, j) + square(members.mean)) +
                fmax(spread,
                     bands_excess(model, j, series->time[row] - series->time[outcome->seen - 1],
                                  noise_loudness(model, j, at)));
            Bounds edges = band_edges(bands + j, at, variance);
            forecast->mean[cell] = members.mean;
            forecast->deviation[cell] = sqrt(square(bands[j].law->spread(at)) + variance);
            forecast->low[cell] = edges.low;
            forecast->high[cell] = edges.high;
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

/* Only the best member's filter smooths, and the params matter little where the data are seen. */
static void share_seen_rows(const Work *work) {
    size_t outputs = (size_t)work->series->outputs;
    for (const Trial *trial = work->trials.at; trial != work->trials.at + work->trials.count;
         trial++)
        for (int m = 0; m < work->members; m++)
            memmove(work->values[m] + trial->out * outputs,
                    work->values[work->model->best - work->first] + trial->out * outputs,
                    (trial->seen - trial->span.begin) * outputs * sizeof(double));
}

[[nodiscard]] static bool predict_members(Arena *arena, Work *work, size_t warmup,
                                          const Executor *executor, Error *err) {
    size_t cells = work->series->rows * work->series->outputs;
    work->trials = forecast_trials(arena, work->model, work->series, warmup);
    work->shares = ceil_div(work->trials.count, TRIALS_PER_JOB);
    for (int m = 0; m < work->members; m++)
        if (!work->values[m]) work->values[m] = NEW(arena, double, cells);
    if (system_states_noise(&work->model->system))
        work->noise = NEW(arena, double, cells *NOISE_ARGUMENTS);
    JobList jobs = {.count = work->members * work->shares, .run = predict_share, .context = work};
    if (!arena_ok(arena, err) || !check_length(work->model, work->series, err) ||
        !jobs_run(executor, &jobs, err))
        return false;
    if (work->model->starting.filtered) share_seen_rows(work);
    return true;
}

bool forecast_log_likelihood(const Model *model, const Series *series, const Executor *executor,
                             double *log_likelihood, Error *err) {
    Arena arena = {};
    Work work = {model, series, .members = 1, .values = (double *[]){nullptr},
                 .first = model->best};
    bool ok = predict_members(&arena, &work, SEE_EVERYTHING, executor, err);
    *log_likelihood = 0;
    for (size_t cell = 0; ok && cell < series->rows * series->outputs; cell++) {
        const NoiseLaw *law = model->system.outputs[cell % series->outputs].noise.law;
        double at[NOISE_PARAMETERS];
        law_at(&work, cell, work.values[0][cell], at);
        if (!isnan(series->measured[cell]))
            *log_likelihood -= cell_cost(law ? law : &NORMAL, series->measured[cell],
                                         series->censored ? series->censored[cell] : 0, at);
    }
    arena_free(&arena);
    return ok;
}

Forecast forecast_new(Arena *arena, const Series *series) {
    size_t cells = series->rows * series->outputs;
    return (Forecast){NEW(arena, double, cells), NEW(arena, double, cells),
                      NEW(arena, double, cells), NEW(arena, double, cells),
                      NEW(arena, bool, cells),   NEW(arena, RunOutcome, series->run_count)};
}

bool forecast_series(Arena *arena, const Model *model, const Series *series, size_t warmup,
                     double level, const Executor *executor, Forecast *forecast, Error *err) {
    Arena scratch = {};
    size_t members = (size_t)ensemble_size(model);
    Work work = {model, series, .members = (int)members,
                 .values = NEW(&scratch, double *, members + 2)};
    size_t *lost_at = NEW(&scratch, size_t, members);
    double *values = NEW(&scratch, double, members);
    Band *bands = NEW(&scratch, Band, series->outputs);
    *forecast = forecast_new(arena, series);
    work.outliers = forecast->outliers;
    /* Until a cell is combined, the forecast's own arrays hold what it is made from. */
    work.start_variance = forecast->deviation;
    if (work.values)
        work.values[0] = forecast->mean, work.values[1] = forecast->low,
        work.values[2] = forecast->high;
    bool ok = arena_ok(arena, err) && arena_ok(&scratch, err) && work.values &&
              predict_members(&scratch, &work, warmup, executor, err);
    for (int j = 0; ok && j < series->outputs; j++)
        bands[j] = band_new(model, j, level);
    for (size_t r = 0; ok && r < series->run_count; r++) {
        Run run = series->runs[r];
        RunOutcome *outcome = forecast->runs + r;
        find_losses(&work, run, lost_at, values);
        outcome->seen = rows_seen(series, run, warmup);
        outcome->end = last_with_half(lost_at, work.members);
        for (size_t m = 0; m < members; m++)
            outcome->lost += lost_at[m] < outcome->end;
        combine(&work, run, lost_at, outcome, bands, forecast);
        find_outside(model, series, forecast->mean, run, outcome);
    }
    arena_free(&scratch);
    return ok;
}

Score forecast_score(const Forecast *forecast, const Series *series, size_t run, int output,
                     size_t ahead) {
    Moments truth = {}, repeats = {};
    double squares = 0, covered = 0, last = NAN;
    size_t seen = forecast->runs[run].seen, known = series->runs[run].begin;
    for (size_t row = seen; row < series->runs[run].end; row++) {
        size_t at = row * series->outputs + output;
        double measured = series->measured[at], error = forecast->mean[at] - measured;
        for (; known < (ahead ? row + 1 - ahead : seen); known++)
            if (!isnan(measured_at(series, known)[output]))
                last = measured_at(series, known)[output];
        if (isnan(measured) || censored_at(series, row, output)) continue;
        moments_add(&truth, measured);
        moments_add(&repeats, square(last - measured));
        squares += isnan(error) ? INFINITY : square(error);
        covered += measured >= forecast->low[at] && measured <= forecast->high[at];
    }
    double cells = (double)truth.count, rmse = sqrt(squares / cells);
    return (Score){truth.count, rmse, truth.squares > 0 ? rmse / moments_deviation(&truth) : NAN,
                   covered / cells, repeats.count ? sqrt(repeats.mean) : NAN};
}
