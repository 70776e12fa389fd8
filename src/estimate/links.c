#include "estimate/links.h"

#include "base/linear.h"

#include <string.h>

constexpr int MOST_ROUNDS = 6;
constexpr int ITERATIONS = 100;
constexpr double GAIN = 2e-3;
/* In standard deviations of what links cost by chance: the most for one, and for all together. */
constexpr double BROKEN = 5;
constexpr double CONTRADICTED = 3;
/* Of the joints. False minima open a few; a disturbance opens more. */
constexpr double MOST_OPEN = 0.25;

/* A link is n residuals, each a row over [params | start | 1]. */
typedef struct {
    Posterior *posterior;
    int p, n, width;
    double *links;             /* (windows, n, width) */
    const double *information; /* (p, p): without them */
    /* The window in hand, as a problem of its own in [params | start]. */
    size_t window;
    Scoring scoring;
    double *x;
    double *ends, *cover; /* Hss^-1/2 F', and the next start's covariance */
} Chain;

double add_link(const double *link, int p, int n, WindowTerm term, Curvature *curvature) {
    double cost = 0;
    for (const double *row = link; row != link + n * (p + n + 1); row += p + n + 1) {
        double miss =
            dot(row, term.params, (size_t)p) + dot(row + p, term.starts, (size_t)n) + row[p + n];
        cost += square(miss) / 2;
        for (int a = 0; curvature && a < p + n; a++) {
            curvature->gradient[unknown_at(curvature, term.block, a)] += miss * row[a];
            for (int b = 0; b <= a; b++)
                *curvature_at(curvature, term.block, a, b) += row[a] * row[b];
        }
    }
    return cost;
}

static double *link_of(const Chain *self, size_t window) {
    return self->links + window * self->n * self->width;
}

static double window_cost(void *subject, const double *x, Curvature *curvature) {
    const Chain *self = subject;
    WindowTerm term = {self->posterior->at.windows.at[self->window], 0, x, nullptr, x + self->p};
    return posterior_add_window(self->posterior, term, curvature) +
           add_link(link_of(self, self->window), self->p, self->n, term, curvature);
}

static void move_start(void *subject, const double *x, const double *step, double *out) {
    const Chain *self = subject;
    memcpy(out, x, (size_t)self->p * sizeof *x);
    move_starts(self->posterior->likelihood.estimation, x + self->p, step + self->p, out + self->p);
}

/* From its start in the estimate. Returns the cost. */
static double fit_start(Chain *self) {
    const double *x = self->posterior->at.x;
    memcpy(self->x, x, (size_t)self->p * sizeof *x);
    memcpy(self->x + self->p, x + self->p + self->window * self->n, (size_t)self->n * sizeof *x);
    memset(self->scoring.held, true, (size_t)self->p);
    double cost = scoring_minimise(&self->scoring, self->x, ITERATIONS, GAIN);
    memset(self->scoring.held, false, (size_t)self->p);
    return cost;
}

/* What the window would gain if the params moved, as far as the unlinked windows let them. This
 * leaves its curvature reduced. NaN if it has none. */
static double slack(Chain *self) {
    Scoring *own = &self->scoring;
    int p = self->p;
    if (!scoring_linearise(own, self->x) || !scoring_reduce(own, 0)) return NAN;
    for (int at = 0; at < p * p; at++)
        own->reduced[at] += self->information[at];
    if (!p || !cholesky(own->reduced, p)) return 0;
    double *gradient = own->curvature.gradient;
    solve_lower(own->factors, self->n, gradient + p, 1);
    for (int at = 0; at < self->n * p; at++)
        gradient[at % p] -= own->eliminated[at] * gradient[p + at / p];
    solve_lower(own->reduced, p, gradient, 1);
    return dot(gradient, gradient, (size_t)p) / 2;
}

/* What the linearisation leaves out is of the second order in the end's uncertainty. */
static bool factor_covariance(Chain *self) {
    const double *sizes = self->posterior->likelihood.estimation->sizes + self->p;
    int n = self->n;
    double doubt = 0;
    fill(self->cover, (size_t)n * n, 0);
    add_outer_products(self->cover, n, 1, self->ends, n);
    for (int i = 0; i < n; i++)
        doubt += self->cover[i * (n + 1)] / square(sizes[i]);
    for (int i = 0; i < n; i++)
        self->cover[i * (n + 1)] +=
            square(sizes[i] * fmax(doubt / 2, self->posterior->at.tolerance));
    return cholesky(self->cover, n);
}

/* Sets the next window's link, from the reduced curvature of this one. */
static bool pass_on(Chain *self) {
    Posterior *posterior = self->posterior;
    Rollout *rollout = posterior->likelihood.rollout;
    Span span = posterior->at.windows.at[self->window];
    int p = self->p, n = self->n;
    const double *tangents = rollout->y + n;
    double *link = link_of(self, self->window + 1);
    span.end++;
    if (!rollout_begin(rollout, posterior->likelihood.theta, span,
                       rollout->series->time[span.end - 1], self->x + p, true) ||
        !rollout_to_row(rollout, span.end - 1))
        return false;
    for (int at = 0; at < n * n; at++)
        self->ends[at] = tangents[at % n * (p + n) + p + at / n];
    solve_lower(self->scoring.factors, n, self->ends, n);
    if (!factor_covariance(self)) return false;
    for (int i = 0; i < n; i++) {
        double *row = link + i * self->width;
        for (int a = 0; a < p; a++) {
            row[a] = -tangents[i * (p + n) + a] * posterior->slopes[a];
            for (int k = 0; k < n; k++)
                row[a] += self->ends[k * n + i] * self->scoring.eliminated[k * p + a];
        }
        row[p + i] = 1;
        row[p + n] = -rollout->y[i] - dot(row, self->x, (size_t)p);
    }
    solve_lower(self->cover, n, link, self->width);
    return true;
}

