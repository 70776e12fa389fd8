#include "discover/beam.h"

#include "base/linear.h"
#include "discover/dictionary.h"

#include <stdlib.h>

constexpr int WIDTH = 2;
/* Of each kind. A grid says little of what a law's fitted constants would gain, so more of those
 * are tried where that is cheap: beside terms with nothing to fit. */
constexpr int FEW_CHILDREN = 3;
constexpr int CHILDREN = 10;
/* Sums are followed up to this many constants past the best: a law with a coefficient. */
constexpr int LOOKAHEAD = 3;
constexpr int MOST_EXPANSIONS = 80;
constexpr int MIDDLING_START = 2; /* see law_start */
/* In the deviance: what luck could add to the fit of a sum that leaves only noise. */
constexpr double LUCK = 12;
/* A term whose new part has less than this share of its squares cannot be screened. */
constexpr double LEAST_NOVELTY = 1e-13;

typedef struct {
    Arena *arena;
    const Response *response;
    Separable separable;
    Dictionary dictionary;
    SumFit *fits;
    bool *expanded;
    int count, best;
    double least_deviance;
    double *products;
} Beam;

static int constants_of(const SumFit *fit) {
    return fit->sum.count + fit->tangent_count;
}

static bool has_laws(const Sum *sum) {
    return sum->count && sum->terms[sum->count - 1].factor_count;
}

/* A sum that costs more than this cannot come near the best. */
static double highest_price(const Beam *self) {
    return self->response->only_noise
               ? fit_cost(self->fits + self->best) - self->least_deviance + LUCK
               : INFINITY;
}

/* Which factors are one and the same shows in the price. */
static int find(const Beam *self, const SumFit *fit) {
    for (int i = 0; i < self->count; i++)
        if (fabs(self->fits[i].form_price - fit->form_price) < 1e-9 &&
            same_terms(&self->fits[i].sum, &fit->sum))
            return i;
    return NONE;
}

/* A sum that is known is fitted again only if this start is better than its end was. Returns its
 * place, or NONE. */
static int consider(Beam *self, SumFit fit, double promised) {
    fit.form_price = sum_price(&self->response->pricing, &fit.sum);
    int at = find(self, &fit), count = self->count;
    if (at != NONE && (!self->fits[at].tangent_count || promised > self->fits[at].squares / 2))
        return at;
    if (!separable_fit(&self->separable, &fit)) return NONE;
    self->least_deviance = fmin(self->least_deviance, fit.deviance);
    if (at == NONE) {
        if (!PUSH(self->arena, self->expanded, count, false) ||
            !PUSH(self->arena, self->fits, self->count, fit))
            return NONE;
        at = count - 1;
    } else if (fit_cost(&fit) < fit_cost(self->fits + at) - 1) {
        self->fits[at] = fit, self->expanded[at] = false;
    }
    if (fit.sum.count <= MOST_TERMS &&
        fit_cost(self->fits + at) < fit_cost(self->fits + self->best))
        self->best = at;
    return at;
}

static int without(Beam *self, int parent, int term) {
    SumFit fit = self->fits[parent];
    sum_remove(&fit.sum, term);
    memmove(fit.columns + term, fit.columns + term + 1,
            (size_t)(fit.sum.count - term) * sizeof *fit.columns);
    return consider(self, fit, fit.squares + fit.worth[term]);
}

static void insert(SumFit *fit, const Dictionary *dictionary, int entry, size_t cells) {
    int at = fit->sum.count++;
    for (; at && compare_terms(fit->sum.terms + at - 1, dictionary->terms + entry) > 0; at--)
        fit->sum.terms[at] = fit->sum.terms[at - 1], fit->columns[at] = fit->columns[at - 1];
    fit->sum.terms[at] = dictionary->terms[entry];
    fit->columns[at] = dictionary->columns + entry * cells;
}

/* Drops the term that is worth least for its price, while that pays; or `always`, to the last. */
static void prune(Beam *self, int at, bool always) {
    while (at != NONE && self->fits[at].sum.count > 1) {
        const SumFit *fit = self->fits + at;
        int weakest = 0;
        double least = INFINITY;
        for (int i = 0; i < fit->sum.count; i++) {
            double worth = fit->worth[i] / fit->variance /
                           term_price(&self->response->pricing, &fit->sum, i, fit->sum.terms + i);
            if (worth < least) least = worth, weakest = i;
        }
        if (!always && least > 1) return;
        at = without(self, at, weakest);
    }
}

