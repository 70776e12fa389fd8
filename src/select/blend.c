#include "select/blend.h"

#include "select/score.h"

/* A blend must take this share of the leader's score; of found terms, which carry further beyond
 * the data than held-out rows can show, the second. */
constexpr double CLEARLY = 0.95;
constexpr double BEYOND_TERMS = 0.7;
/* Times the leader's score: others are not considered. */
constexpr double FARTHEST_BEHIND = 3;
constexpr double HEDGE_WITHIN = 1.3;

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

/* The leader, and then the others from the best down. */
static void consider(Selection *selection, Candidate *leader, Pile *pile) {
    double last = 0;
    for (Candidate *next = leader; next && pile->count < MOST_CONSIDERED;) {
        pile->candidates[pile->count++] = next;
        next = nullptr;
        for (Candidate *c = selection->candidates; c != selection->candidates + selection->judged;
             c++)
            if (c != leader && c->finished && c->score > last &&
                c->score < (next ? next->score : FARTHEST_BEHIND * leader->score))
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
        (Prediction){.values = pile->forecasts[job->index].at, .monitor = job->monitor}, job->err);
}

/* Of the sums so far with one more candidate's forecasts, which makes `shares` in all. */
static double score_with(const Pile *pile, int candidate, int shares) {
    const Partition *partition = pile->partition;
    double scores[MOST_FOLDS];
    for (int f = 0; f < partition->fold_count; f++) {
        Numbers forecast = pile->forecasts[candidate * partition->fold_count + f];
        for (size_t i = 0; i < forecast.count; i++)
            pile->means[f][i] = (pile->sums[f][i] + forecast.at[i]) / shares;
        scores[f] = forecast_error(partition, partition->folds[f].trials, pile->means[f]);
    }
    return score_over_folds(scores, partition->fold_count);
}

/* Where nothing beats settling to the mean, held-out rows cannot say whether the linear model's use
 * of the inputs is sound, so it gets every other share. Returns its place in the pile, or 0 for no
 * hedge. */
static int find_hedge(const Pile *pile) {
    const Candidate *leader = pile->candidates[0];
    for (int c = 1; c < pile->count && leader->form.resigned && pile->partition->series->inputs;
         c++)
        if (pile->candidates[c]->form.degree == 1 &&
            pile->candidates[c]->score < HEDGE_WITHIN * leader->score)
            return c;
    return 0;
}

static Blend hand_out_shares(Pile *pile, int hedge) {
    Blend blend = {.count = 0};
    while (blend.count < BLEND_SHARES) {
        int best = 0;
        blend.score = INFINITY;
        int first = blend.count % 2 * hedge, end = blend.count && !hedge ? pile->count : first + 1;
        for (int c = first; c < end; c++) {
            double score = score_with(pile, c, blend.count + 1);
            if (score < blend.score) blend.score = score, best = c;
        }
        blend.shares[blend.count++] = pile->candidates[best];
        for (int f = 0; f < pile->partition->fold_count; f++) {
            Numbers forecast = pile->forecasts[best * pile->partition->fold_count + f];
            for (size_t i = 0; i < forecast.count; i++)
                pile->sums[f][i] += forecast.at[i];
        }
    }
    return blend;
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
    int hedge = find_hedge(&pile);
    Blend mixed = ok ? hand_out_shares(&pile, hedge) : *blend;
    if (hedge || mixed.score < (leader->form.found ? BEYOND_TERMS : CLEARLY) * leader->score)
        *blend = mixed;
    arena_free(&arena);
    return ok;
}

bool blend_introduces(const Blend *blend, int share) {
    for (int s = 0; s < share; s++)
        if (blend->shares[s] == blend->shares[share]) return false;
    return true;
}
