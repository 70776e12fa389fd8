#include "infer/profile.h"

#include <string.h>

constexpr int SIDE_POINTS = (PROFILE_POINTS - 1) / 2;
constexpr int MOST_TRIALS = 24;
constexpr int ITERATIONS = 40;
constexpr double GAIN = 0.004;
/* An end is found once its root is within this share of the target. */
constexpr double CLOSE = 0.04;
/* In reaches, the longest first move; and the most that each next one multiplies the distance by.
 */
constexpr double FIRST_MOVE = 2;
constexpr double STRETCH = 3;
/* The data set no limit if they allow a value this many times further out, or nearer its bound. */
constexpr double FAR = 1e5;
constexpr double FLAT = 0.1;
constexpr double NEAR = 0.25;
constexpr double CLEARLY_LOWER = 0.05;

/* A job's result: this, and then the shared unknowns at the lowest cost. */
typedef struct {
    double end, unfinished, lowest_rise;
    double points, values[SIDE_POINTS], rises[SIDE_POINTS];
} Side;

typedef struct {
    const Uncertainty *uncertainty;
    double work; /* for each side */
    Numbers *results;
} Profiling;

typedef struct {
    double distance, root;
} Point;

typedef struct {
    const Uncertainty *uncertainty;
    Posterior *posterior;
    int unknown;
    double sign;
    Yardstick yardstick;
    Point inner, outer; /* the furthest that the data allow, and the nearest that they reject */
    double *inner_x, *direction, *step, *lowest;
    Side side;
} Tracing;

static double value_at(const Tracing *self, double distance) {
    return param_value(unknown_param(self->uncertainty, self->unknown),
                       self->uncertainty->posterior->at.x[self->unknown] + self->sign * distance);
}

static bool is_far(const Tracing *self, double distance) {
    const Estimation *estimation = self->posterior->likelihood.estimation;
    Bounds bounds = unknown_param(self->uncertainty, self->unknown)->bounds;
    double value = value_at(self, distance), best = value_at(self, 0),
           bound = value < best ? bounds.low : bounds.high;
    if (value == best) return distance > log(FAR) * unknown_reach(self->uncertainty, self->unknown);
    if (isfinite(bound)) return FAR * fabs(value - bound) < fabs(best - bound);
    return fabs(value) > FAR * fmax(fabs(best), self->unknown < estimation->system->param_count
                                                    ? estimation->sizes[self->unknown]
                                                    : 1);
}

/* Goes there along the path so far, or failing that alone, and returns the rise. */
static double rise_at(Tracing *self, double distance, int iterations) {
    const Posterior *best = self->uncertainty->posterior;
    Posterior *posterior = self->posterior;
    double cost = INFINITY;
    for (int alone = 0; alone < 2 && isinf(cost); alone++) {
        for (size_t i = 0; i < unknown_count(&best->scoring.curvature); i++)
            self->step[i] = alone ? 0 : (distance - self->inner.distance) * self->direction[i];
        posterior->scoring.problem.move(posterior, self->inner_x, self->step, posterior->at.x);
        posterior->at.x[self->unknown] = best->at.x[self->unknown] + self->sign * distance;
        cost = posterior_minimise(posterior, iterations, GAIN);
    }
    return cost - best->at.cost;
}

static void record(Tracing *self, double distance, double rise) {
    Side *side = &self->side;
    if (rise < side->lowest_rise)
        memcpy(self->lowest, self->posterior->at.x,
               (size_t)self->uncertainty->size * sizeof(double));
    side->lowest_rise = fmin(side->lowest_rise, rise);
    if (!isfinite(rise + value_at(self, distance))) return;
    int at = min_int((int)side->points, SIDE_POINTS - 1);
    side->values[at] = value_at(self, distance);
    side->rises[at] = rise;
    side->points = at + 1;
}

static void advance(Tracing *self, Point point) {
    size_t count = unknown_count(&self->posterior->scoring.curvature);
    for (size_t i = 0; i < count; i++)
        self->direction[i] =
            (self->posterior->at.x[i] - self->inner_x[i]) / (point.distance - self->inner.distance);
    memcpy(self->inner_x, self->posterior->at.x, count * sizeof(double));
    self->inner = point;
}

/* By the secant, kept well inside the bracket. */
static double next_distance(const Tracing *self, Point earlier) {
    Point a = self->inner, b = isinf(self->outer.distance) ? earlier : self->outer;
    double share =
        a.root < FLAT * self->yardstick.target && a.distance > 0 && isfinite(self->outer.distance)
            ? 0.5
            : (self->yardstick.target - a.root) / (b.root - a.root);
    if (isfinite(self->outer.distance))
        return a.distance + clamp(share, 0.15, 0.9) * (b.distance - a.distance);
    return share < 0 ? fmin(a.distance + share * (b.distance - a.distance), STRETCH * a.distance)
                     : STRETCH * a.distance;
}

