#include "discover/coordinates.h"

#include "base/linear.h"
#include "discover/collocation.h"
#include "discover/edits.h"

constexpr int MOST_CONSERVING = 10; /* columns */
/* In variances of the noise: that of a constant sum, as both are only estimates. */
constexpr double CONSTANT = 2;
/* In standard errors: a weight that is this near a whole number is taken for it. */
constexpr double NEAR = 3;

/* Injected terms stay, unless they could read a hidden state that is gone. */
static void add_derivatives(Arena *arena, const System *given, const int *orders, Drafts *drafts) {
    System *draft = draft_known_part(arena, given);
    if (arena->failed) return;
    if (given->state_count == given->output_count) draft->term_count = given->term_count;
    draft->state_count = given->output_count;
    for (int j = 0; j < given->output_count; j++)
        for (int order = 0, state = j; order < orders[j]; order++)
            state = system_add_velocity(draft, state);
    drafts->at[drafts->count++] = draft;
}

static void share_out(Arena *arena, const System *given, int *orders, int column, int left,
                      Drafts *drafts) {
    if (column + 1 == given->output_count) {
        orders[column] = left;
        add_derivatives(arena, given, orders, drafts);
        return;
    }
    for (orders[column] = left; orders[column] >= 0; orders[column]--)
        share_out(arena, given, orders, column + 1, left - orders[column], drafts);
}

Drafts drafts_with_derivatives(Arena *arena, const Partition *partition, int hidden) {
    const System *given = partition->problem->system;
    int columns = given->output_count, orders[columns];
    double ways = 1;
    Drafts drafts = {};
    for (int j = 0; j < columns; j++) {
        if (partition->summary->outputs[j].first_only) return drafts;
        orders[j] = hidden / columns;
        if (j) ways *= (double)(hidden + j) / j;
    }
    if (ways < MOST_DRAFTS + 0.5)
        share_out(arena, given, orders, 0, hidden, &drafts);
    else if (hidden % columns == 0)
        add_derivatives(arena, given, orders, &drafts);
    return drafts;
}

/* The columns' covariance about each span's mean, in units of their noise. */
typedef struct {
    int size;
    double rows;
    double noise[MOST_CONSERVING], covariance[MOST_CONSERVING * MOST_CONSERVING];
} Scatter;

static Scatter scatter_of(const Partition *partition, Spans spans) {
    const Series *series = partition->series;
    int n = series->outputs;
    Scatter scatter = {n};
    for (int j = 0; j < n; j++)
        scatter.noise[j] = hypot(partition->summary->outputs[j].scatter,
                                 LEAST_NOISE * partition->summary->outputs[j].scale);
    for (const Span *span = spans.at; span != spans.at + spans.count; span++) {
        double mean[MOST_CONSERVING] = {}, change[MOST_CONSERVING], count = 0;
        for (size_t row = span->begin; row < span->end; row++) {
            const double *cells = measured_at(series, row);
            if (isnan(dot(cells, cells, (size_t)n))) continue;
            count++;
            for (int j = 0; j < n; j++)
                mean[j] += (change[j] = cells[j] / scatter.noise[j] - mean[j]) / count;
            add_outer_products(scatter.covariance, n, 1 - 1 / count, change, 1);
        }
        scatter.rows += fmax(count - 1, 0);
    }
    for (int a = 0; a < n; a++)
        for (int b = 0; b <= a; b++)
            scatter.covariance[b * n + a] = scatter.covariance[a * n + b] /= fmax(scatter.rows, 1);
    return scatter;
}

/* Regresses a column on the `free` ones, with their noise taken out of their covariance. False
 * unless that leaves only noise, and needs some of them. */
