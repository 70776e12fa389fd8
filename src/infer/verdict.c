#include "infer/verdict.h"

/* Residuals over the noise; and under this share of their column's scale, none matter. */
constexpr double FAR_ABOVE = 3;
constexpr double NEGLIGIBLE = 1e-3;
/* Of the way from a bound to the interval's other end. */
constexpr double ON_BOUND = 1e-2;
constexpr double INSEPARABLE = 0.99;
constexpr double SINGULAR = 1e10; /* how far the other params inflate its variance */
constexpr double SAME_SHARE = 0.05;
/* The data reject no minimum whose cost is within this of the least, at 95%. */
constexpr double AS_GOOD = 1.92;
constexpr int MOST_NAMED = 6;

typedef struct {
    Arena *arena;
    Names warnings;
    const System *system;
    const Uncertainty *uncertainty;
    const Estimation *estimation;
    const Interval *intervals;
    double *values; /* (params) */
} Judge;

#define WARN(self, ...)                                                                            \
    names_add((self)->arena, &(self)->warnings, text_format((self)->arena, __VA_ARGS__))

/* What is not smooth from one residual to the next is noise, and the rest is misfit. */
static void judge_column(Judge *self, int output) {
    const Likelihood *likelihood = &self->uncertainty->posterior->likelihood;
    const OutputSummary *column = self->estimation->summary->outputs + output;
    const char *name = self->system->outputs[output].name;
    Residuals cells = likelihood->residuals[output];
    Moments sizes = {}, steps = {}, spreads = self->uncertainty->spreads[output];
    double squares = 0, before = NAN;
    for (size_t i = 0; i < cells.count; i++) {
        double residual = cells.censored[i] ? NAN : cells.measured[i] - cells.predicted[i];
        moments_add(&sizes, fabs(residual));
        moments_add(&steps, fabs(residual - before) / M_SQRT2);
        squares += isnan(residual) ? 0 : square(residual);
        before = residual;
    }
    double error = sqrt(squares / (double)sizes.count), noise = steps.mean * sqrt(M_PI / 2);
    bool heavy = likelihood_law(likelihood, output) == &STUDENT,
         runs_together = residual_correlation(cells) > 1;
    /* A column whose inputs jump may be smoother than its noise. */
    if (!likelihood->series->inputs) noise = fmin(noise, column->noise);
    if (heavy) error = fmin(error, FAR_ABOVE * spreads.mean);
    if (is_saturated(self->estimation, output) || !(error > NEGLIGIBLE * column->scale)) return;
    if (error > NO_BETTER_THAN_THE_MEAN * column->scale &&
        (runs_together || error > FAR_ABOVE * column->noise))
        WARN(self, "The equations fit '%s' no better than its mean does.", name);
    else if (!heavy && sizes.mean > FAR_ABOVE * spreads.mean)
        WARN(self, "The fit misses '%s' by %.3g times the noise that the equations state.", name,
             sizes.mean * sqrt(M_PI / 2) / spreads.mean);
    else if (error > FAR_ABOVE * noise && (runs_together || error > 3 * FAR_ABOVE * column->noise))
        WARN(self,
             "The fit misses '%s' by %.3g, far above its noise of about %.3g. The equations leave "
             "something out, so the params may be off by more than their intervals.",
             name, error, noise);
}

static void judge_disturbed_column(Judge *self, int output, double miss) {
    const OutputSummary *column = self->estimation->summary->outputs + output;
    if (miss > FAR_ABOVE * column->noise && miss > NEGLIGIBLE * column->scale &&
        !is_saturated(self->estimation, output))
        WARN(self,
             "By themselves the equations miss '%s' by %.3g, far above its noise of about %.3g. "
             "Either the system is disturbed, as this fit assumes, or they leave something out.",
             self->system->outputs[output].name, miss, column->noise);
}

