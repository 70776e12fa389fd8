#include "discover/prices.h"

/* Surprises, in nats: of one more variable in a product, beside the choice of which; that a term
 * has a law at all; that it recurs in another function, as a reaction or a flow does; that a rate
 * is per head; and that a positive column is an angle. */
constexpr double PER_DEGREE = 0.5;
constexpr double HAS_A_LAW = 2.5;
constexpr double RECURS = 0.5;
constexpr double PER_HEAD = 1;
constexpr double AMOUNT_IS_AN_ANGLE = 2;
/* Near a rest, true terms are several times as large as their sum. */
constexpr double USUAL_EXCESS = 10;

/* At even odds, a variable is the rate's own state or one that the term already has. */
static double choice_of(const Pricing *self, int variable, bool repeated) {
    const Unknown *unknown = self->unknowns->at + self->unknown;
    int state = self->unknowns->variables[variable].state;
    bool likely = repeated || (state != NONE && state == unknown->drives);
    return log(likely ? min_int(unknown->arguments, 2) : max_int(unknown->arguments, 1));
}

static double monomial_surprise(const Pricing *self, const Summand *term) {
    double sum = 0;
    for (int i = 0; i < term->degree; i++)
        if (!self->unknowns->variables[term->variables[i]].injected)
            sum += PER_DEGREE + choice_of(self, term->variables[i],
                                          i && term->variables[i] == term->variables[i - 1]);
    return sum;
}

/* A measured state that is never below 0. */
static bool is_amount(const Model *model, int state) {
    int output = state == NONE ? NONE : model->system.states[state].output;
    return output != NONE && model->roles.output_ranges[output].low >= 0;
}

static double factor_surprise(const Pricing *self, const Factor *factor) {
    const Law *law = self->laws->at + factor->law;
    bool odd = law->periodic &&
               is_amount(self->unknowns->model, self->unknowns->variables[factor->x].state);
    return law->surprise + (odd ? AMOUNT_IS_AN_ANGLE : 0) + choice_of(self, factor->x, false) +
           (factor->y != factor->x ? choice_of(self, factor->y, false) : 0);
}

double term_surprise(const Pricing *self, const Summand *term) {
    double sum = monomial_surprise(self, term) + (term->factor_count ? HAS_A_LAW : 0);
    for (int f = 0; f < term->factor_count; f++)
        sum += factor_surprise(self, term->factors + f);
    return sum;
}

bool factor_is_shared(const Pricing *self, const Factor *factor) {
    for (int u = 0; u < self->unknowns->count; u++) {
        const Sum *other = self->formula->sums + u;
        if (u != self->unknown && sum_has_factor(other, other->count, factor)) return true;
    }
    return false;
}

static bool recurs(const Pricing *self, const Summand *term) {
    for (int u = 0; u < self->unknowns->count; u++)
        if (u != self->unknown && sum_has_term(self->formula->sums + u, term)) return true;
    return false;
}

double term_price(const Pricing *self, const Sum *sum, int terms, const Summand *term) {
    double surprise = monomial_surprise(self, term);
    int constants = 1, fresh = 0;
    for (const Factor *factor = term->factors; factor != term->factors + term->factor_count;
         factor++) {
        if (sum_has_factor(sum, terms, factor) || factor_is_shared(self, factor)) {
            surprise += PER_DEGREE + choice_of(self, factor->x, false);
            continue;
        }
        surprise += factor_surprise(self, factor) + (fresh++ ? 0 : HAS_A_LAW);
        constants += self->laws->at[factor->law].constant_count;
    }
    if (!fresh && recurs(self, term))
        surprise = fmin(surprise, RECURS + log(self->unknowns->count - 1));
    return constants * log(self->cells) + 2 * surprise;
}

static bool has_variable(const Summand *term, const Unknowns *unknowns, int state) {
    bool has = false;
    for (int i = 0; i < term->degree; i++)
        has |= unknowns->variables[term->variables[i]].state == state;
    return has;
}

/* An amount's rate is often the amount times a rate per head, which keeps it positive. Each term
 * then has that variable for free. */
static double per_head_saving(const Pricing *self, const Sum *sum) {
    const Unknown *unknown = self->unknowns->at + self->unknown;
    if (!is_amount(self->unknowns->model, unknown->drives)) return 0;
    for (int i = 0; i < sum->count; i++)
        if (!has_variable(sum->terms + i, self->unknowns, unknown->drives)) return 0;
    return 2 * fmax(sum->count * (PER_DEGREE + log(min_int(unknown->arguments, 2))) - PER_HEAD, 0);
}

double sum_price(const Pricing *self, const Sum *sum) {
    double price = -per_head_saving(self, sum);
    for (int i = 0; i < sum->count; i++)
        price += term_price(self, sum, i, sum->terms + i);
    return price;
}

/* By Cauchy's prior on the terms' common scale. */
double cancelling_price(const Sum *sum) {
    double most = 0;
    for (int i = 0; i < sum->count; i++)
        most = fmax(most, sum->terms[i].excess);
    return 2 * log1p(square(most / USUAL_EXCESS));
}

/* Each function knows only those before it. */
double formula_price(Pricing pricing) {
    Unknowns all = *pricing.unknowns;
    int count = all.count;
    double price = all.model->system.param_count * log(pricing.cells);
    pricing.unknowns = &all;
    for (pricing.unknown = 0; pricing.unknown < count; pricing.unknown++) {
        all.count = pricing.unknown + 1;
        const Sum *sum = pricing.formula->sums + pricing.unknown;
        price += sum_price(&pricing, sum) + cancelling_price(sum);
    }
    return price;
}

double price_of_process_noise(double cells) {
    return log(cells) + 2 * HAS_A_LAW;
}
