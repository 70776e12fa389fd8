#include "estimate/noise_forms.h"

#include <string.h>

/* A form's numbers are fitted to at most about this many cells before it is judged on all. */
constexpr size_t MOST_SAMPLED = 5000;
constexpr int ITERATIONS = 30;
constexpr double CLEAR_CORRELATION = 2.33; /* in standard errors */
/* Heavy tails are offered with these degrees of freedom: for outliers, and for a slight excess. */
static constexpr double DOFS[] = {2, 6};

double form_arguments(const NoiseForm *form, double *at) {
    at[2] = form->dof;
    at[1] = form->law == &NEGBIN      ? 1 / square(form->relative)
            : form->law == &LOGNORMAL ? form->relative
                                      : form->additive;
    if (form->law->positive || form->relative == 0) return 0;
    at[1] = sqrt(square(form->additive) + square(form->relative * at[0]));
    return square(form->relative) * at[0] / at[1];
}

int form_size(const NoiseForm *form) {
    return (form->additive > 0) + (form->relative > 0) + (form->dof > 0);
}

double cell_cost(const NoiseLaw *law, double y, int censored, const double *at) {
    double cost = censored ? censored_cost(law, y, censored, at) : law->cost(y, at);
    return isfinite(cost) ? cost : INFINITY;
}

NoiseSlopes cell_slopes(const NoiseLaw *law, double y, int censored, const double *at) {
    return censored ? censored_slopes(law, y, censored, at) : law->slopes(y, at);
}

static bool is_skipped(Residuals cells, size_t i) {
    return cells.skips_foregone && is_foregone(cells.measured[i], cells.predicted[i]);
}

static double strided_cost(const NoiseForm *form, Residuals cells, size_t stride) {
    double sum = 0, at[NOISE_PARAMETERS];
    for (size_t i = 0; i < cells.count; i += stride) {
        if (is_skipped(cells, i)) continue;
        at[0] = cells.predicted[i];
        form_arguments(form, at);
        sum += cell_cost(form->law, cells.measured[i], cells.censored[i], at);
    }
    return sum;
}

double form_cost(const NoiseForm *form, Residuals cells) {
    return strided_cost(form, cells, 1);
}

/* Fisher scoring in the logarithms of the two parts. */
static void scoring_step(const NoiseForm *form, Residuals cells, size_t stride, double step[2]) {
    double g[2] = {}, h[3] = {1e-9, 0, 1e-9}, at[NOISE_PARAMETERS];
    for (size_t i = 0; i < cells.count; i += stride) {
        if (is_skipped(cells, i)) continue;
        at[0] = cells.predicted[i];
        form_arguments(form, at);
        NoiseSlopes slopes = cell_slopes(form->law, cells.measured[i], cells.censored[i], at);
        double a = square(form->additive) / at[1], b = form->law == &NEGBIN ? -2 * at[1]
                                                       : form->relative > 0 ? at[1] - a
                                                                            : 0;
        g[0] += slopes.slope[1] * a, g[1] += slopes.slope[1] * b;
        h[0] += slopes.curvature[1] * a * a, h[1] += slopes.curvature[1] * a * b,
            h[2] += slopes.curvature[1] * b * b;
    }
    double determinant = h[0] * h[2] * (1 + 1e-6) - square(h[1]);
    step[0] = (h[1] * g[1] - h[2] * g[0]) / determinant;
    step[1] = (h[1] * g[0] - h[0] * g[1]) / determinant;
}

/* A step s of Fisher scoring asks for a variance 1 + 2 s times as large. */
static double scaled(double part, double step) {
    return part * sqrt(clamp(1 + 2 * step, 0.01, 1e4));
}

double mean_square(Residuals cells) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < cells.count; i++)
        sum += square(cells.measured[i] - cells.predicted[i]), count += !is_skipped(cells, i);
    return sum / count;
}