/* Each state's rate with the states at `share` of their sizes, and one param moved to `value`. */
static void probe_rates(const Judge *self, const Expansion *expansion, int param, double value,
                        double share, double *work) {
    const System *system = expansion->system;
    double *point = work + system->state_count,
           *nodes = point + point_size(system) + system->dose_columns.count,
           kept = self->values[param];
    for (int i = 0; i < system->state_count; i++)
        point[i] = share * self->estimation->sizes[system->param_count + i];
    for (int i = 0; i < system->input_count; i++)
        point[system->state_count + 1 + i] =
            share * self->estimation->summary->inputs[i].values.mean;
    self->values[param] = value;
    graph_evaluate(expansion->graph, point, self->values, nodes);
    self->values[param] = kept;
    for (int i = 0; i < system->state_count; i++)
        work[i] = nodes[expansion->plain[system->states[i].rate]] - work[i];
}

/* Where amounts are never negative, a term that is written with a minus sign and that vanishes with
 * the states is a loss. A negative param in it would make something out of that loss. */
static void judge_signs(Judge *self) {
    const System *system = &self->estimation->model->system;
    Graph graph = graph_new(self->arena);
    Expansion expansion = expansion_new(&graph, system, 0);
    int n = system->state_count;
    for (int j = 0; j < system->output_count; j++)
        if (self->estimation->summary->outputs[j].values.low <
            -FAR_ABOVE * self->estimation->summary->outputs[j].noise)
            return;
    for (int i = 0; i < n; i++)
        expand(&expansion, system->states[i].rate);
    double *work =
        NEW(self->arena, double, n + point_size(system) + system->dose_columns.count + graph.count);
    for (int k = 0; !self->arena->failed && k < self->system->param_count; k++) {
        const Param *param = self->system->params + k;
        int loser = NONE;
        if (!(self->values[k] < 0) || self->intervals[k].high > 0 || param->initial < 0) continue;
        for (int share = 1; share >= 0; share--) {
            fill(work, (size_t)n, 0);
            probe_rates(self, &expansion, k, self->values[k], share, work);
            probe_rates(self, &expansion, k, -self->values[k], share, work);
            for (int i = 0; i < n; i++)
                if (share ? work[i] < 0 : work[i] != 0) loser = share ? i : NONE;
        }
        if (loser != NONE)
            WARN(self,
                 "'%s' is negative, so the term that should take from '%s' adds to it. If it "
                 "cannot be, give it the bound '> 0'.",
                 param->name, system->states[loser].name);
    }
}

static bool judge_bound(Judge *self, int k) {
    Bounds bounds = self->system->params[k].bounds;
    Interval interval = self->intervals[k];
    bool low = isnan(interval.low);
    double bound = low ? bounds.low : bounds.high, other = low ? interval.high : interval.low;
    if (!(isnan(interval.low + interval.high) &&
          fabs(self->values[k] - bound) < ON_BOUND * fabs(other - bound)))
        return false;
    WARN(self, "'%s' ends on its bound of %g: the data would take it further.",
         self->system->params[k].name, bound);
    return true;
}

/* How b follows a along their flat direction says what the data do fix. */
static const char *known_combination(const Judge *self, int a, int b) {
    const Uncertainty *uncertainty = self->uncertainty;
    const double *x = uncertainty->posterior->at.x,
                 *covariance = uncertainty->covariance + a * uncertainty->size;
    double slope = covariance[b] * param_slope(self->estimation->params + b, x[b]) /
                   (covariance[a] * param_slope(self->estimation->params + a, x[a]));
    double power = slope * self->values[a] / self->values[b];
    const char *sign =
        fabs(fabs(power) - 1) < SAME_SHARE * fabs(fabs(slope) - 1)   ? (power < 0 ? "*" : "/")
        : fabs(fabs(slope) - 1) < SAME_SHARE * fabs(fabs(power) - 1) ? (slope < 0 ? " + " : " - ")
                                                                     : nullptr;
    return !sign ? "a combination of them"
                 : text_format(self->arena, "%s%s%s", self->system->params[a].name, sign,
                               self->system->params[b].name);
}

static bool are_inseparable(const Uncertainty *uncertainty, int a, int b) {
    const double *covariance = uncertainty->covariance;
    int n = uncertainty->size;
    return !uncertainty->idle[a] && !uncertainty->idle[b] &&
           square(covariance[a * n + b]) >
               square(INSEPARABLE) * covariance[a * (n + 1)] * covariance[b * (n + 1)];
}

static bool is_singular(const Uncertainty *uncertainty, int k) {
    int at = k * (uncertainty->size + 1);
    return uncertainty->covariance[at] * uncertainty->information[at] > SINGULAR;
}