static bool find_weights(const Scatter *scatter, int column, const int *free, int count,
                         double *weights) {
    double gram[MOST_CONSERVING * MOST_CONSERVING], side[MOST_CONSERVING];
    int n = scatter->size;
    for (int a = 0; a < count; a++) {
        weights[a] = side[a] = scatter->covariance[column * n + free[a]];
        for (int b = 0; b < count; b++)
            gram[a * count + b] = scatter->covariance[free[a] * n + free[b]] - (a == b);
    }
    if (!cholesky(gram, count)) return false;
    solve_factored(gram, count, weights, 1);
    invert_factored(gram, count);
    double own = dot(weights, weights, (size_t)count);
    double left =
        scatter->covariance[column * n + column] - dot(weights, side, (size_t)count) + own;
    bool any = false;
    for (int a = 0; a < count; a++) {
        if (gram[a * count + a] > 1) return false; /* the free columns keep a sum themselves */
        double unit = scatter->noise[column] / scatter->noise[free[a]];
        double error = unit * sqrt((1 + own) * gram[a * count + a] / scatter->rows);
        weights[a] *= unit;
        if (fabs(weights[a]) < NEAR * error) weights[a] = 0;
        if (fabs(weights[a] - round(weights[a])) < NEAR * error && NEAR * error < 0.25)
            weights[a] = round(weights[a]);
        any |= weights[a] != 0;
    }
    return any && left < CONSTANT * (1 + own);
}

/* Its rate is named when another first needs it. */
static int flow_of(System *draft, int state, const char *stem) {
    int *rate = &draft->states[state].rate;
    if (*rate != NO_NODE) return *rate;
    const char *name = text_format(draft->graph.arena, "%s%d", stem, state + 1);
    int flow = system_define(draft, name, system_call_open_net(draft), false);
    system_add_statement(draft, STATEMENT_LET, draft->definition_count - 1);
    return *rate = flow;
}

/* A weight that is no whole number becomes a param. */
static int add_flow(System *draft, int sum, double weight, int flow, const char *stem) {
    bool whole = weight == round(weight), minus = whole && weight < 0;
    int factor = whole ? graph_number(&draft->graph, fabs(weight))
                       : add_numbered_param(draft, stem, draft->param_count + 1, weight, UNBOUNDED);
    int part = fabs(weight) == 1 ? flow : written(draft, OP_MUL, factor, flow);
    if (sum == NO_NODE) return minus ? written(draft, OP_NEGATE, part, NO_NODE) : part;
    return written(draft, minus ? OP_SUB : OP_ADD, sum, part);
}

/* `following` has a bit for each state whose rate follows from the others'. */
static System *conserving_draft(Arena *arena, const System *given, const Scatter *scatter,
                                unsigned following) {
    int free[MOST_CONSERVING], count = 0;
    double weights[MOST_CONSERVING][MOST_CONSERVING];
    for (int i = 0; i < scatter->size; i++)
        if (!(following >> i & 1)) free[count++] = i;
    for (int i = 0; i < scatter->size; i++)
        if (following >> i & 1 && !find_weights(scatter, i, free, count, weights[i]))
            return nullptr;
    System *draft = draft_known_part(arena, given);
    const char *flow = system_unused_stem(given, arena, "flow"),
               *yield = system_unused_stem(given, arena, "yield");
    if (arena->failed) return nullptr;
    draft->term_count = given->term_count;
    for (int i = 0; i < scatter->size; i++)
        for (int a = 0; following >> i & 1 && a < count; a++)
            if (weights[i][a] != 0)
                draft->states[i].rate = add_flow(draft, draft->states[i].rate, weights[i][a],
                                                 flow_of(draft, free[a], flow), yield);
    for (int i = 0; i < scatter->size; i++)
        if (draft->states[i].rate != NO_NODE) system_add_statement(draft, STATEMENT_RATE, i);
    return draft;
}

/* As many sums as there can be. */
Drafts drafts_that_conserve(Arena *arena, const Partition *partition, Spans spans) {
    const System *given = partition->problem->system;
    int n = given->output_count;
    Drafts drafts = {};
    if (n > MOST_CONSERVING) return drafts;
    Scatter scatter = scatter_of(partition, spans);
    for (int sums = n - 1; sums > 0 && !drafts.count && scatter.rows > n; sums--)
        for (unsigned set = 1; set < 1U << n && drafts.count < MOST_DRAFTS; set++)
            if (__builtin_popcount(set) == sums)
                drafts.count += (drafts.at[drafts.count] =
                                     conserving_draft(arena, given, &scatter, set)) != nullptr;
    return drafts;
}
