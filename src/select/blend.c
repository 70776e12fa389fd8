#include "select/blend.h"

constexpr int MOST_CONSIDERED = 16;

typedef struct {
    const Partition *partition;
    Candidate *candidates[MOST_CONSIDERED];
    int count;
    Numbers forecasts[MOST_CONSIDERED * MOST_FOLDS]; /* (count, folds) */
    double *sums[MOST_FOLDS], *means[MOST_FOLDS];
} Pile;

static bool may_blend(Selection *selection, const Candidate *leader) {
    const Problem *problem = selection->partition->problem;
    return selection->partition->held_out && knows_no_physics(problem) && !wants_network(problem) &&
           !selection_is_solved(selection) &&
           leader->folds->facts->correlation >= WHITE_RESIDUALS &&
           (problem->settings.members == UNSET || problem->settings.members >= BLEND_SHARES);
}

static bool stays_bounded(const Candidate *candidate) {
    for (int f = 0; f < candidate->folds_done; f++)
        if (candidate->scores[f].runs_away != 0 || isinf(candidate->scores[f].error)) return false;
    return true;
}

/* The leader, and then the others from the best down. */
static void consider(Selection *selection, Candidate *leader, Pile *pile) {
    double last = 0;
    for (Candidate *next = leader; next && pile->count < MOST_CONSIDERED;) {
        pile->candidates[pile->count++] = next;
        next = nullptr;
        for (Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
             c++)
            if (c != leader && selection_admits(selection, c) && stays_bounded(c) &&
                !refutes(selection->partition, leader, c) && c->score > last &&
                c->score < (next ? next->score : WORST_ERROR))
                next = c;
        if (next) last = next->score;
    }
}

[[nodiscard]] static bool forecast_fold(Job *job, const void *context) {
    const Pile *pile = context;
    const Partition *partition = pile->partition;
    const Candidate *candidate = pile->candidates[job->index / partition->fold_count];
    size_t fold = job->index % partition->fold_count;
    return predict(
        candidate->model, candidate->folds + fold, partition->series, partition->folds[fold].trials,
        (Prediction){
            .values = pile->forecasts[job->index].at, .rough = true, .monitor = job->monitor},
        job->err);
}

/* Of the sums so far with one more candidate's forecasts, which makes `shares` in all. */
static double score_with(const Pile *pile, int candidate, int shares, LogScore *scores) {
    const Partition *partition = pile->partition;
    for (int f = 0; f < partition->fold_count; f++) {
        Numbers forecast = pile->forecasts[candidate * partition->fold_count + f];
        for (size_t i = 0; i < forecast.count; i++)
            pile->means[f][i] = (pile->sums[f][i] + forecast.at[i]) / shares;
        scores[f] = score_forecast(partition, partition->folds[f].trials, pile->means[f]);
    }
    return error_over_folds(scores, partition->fold_count);
}

static Blend hand_out_shares(Pile *pile, LogScore *scores) {
    Blend blend = {.count = 0};
    while (blend.count < BLEND_SHARES) {
        int best = 0;
        blend.score = INFINITY;
        for (int c = 0; c < pile->count; c++) {
            double score = score_with(pile, c, blend.count + 1, scores);
            if (score < blend.score) blend.score = score, best = c;
        }
        score_with(pile, best, blend.count + 1, scores);
        blend.shares[blend.count++] = pile->candidates[best];
        for (int f = 0; f < pile->partition->fold_count; f++) {
            Numbers forecast = pile->forecasts[best * pile->partition->fold_count + f];
            for (size_t i = 0; i < forecast.count; i++)
                pile->sums[f][i] += forecast.at[i];
        }
    }
    return blend;
}

/* The candidate whose own forecasts are nearest to the blend's is the one to show and export. */
static void put_nearest_first(const Pile *pile, Blend *blend) {
    const Partition *partition = pile->partition;
    double least = INFINITY;
    for (int c = 0; c < pile->count; c++) {
        double distance = 0;
        int share = 0;
        while (share < blend->count && blend->shares[share] != pile->candidates[c])
            share++;
        if (share == blend->count) continue;
        for (int f = 0; f < partition->fold_count; f++) {
            Numbers own = pile->forecasts[c * partition->fold_count + f];
            for (size_t i = 0; i < own.count; i++) {
                double scale = partition->summary->outputs[i % partition->series->outputs].scale;
                distance += square(
                    fmin(fabs(own.at[i] - pile->sums[f][i] / blend->count) / scale, WORST_ERROR));
            }
        }
        if (distance >= least) continue;
        least = distance;
        blend->shares[share] = blend->shares[0];
        blend->shares[0] = pile->candidates[c];
    }
}

bool blend_choose(Selection *selection, Blend *blend, Error *err) {
    const Partition *partition = selection->partition;
    Candidate *leader = blend->shares[0];
    Pile pile = {.partition = partition};
    Arena arena = {};
    if (!may_blend(selection, leader)) return true;
    consider(selection, leader, &pile);
    for (int f = 0; f < partition->fold_count; f++) {
        size_t cells = partition->folds[f].trials.rows * partition->series->outputs;
        pile.sums[f] = NEW(&arena, double, cells);
        pile.means[f] = NEW(&arena, double, cells);
        for (int c = 0; c < pile.count; c++)
            pile.forecasts[c * partition->fold_count + f] =
                (Numbers){NEW(&arena, double, cells), cells};
    }
    JobList jobs = {.count = (size_t)pile.count * partition->fold_count,
                    .run = forecast_fold,
                    .context = &pile};
    bool ok = arena_ok(&arena, err) && jobs_run(&partition->problem->executor, &jobs, err);
    LogScore scores[MOST_FOLDS];
    Blend mixed = ok ? hand_out_shares(&pile, scores) : *blend;
    if (ok && standard_errors_behind(leader->scores, scores, partition->fold_count) >
                  (opacity(leader) ? 0 : 1)) {
        *blend = mixed;
        put_nearest_first(&pile, blend);
    }
    arena_free(&arena);
    return ok;
}

bool blend_introduces(const Blend *blend, int share) {
    for (int s = 0; s < share; s++)
        if (blend->shares[s] == blend->shares[share]) return false;
    return true;
}
