#include "discover/separable.h"

#include "base/linear.h"
#include "discover/dictionary.h"

constexpr int MOST_STEPS = 14;
/* In variances. */
constexpr double NEGLIGIBLE_GAIN = 0.1;
/* The linearisation errs by about 1% of a change, so by this share of the misfit's squares. */
constexpr double TRUSTED = 1e-4;
/* Of a term: its value, and its slope by each constant of each factor. */
constexpr int MOST_ROWS = 1 + MOST_FACTORS * LAW_CONSTANTS;

/* One inner constant that may move, and where a factor has it. */
typedef struct {
    Factor factor;
    int constant;
} Inner;

typedef struct {
    Separable *separable;
    SumFit *fit;
    int order[MOST_SUMMANDS], fixed; /* the terms, with those that cannot move first */
    Inner inner[MOST_TANGENTS];
    int inner_count;
    int rows[MOST_SUMMANDS]; /* where each moving term's are among the columns */
    double r[MOST_COLUMNS + 1][MOST_COLUMNS + 1]; /* each column's parts along the basis */
} Projection;

static bool may_move(const Pricing *pricing, const Factor *factor) {
    return pricing->laws->at[factor->law].constant_count && !factor_is_shared(pricing, factor);
}

/* Its values, and then its slopes by each constant that may move. Returns how many rows. */
static int tabulate_term(const Separable *self, const Summand *term, double *values) {
    const Response *response = self->response;
    size_t points = response->points;
    int rows = 1;
    monomial_tabulate(response, term, values);
    for (const Factor *factor = term->factors; factor != term->factors + term->factor_count;
         factor++) {
        int more = may_move(&response->pricing, factor)
                       ? response->pricing.laws->at[factor->law].constant_count
                       : 0;
        factor_tabulate(response, factor, self->tables);
        for (int c = 0; c < more; c++)
            for (size_t k = 0; k < points; k++)
                values[(rows + c) * points + k] = values[k] * self->tables[(1 + c) * points + k];
        for (int row = 0; row < rows; row++)
            for (size_t k = 0; k < points; k++)
                values[row * points + k] *= self->tables[k];
        rows += more;
    }
    return rows;
}

static void add_scaled(double *to, double scale, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += scale * from[i];
}

/* Where the variances are at their least, the misfit is less than they allow. */
Separable separable_new(Arena *arena, const Response *response, const Sum *present) {
    size_t cells = response->cells, points = response->points, length = cells / response->groups;
    size_t rows = MOST_TANGENTS + MOST_SUMMANDS + MOST_ROWS;
    Separable self = {arena,
                      response,
                      NEW(arena, double, cells),
                      NEW(arena, double, response->groups),
                      NEW(arena, double, ((MOST_COLUMNS + 1) * cells)),
                      NEW(arena, double, (rows * points)),
                      NEW(arena, double, ((1 + LAW_CONSTANTS) * points)),
                      NEW(arena, double, (rows * cells))};
    const double *values = sum_tabulate(arena, response, present);
    if (arena->failed) return self;
    response_columns(response, values, 1, self.target);
    add_scaled(self.target, -1, response->misfit, cells);
    self.target_squares = dot(self.target, self.target, cells) + 1;
    for (int g = 0; g < response->groups; g++) {
        const double *misfit = response->misfit + g * length;
        double squares = dot(misfit, misfit, length);
        self.floors[g] = fmax(response->sizes[g] - squares, TRUSTED * squares);
    }
    return self;
}

/* NONE if it does not move. */
static int first_inner(const Projection *self, const Factor *factor) {
    for (int i = 0; i < self->inner_count; i++)
        if (same_factor(&self->inner[i].factor, factor)) return i;
    return NONE;
}

/* False if too many could move. */
static bool arrange(Projection *self) {
    const Pricing *pricing = &self->separable->response->pricing;
    const Sum *sum = &self->fit->sum;
    int last = sum->count, rows = 0;
    for (int i = 0; i < sum->count; i++) {
        int slopes = 0;
        for (int f = 0; f < sum->terms[i].factor_count; f++) {
            const Factor *factor = sum->terms[i].factors + f;
            int count =
                may_move(pricing, factor) ? pricing->laws->at[factor->law].constant_count : 0;
            if (rows + (slopes += count) > MOST_TANGENTS) return false;
            for (int c = first_inner(self, factor) == NONE ? 0 : count; c < count; c++)
                self->inner[self->inner_count++] = (Inner){*factor, c};
        }
        rows += slopes;
        self->order[slopes ? --last : self->fixed++] = i;
    }
    return true;
}