static void judge_identifiability(Judge *self) {
    const Param *params = self->system->params;
    int p = self->system->param_count;
    bool *open = NEW(self->arena, bool, p);
    Names alone = {};
    for (int k = 0; open && k < p; k++)
        open[k] = !params[k].unshrunk && !judge_bound(self, k) &&
                  (isnan(self->intervals[k].low + self->intervals[k].high) ||
                   is_singular(self->uncertainty, k));
    for (int a = 0; open && a < p; a++) {
        Names group = {};
        int partner = NONE;
        for (int b = a; open[a] && b < p; b++) {
            if (b > a && !(open[b] && are_inseparable(self->uncertainty, a, b))) continue;
            names_add(self->arena, &group, params[partner = b].name);
            open[b] = b == a;
        }
        if (group.count == 1) names_add(self->arena, &alone, params[a].name);
        if (group.count > 1)
            WARN(self, "The data cannot tell %s apart: they fix only %s.",
                 names_join(self->arena, group),
                 group.count == 2 ? known_combination(self, a, partner) : "combinations of them");
    }
    if (alone.count)
        WARN(self, "The data leave an end of the interval open for %s.",
             names_join(self->arena, alone));
}

/* The params that lie beyond their intervals by more than those are wide, with their values. */
static Names far_params(const Judge *self, const double *values) {
    Names far = {};
    for (int k = 0; k < self->system->param_count; k++) {
        Interval own = self->intervals[k];
        double width = fmax(own.high - own.low, NEGLIGIBLE * fabs(self->values[k]));
        if (isfinite(own.low + own.high) &&
            (values[k] < own.low - width || values[k] > own.high + width))
            names_add(
                self->arena, &far,
                text_format(self->arena, "%s = %.4g", self->system->params[k].name, values[k]));
    }
    return far;
}

/* The search's costs count only if its best minimum is the one that the fit ended at. */
static void judge_rivals(Judge *self, Minima minima) {
    size_t width = 1 + (size_t)self->system->param_count;
    const double *end = minima.at + minima.count * width, *best = nullptr, *rival = nullptr;
    for (const double *own = minima.at; own != end; own += width) {
        const double **least = far_params(self, own + 1).count ? &rival : &best;
        if (!*least || *own < **least) *least = own;
    }
    if (!best || !rival || !(fabs(*rival - *best) < AS_GOOD * minima.share)) return;
    Names far = far_params(self, rival + 1);
    far.count = min_int(far.count, MOST_NAMED);
    WARN(self,
         "Another fit is as good, with %s. The intervals are of this one alone; a bound or a prior "
         "would choose between them.",
         names_join(self->arena, far));
}

Names find_warnings(Arena *arena, const System *system, const Maximum *maximum,
                    const Uncertainty *uncertainty, const Profiles *profiles) {
    const Estimation *estimation = maximum->estimation;
    Judge self = {arena,
                  {},
                  system,
                  uncertainty,
                  estimation,
                  profiles->intervals,
                  NEW(arena, double, estimation->system->param_count)};
    if (arena->failed) return self.warnings;
    for (int i = 0; i < estimation->system->param_count; i++)
        self.values[i] = estimate_value(estimation, &maximum->estimate, i);
    for (int j = 0; j < system->output_count; j++)
        if (maximum->misses)
            judge_disturbed_column(&self, j, maximum->misses[j]);
        else
            judge_column(&self, j);
    judge_signs(&self);
    if (yardstick_of(uncertainty, NONE).dof == 0)
        WARN(&self, "There are no more measurements than unknowns, so nothing shows the noise, and "
                    "there are no intervals.");
    else
        judge_identifiability(&self);
    judge_rivals(&self, maximum->minima);
    if (maximum->late || (maximum->hits == 1 && !maximum->unbeatable))
        WARN(&self, "%s%d of %s reached this fit, so a better one may exist.",
             maximum->late ? "The time limit ended the search. " : "Only ", maximum->hits,
             counted((size_t)maximum->starts, "starting point").text);
    if (profiles->unfinished)
        WARN(&self,
             "%s came from the curvature alone, as profiling would have taken long; --effort "
             "thorough allows more.",
             counted((size_t)profiles->unfinished, "interval end").text);
    return self.warnings;
}