static bool fit_in_closed_form(NoiseForm *form, Residuals cells) {
    if (form->law != &NORMAL || form->relative > 0 || memchr(cells.censored, 1, cells.count) ||
        memchr(cells.censored, -1, cells.count))
        return false;
    form->additive = fmax(sqrt(mean_square(cells)), cells.floor);
    return true;
}

static void fit_strided(NoiseForm *form, Residuals cells, size_t stride, int iterations) {
    if (!cells.count || !form->law->arguments || fit_in_closed_form(form, cells)) return;
    double cost = strided_cost(form, cells, stride), step[2];
    for (int iteration = 0; iteration < iterations && isfinite(cost); iteration++) {
        NoiseForm trial = *form;
        double tried = INFINITY;
        scoring_step(form, cells, stride, step);
        for (int halving = 0; halving < 4 && !(tried <= cost);
             halving++, step[0] /= 4, step[1] /= 4) {
            if (form->additive > 0)
                trial.additive = fmax(scaled(form->additive, step[0]), cells.floor);
            if (form->relative > 0)
                trial.relative =
                    fmax(scaled(form->relative, step[1]), form->law == &NEGBIN ? 1e-4 : 1e-12);
            tried = strided_cost(&trial, cells, stride);
        }
        if (tried <= cost) *form = trial;
        if (!(tried < cost - 1e-4)) break;
        cost = tried;
    }
}

void form_fit(NoiseForm *form, Residuals cells, int iterations) {
    fit_strided(form, cells, 1, iterations);
}

bool same_family(const NoiseForm *a, const NoiseForm *b) {
    return a->law == b->law && (a->additive > 0) == (b->additive > 0) &&
           (a->relative > 0) == (b->relative > 0) && a->dof == b->dof;
}

/* Each starts from the medians of the residuals, which no outlier moves. */
static int list_forms(Residuals cells, size_t stride, bool robust, NoiseForm *forms) {
    double errors[2][MOST_SAMPLED + 1];
    bool whole = true, positive = true;
    size_t sampled = 0;
    int count = 0;
    for (size_t i = 0; i < cells.count; i++) {
        if (is_skipped(cells, i)) continue;
        whole &= cells.measured[i] >= 0 && cells.measured[i] == floor(cells.measured[i]);
        positive &= cells.measured[i] > 0 && cells.predicted[i] > 0;
        if (i % stride) continue;
        errors[0][sampled] = fabs(cells.measured[i] - cells.predicted[i]);
        errors[1][sampled] = errors[0][sampled] / (fabs(cells.predicted[i]) + cells.floor);
        sampled++;
    }
    double additive = fmax(1.5 * quantile(errors[0], sampled, 0.5), cells.floor),
           relative = clamp(1.5 * quantile(errors[1], sampled, 0.5), 1e-12, 1);
    forms[count++] = (NoiseForm){&NORMAL, additive};
    forms[count++] = (NoiseForm){&NORMAL, additive / 2, relative / 2};
    if (positive) forms[count++] = (NoiseForm){&NORMAL, 0, relative};
    if (positive) forms[count++] = (NoiseForm){&LOGNORMAL, 0, relative};
    if (whole) forms[count++] = (NoiseForm){&POISSON};
    if (whole) forms[count++] = (NoiseForm){&NEGBIN, 0, fmax(relative, 1e-4)};
    for (int d = 0; robust && d < COUNT_OF(DOFS); d++) {
        forms[count++] = (NoiseForm){&STUDENT, additive, 0, DOFS[d]};
        forms[count++] = (NoiseForm){&STUDENT, additive / 2, relative / 2, DOFS[d]};
    }
    return count;
}

double mean_residual(Residuals cells) {
    double sum = 0;
    for (size_t i = 0; i < cells.count; i++)
        sum += fabs(cells.measured[i] - cells.predicted[i]);
    return sum / (double)cells.count;
}

