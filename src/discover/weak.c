#include "discover/weak.h"

#include "base/linear.h"
#include "discover/subset.h"

#include <string.h>

constexpr int BLOCKS = 16;
constexpr int OVERLAP = 3;
constexpr int MOST_OFFERED = MOST_TERMS_PER_RATE + 4;

/* As shares of a rate's sum of squares: the trapezoid rule's own error, and a leading term. */
constexpr double QUADRATURE_FLOOR = 1e-5;
constexpr double LEADING_SHARE = 0.01;

typedef struct {
    const Library *library;
    int width;      /* terms, and then states */
    double *blocks; /* (BLOCKS, width, width): the Gram matrices of neighbouring bumps */
    double bumps;
    double *gram, *terms_gram, *prices, *spare;
    bool *chosen;   /* (terms) */
    double *votes;  /* (states, terms) */
    double *shares; /* each state's price of a linear term */
} Weak;

/* The bump is (1 - s^2)^2 over the window. False if a term is not finite there. */
static bool integrate(const Weak *weak, const double *time, const double *table, size_t rows,
                      double *sums) {
    int terms = weak->library->count, width = weak->width;
    double span = time[rows - 1] - time[0];
    fill(sums, (size_t)width, 0);
    for (size_t r = 0; r + 1 < rows && span > 0; r++, table += width) {
        double s = (time[r] + time[r + 1] - 2 * time[0]) / span - 1,
               bump = square(1 - s * s) / span;
        for (int k = 0; k < terms; k++)
            sums[k] += bump * (time[r + 1] - time[r]) * (table[k] + table[width + k]) / 2;
        for (int k = terms; k < width; k++)
            sums[k] += bump * (table[width + k] - table[k]);
    }
    return span > 0 && isfinite(dot(sums, sums, (size_t)width));
}

static void gather_bumps(Weak *weak, const double *table, double *sums) {
    const Partition *partition = weak->library->partition;
    size_t width = (size_t)weak->width, total = spans_rows(partition->searched), before = 0;
    size_t wanted = partition->against_derivatives ? 2 * partition->pace + 1 : partition->pace + 1;
    for (const Span *span = partition->searched.at;
         span != partition->searched.at + partition->searched.count; span++) {
        size_t rows = min_size(wanted, span_rows(*span));
        for (size_t first = 0; rows > 1 && first + rows <= span_rows(*span);
             first += ceil_div(rows - 1, OVERLAP)) {
            if (!integrate(weak, partition->series->time + span->begin + first,
                           table + (before + first) * width, rows, sums))
                continue;
            add_outer_products(weak->blocks + (before + first) * BLOCKS / total * width * width,
                               weak->width, 1, sums, 1);
            weak->bumps++;
        }
        before += span_rows(*span);
    }
}

/* `random` is nullptr for every block once. */
static void sum_blocks(Weak *weak, Random *random) {
    size_t width = (size_t)weak->width, terms = (size_t)weak->library->count;
    fill(weak->gram, width * width, 0);
    for (size_t b = 0; b < BLOCKS; b++) {
        const double *block =
            weak->blocks + (random ? random_below(random, BLOCKS) : b) * width * width;
        for (size_t i = 0; i < width; i++)
            for (size_t j = 0; j <= i; j++)
                weak->gram[i * width + j] += block[i * width + j];
    }
    for (size_t i = 0; i < terms; i++)
        memcpy(weak->terms_gram + i * terms, weak->gram + i * width, terms * sizeof(double));
}

typedef struct {
    double total, left; /* sums of squares */
    double prices;
} Outcome;

/* A linear term's price is `share` of the rate's sum of squares. */
[[nodiscard]] static bool choose(Weak *weak, int state, double share, double *coefficients,
                                 Outcome *outcome, Error *err) {
    int terms = weak->library->count;
    const double *side = weak->gram + (terms + state) * weak->width;
    double total = side[terms + state], explained;
    for (int k = 0; k < terms; k++)
        weak->prices[k] = fmax(share * total, 1e-300) * price_factor(weak->library->terms + k);
    SubsetProblem problem = {terms, weak->terms_gram, side, weak->prices, MOST_TERMS_PER_RATE};
    if (!monitor_check(weak->library->partition->problem->executor.monitor, err) ||
        !choose_subset(&problem, weak->chosen, coefficients, &explained, err))
        return false;
    *outcome = (Outcome){total, fmax(total - explained, 1e-16 * total), 0};
    for (int k = 0; k < terms; k++)
        outcome->prices += weak->chosen[k] * price_factor(weak->library->terms + k);
    return true;
}

/* Among very many terms, a search that sets out from none can lose its way. Many large systems are
 * nonlinear in each state's own variable, and coupled linearly; so a second sets out from there. */
[[nodiscard]] static bool choose_afresh(Weak *weak, int state, double share, double *coefficients,
                                        Outcome *outcome, Error *err) {
    const Library *library = weak->library;
    memset(weak->chosen, 0, (size_t)library->count);
    if (!choose(weak, state, share, coefficients, outcome, err)) return false;
    if (!library_is_large(library)) return true;
    Outcome first = *outcome;
    double *kept = memcpy(weak->spare, coefficients, library->count * sizeof *kept);
    for (int k = 0; k < library->count; k++)
        weak->chosen[k] = library->terms[k].complexity < 1 ||
                          library->terms[k].only_state == library->states[state];
    if (!choose(weak, state, share, coefficients, outcome, err)) return false;
    if (outcome->left - first.left < share * first.total * (first.prices - outcome->prices))
        return true;
    for (int k = 0; k < library->count; k++)
        weak->chosen[k] = (coefficients[k] = kept[k]) != 0;
    *outcome = first;
    return true;
}