static bool extend(Projection *self, int rank, const double *column) {
    size_t cells = self->separable->response->cells;
    double *basis = self->separable->basis;
    memmove(basis + rank * cells, column, cells * sizeof *basis);
    return orthonormalise(basis + rank * cells, basis, rank, cells, self->r[rank]);
}

static bool span_fixed_terms(Projection *self) {
    Separable *separable = self->separable;
    for (int rank = 0; rank < self->fixed; rank++) {
        const double **column = self->fit->columns + self->order[rank];
        if (!*column) {
            double *fresh = NEW(separable->arena, double, separable->response->cells);
            if (!(*column = fresh)) return false;
            tabulate_term(separable, self->fit->sum.terms + self->order[rank], separable->values);
            response_columns(separable->response, separable->values, 1, fresh);
        }
        if (!extend(self, rank, *column)) return false;
    }
    return true;
}

/* Sets the coefficients and the residual at the sum's inner constants, and returns its squares. */
static double solve(Projection *self, Sum *sum, double *residual) {
    Separable *separable = self->separable;
    const Response *response = separable->response;
    size_t cells = response->cells;
    int rows = 0;
    double parts[MOST_SUMMANDS + 1], squares;
    for (int at = self->fixed; at < sum->count; at++)
        rows += tabulate_term(separable, sum->terms + self->order[at],
                              separable->values + (self->rows[at] = rows) * response->points);
    if (rows) response_columns(response, separable->values, rows, separable->columns);
    for (int at = self->fixed; at < sum->count; at++)
        if (!extend(self, at, separable->columns + self->rows[at] * cells)) return INFINITY;
    memcpy(residual, separable->target, cells * sizeof *residual);
    project_out(residual, 1, separable->basis, sum->count, cells, parts);
    for (int at = sum->count; at-- > 0;) {
        sum->terms[self->order[at]].coefficient = parts[at] /= self->r[at][at];
        for (int before = 0; before < at; before++)
            parts[before] -= parts[at] * self->r[at][before];
    }
    inner_products(&squares, residual, 1, residual, 1, cells);
    return squares;
}

static void judge(const Separable *self, SumFit *fit) {
    const Response *response = self->response;
    size_t length = response->cells / response->groups;
    fit->deviance = 0, fit->variance = INFINITY;
    for (int g = 0; g < response->groups; g++) {
        const double *residual = fit->residual + g * length;
        double squares;
        if (response->sizes[g] == 0) continue;
        inner_products(&squares, residual, 1, residual, 1, length);
        double variance = (squares + self->floors[g]) / response->sizes[g];
        fit->deviance += response->sizes[g] * log(variance) / response->caution;
        fit->variance = fmin(fit->variance, variance * response->caution);
    }
}

/* Without term i the squares rise by c^2 / (R'R)^-1 [i][i]. */
static void weigh_terms(const Projection *self) {
    int count = self->fit->sum.count;
    for (int i = 0; i < count; i++) {
        Summand *term = self->fit->sum.terms + self->order[i];
        double row[MOST_SUMMANDS], variance = 0;
        for (int at = i; at < count; at++) {
            row[at] =
                ((at == i) - dot(row + i, self->r[at] + i, (size_t)(at - i))) / self->r[at][at];
            variance += square(row[at]);
        }
        self->fit->worth[self->order[i]] = square(term->coefficient) / variance;
        term->excess = fabs(term->coefficient) * sqrt(dot(self->r[i], self->r[i], (size_t)i + 1) /
                                                      self->separable->target_squares);
    }
}

/* Takes what was last solved into the fit. `kept` is (moving terms, cells). */
static void keep(Projection *self, const Sum *sum, const double *residual, double *kept) {
    SumFit *fit = self->fit;
    const Pricing *pricing = &self->separable->response->pricing;
    size_t cells = self->separable->response->cells;
    fill(fit->tangents, self->inner_count * cells, 0);
    for (int at = self->fixed; at < sum->count; at++, kept += cells) {
        const Summand *term = sum->terms + self->order[at];
        const double *column = self->separable->columns + self->rows[at] * cells;
        fit->columns[self->order[at]] = memcpy(kept, column, cells * sizeof *kept);
        for (int f = 0; f < term->factor_count; f++) {
            int first = first_inner(self, fit->sum.terms[self->order[at]].factors + f);
            for (int c = 0;
                 first != NONE && c < pricing->laws->at[term->factors[f].law].constant_count; c++)
                add_scaled(fit->tangents + (first + c) * cells, term->coefficient, column += cells,
                           cells);
        }
    }
    for (int i = 0; i < sum->count; i++)
        for (int f = 0; f < sum->terms[i].factor_count; f++)
            for (int at = 0; at < self->inner_count; at++)
                if (same_factor(&self->inner[at].factor, fit->sum.terms[i].factors + f))
                    self->inner[at].factor = sum->terms[i].factors[f];
    fit->sum = *sum;
    memcpy(fit->residual, residual, cells * sizeof *residual);
    judge(self->separable, fit);
    weigh_terms(self);
}

