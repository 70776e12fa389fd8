#include "discover/dictionary.h"

#include "base/linear.h"

constexpr int ROOM = 1200;
/* In nats. */
constexpr double SURPRISE_STEP = 0.5;
constexpr double MOST_SURPRISE = 12;
/* Of the monomial that multiplies a law. */
constexpr int MOST_MULTIPLIER = 3;
constexpr int FEW_ARGUMENTS = 4;
constexpr int CHUNK = 64;

typedef struct {
    Arena *arena;
    const Response *response;
    const Unknown *unknown;
    double limit; /* of the surprise */
    Factor *factors;
    int factor_count;
    Dictionary dictionary;
    bool counts; /* and keeps nothing */
} Lister;

void monomial_tabulate(const Response *response, const Summand *term, double *values) {
    fill(values, response->points, 1);
    for (int i = 0; i < term->degree; i++) {
        const double *x = response->variables + term->variables[i] * response->points;
        double centre = response->pricing.unknowns->variables[term->variables[i]].centre;
        for (size_t k = 0; k < response->points; k++)
            values[k] *= x[k] - centre;
    }
}

void factor_tabulate(const Response *response, const Factor *factor, double *table) {
    law_tabulate(response->pricing.laws, factor, response->variables + factor->x * response->points,
                 response->variables + factor->y * response->points, response->points, table);
}

static Lister lister_new(Arena *arena, const Response *response) {
    return (Lister){arena, response, response->pricing.unknowns->at + response->pricing.unknown,
                    INFINITY};
}

static void add(Lister *self, Summand term) {
    if (self->counts)
        self->dictionary.count++;
    else
        (void)PUSH(self->arena, self->dictionary.terms, self->dictionary.count, term);
}

/* The term, and its products with up to `degree` more arguments from the `first` on. */
static void add_multiples(Lister *self, Summand term, int first, int degree) {
    if ((self->counts && self->dictionary.count > ROOM) ||
        term_surprise(&self->response->pricing, &term) > self->limit)
        return;
    add(self, term);
    for (int a = first; degree && a < self->unknown->arguments; a++) {
        Summand product = term;
        term_multiply(&product, self->unknown->variables[a]);
        add_multiples(self, product, a, degree - 1);
    }
}

static void list_factors(Lister *self) {
    const Laws *laws = self->response->pricing.laws;
    const Moments *values = self->response->values;
    int count = self->unknown->arguments;
    for (int law = 0; law < laws->count; law++)
        for (int pair = 0; pair < count * count; pair++) {
            int a = pair / count, b = pair % count;
            Factor factor = {law, self->unknown->variables[a], self->unknown->variables[b]};
            const Moments *x = values + factor.x, *y = values + factor.y;
            if ((laws->at[law].variables == 1 ? a != b : a >= b) || !law_suits(law, x, y) ||
                term_surprise(&self->response->pricing,
                              &(Summand){.factor_count = 1, .factors = {factor}}) > MOST_SURPRISE)
                continue;
            for (int index = 0; law_start(laws, &factor, x, y, index); index++)
                (void)PUSH(self->arena, self->factors, self->factor_count, factor);
        }
}

static bool is_fixed(const Lister *self, const Factor *factor) {
    return !self->response->pricing.laws->at[factor->law].constant_count;
}

static void add_likely(Lister *self) {
    add_multiples(self, (Summand){}, 0, MOST_DEGREE);
    for (int a = 0; a < self->factor_count; a++) {
        Summand term = {.factor_count = 1, .factors = {self->factors[a]}};
        int before = self->dictionary.count;
        add_multiples(self, term, 0, MOST_MULTIPLIER);
        if (self->dictionary.count == before) continue;
        term.factor_count = 2;
        for (int b = a + 1; b < self->factor_count && is_fixed(self, self->factors + b); b++) {
            term.factors[1] = self->factors[b];
            add_multiples(self, term, 0, 1);
        }
    }
}

/* A force may swing many times in a record, so for time the grid is a whole periodogram's. */
static void add_waves(Lister *self, int variable) {
    const Response *response = self->response;
    const Unknowns *unknowns = response->pricing.unknowns;
    const Moments *values = response->values + variable;
    if (system_node(&unknowns->model->system, unknowns->variables[variable].node)->op != OP_TIME ||
        !(values->high > values->low))
        return;
    for (size_t i = 2; i < min_size(response->cells / response->groups, ROOM); i++) {
        double frequency = (double)(i - i % 2) * M_PI_2 / (values->high - values->low);
        Factor wave =
            laws_wave(variable, frequency, (double)(i % 2) * M_PI_2 - frequency * values->mean);
        add(self, (Summand){.factor_count = 1, .factors = {wave}});
    }
}

static bool takes(const Unknown *unknown, int variable) {
    for (int a = 0; a < unknown->arguments; a++)
        if (unknown->variables[a] == variable) return true;
    return false;
}

static bool is_listed(const Dictionary *dictionary, int first, const Summand *term) {
    for (const Summand *own = dictionary->terms + first;
         own != dictionary->terms + dictionary->count; own++)
        if (!compare_terms(own, term) && same_factor(own->factors, term->factors)) return true;
    return false;
}

