#include "infer/estimates.h"

#include "infer/bands.h"
#include "infer/widening.h"

#include <string.h>

/* Looking this far ahead costs far more than filtering, so jobs share the rows. */
constexpr size_t SHARED_FROM = 4;
constexpr size_t SHARES = 8;
/* In a score, this many predictions are under way at once. More would only share their errors. */
constexpr size_t OVERLAP = 3;

typedef struct {
    const Model *model;
    const Series *series;
    Trials trials;
    Horizon horizon;
    size_t turns; /* jobs for each trial, which take its first shares */
    Prediction prediction;
    Quantities *members;
} Work;

[[nodiscard]] static bool look_ahead(Job *job, const void *context) {
    const Work *work = context;
    Fitted best = ensemble_member(work->model, work->model->best);
    Trial trial = work->trials.at[job->index / work->turns];
    Horizon horizon = work->horizon;
    Prediction prediction = work->prediction;
    if ((horizon.share = job->index % work->turns)) prediction.outliers = nullptr;
    prediction.monitor = job->monitor;
    return predict_ahead(best, work->series, trial, horizon, prediction, job->err);
}

[[nodiscard]] static bool predict_trials(Arena *arena, Work *work, const Executor *executor,
                                         Error *err) {
    size_t cells = work->trials.rows * work->series->outputs;
    JobList jobs = {.count = work->trials.count * work->turns, .run = look_ahead, .context = work};
    work->prediction.noise = NEW(arena, double, cells *NOISE_ARGUMENTS);
    work->prediction.every_cell = work->model->starting.every_cell;
    if (!arena_ok(arena, err)) return false;
    fill(work->prediction.values, cells, NAN);
    return jobs_run(executor, &jobs, err);
}

static const double *law_at(Prediction prediction, size_t cell, double *at) {
    at[0] = prediction.values[cell];
    memcpy(at + 1, prediction.noise + cell * NOISE_ARGUMENTS, NOISE_ARGUMENTS * sizeof *at);
    return at;
}

/* A band learns only from the rows that its prediction saw. */
static void add_bands(const Work *work, Run run, Band band, Forecast *forecast) {
    const Series *series = work->series;
    size_t ahead = work->horizon.ahead, outputs = (size_t)series->outputs;
    double usual = band.widening, at[NOISE_PARAMETERS];
    Adaptation adaptation = adaptation_new(band.level, ahead);
    for (size_t row = run.begin; row < run.end; row++) {
        size_t cell = row * outputs + band.output, seen = cell - ahead * outputs;
        forecast->low[cell] = forecast->high[cell] = NAN;
        if (work->model->calibration.widenings && row >= run.begin + ahead &&
            isfinite(series->measured[seen] + forecast->mean[seen]) &&
            !censored_at(series, row - ahead, band.output))
            adaptation_observe(&adaptation, series->measured[seen] < forecast->low[seen] ||
                                                series->measured[seen] > forecast->high[seen]);
        double factor = widening_at(work->model, band.output, ahead) * exp(adaptation.log_factor),
               variance = forecast->deviation[cell];
        forecast->deviation[cell] = NAN;
        if (isnan(*law_at(work->prediction, cell, at))) continue;
        band.widening = usual * factor;
        Bounds edges = band_edges(&band, at, variance);
        forecast->deviation[cell] = factor * sqrt(square(band.law->spread(at)) + variance);
        forecast->low[cell] = edges.low;
        forecast->high[cell] = edges.high;
    }
}

bool forecast_ahead(Arena *arena, const Model *model, const Series *series, size_t warmup,
                    size_t ahead, double level, const Executor *executor, Forecast *forecast,
                    Error *err) {
    size_t shares = ahead < SHARED_FROM || series->run_count >= SHARES ? 1 : SHARES;
    Model tracked = model_for_filter(model);
    *forecast = forecast_new(arena, series);
    Work work = {model,
                 series,
                 .horizon = {ahead, 0, shares},
                 shares,
                 {forecast->mean, forecast->deviation, .outliers = forecast->outliers}};
    for (size_t r = 0; r < series->run_count && !arena->failed; r++) {
        Run run = series->runs[r];
        trials_add(arena, &work.trials, (Span){r, run.begin, run.end},
                   min_size(run.begin + warmup, run.end));
        forecast->runs[r] = (RunOutcome){min_size(run.begin + warmup - 1 + ahead, run.end), run.end,
                                         .outside = run.end};
    }
    if (!predict_trials(arena, &work, executor, err)) return false;
    for (int j = 0; j < series->outputs; j++) {
        Band band = band_new(&tracked, j, level);
        for (size_t r = 0; r < series->run_count; r++)
            add_bands(&work, series->runs[r], band, forecast);
    }
    for (size_t r = 0; r < series->run_count; r++)
        for (size_t row = series->runs[r].end; row-- > forecast->runs[r].seen;)
            if (isnan(forecast->mean[row * series->outputs])) forecast->runs[r].end = row;
    return true;
}