static double independent_bumps(const Weak *weak) {
    return fmax(weak->bumps / OVERLAP, 2);
}

/* By the extended Bayesian criterion, in variances. */
static double price_of_a_term(const Weak *weak) {
    return log(independent_bumps(weak)) + 2 * log(weak->library->count);
}

/* Finds the leading terms, and the noise that the richest choice leaves. */
[[nodiscard]] static bool size_up(Weak *weak, int state, WeakFit *fit, Error *err) {
    size_t terms = (size_t)weak->library->count, at = state * terms;
    Outcome leading, rich;
    double *richest = fit->coefficients + at;
    if (!choose_afresh(weak, state, LEADING_SHARE, fit->leading + at, &leading, err) ||
        !(library_is_large(weak->library)
              ? choose_afresh(weak, state, QUADRATURE_FLOOR, richest, &rich, err)
              : choose(weak, state, QUADRATURE_FLOOR, richest, &rich, err)))
        return false;
    fit->unexplained[state] = leading.left > 1.5 * rich.left + 10 * QUADRATURE_FLOOR * rich.total;
    fit->leftover[state] = leading.left / fmax(leading.total, 1e-300);
    fit->facts.leading_cost += log(fit->leftover[state] + QUADRATURE_FLOOR) + leading.prices;
    weak->shares[state] =
        fmax(QUADRATURE_FLOOR, price_of_a_term(weak) * rich.left / fmax(rich.total, 1e-300) /
                                   independent_bumps(weak));
    for (size_t k = 0; k < terms; k++)
        fit->offered[at + k] = weak->chosen[k];
    return true;
}

[[nodiscard]] static bool vote(Weak *weak, int state, WeakFit *fit, Error *err) {
    size_t terms = (size_t)weak->library->count, at = state * terms;
    Outcome outcome;
    if (!choose_afresh(weak, state, weak->shares[state], fit->coefficients + at, &outcome, err))
        return false;
    for (size_t k = 0; k < terms; k++)
        weak->votes[at + k] += weak->chosen[k];
    return true;
}

/* `offered` holds the richest choice. Before it come the chosen terms, and those with votes. */
static void shortlist(const Weak *weak, const double *votes, double *offered) {
    int terms = weak->library->count;
    if (!library_is_large(weak->library)) {
        fill(offered, (size_t)terms, 1);
        return;
    }
    double *merits = weak->prices;
    for (int k = 0; k < terms; k++)
        merits[k] = weak->chosen[k] ? INFINITY : votes[k] + offered[k];
    fill(offered, (size_t)terms, 0);
    for (int count = 0, best = 0; count < MOST_OFFERED; count++, merits[best] = 0) {
        for (int k = 0; k < terms; k++)
            if (merits[k] > merits[best]) best = k;
        offered[best] += merits[best] > 0;
    }
}

[[nodiscard]] static bool decide(Weak *weak, int state, int bags, WeakFit *fit, Error *err) {
    size_t terms = (size_t)weak->library->count, at = state * terms;
    Outcome outcome;
    for (size_t k = 0; k < terms; k++)
        weak->chosen[k] = bags ? 2 * weak->votes[at + k] > bags : fit->offered[at + k] != 0;
    if (!choose(weak, state, weak->shares[state], fit->coefficients + at, &outcome, err))
        return false;
    fit->facts.cost += independent_bumps(weak) *
                           log(outcome.left + QUADRATURE_FLOOR / 10 * outcome.total + 1e-300) +
                       price_of_a_term(weak) * outcome.prices;
    shortlist(weak, weak->votes + at, fit->offered + at);
    return true;
}

bool weak_fit(Arena *arena, const Library *library, const double *table, int bags, Random *random,
              WeakFit *fit, Error *err) {
    int states = library->state_count;
    size_t terms = (size_t)library->count, width = terms + states;
    Weak weak = {.library = library,
                 .width = (int)width,
                 .blocks = NEW(arena, double, (BLOCKS * width * width)),
                 .gram = NEW(arena, double, (width * width)),
                 .terms_gram = NEW(arena, double, (terms * terms)),
                 .prices = NEW(arena, double, width),
                 .shares = NEW(arena, double, states),
                 .spare = NEW(arena, double, terms),
                 .chosen = NEW(arena, bool, terms),
                 .votes = NEW(arena, double, (states * terms))};
    fit->facts = (WeakFacts){};
    if (!arena_ok(arena, err)) return false;
    gather_bumps(&weak, table, weak.prices);
    sum_blocks(&weak, nullptr);
    for (int state = 0; state < states; state++)
        if (!size_up(&weak, state, fit, err)) return false;
    for (int bag = 0; bag < bags; bag++) {
        sum_blocks(&weak, random);
        for (int state = 0; state < states; state++)
            if (!vote(&weak, state, fit, err)) return false;
    }
    if (bags) sum_blocks(&weak, nullptr);
    for (int state = 0; state < states; state++)
        if (!decide(&weak, state, bags, fit, err)) return false;
    return true;
}
