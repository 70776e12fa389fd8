#include "select/score.h"

/* In scales: a diverged forecast counts as this wrong, so that one does not hide all the rest. */
constexpr double WORST_ERROR = 4;
constexpr double FAILED_FOLD = 10;

/* `values` is (trials' rows, outputs), or nullptr for the mean. */
static void add_errors(const Partition *partition, Trials trials, const double *values,
                       Tally *tally) {
    const Series *series = partition->series;
    for (const Trial *trial = trials.at; trial != trials.at + trials.count; trial++)
        for (size_t row = trial->seen; row < trial->span.end; row++)
            for (int j = 0; j < series->outputs; j++) {
                const OutputSummary *column = partition->summary->outputs + j;
                size_t at = (trial->out + row - trial->span.begin) * series->outputs + j;
                double truth = measured_at(series, row)[j];
                if (isnan(truth)) continue;
                double error =
                    fabs((values ? values[at] : column->values.mean) - truth) / column->scale;
                for (size_t h = HORIZONS, reach = 1;
                     h-- && (row - trial->seen) * reach < partition->horizon; reach *= 3) {
                    tally->squares[h] += square(fmin(error, WORST_ERROR));
                    tally->cells[h]++;
                }
            }
}

bool tally_member(const Partition *partition, const Model *model, const Member *member,
                  Trials trials, Tally *tally, Error *err) {
    Arena arena = {};
    Prediction prediction = {.values =
                                 NEW(&arena, double, trials.rows * partition->series->outputs),
                             .rough = true,
                             .monitor = partition->problem->executor.monitor};
    bool ok =
        arena_ok(&arena, err) && predict(model, member, partition->series, trials, prediction, err);
    if (ok) add_errors(partition, trials, prediction.values, tally);
    arena_free(&arena);
    return ok;
}

double forecast_error(const Partition *partition, Trials trials, const double *values) {
    Tally tally = {};
    add_errors(partition, trials, values, &tally);
    return tally_score(&tally);
}

double score_over_folds(const double *scores, int count) {
    Moments logs = {};
    for (int f = 0; f < count; f++)
        moments_add(&logs, log(isnan(scores[f]) ? 1 : fmin(scores[f], FAILED_FOLD)));
    return exp(logs.mean);
}

double constant_score(const Partition *partition) {
    Moments logs = {};
    for (int f = 0; f < partition->fold_count; f++)
        moments_add(&logs, log(forecast_error(partition, partition->folds[f].trials, nullptr)));
    return logs.count ? exp(logs.mean) : NAN;
}

double tally_score(const Tally *tally) {
    Moments logs = {};
    for (int h = 0; h < HORIZONS; h++)
        if (tally->cells[h] > 0)
            moments_add(&logs, log(fmax(tally->squares[h] / tally->cells[h], 1e-30)) / 2);
    return logs.count ? exp(logs.mean) : NAN;
}

/* The variance of the normal law that reaches as far as the column's own, on the side of the miss.
 * The law is of the model's rows, and the member may have seen averages of them. */
static double noise_variance(Band *band, const Member *member, const double *at, double miss) {
    const Model *model = band->model;
    double own = member->noise[band->output],
           usual = model->members[model->best].noise[band->output];
    if (!model->system.outputs[band->output].noise.law || !(usual > 0) || !isfinite(at[0] + at[1]))
        return square(own);
    if (band->law == &NORMAL) return square(at[1] * own / usual);
    Bounds edges = band_edges(band, at, 0);
    return square(((miss > 0 ? edges.low : edges.high) - at[0]) / band->z * own / usual);
}

bool add_misses(Arena *arena, const Partition *partition, const Fitted *members, int count,
                Trials trials, Misses *misses, Error *err) {
    const Series *series = partition->series;
    size_t cells = trials.rows * series->outputs;
    double *mean = NEW(arena, double, cells), *start_variance = NEW(arena, double, cells);
    double *values = NEW(arena, double, cells), *laws = NEW(arena, double, cells *NOISE_ARGUMENTS);
    Band bands[series->outputs];
    for (int j = 0; j < series->outputs; j++)
        bands[j] = band_new(members->model, j, CALIBRATED_LEVEL);
    for (int m = 0; m < count; m++) {
        Prediction prediction = {values, .start_variance = m ? nullptr : start_variance,
                                 .noise = m ? nullptr : laws, .rough = true};
        if (!arena_ok(arena, err) ||
            !predict(members[m].model, members[m].member, series, trials, prediction, err))
            return false;
        for (size_t at = 0; at < cells; at++)
            mean[at] += values[at] / count;
    }
    for (const Trial *trial = trials.at; trial != trials.at + trials.count; trial++)
        for (size_t row = trial->seen; row < trial->span.end; row++)
            for (int j = 0; j < series->outputs; j++) {
                size_t at = (trial->out + row - trial->span.begin) * series->outputs + j;
                double truth = measured_at(series, row)[j];
                if (isnan(truth)) continue;
                const double law[] = {mean[at], laws[at * NOISE_ARGUMENTS],
                                      laws[at * NOISE_ARGUMENTS + 1]};
                (void)PUSH(
                    arena, misses->at, misses->count,
                    (Miss){j, series->time[row] - series->time[trial->seen - 1], mean[at] - truth,
                           noise_variance(bands + j, members->member, law, mean[at] - truth) +
                               start_variance[at],
                           noise_loudness(members->model, j, law)});
            }
    return arena_ok(arena, err);
}
