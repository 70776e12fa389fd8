#include "estimate/arx.h"

#include "base/linear.h"

constexpr int MOST_ORDER = 12;
constexpr int MOST_LAG = 100;
constexpr int FINE_LAGS = 20; /* longer ones are tried further apart */
constexpr int TAPS = 3;
constexpr int MOST_REGRESSORS = 200;
constexpr int ROWS_PER_REGRESSOR = 8;
constexpr int MOST_PAIRS = 64;
/* Of the logarithm of an input's variance. A long record shows weaker answers, which bias nothing.
 */
constexpr double LEAST_ANSWER = 0.02;
constexpr double PRICE = 3; /* times the Bayesian criterion's, as many pairs and lags are tried */
constexpr int PASSES = 2;
constexpr double TRIMMED = 3;   /* standard deviations */
constexpr double RIDGE = 1e-12; /* for each row */

/* A standardised column, so many rows back. */
typedef struct {
    const double *cells;
    int stride, lag;
    double mean, scale;
} Regressor;

typedef struct {
    const Series *series;
    const Summary *summary;
    Spans spans;
    int order; /* the lags of each column */
    int reach; /* every regression leaves out so many first rows, so that all see the same */
    Regressor at[2 * MOST_REGRESSORS];
    int count;
    const double
        *trim; /* coefficients, and then the largest residual that a row may leave; or nullptr */
} Regression;

/* Adds lags from `first` to `last` of a column: an output, or an input after those. */
static void add_lags(Regression *self, int column, int first, int last) {
    const Series *series = self->series;
    int input = column - series->outputs;
    for (int lag = first; lag <= last; lag++)
        self->at[self->count++] = input < 0
                                      ? (Regressor){series->measured + column, series->outputs, lag,
                                                    self->summary->outputs[column].values.mean,
                                                    self->summary->outputs[column].scale}
                                      : (Regressor){series->input + input, series->inputs, lag,
                                                    self->summary->inputs[input].values.mean,
                                                    self->summary->inputs[input].scale};
}

/* Sets [1 | the regressors], and says whether the row counts. */
static bool read_row(const Regression *self, size_t row, double *values) {
    double sum = values[0] = 1;
    for (int i = 0; i < self->count; i++) {
        const Regressor *r = self->at + i;
        sum += values[i + 1] = (r->cells[(row - r->lag) * r->stride] - r->mean) / r->scale;
    }
    return !isnan(sum) && (!self->trim || fabs(values[self->count] -
                                               dot(self->trim, values, (size_t)self->count)) <=
                                              self->trim[self->count]);
}

/* The Cholesky factor of the Gram matrix of [1 | the regressors], which holds every regression of a
 * column on those before it; or nullptr. */
static double *factor_gram(Arena *arena, const Regression *self, double *rows) {
    int width = self->count + 1, count = 0;
    double *table = NEW(arena, double, (spans_rows(self->spans) + 1) * width),
           *gram = NEW(arena, double, width *width);
    if (arena->failed) return nullptr;
    for (const Span *span = self->spans.at; span != self->spans.at + self->spans.count; span++)
        for (size_t row = span->begin + self->reach; row < span->end; row++)
            count += read_row(self, row, table + (size_t)count * width);
    add_outer_products(gram, width, 1, table, count);
    arena_release(arena, table);
    for (int i = 0; i < width; i++)
        gram[i * width + i] += RIDGE * count;
    *rows = count;
    return count > 2 * width && cholesky(gram, width) ? gram : nullptr;
}

/* The logarithm of what the first `known` regressors leave of the last `wanted`, summed. */
static double log_squares(const double *factor, int count, int known, int wanted) {
    double sum = 0;
    for (int i = count + 1 - wanted; i <= count; i++) {
        const double *rest = factor + i * (count + 1) + known + 1;
        sum += log(dot(rest, rest, (size_t)(i - known)));
    }
    return sum;
}

static int affordable_order(const Series *series, Spans spans) {
    int regressors = (int)min_size(spans_rows(spans) / ROWS_PER_REGRESSOR, MOST_REGRESSORS);
    return min_int(regressors / (series->outputs + series->inputs) - 1, MOST_ORDER);
}

/* The regression of the last column on [1 | the others], as a `trim`, or nullptr; and what the last
 * of those others takes off the logarithm of its variance, beyond its price. */
static const double *regress_last(Arena *arena, const Regression *self, double *gain) {
    int known = self->count;
    double rows = 0, *factor = factor_gram(arena, self, &rows);
    if (!factor) return nullptr;
    *gain = log_squares(factor, known, known - 2, 1) - log_squares(factor, known, known - 1, 1) -
            PRICE * log(rows) / (rows - known);
    double *coefficients = CLONE(arena, double, factor + known * (known + 1), known + 1);
    if (!coefficients) return nullptr;
    coefficients[known] = 0;
    solve_upper(factor, known + 1, coefficients, 1);
    coefficients[known] = TRIMMED * factor[(known + 1) * (known + 1) - 1] / sqrt(rows);
    return coefficients;
}