/* A prediction that was lost is as wrong as the column's range. */
static AheadScore score_column(const Work *work, Band band, double *needs) {
    const Series *series = work->series;
    Horizon horizon = work->horizon;
    double worst = 2 * bands_ceiling(work->model, band.output), at[NOISE_PARAMETERS];
    Moments squares = {};
    size_t count = 0;
    for (const Trial *trial = work->trials.at; trial != work->trials.at + work->trials.count;
         trial++)
        for (size_t row = trial->seen - 1 + horizon.ahead; row < trial->span.end; row++) {
            size_t cell = (trial->out + row - trial->span.begin) * series->outputs + band.output;
            double y = measured_at(series, row)[band.output];
            if ((row - horizon.ahead) % horizon.shares || isnan(y) ||
                censored_at(series, row, band.output))
                continue;
            double error = y - *law_at(work->prediction, cell, at);
            moments_add(&squares, fmin(square(error), worst));
            if (isnan(error)) continue;
            Bounds edges = band_edges(&band, at, work->prediction.start_variance[cell]);
            needs[count] = error / ((error > 0 ? edges.high : edges.low) - at[0]);
            count += isfinite(needs[count]);
        }
    return (AheadScore){squares.count ? sqrt(squares.mean) : NAN,
                        quantile(needs, count, band.level),
                        (double)(count * horizon.shares) / (double)horizon.ahead};
}

bool score_ahead(const Model *model, const Series *series, Trials trials, size_t ahead,
                 const Executor *executor, AheadScore *scores, Error *err) {
    Arena arena = {};
    size_t cells = trials.rows * series->outputs;
    Model tracked = model_for_filter(model);
    Work work = {model,  series,
                 trials, {ahead, 0, ceil_div(ahead, OVERLAP)},
                 1,      {NEW(&arena, double, cells), NEW(&arena, double, cells)}};
    double *needs = NEW(&arena, double, trials.rows);
    bool ok = predict_trials(&arena, &work, executor, err);
    for (int j = 0; ok && j < series->outputs; j++)
        scores[j] = score_column(&work, band_new(&tracked, j, CALIBRATED_LEVEL), needs);
    arena_free(&arena);
    return ok;
}

[[nodiscard]] static bool smooth_member(Job *job, const void *context) {
    const Work *work = context;
    Fitted fitted = ensemble_member(work->model, (work->model->best + (int)job->index) %
                                                     work->model->member_count);
    size_t latents = (size_t)latent_count(&work->model->system);
    Prediction prediction = {.starts = work->model->starting.filtered
                                           ? nullptr
                                           : NEW(&job->arena, double, work->trials.count *latents),
                             .every_cell = work->model->starting.every_cell,
                             .monitor = job->monitor};
    for (size_t t = 0; prediction.starts && t < work->trials.count; t++) {
        Span seen = work->trials.at[t].span;
        seen.end = work->trials.at[t].seen;
        if (!find_start(fitted, work->series, seen, job->monitor, prediction.starts + t * latents,
                        job->err))
            return false;
    }
    return arena_ok(&job->arena, job->err) &&
           predict_filtered(fitted, work->series, work->trials, prediction,
                            work->members[job->index], job->err);
}

/* The members of a net each have hidden states of their own, which cannot be compared. */
bool forecast_quantities(Arena *arena, const Model *model, const Series *series, size_t warmup,
                         const Executor *executor, Quantities *quantities, Error *err) {
    Arena scratch = {};
    size_t members = model->params_at ? 1 : (size_t)model->member_count,
           cells = series->rows * quantity_count(&model->system);
    Work work = {model, series, forecast_trials(&scratch, model, series, warmup),
                 .members = NEW(&scratch, Quantities, members)};
    for (size_t m = 0; work.members && m < members; m++)
        work.members[m] = (Quantities){NEW(m ? &scratch : arena, double, cells),
                                       NEW(m ? &scratch : arena, double, cells)};
    JobList jobs = {.count = cells ? members : 0, .run = smooth_member, .context = &work};
    bool ok = arena_ok(&scratch, err) && arena_ok(arena, err) && jobs_run(executor, &jobs, err);
    for (size_t cell = 0; ok && cell < cells; cell++) {
        Moments squares = {};
        for (size_t m = 1; m < members; m++)
            moments_add(&squares,
                        square(work.members[m].values[cell] - work.members->values[cell]));
        work.members->variances[cell] += squares.mean;
    }
    if (ok) *quantities = *work.members;
    arena_free(&scratch);
    return ok;
}