static double find_end(Tracing *self, double wald) {
    double target = self->yardstick.target,
           distance = fmin(wald, FIRST_MOVE * unknown_reach(self->uncertainty, self->unknown));
    Monitor *monitor = self->posterior->likelihood.rollout->monitor;
    for (int trial = distance == wald ? 0 : 1; trial < MOST_TRIALS; trial++) {
        if (monitor_is_late(monitor) ||
            self->posterior->likelihood.work > self->posterior->most_work) {
            self->side.unfinished = 1;
            distance = clamp(wald, self->inner.distance, self->outer.distance);
            return is_far(self, distance) ? NAN : value_at(self, distance);
        }
        double rise = rise_at(self, distance, trial ? ITERATIONS : 0);
        Point point = {distance, root_of_rise(self->yardstick, rise)}, earlier = self->inner;
        bool close = fabs(point.root - target) < CLOSE * target;
        if (trial || close) record(self, distance, rise);
        if (close)
            return value_at(self, distance +
                                      (distance - earlier.distance) *
                                          clamp((target - point.root) / (point.root - earlier.root),
                                                -0.2, 0.2));
        if (!trial) continue;
        if (point.root < target && is_far(self, distance)) return NAN;
        if (point.root < target)
            advance(self, point);
        else
            self->outer = point;
        /* If the cost has not begun to rise on the way there, the refit lost a curved ridge. */
        if (point.root < FLAT * target && isfinite(self->outer.root) &&
            self->outer.distance - distance < distance - earlier.distance + NEAR * distance)
            self->outer = (Point){INFINITY, INFINITY};
        distance = next_distance(self, earlier);
        if (self->outer.distance - self->inner.distance < CLOSE * distance / 4) break;
    }
    /* A cost that leaps while it stays finite was never followed: the data set no limit there. */
    bool crossed = isfinite(self->outer.distance) &&
                   (isinf(self->outer.root) || self->inner.root > target / 2);
    return crossed ? value_at(self, distance) : NAN;
}

[[nodiscard]] static bool profile_side(Job *job, const void *context) {
    const Profiling *profiling = context;
    const Uncertainty *uncertainty = profiling->uncertainty;
    const Posterior *best = uncertainty->posterior;
    size_t count = unknown_count(&best->scoring.curvature);
    int k = (int)job->index / 2, n = uncertainty->size;
    double *result = profiling->results[job->index].at,
           variance = uncertainty->covariance[k * (n + 1)];
    Tracing self = {
        uncertainty,
        posterior_new(&job->arena, best->likelihood.estimation, &best->at, job->monitor),
        k,
        job->index % 2 ? 1 : -1,
        yardstick_of(uncertainty, k),
        .outer = {INFINITY, INFINITY},
        CLONE(&job->arena, double, best->at.x, count),
        NEW(&job->arena, double, count),
        NEW(&job->arena, double, count),
        result + sizeof(Side) / sizeof(double),
        {.end = NAN}};
    if (!arena_ok(&job->arena, job->err)) return false;
    bool wanted = k < uncertainty->named || k >= best->likelihood.estimation->system->param_count;
    if (wanted && !self.posterior->scoring.held[k] && isfinite(self.yardstick.target)) {
        self.posterior->scoring.held[k] = true;
        self.posterior->most_work = profiling->work;
        for (int i = 0; i < n; i++)
            self.direction[i] =
                self.sign *
                (uncertainty->idle[k] ? i == k : uncertainty->covariance[k * n + i] / variance);
        if (!uncertainty->idle[k]) scoring_follow(&best->scoring, self.direction);
        self.side.end = find_end(
            &self, uncertainty->idle[k] ? INFINITY : self.yardstick.target * sqrt(variance));
    }
    memcpy(result, &self.side, sizeof self.side);
    return true;
}

static void add_point(Interval *interval, double value, double rise) {
    int at = interval->points++;
    for (; at && interval->values[at - 1] > value; at--)
        interval->values[at] = interval->values[at - 1],
        interval->rises[at] = interval->rises[at - 1];
    interval->values[at] = value;
    interval->rises[at] = rise;
}

static void gather(const Profiling *profiling, Profiles *profiles) {
    const Uncertainty *uncertainty = profiling->uncertainty;
    double lowest = -CLEARLY_LOWER * sqrt(1 + uncertainty->cells / 100);
    for (int index = 0; index < 2 * uncertainty->size; index++) {
        int k = index / 2;
        const Param *param = unknown_param(uncertainty, k);
        double x = uncertainty->posterior->at.x[k];
        Interval *interval = profiles->intervals + k;
        Yardstick yardstick = yardstick_of(uncertainty, k);
        Side side;
        memcpy(&side, profiling->results[index].at, sizeof side);
        *((index % 2) == (param_slope(param, x) >= 0) ? &interval->high : &interval->low) =
            side.end;
        interval->threshold = rise_of_root(yardstick, yardstick.target);
        if (index % 2) add_point(interval, param_value(param, x), 0);
        for (int i = 0; i < (int)side.points; i++)
            add_point(interval, side.values[i], side.rises[i]);
        profiles->unfinished += side.unfinished != 0;
        if (side.lowest_rise < lowest)
            profiles->better = profiling->results[index].at + sizeof side / sizeof(double);
        lowest = fmin(lowest, side.lowest_rise);
    }
}

bool profile_unknowns(Arena *arena, const Uncertainty *uncertainty, SearchSettings settings,
                      Profiles *profiles, Error *err) {
    size_t sides = 2 * (size_t)uncertainty->size,
           size = sizeof(Side) / sizeof(double) + uncertainty->size;
    Profiling profiling = {uncertainty, settings.budget / (double)max_size(sides, 1),
                           NEW(arena, Numbers, sides)};
    *profiles = (Profiles){NEW(arena, Interval, uncertainty->size)};
    for (size_t i = 0; profiling.results && i < sides; i++)
        profiling.results[i] = (Numbers){NEW(arena, double, size), size};
    JobList jobs = {"Profiling the likelihood", sides, profile_side, &profiling, profiling.results};
    if (!arena_ok(arena, err) || !jobs_run(settings.executor, &jobs, err)) return false;
    gather(&profiling, profiles);
    return true;
}