/* The way that an input moves an output: its step response, with the other columns held. */
static double push(Arena *arena, Regression self, int input, int output) {
    double gain, response[2 * MOST_ORDER + 1] = {};
    for (int c = 0; c < self.series->outputs + self.series->inputs; c++)
        add_lags(&self, c, 1, self.order);
    add_lags(&self, output, 0, 0);
    const double *coefficients = regress_last(arena, &self, &gain);
    for (int row = 1; coefficients && row <= 2 * self.order; row++)
        for (int lag = 1; lag <= min_int(row, self.order); lag++)
            response[row] += coefficients[output * self.order + lag] * response[row - lag] +
                             coefficients[(self.series->outputs + input) * self.order + lag];
    return response[2 * self.order];
}

/* Granger's test, for an answer that comes `lag` rows later. One that has the sign of the push is
 * no controller's: it is the plant's own, to an input that was logged late. */
static bool opposes(Arena *arena, Regression empty, int input, int output, int lag) {
    Regression self = empty;
    int outputs = self.series->outputs;
    double gain = 0;
    for (int c = 0; c < outputs + self.series->inputs; c++)
        add_lags(&self, c, c < outputs ? lag + 1 : 1, self.order);
    add_lags(&self, output, lag, lag);
    add_lags(&self, outputs + input, 0, 0);
    /* Steps of the set point hide the answer, so later passes leave those rows out. */
    for (int pass = 0; pass < PASSES; pass++) {
        if (!(self.trim = regress_last(arena, &self, &gain))) return false;
        if (gain > LEAST_ANSWER)
            return self.trim[self.count - 1] * push(arena, empty, input, output) < 0;
    }
    return false;
}

bool shows_feedback(const Series *series, const Summary *summary, Spans spans, bool *feedback,
                    Error *err) {
    int order = affordable_order(series, spans);
    Arena arena = {};
    Regression empty = {series, summary, spans, order, order};
    *feedback = false;
    for (int pair = 0; order > 1 && pair < min_int(series->inputs * series->outputs, MOST_PAIRS);
         pair++)
        for (int lag = 0; lag < 2; lag++)
            *feedback = *feedback ||
                        opposes(&arena, empty, pair / series->outputs, pair % series->outputs, lag);
    bool ok = arena_ok(&arena, err);
    arena_free(&arena);
    return ok;
}

/* Of the outputs on their past and the other inputs', and on this input's lags from `last` down to
 * `first`. So each cut of those is a regression of its own. */
static const double *factor_taps(Arena *arena, Regression *self, int input, int first, int last,
                                 double *rows) {
    const Series *series = self->series;
    self->count = 0;
    for (int c = 0; c < series->outputs + series->inputs; c++)
        if (c != series->outputs + input) add_lags(self, c, 1, self->order);
    for (int lag = last; lag >= first; lag--)
        add_lags(self, series->outputs + input, lag, lag);
    for (int j = 0; j < series->outputs; j++)
        add_lags(self, j, 0, 0);
    return factor_gram(arena, self, rows);
}

/* The few lags in a row that explain the most show where the response is. Of all lags up to those,
 * the Bayesian criterion then cuts off the first. */
static int dead_time(Arena *arena, Regression self, int input) {
    int outputs = self.series->outputs, last = 0, best = 0;
    double rows = 0, least = INFINITY;
    for (int first = 1; first + TAPS <= self.reach; first += 1 + first / FINE_LAGS) {
        const double *factor = factor_taps(arena, &self, input, first, first + TAPS - 1, &rows);
        double cost =
            factor ? log_squares(factor, self.count, self.count - outputs, outputs) : INFINITY;
        if (cost < least) least = cost, last = first + TAPS - 1;
    }
    const double *factor = last ? factor_taps(arena, &self, input, 1, last, &rows) : nullptr;
    least = INFINITY;
    for (int cut = 0; factor && cut <= last; cut++) {
        double cost = rows * log_squares(factor, self.count, self.count - outputs - cut, outputs) -
                      cut * outputs * log(rows);
        if (cost < least) least = cost, best = cut;
    }
    return best < last ? best : 0;
}

bool dead_times(const Series *series, const Summary *summary, Spans spans, int *lags, Error *err) {
    int order = min_int(affordable_order(series, spans), MOST_ORDER / 2);
    int reach = (int)min_size(spans_rows(spans) / spans.count / ROWS_PER_REGRESSOR, MOST_LAG);
    Arena arena = {};
    for (int i = 0; i < series->inputs; i++)
        lags[i] = 0;
    for (int i = 0; i < series->inputs && order > 0 && reach > order; i++)
        if (!summary->inputs[i].covariate)
            lags[i] = dead_time(&arena, (Regression){series, summary, spans, order, reach}, i);
    bool ok = arena_ok(&arena, err);
    arena_free(&arena);
    return ok;
}
