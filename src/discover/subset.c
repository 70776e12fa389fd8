#include "discover/subset.h"

#include "base/linear.h"
#include "base/numbers.h"

#include <string.h>

/* Added to a unit diagonal: it settles columns that are equal to rounding error. */
constexpr double RIDGE = 1e-13;

constexpr int MOST_PASSES = 8;

typedef struct {
    int *columns, count;
    double merit; /* explained, less the prices */
} Subset;

typedef struct {
    double value, variance;
} Held;

typedef struct {
    const SubsetProblem *problem;
    double *unit;             /* scales each column to length 1 */
    double *inverse, *values; /* of the subset last solved */
    double explained;
    /* Of the subset last surveyed: */
    Held *held;             /* (its columns) */
    double *reach;          /* (its columns, all columns): the regression of each column on it */
    double *novelty, *pull; /* (all columns): its residual's square, and product with y */
    Subset trial, best_trial;
} Search;

static void copy_subset(Subset *to, const Subset *from) {
    memcpy(to->columns, from->columns, (size_t)from->count * sizeof(int));
    to->count = from->count;
    to->merit = from->merit;
}

static double cosine(const Search *search, int a, int b) {
    const SubsetProblem *problem = search->problem;
    return search->unit[a] * search->unit[b] *
           problem->gram[max_int(a, b) * problem->size + min_int(a, b)];
}

static bool solve(Search *search, Subset *subset) {
    const SubsetProblem *problem = search->problem;
    int k = subset->count;
    subset->merit = -INFINITY;
    for (int i = 0; i < k; i++) {
        int a = subset->columns[i];
        search->values[i] = problem->side[a] * search->unit[a];
        for (int j = 0; j <= i; j++)
            search->inverse[i * k + j] = (i == j) * RIDGE + cosine(search, a, subset->columns[j]);
    }
    if (!cholesky(search->inverse, k)) return false;
    solve_lower(search->inverse, k, search->values, 1);
    subset->merit = search->explained = dot(search->values, search->values, (size_t)k);
    solve_upper(search->inverse, k, search->values, 1);
    for (int i = 0; i < k; i++)
        subset->merit -= problem->prices[subset->columns[i]];
    return true;
}

/* Drops columns while one explains less than its price, or there are too many. Dropping column i
 * costs value^2 / inverse[i][i]. */
static void prune(Search *search, Subset *subset) {
    while (solve(search, subset)) {
        int k = subset->count, weakest = -1;
        double least = k > search->problem->most ? INFINITY : 1;
        invert_factored(search->inverse, k);
        for (int i = 0; i < k; i++) {
            double price = search->problem->prices[subset->columns[i]];
            double worth = square(search->values[i]) / search->inverse[i * k + i] / price;
            if (price > 0 && worth < least) least = worth, weakest = i;
        }
        if (weakest < 0) return;
        subset->columns[weakest] = subset->columns[--subset->count];
    }
}

static bool holds(const Subset *subset, int column) {
    for (int i = 0; i < subset->count; i++)
        if (subset->columns[i] == column) return true;
    return false;
}

/* Regresses every column on the subset, which gives the effect of adding any one of them. */
static bool survey(Search *search, Subset *subset) {
    const SubsetProblem *problem = search->problem;
    int k = subset->count, size = problem->size;
    if (!solve(search, subset)) return false;
    for (int c = 0; c < size; c++) {
        search->novelty[c] = 1 + RIDGE;
        search->pull[c] = problem->side[c] * search->unit[c];
        for (int i = 0; i < k; i++) {
            search->reach[i * size + c] = cosine(search, subset->columns[i], c);
            search->pull[c] -= search->reach[i * size + c] * search->values[i];
        }
    }
    solve_lower(search->inverse, k, search->reach, size);
    for (int i = 0; i < k * size; i++)
        search->novelty[i % size] -= square(search->reach[i]);
    solve_upper(search->inverse, k, search->reach, size);
    invert_factored(search->inverse, k);
    for (int i = 0; i < k; i++)
        search->held[i] = (Held){search->values[i], search->inverse[i * k + i]};
    return true;
}

/* Sets `trial` to the surveyed subset with one more column, pruned. Most columns need no solve for
 * that: either they go again first, or nothing does. */
static void try_adding(Search *search, const Subset *subset, int column, Subset *trial) {
    const SubsetProblem *problem = search->problem;
    double novelty = fmax(search->novelty[column], RIDGE), value = search->pull[column] / novelty;
    double gain = value * search->pull[column], own = gain / problem->prices[column], least = own;
    for (int i = 0; i < subset->count; i++) {
        double share = search->reach[i * problem->size + column];
        Held held = search->held[i];
        least = fmin(least, square(held.value - share * value) /
                                (held.variance + square(share) / novelty) /
                                problem->prices[subset->columns[i]]);
    }
    bool prunes = least < 1 || subset->count >= problem->most;
    copy_subset(trial, subset);
    if (prunes && least == own) return;
    trial->columns[trial->count++] = column;
    trial->merit += gain - problem->prices[column];
    if (prunes) prune(search, trial);
}

/* Tries adding each column and pruning, which covers additions, swaps, and one column replacing
 * several. The best move is taken, until none helps. */
static void climb(Search *search, Subset *subset) {
    Subset *trial = &search->trial, *best = &search->best_trial;
    prune(search, subset);
    for (int move = 0; move < MOST_PASSES + 2 * search->problem->most && survey(search, subset);
         move++) {
        copy_subset(best, subset);
        for (int column = 0; column < search->problem->size; column++) {
            if (search->unit[column] == 0 || holds(subset, column)) continue;
            try_adding(search, subset, column, trial);
            if (trial->merit > best->merit + 1e-3 * search->problem->prices[column])
                copy_subset(best, trial);
        }
        prune(search, best);
        if (!(best->merit > subset->merit)) return;
        copy_subset(subset, best);
    }
}

bool choose_subset(const SubsetProblem *problem, bool *chosen, double *coefficients,
                   double *explained, Error *err) {
    Arena arena = {};
    size_t size = (size_t)problem->size, longest = (size_t)problem->most + 1;
    for (size_t i = 0; i < size; i++)
        longest += chosen[i] || problem->prices[i] == 0;
    Subset subset = {.columns = NEW(&arena, int, size)};
    Search search = {.problem = problem,
                     .unit = NEW(&arena, double, size),
                     .inverse = NEW(&arena, double, (longest * longest)),
                     .held = NEW(&arena, Held, longest),
                     .reach = NEW(&arena, double, longest *size),
                     .novelty = NEW(&arena, double, size),
                     .pull = NEW(&arena, double, size),
                     .values = NEW(&arena, double, size),
                     .trial.columns = NEW(&arena, int, size),
                     .best_trial.columns = NEW(&arena, int, size)};
    bool ok = arena_ok(&arena, err);
    for (size_t i = 0; ok && i < size; i++) {
        double length = problem->gram[i * size + i];
        search.unit[i] = length > 0 && isfinite(length) ? 1 / sqrt(length) : 0;
        if (search.unit[i] > 0 && (chosen[i] || problem->prices[i] == 0))
            subset.columns[subset.count++] = (int)i;
        chosen[i] = false;
        coefficients[i] = 0;
    }
    if (ok) climb(&search, &subset);
    *explained = ok && solve(&search, &subset) ? search.explained : 0;
    for (int i = 0; *explained > 0 && i < subset.count; i++) {
        chosen[subset.columns[i]] = true;
        coefficients[subset.columns[i]] = search.values[i] * search.unit[subset.columns[i]];
    }
    arena_free(&arena);
    return ok;
}
