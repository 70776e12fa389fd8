#include "select/score.h"

#include "select/stability.h"

typedef struct {
    double squares[HORIZONS][SCORE_BLOCKS], cells[HORIZONS][SCORE_BLOCKS];
} Tally;

/* The rows that a trial is the first to forecast. Trials are in the order of their rows. */
static size_t new_rows(Trials trials, const Trial *trial) {
    size_t before = trial == trials.at ? 0 : trial[-1].span.end;
    return trial->span.end - min_size(max_size(trial->seen, before), trial->span.end);
}

/* A block is a stretch of the rows that are forecast, by whichever trials. */
static Tally tally_column(const Partition *partition, Trials trials, const double *values,
                          int output) {
    const Series *series = partition->series;
    const OutputSummary *column = partition->summary->outputs + output;
    Tally tally = {};
    size_t all = 0, reached = 0;
    for (const Trial *trial = trials.at; trial != trials.at + trials.count; trial++)
        all += new_rows(trials, trial);
    for (const Trial *trial = trials.at; trial != trials.at + trials.count; trial++) {
        reached += new_rows(trials, trial);
        for (size_t row = trial->seen; row < trial->span.end; row++) {
            size_t at = (trial->out + row - trial->span.begin) * series->outputs + output;
            size_t block = (reached - min_size(trial->span.end - row, reached)) * SCORE_BLOCKS /
                           max_size(all, 1);
            double truth = measured_at(series, row)[output];
            if (isnan(truth)) continue;
            double error =
                fabs((values ? values[at] : column->values.mean) - truth) / column->scale;
            for (size_t h = HORIZONS, reach = 1;
                 h-- && (row - trial->seen) * reach < partition->horizon; reach *= 3) {
                tally.squares[h][block] += square(fmin(error, WORST_ERROR)) + square(EXACT);
                tally.cells[h][block]++;
            }
        }
    }
    return tally;
}

/* A cell scores (log v + e^2 / v - 1) / 2, where v is the mean of e^2. */
LogScore score_forecast(const Partition *partition, Trials trials, const double *values) {
    LogScore score = {};
    Moments logs = {};
    for (int j = 0; j < partition->series->outputs; j++) {
        Tally tally = tally_column(partition, trials, values, j);
        for (int h = 0; h < HORIZONS; h++) {
            double squares = 0, cells = 0;
            for (int b = 0; b < SCORE_BLOCKS; b++)
                squares += tally.squares[h][b], cells += tally.cells[h][b];
            if (cells == 0) continue;
            moments_add(&logs, log(squares / cells) / 2);
            for (int b = 0; b < SCORE_BLOCKS; b++)
                score.blocks[b] +=
                    SCORE_BLOCKS * (tally.squares[h][b] / squares - tally.cells[h][b] / cells) / 2;
        }
    }
    for (int b = 0; logs.count && b < SCORE_BLOCKS; b++)
        score.blocks[b] /= (double)logs.count;
    score.error = logs.count ? exp(logs.mean) : NAN;
    return score;
}

bool score_member(const Partition *partition, const Model *model, const Member *member,
                  Trials trials, LogScore *score, Error *err) {
    Arena arena = {};
    Prediction prediction = {.values =
                                 NEW(&arena, double, trials.rows * partition->series->outputs),
                             .rough = true,
                             .monitor = partition->problem->executor.monitor};
    bool wild = false;
    bool ok = arena_ok(&arena, err) &&
              predict(model, member, partition->series, trials, prediction, err) &&
              runs_away(partition, model, member, &wild, err);
    if (ok) *score = score_forecast(partition, trials, prediction.values);
    LogScore mean = ok && wild ? score_forecast(partition, trials, nullptr) : (LogScore){};
    if (mean.error > score->error) *score = mean;
    score->runs_away = wild;
    arena_free(&arena);
    return ok;
}

/* A fold with no cell says nothing. */
static double log_score(const LogScore *score) {
    return isnan(score->error) ? 0 : log(fmin(score->error, WORST_ERROR));
}

double error_over_folds(const LogScore *scores, int folds) {
    Moments logs = {};
    for (int f = 0; f < folds; f++)
        moments_add(&logs, log_score(scores + f));
    return exp(logs.mean);
}

double constant_score(const Partition *partition) {
    Moments logs = {};
    for (int f = 0; f < partition->fold_count; f++)
        moments_add(&logs,
                    log(score_forecast(partition, partition->folds[f].trials, nullptr).error));
    return logs.count ? exp(logs.mean) : NAN;
}

/* A fold's blocks share one training, so the folds themselves may disagree by more than those show.
 */
double standard_errors_behind(const LogScore *a, const LogScore *b, int folds) {
    Moments by_block = {}, by_fold = {};
    for (int f = 0; f < folds; f++) {
        double difference = log_score(a + f) - log_score(b + f);
        moments_add(&by_fold, difference);
        for (int k = 0; k < SCORE_BLOCKS; k++)
            moments_add(&by_block, difference + a[f].blocks[k] - b[f].blocks[k]);
    }
    double variance = fmax(square(moments_deviation(&by_block)) / SCORE_BLOCKS,
                           square(moments_deviation(&by_fold))) /
                      folds;
    return by_fold.mean / sqrt(variance + square(RETRAINING_SPREAD));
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