typedef struct {
    const Dictionary *dictionary;
    int entry;
    double merit, gain;
} Offer;

/* Keeps the best few in order, and of each form only one. */
static void rank_offer(Offer *offers, Offer offer) {
    int at = CHILDREN - 1;
    if (offers[at].dictionary && offers[at].merit >= offer.merit) return;
    for (int i = 0; i < CHILDREN && offers[i].dictionary; i++)
        if (!compare_terms(offers[i].dictionary->terms + offers[i].entry,
                           offer.dictionary->terms + offer.entry))
            at = i;
    if (offers[at].dictionary && offers[at].merit >= offer.merit) return;
    for (; at && (!offers[at - 1].dictionary || offers[at - 1].merit < offer.merit); at--)
        offers[at] = offers[at - 1];
    offers[at] = offer;
}

/* Monomials, laws with nothing to fit, and the rest each get their share of the children. */
constexpr int KINDS = 3;

static int kind_of(const Laws *laws, const Summand *term) {
    int kind = 0;
    for (int f = 0; f < term->factor_count; f++)
        kind = max_int(kind, laws->at[term->factors[f].law].constant_count ? 2 : 1);
    return kind;
}

/* A term gains (its product with the residual)^2 / (the squares of its part that is new). */
static void screen(Beam *self, const SumFit *fit, int rank, const Dictionary *dictionary,
                   Offer offers[KINDS][CHILDREN]) {
    size_t count = (size_t)dictionary->count;
    double cells = self->response->sizes[0] / self->response->caution, own = fit->variance * cells,
           highest = highest_price(self);
    self->products = arena_reserve(self->arena, self->products, (rank + 1) * count, sizeof(double));
    if (self->arena->failed) return;
    inner_products(self->products, self->separable.basis, rank + 1, dictionary->columns, (int)count,
                   self->response->cells);
    for (size_t d = 0; d < count; d++) {
        if (fit->price + dictionary->prices[d] > highest) continue;
        double novelty = dictionary->squares[d];
        for (int i = 0; i < rank; i++)
            novelty -= square(self->products[i * count + d]);
        if (!(novelty > LEAST_NOVELTY * dictionary->squares[d])) continue;
        double gain = square(self->products[rank * count + d]) / novelty;
        double share = gain / fmax(own, fit->squares - (self->response->groups - 1) * own);
        double merit = -cells * log(fmax(1 - share, 0) + 1e-3) + share - dictionary->prices[d];
        rank_offer(offers[kind_of(self->response->pricing.laws, dictionary->terms + d)],
                   (Offer){dictionary, (int)d, merit, gain});
    }
}

static void add_children(Beam *self, int parent, const Dictionary *const *dictionaries, int count) {
    SumFit fit = self->fits[parent];
    Offer offers[KINDS][CHILDREN] = {};
    if (fit.sum.count == MOST_SUMMANDS ||
        fit.price + log(self->response->pricing.cells) > highest_price(self))
        return;
    int rank = separable_span(&self->separable, &fit);
    for (int d = 0; d < count; d++)
        screen(self, &fit, rank, dictionaries[d], offers);
    for (int kind = 0; kind < KINDS; kind++)
        for (const Offer *
                 offer = offers[kind],
                *end = offer + (kind == KINDS - 1 && !fit.tangent_count ? CHILDREN : FEW_CHILDREN);
             offer != end && offer->dictionary; offer++) {
            SumFit child = fit;
            insert(&child, offer->dictionary, offer->entry, self->response->cells);
            prune(self, consider(self, child, fit.squares - offer->gain), false);
        }
}

static void expand_fit(Beam *self, int at) {
    Dictionary kin = {};
    self->expanded[at] = true;
    if (has_laws(&self->fits[at].sum))
        kin = dictionary_of_kin(self->arena, self->response, &self->fits[at].sum);
    add_children(self, at, (const Dictionary *[]){&self->dictionary, &kin}, 2);
    for (int term = 0; term < self->fits[at].sum.count; term++)
        without(self, at, term);
}