/* Clipping keeps outliers from hiding the correlation, and the test allows uneven spreads. */
double residual_correlation(Residuals cells) {
    double size = mean_residual(cells), squares = 0, products = 0, product_squares = 0, before = 0;
    for (size_t i = 0; size > 0 && i < cells.count; i++) {
        double z =
            cells.censored[i] ? 0 : clamp((cells.measured[i] - cells.predicted[i]) / size, -3, 3);
        squares += z * z;
        products += z * before;
        product_squares += square(z * before);
        before = z;
    }
    if (!(products > CLEAR_CORRELATION * sqrt(product_squares))) return 1;
    return fmin((squares + products) / (squares - products), fmax((double)cells.count / 4, 1));
}

/* Residuals that run together are misfit more than noise, and count for fewer cells. Each number is
 * priced at half the log of the cells, and a form with no cells to spare at more: with two cells to
 * a number, any of them can fit by chance. */
int forms_ranked(Residuals cells, bool robust, NoiseForm forms[MOST_FORMS]) {
    size_t stride = max_size(ceil_div(cells.count, MOST_SAMPLED), 1);
    cells.skips_foregone = true;
    int count = list_forms(cells, stride, robust, forms);
    double criteria[MOST_FORMS], correlation = residual_correlation(cells),
                                 n = (double)cells.count / correlation;
    for (int i = 0; i < count; i++) {
        NoiseForm form = forms[i];
        fit_strided(&form, cells, stride, ITERATIONS);
        int numbers = form_size(&form) + (i > 0), at = i;
        double criterion = form_cost(&form, cells) / correlation +
                           numbers * (log(n) / 2 + 2 * (numbers + 1) / fmax(n - numbers - 3, 0.5));
        for (; at && !(criteria[at - 1] <= criterion) && isfinite(criterion); at--)
            forms[at] = forms[at - 1], criteria[at] = criteria[at - 1];
        forms[at] = form, criteria[at] = criterion;
    }
    while (count > 1 && !isfinite(criteria[count - 1]))
        count--;
    return count;
}

int as_number(System *system, double value) {
    return graph_number(&system->graph, rounded(value, 6));
}

int as_param(System *system, double value) {
    return graph_leaf(&system->graph, OP_PARAM,
                      system_add_param(system, "noise", value, (Bounds){0, INFINITY}));
}

static void state(const NoiseForm *form, System *system, int output, Numbering number) {
    Graph *graph = &system->graph;
    int spread = form->additive > 0 ? number(system, form->additive) : ZERO,
        two = graph_number(graph, 2);
    int relative =
        form->relative > 0
            ? number(system, form->law == &NEGBIN ? 1 / square(form->relative) : form->relative)
            : ZERO;
    if (form->law->positive) {
        spread = relative;
    } else if (form->relative > 0) {
        relative = graph_written(
            graph, OP_MUL, relative,
            graph_indexed(graph, OP_COLUMN, system->outputs[output].value, output), NO_NODE);
        int both = graph_written(graph, OP_ADD, graph_written(graph, OP_POW, spread, two, NO_NODE),
                                 graph_written(graph, OP_POW, relative, two, NO_NODE), NO_NODE);
        spread =
            form->additive > 0 ? graph_written(graph, OP_SQRT, both, NO_NODE, NO_NODE) : relative;
    }
    system->outputs[output].noise = (Noise){form->law, {spread, graph_number(graph, form->dof)}};
}

void form_state(const NoiseForm *form, System *system, int output) {
    state(form, system, output, as_number);
}

void form_state_with_params(const NoiseForm *form, System *system, int output) {
    state(form, system, output, as_param);
}

const double *form_take_values(NoiseForm *form, const double *values) {
    if (form->additive > 0) form->additive = *values++;
    if (form->relative > 0) form->relative = form->law == &NEGBIN ? 1 / sqrt(*values++) : *values++;
    return values;
}