/* Half a chi-squared variable with these degrees of freedom, so many deviations up. */
static double by_chance(double dof, double deviations) {
    return dof / 2 + deviations * sqrt(dof / 2);
}

/* A window in a false minimum breaks the chain. Returns how many joints are left open. */
static size_t forge(Chain *self, const double *costs) {
    Estimate *at = &self->posterior->at;
    size_t open = 0, size = (size_t)self->n * self->width;
    fill(self->links, at->windows.count * size, 0);
    self->posterior->likelihood.silent = true;
    for (size_t w = 0; w < at->windows.count; w++) {
        self->window = w;
        double cost = fit_start(self), gain = slack(self);
        if (!(cost - gain < costs[w] + by_chance(self->n, BROKEN))) {
            fill(link_of(self, w), size, 0);
            fit_start(self);
            gain = slack(self);
            open++;
        }
        memcpy(at->x + self->p + w * self->n, self->x + self->p, (size_t)self->n * sizeof(double));
        if (w + 1 < at->windows.count && at->windows.at[w + 1].run == at->windows.at[w].run)
            open += isnan(gain) || !pass_on(self);
    }
    self->posterior->likelihood.silent = false;
    at->links = self->links;
    return open;
}

static size_t median_rows(Arena *arena, Spans windows) {
    double *rows = NEW(arena, double, windows.count);
    for (size_t w = 0; rows && w < windows.count; w++)
        rows[w] = (double)span_rows(windows.at[w]);
    return rows ? (size_t)quantile(rows, windows.count, 0.5) : 1;
}

/* The longest windows amplify their starts so much that the params can hardly move. With links,
 * little is lost by cutting them. */
static void cut_long_windows(Posterior *posterior) {
    Likelihood *likelihood = &posterior->likelihood;
    Arena *arena = likelihood->arena;
    Spans whole = posterior->at.windows,
          parts = spans_tile(arena, whole, median_rows(arena, whole));
    size_t p = (size_t)posterior->scoring.curvature.shared,
           n = (size_t)posterior->scoring.curvature.own;
    double *path = NEW(arena, double, likelihood->series->rows *n);
    if (parts.count == whole.count || isinf(posterior_evaluate(posterior))) return;
    for (size_t w = 0, k = 0; w < whole.count; w++) {
        if (!rollout_begin(likelihood->rollout, likelihood->theta, whole.at[w],
                           likelihood->series->time[whole.at[w].end - 1],
                           posterior->at.x + p + w * n, false))
            return;
        for (; k < parts.count && parts.at[k].begin < whole.at[w].end; k++) {
            if (!rollout_to_row(likelihood->rollout, parts.at[k].begin)) return;
            memcpy(path + parts.at[k].begin * n, likelihood->rollout->y, n * sizeof *path);
        }
    }
    posterior->path = path;
    posterior_set_windows(posterior, parts, nullptr);
    posterior->path = nullptr;
    posterior_minimise(posterior, ITERATIONS, GAIN);
}

void link_windows(Posterior *posterior) {
    Arena *arena = posterior->likelihood.arena;
    int p = posterior->scoring.curvature.shared, n = posterior->scoring.curvature.own;
    cut_long_windows(posterior);
    if (!scoring_linearise(&posterior->scoring, posterior->at.x) ||
        !scoring_reduce(&posterior->scoring, 0))
        return;
    Estimate before = estimate_copy(arena, posterior->likelihood.estimation, &posterior->at);
    Chain self = {posterior,
                  p,
                  n,
                  p + n + 1,
                  NEW(arena, double, before.windows.count * n * (p + n + 1)),
                  CLONE(arena, double, posterior->scoring.reduced, (p * p)),
                  .x = NEW(arena, double, p + n),
                  NEW(arena, double, (n * n)),
                  NEW(arena, double, (n * n))};
    self.scoring = scoring_new(arena, (ScoringProblem){&self, window_cost, move_start}, p, n);
    scoring_set_blocks(&self.scoring, 1);
    const double *costs = posterior_window_costs(posterior, &posterior->at);
    size_t joints = before.windows.count - posterior->likelihood.series->run_count, open = joints;
    /* Better params may close more joints. */
    for (int round = 0; round < MOST_ROUNDS && !arena->failed; round++) {
        size_t earlier = open;
        open = forge(&self, costs);
        posterior_minimise(posterior, ITERATIONS, GAIN);
        if (open >= earlier) break;
    }
    if ((double)open > MOST_OPEN * (double)joints ||
        !(posterior->at.cost < before.cost + by_chance((double)(joints - open) * n, CONTRADICTED)))
        posterior->at = before;
}
