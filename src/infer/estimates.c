#include "infer/estimates.h"

#include "infer/bands.h"

#include <string.h>

/* Looking this far ahead costs far more than filtering, so jobs share the rows. */
constexpr size_t SHARED_FROM = 4;
constexpr size_t SHARES = 8;

typedef struct {
    const Model *model;
    const Series *series;
    Trials trials;
    Horizon horizon;
    Prediction prediction;
    Quantities *members;
} Work;

/* With no disturbance to forget its first errors by, a filter sets out from the best start that a
 * full search finds. Sets `*centres` to nullptr if that is not needed. */
[[nodiscard]] static bool find_centres(Job *job, Fitted fitted, const Series *series, Trial trial,
                                       double **centres) {
    *centres = nullptr;
    if (fitted.model->starting.filtered) return true;
    trial = (Trial){{trial.span.run, trial.span.begin, trial.seen}, trial.seen};
    Prediction prediction = {
        NEW(&job->arena, double, span_rows(trial.span) * series->outputs),
        .starts = *centres = NEW(&job->arena, double, latent_count(&fitted.model->system)),
        .every_cell = fitted.model->starting.every_cell, .monitor = job->monitor};
    return arena_ok(&job->arena, job->err) &&
           predict(fitted.model, fitted.member, series, (Trials){&trial, 1, span_rows(trial.span)},
                   prediction, job->err);
}

[[nodiscard]] static bool look_ahead(Job *job, const void *context) {
    const Work *work = context;
    Fitted best = ensemble_member(work->model, work->model->best);
    Trial trial = work->trials.at[job->index / work->horizon.shares];
    Horizon horizon = work->horizon;
    Prediction prediction = work->prediction;
    if ((horizon.share = job->index % horizon.shares)) prediction.outliers = nullptr;
    prediction.monitor = job->monitor;
    return find_centres(job, best, work->series, trial, &prediction.starts) &&
           predict_ahead(best, work->series, trial, horizon, prediction, job->err);
}

static void add_bands(const Work *work, double level, Forecast *forecast) {
    Model tracked = model_for_filter(work->model);
    size_t outputs = (size_t)work->series->outputs;
    for (size_t j = 0; j < outputs; j++) {
        Band band = band_new(&tracked, (int)j, level);
        for (size_t cell = j; cell < work->series->rows * outputs; cell += outputs) {
            double at[NOISE_PARAMETERS] = {forecast->mean[cell]},
                   variance = forecast->deviation[cell];
            memcpy(at + 1, work->prediction.noise + cell * NOISE_ARGUMENTS,
                   NOISE_ARGUMENTS * sizeof *at);
            Bounds edges = isnan(at[0]) ? (Bounds){NAN, NAN} : band_edges(&band, at, variance);
            forecast->deviation[cell] =
                isnan(at[0]) ? NAN : sqrt(square(band.law->spread(at)) + variance);
            forecast->low[cell] = edges.low;
            forecast->high[cell] = edges.high;
        }
    }
}

bool forecast_ahead(Arena *arena, const Model *model, const Series *series, size_t warmup,
                    size_t ahead, double level, const Executor *executor, Forecast *forecast,
                    Error *err) {
    size_t cells = series->rows * series->outputs;
    *forecast = forecast_new(arena, series);
    Work work = {
        model,
        series,
        .horizon = {ahead, 0, ahead < SHARED_FROM || series->run_count >= SHARES ? 1 : SHARES},
        {forecast->mean, forecast->deviation, .noise = NEW(arena, double, cells *NOISE_ARGUMENTS),
         .every_cell = model->starting.every_cell, .outliers = forecast->outliers}};
    for (size_t r = 0; r < series->run_count && !arena->failed; r++) {
        Run run = series->runs[r];
        trials_add(arena, &work.trials, (Span){r, run.begin, run.end},
                   min_size(run.begin + warmup, run.end));
        forecast->runs[r] = (RunOutcome){min_size(run.begin + warmup - 1 + ahead, run.end), run.end,
                                         .outside = run.end};
    }
    if (!arena_ok(arena, err)) return false;
    fill(forecast->mean, cells, NAN);
    JobList jobs = {
        .count = series->run_count * work.horizon.shares, .run = look_ahead, .context = &work};
    if (!jobs_run(executor, &jobs, err)) return false;
    add_bands(&work, level, forecast);
    for (size_t r = 0; r < series->run_count; r++)
        for (size_t row = series->runs[r].end; row-- > forecast->runs[r].seen;)
            if (isnan(forecast->mean[row * series->outputs])) forecast->runs[r].end = row;
    return true;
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
        double *centres;
        if (!find_centres(job, fitted, work->series, work->trials.at[t], &centres)) return false;
        if (centres) memcpy(prediction.starts + t * latents, centres, latents * sizeof *centres);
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
