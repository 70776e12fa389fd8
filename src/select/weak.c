#include "select/weak.h"

#include "base/linear.h"
#include "select/subset.h"

#include <string.h>

enum { BLOCKS = 16, OVERLAP = 3 };

/* As shares of a rate's sum of squares: the trapezoid rule's own error, and a leading term. */
static const double QUADRATURE_FLOOR = 1e-5, LEADING_SHARE = 0.01;

typedef struct {
    const Library *library;
    int width;      /* terms, and then states */
    double *blocks; /* (BLOCKS, width, width): the Gram matrices of neighbouring bumps */
    double bumps;
    double *gram, *terms_gram, *prices;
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
    const View *view = weak->library->view;
    size_t width = (size_t)weak->width, total = spans_rows(view->searched), before = 0;
    size_t wanted = view->against_derivatives ? 2 * view->pace + 1 : view->pace + 1;
    for (const Span *span = view->searched.at; span != view->searched.at + view->searched.count;
         span++) {
        size_t rows = min_size(wanted, span_rows(*span));
        for (size_t first = 0; rows > 1 && first + rows <= span_rows(*span);
             first += ceil_div(rows - 1, OVERLAP)) {
            if (!integrate(weak, view->series->time + span->begin + first,
                           table + (before + first) * width, rows, sums))
                continue;
            add_outer_products(weak->blocks + (before + first) * BLOCKS / total * width * width,
                               weak->width, 1, sums, 1);
            weak->bumps++;
        }
        before += span_rows(*span);
    }
}

/* `random` is NULL for every block once. */
static void sum_blocks(Weak *weak, Random *random) {
    size_t width = (size_t)weak->width, terms = (size_t)weak->library->count;
    fill(weak->gram, width * width, 0);
    for (size_t b = 0; b < BLOCKS; b++) {
        const double *block =
            weak->blocks + (random ? random_below(random, BLOCKS) : b) * width * width;
        for (size_t i = 0; i < width * width; i++)
            weak->gram[i] += block[i];
    }
    for (size_t i = 0; i < terms; i++)
        memcpy(weak->terms_gram + i * terms, weak->gram + i * width, terms * sizeof(double));
}

typedef struct {
    double total, left; /* sums of squares */
    double prices;
} Outcome;

/* A linear term's price is `share` of the rate's sum of squares. */
static bool choose(Weak *weak, int state, double share, bool *chosen, double *coefficients,
                   Outcome *outcome, Error *err) {
    int terms = weak->library->count;
    const double *side = weak->gram + (terms + state) * weak->width;
    double total = side[terms + state], explained;
    for (int k = 0; k < terms; k++)
        weak->prices[k] = fmax(share * total, 1e-300) * price_factor(weak->library->terms + k);
    SubsetProblem problem = {terms, weak->terms_gram, side, weak->prices, MOST_TERMS_PER_RATE};
    if (!choose_subset(&problem, chosen, coefficients, &explained, err)) return false;
    *outcome = (Outcome){total, fmax(total - explained, 1e-16 * total), 0};
    for (int k = 0; k < terms; k++)
        outcome->prices += chosen[k] * price_factor(weak->library->terms + k);
    return true;
}

static bool fit_state(Weak *weak, int state, int bags, Random *random, WeakFit *fit, Arena *arena,
                      Error *err) {
    size_t terms = (size_t)weak->library->count;
    Monitor *monitor = weak->library->view->problem->executor.monitor;
    double *coefficients = fit->coefficients + state * terms, *votes = NEW(arena, double, terms);
    bool *chosen = NEW(arena, bool, terms);
    Outcome leading, rich, outcome;
    sum_blocks(weak, NULL);
    if (!arena_ok(arena, err) ||
        !choose(weak, state, LEADING_SHARE, chosen, fit->leading + state * terms, &leading, err) ||
        !choose(weak, state, QUADRATURE_FLOOR, chosen, coefficients, &rich, err))
        return false;
    if (leading.left > 1.5 * rich.left + 10 * QUADRATURE_FLOOR * rich.total)
        fit->facts.unexplained |= UINT64_C(1) << state;

    fit->facts.leftover[state] = leading.left / fmax(leading.total, 1e-300);
    fit->facts.leading_cost += log(fit->facts.leftover[state] + QUADRATURE_FLOOR) + leading.prices;

    /* The extended Bayesian criterion, with the noise that the richest choice leaves. */
    double independent = fmax(weak->bumps / OVERLAP, 2),
           per_term = log(independent) + 2 * log((double)terms);
    double share =
        fmax(QUADRATURE_FLOOR, per_term * rich.left / fmax(rich.total, 1e-300) / independent);
    for (int bag = 0; bag < bags; bag++) {
        if (!monitor_check(monitor, err)) return false;
        sum_blocks(weak, random);
        memset(chosen, 0, terms);
        if (!choose(weak, state, share, chosen, coefficients, &outcome, err)) return false;
        for (size_t k = 0; k < terms; k++)
            votes[k] += chosen[k];
    }
    for (size_t k = 0; bags && k < terms; k++)
        chosen[k] = 2 * votes[k] > bags;
    sum_blocks(weak, NULL);
    if (!choose(weak, state, share, chosen, coefficients, &outcome, err)) return false;
    fit->facts.cost +=
        independent * log(outcome.left + QUADRATURE_FLOOR / 10 * outcome.total + 1e-300) +
        per_term * outcome.prices;
    return true;
}

bool weak_fit(Arena *arena, const Library *library, const double *table, int bags, Random *random,
              WeakFit *fit, Error *err) {
    size_t terms = (size_t)library->count, width = terms + library->state_count;
    Weak weak = {.library = library,
                 .width = (int)width,
                 .blocks = NEW(arena, double, BLOCKS *width *width),
                 .gram = NEW(arena, double, width *width),
                 .terms_gram = NEW(arena, double, terms *terms),
                 .prices = NEW(arena, double, width)};
    *fit = (WeakFit){.coefficients = fit->coefficients, .leading = fit->leading};
    if (!arena_ok(arena, err)) return false;
    gather_bumps(&weak, table, weak.prices);
    for (int state = 0; state < library->state_count; state++)
        if (!fit_state(&weak, state, bags, random, fit, arena, err)) return false;
    return true;
}