/* The one with the fewest constants, of those that are within the beam and not yet expanded. */
static int next_to_expand(const Beam *self) {
    int most = min_int(constants_of(self->fits + self->best) + LOOKAHEAD, MOST_COLUMNS);
    int leaders[MOST_COLUMNS + 1][2][WIDTH];
    memset(leaders, NONE, sizeof leaders);
    for (int i = 0; i < self->count; i++) {
        const SumFit *fit = self->fits + i;
        int *own = leaders[constants_of(fit)][has_laws(&fit->sum)], at = WIDTH;
        for (; at && (own[at - 1] == NONE || fit_cost(fit) < fit_cost(self->fits + own[at - 1]));
             at--)
            if (at < WIDTH) own[at] = own[at - 1];
        if (at < WIDTH && fit->sum.count <= MOST_TERMS) own[at] = i;
    }
    for (int constants = 0; constants <= most; constants++)
        for (int i = 0; i < 2 * WIDTH; i++) {
            int at = leaders[constants][i % 2][i / 2];
            if (at != NONE && !self->expanded[at]) return at;
        }
    return NONE;
}

/* Terms that only help together are missed from below. So the search also comes down from each
 * whole polynomial that there is room for, and from that with a law. */
static void descend(Beam *self, int degree) {
    const Dictionary *dictionary = &self->dictionary;
    SumFit fit = {};
    double parts[MOST_SUMMANDS + 1], *basis = self->separable.basis;
    size_t cells = self->response->cells;
    for (int d = 0; d < dictionary->count; d++) {
        if (dictionary->terms[d].factor_count || dictionary->terms[d].degree > degree) continue;
        if (fit.sum.count == MOST_SUMMANDS - 1) return;
        memcpy(basis + fit.sum.count * cells, dictionary->columns + d * cells,
               cells * sizeof *basis);
        if (orthonormalise(basis + fit.sum.count * cells, basis, fit.sum.count, cells, parts))
            insert(&fit, dictionary, d, cells);
    }
    int at = consider(self, fit, 0);
    if (at == NONE) return;
    prune(self, at, true);
    add_children(self, at, &dictionary, 1);
}

/* The start on the law's grid that is most like the factor; false if the law does not suit. */
static bool imitate(const Beam *self, const Factor *factor, Factor *other, double *tables) {
    const Response *response = self->response;
    const Laws *laws = response->pricing.laws;
    const Moments *x = response->values + factor->x, *y = response->values + factor->y;
    size_t points = response->points;
    double best = 0, *own = tables + points;
    Factor start = *other;
    if (laws->at[other->law].variables != laws->at[factor->law].variables ||
        !law_suits(other->law, x, y))
        return false;
    factor_tabulate(response, factor, tables);
    for (int index = 0; law_start(laws, &start, x, y, index); index++) {
        factor_tabulate(response, &start, own);
        double likeness = square(dot(own, tables, points)) / dot(own, own, points);
        if (likeness > best) best = likeness, *other = start;
    }
    return best > 0;
}

/* Tries each other law in place of a factor, in all the terms that have it. */
static void swap_law(Beam *self, int parent, Factor factor) {
    double *tables = NEW(self->arena, double, ((2 + LAW_CONSTANTS) * self->response->points));
    for (int law = 0; tables && law < self->response->pricing.laws->count; law++) {
        Factor other = {law, factor.x, factor.y};
        SumFit fit = {self->fits[parent].sum};
        if (law == factor.law || !imitate(self, &factor, &other, tables)) continue;
        for (Summand *term = fit.sum.terms; term != fit.sum.terms + fit.sum.count; term++)
            if (term->factor_count == 1 && same_factor(term->factors, &factor))
                term->factors[0] = other;
        sum_sort(&fit.sum);
        prune(self, consider(self, fit, 0), false);
    }
}