typedef struct {
    double gram[MOST_TANGENTS * MOST_TANGENTS], side[MOST_TANGENTS];
} Slopes;

/* Kaufman's approximation: the tangents, less their parts along the terms' columns. */
static void linearise(const Projection *self, Slopes *slopes) {
    size_t cells = self->separable->response->cells;
    int count = self->inner_count;
    double *novel = self->separable->columns, parts[MOST_SUMMANDS];
    memcpy(novel, self->fit->tangents, count * cells * sizeof *novel);
    for (int i = 0; i < count; i++) {
        project_out(novel + i * cells, 1, self->separable->basis, self->fit->sum.count, cells,
                    parts);
        inner_products(slopes->gram + i * count, novel + i * cells, 1, novel, i + 1, cells);
    }
    inner_products(slopes->side, self->fit->residual, 1, novel, count, cells);
}

/* Moves the sum's inner constants, and returns the gain that the step promises. */
static double propose(const Projection *self, Slopes slopes, double damping, Sum *sum) {
    const Response *response = self->separable->response;
    int count = self->inner_count;
    double step[MOST_TANGENTS];
    for (int i = 0; i < count; i++)
        slopes.gram[i * count + i] = slopes.gram[i * count + i] * (1 + damping) + 1e-300;
    if (!cholesky(slopes.gram, count)) return 0;
    solve_factored(slopes.gram, count, memcpy(step, slopes.side, sizeof step), 1);
    for (Summand *term = sum->terms; term != sum->terms + sum->count; term++)
        for (Factor *factor = term->factors; factor != term->factors + term->factor_count; factor++)
            for (int first = first_inner(self, factor), c = 0;
                 first != NONE && c < response->pricing.laws->at[factor->law].constant_count; c++)
                law_move(response->pricing.laws, factor, c, step[first + c]);
    return dot(step, slopes.side, (size_t)count);
}

bool separable_fit(Separable *self, SumFit *fit) {
    Projection projection = {self, fit};
    size_t cells = self->response->cells;
    if (!arrange(&projection) || !span_fixed_terms(&projection)) return false;
    size_t moving = (size_t)(fit->sum.count - projection.fixed);
    fit->tangent_count = projection.inner_count;
    fit->residual = NEW(self->arena, double, ((1 + moving + fit->tangent_count) * cells));
    if (!fit->residual) return false;
    fit->tangents = fit->residual + (1 + moving) * cells;
    fit->squares = INFINITY;
    double *residual = self->basis + MOST_COLUMNS * cells, damping = 1e-4;
    Slopes slopes = {};
    Sum trial = fit->sum;
    for (int step = 0; step < MOST_STEPS; step++) {
        double squares = solve(&projection, &trial, residual), gain = fit->squares - squares;
        if (gain > 0) {
            fit->squares = squares;
            keep(&projection, &trial, residual, fit->residual + cells);
            if (!moving || gain < NEGLIGIBLE_GAIN * fit->variance) break;
            linearise(&projection, &slopes);
        }
        if (!isfinite(fit->squares)) return false;
        damping = gain > 0 ? damping / 10 : fmax(10 * damping, 0.1);
        trial = fit->sum;
        if (!(propose(&projection, slopes, damping, &trial) > NEGLIGIBLE_GAIN * fit->variance))
            break;
    }
    fit->form_price = sum_price(&self->response->pricing, &fit->sum);
    fit->price = fit->form_price + cancelling_price(&fit->sum);
    return true;
}

int separable_span(Separable *self, const SumFit *fit) {
    size_t cells = self->response->cells;
    double parts[MOST_COLUMNS + 1];
    int rank = 0;
    for (int i = 0; i < fit->sum.count + fit->tangent_count; i++) {
        const double *column =
            i < fit->sum.count ? fit->columns[i] : fit->tangents + (i - fit->sum.count) * cells;
        rank += orthonormalise(memcpy(self->basis + rank * cells, column, cells * sizeof *column),
                               self->basis, rank, cells, parts);
    }
    project_out(memcpy(self->basis + rank * cells, fit->residual, cells * sizeof(double)), 1,
                self->basis, rank, cells, parts);
    return rank;
}