/* Among many arguments, a law is multiplied by one at most. */
static void add_kin(Lister *self, const Sum *sum, int first) {
    for (const Summand *own = sum->terms; own != sum->terms + sum->count; own++) {
        Summand term = {.factor_count = own->factor_count};
        bool suits = own->factor_count;
        for (int f = 0; f < own->factor_count; f++) {
            term.factors[f] = own->factors[f];
            suits &=
                takes(self->unknown, own->factors[f].x) && takes(self->unknown, own->factors[f].y);
        }
        if (suits && !self->arena->failed && !is_listed(&self->dictionary, first, &term))
            add_multiples(self, term, 0, self->unknown->arguments > FEW_ARGUMENTS ? 1 : 2);
    }
}

/* Neighbouring terms mostly have the same factors, so their product is kept. */
static void tabulate_terms(const Response *response, const Summand *terms, int count,
                           double *values, double *table) {
    size_t points = response->points;
    double *product = table + (1 + LAW_CONSTANTS) * points;
    for (const Summand *term = terms; term != terms + count; term++, values += points) {
        bool kept = term != terms && term->factor_count == term[-1].factor_count;
        for (int f = 0; kept && f < term->factor_count; f++)
            kept = same_factor(term->factors + f, term[-1].factors + f);
        if (!kept) fill(product, points, 1);
        for (int f = 0; !kept && f < term->factor_count; f++) {
            factor_tabulate(response, term->factors + f, table);
            for (size_t k = 0; k < points; k++)
                product[k] *= table[k];
        }
        monomial_tabulate(response, term, values);
        for (size_t k = 0; k < points; k++)
            values[k] *= product[k];
    }
}

double *sum_tabulate(Arena *arena, const Response *response, const Sum *sum) {
    size_t points = response->points;
    double *values = NEW(arena, double, ((3 + LAW_CONSTANTS + sum->count) * points));
    if (!values) return nullptr;
    tabulate_terms(response, sum->terms, sum->count, values + points,
                   values + (1 + sum->count) * points);
    for (int i = 0; i < sum->count; i++)
        for (size_t k = 0; k < points; k++)
            values[k] += sum->terms[i].coefficient * values[(1 + i) * points + k];
    return values;
}

static Dictionary finish(Lister *self, const Sum *beside) {
    const Response *response = self->response;
    Dictionary all = self->dictionary;
    size_t cells = response->cells;
    all.columns = NEW(self->arena, double, (all.count * cells));
    all.squares = NEW(self->arena, double, all.count);
    all.prices = NEW(self->arena, double, all.count);
    size_t chunk = (size_t)min_int(all.count, CHUNK);
    double *values = NEW(self->arena, double, ((chunk + 2 + LAW_CONSTANTS) * response->points));
    if (self->arena->failed) return (Dictionary){};
    for (int first = 0; first < all.count; first += CHUNK) {
        int count = min_int(CHUNK, all.count - first);
        tabulate_terms(response, all.terms + first, count, values,
                       values + chunk * response->points);
        response_columns(response, values, count, all.columns + first * cells);
    }
    for (int i = 0; i < all.count; i++) {
        inner_products(all.squares + i, all.columns + i * cells, 1, all.columns + i * cells, 1,
                       cells);
        if (!isnormal(all.squares[i])) all.squares[i] = 0, fill(all.columns + i * cells, cells, 0);
        all.prices[i] = term_price(&response->pricing, beside, beside->count, all.terms + i);
    }
    arena_release(self->arena, values);
    return all;
}

Dictionary dictionary_of_likeliest(Arena *arena, const Response *response, bool plain) {
    const Pricing *pricing = &response->pricing;
    Lister self = lister_new(arena, response);
    if (!plain) list_factors(&self);
    self.counts = true;
    for (self.limit = MOST_SURPRISE;; self.limit -= SURPRISE_STEP, self.dictionary.count = 0) {
        add_likely(&self);
        if (self.dictionary.count <= ROOM) break;
    }
    self.counts = false, self.dictionary.count = 0;
    add_likely(&self);
    self.limit = INFINITY;
    for (int a = 0; a < self.unknown->arguments; a++)
        add_waves(&self, self.unknown->variables[a]);
    for (int a = self.unknown->arguments; a < self.unknown->count; a++)
        add(&self, (Summand){.degree = 1, .variables = {self.unknown->variables[a]}});
    for (int u = 0, first = self.dictionary.count; u < pricing->unknowns->count; u++)
        if (u != pricing->unknown) add_kin(&self, pricing->formula->sums + u, first);
    return finish(&self, &(Sum){});
}

Dictionary dictionary_of_kin(Arena *arena, const Response *response, const Sum *sum) {
    Lister self = lister_new(arena, response);
    add_kin(&self, sum, 0);
    return finish(&self, sum);
}

Dictionary dictionary_of_growths(Arena *arena, const Response *response, const Sum *sum) {
    Lister self = lister_new(arena, response);
    list_factors(&self);
    for (const Summand *own = sum->terms; own != sum->terms + sum->count; own++)
        for (int f = 0; own->factor_count == 1 && f < min_int(self.factor_count, ROOM); f++) {
            Summand term = *own;
            bool before = self.factors[f].law < term.factors->law;
            term.factors[1] = term.factors[0];
            term.factors[!before] = self.factors[f];
            term.factor_count = 2;
            add(&self, term);
        }
    return finish(&self, sum);
}