/* Dearer moves, for the best sum alone. */
static void vary_laws(Beam *self) {
    int parent = self->best;
    Sum sum = self->fits[parent].sum;
    for (int i = 0; i < sum.count; i++)
        if (sum.terms[i].factor_count == 1 && !sum_has_factor(&sum, i, sum.terms[i].factors))
            swap_law(self, parent, sum.terms[i].factors[0]);
    if (self->fits[parent].price + log(self->response->pricing.cells) > highest_price(self)) return;
    Dictionary growths = dictionary_of_growths(self->arena, self->response, &sum);
    add_children(self, parent, &(const Dictionary *){&growths}, 1);
}

/* The sum with a law in place of every power of its variable, and without its other laws. False
 * unless that is shorter and took in a square. */
static bool fold_powers(const Sum *sum, Factor factor, Sum *folded) {
    int highest = 0;
    *folded = (Sum){};
    for (const Summand *own = sum->terms; own != sum->terms + sum->count; own++) {
        Summand term = {.factors = {factor}};
        for (int i = 0; i < own->degree; i++)
            if (own->variables[i] != factor.x) term_multiply(&term, own->variables[i]);
        term.factor_count = term.degree < own->degree;
        highest = max_int(highest, own->degree - term.degree);
        if (!own->factor_count && !sum_has_term(folded, &term))
            folded->terms[folded->count++] = term;
    }
    sum_sort(folded);
    return highest > 1 && folded->count < sum->count;
}

/* A long polynomial may be the series of a law, which helps only in all of its terms at once. */
static void resum(Beam *self, Sum sum) {
    const Pricing *pricing = &self->response->pricing;
    const Unknown *unknown = pricing->unknowns->at + pricing->unknown;
    for (const int *x = unknown->variables; x != unknown->variables + unknown->arguments; x++)
        for (int law = 0; law < pricing->laws->count; law++) {
            const Moments *values = self->response->values + *x;
            Factor factor = {law, *x, *x};
            SumFit fit = {};
            if (pricing->laws->at[law].variables == 1 && law_suits(law, values, values) &&
                law_start(pricing->laws, &factor, values, values, MIDDLING_START) &&
                fold_powers(&sum, factor, &fit.sum))
                prune(self, consider(self, fit, 0), false);
        }
}

static void exhaust(Beam *self) {
    for (int expansions = 0, at; expansions < MOST_EXPANSIONS && !self->arena->failed &&
                                 (at = next_to_expand(self)) != NONE;
         expansions++)
        expand_fit(self, at);
}

static int by_cost(const void *a, const void *b) {
    const SumFit *left = a, *right = b;
    int crowded = (left->sum.count > MOST_TERMS) - (right->sum.count > MOST_TERMS);
    return crowded ? crowded
                   : (fit_cost(left) > fit_cost(right)) - (fit_cost(left) < fit_cost(right));
}

Ranking beam_search(Arena *arena, const Response *response, bool plain) {
    const Sum *present = response->pricing.formula->sums + response->pricing.unknown;
    Beam self = {arena, response, separable_new(arena, response, present),
                 dictionary_of_likeliest(arena, response, plain), .least_deviance = INFINITY};
    if (arena->failed || consider(&self, (SumFit){}, 0) == NONE) return (Ranking){};
    prune(&self, consider(&self, (SumFit){*present}, 0), false);
    for (int degree = 1; degree <= 3; degree++)
        descend(&self, degree);
    exhaust(&self);
    if (!arena->failed && !plain) {
        resum(&self, self.fits[self.best].sum);
        exhaust(&self);
    }
    if (!arena->failed && !plain && has_laws(&self.fits[self.best].sum)) {
        vary_laws(&self);
        exhaust(&self);
    }
    if (arena->failed) return (Ranking){};
    qsort(self.fits, (size_t)self.count, sizeof(SumFit), by_cost);
    while (self.fits[self.count - 1].sum.count > MOST_TERMS)
        self.count--;
    return (Ranking){self.fits, self.count, self.separable};
}

const SumFit *best_at_price(Ranking ranking, double factor) {
    const SumFit *best = ranking.at;
    for (const SumFit *fit = ranking.at; fit != ranking.at + ranking.count; fit++)
        if (fit->deviance + factor * fit->price < best->deviance + factor * best->price) best = fit;
    return best;
}
