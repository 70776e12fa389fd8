/* A run is cut into legs of a few steps, after each of which its directions are made orthonormal.
 *
 * To follow a direction that shrinks fast, steps must be short. So a round first follows all the
 * directions, and then only the leading ones that are far slower, with steps to suit them. Each
 * direction's rate of growth while it was followed stands for the whole round. */
#include "analyze/dynamics.h"
#include "base/random.h"
#include "integrate/rollout.h"

#include <stdlib.h>
#include <string.h>

/* In widths of the box: how far apart the runs start, and how far one may stray. */
constexpr double SCATTER = 0.05;
constexpr double STRAY = 1000;
constexpr double TOLERANCE = 1e-6;
/* A direction is slow under this share of the fastest one's rate. */
constexpr double SLOW = 0.02;
/* A switch that shrinks a direction to this share has taken it away, as a slide or a bound does. */
constexpr double COLLAPSED = 1e-9;
/* At rest nothing else bounds a leg: in units of time or rows, and in legs of faster directions. */
constexpr double LONGEST_LEG = 1e9;
constexpr double LONGEST_SLOW_LEG = 1e5;
/* Steps times the size of the field, for each run: larger models get shorter runs. */
constexpr double MOST_WORK = 2e6;
constexpr double MOST_STEPS = 8000;
constexpr double FEWEST_STEPS = 1500;

constexpr int RUNS = 5;
constexpr int ROUNDS = 20;
constexpr int SETTLING_ROUNDS = 4;
constexpr int STEPS_PER_LEG = 4;

typedef struct {
    Dynamics *dynamics;
    Series series; /* runs start at its second row, as `start` lines hold at the first */
    Rollout *rollout;
    Random random;
    int n, width;  /* the states, and the directions */
    int alive;     /* the leading directions, which no switch has taken away */
    double *frame; /* (width, n), in widths of the box */
    double *start; /* (latents) */
    Bounds *reach; /* (n): of the runs so far */
    double steps_per_round, first_leg, longest_leg;
    double legs[MOST_EXPONENTS + 1]; /* the last one's length, by the directions that it followed */
} Runs;

[[nodiscard]] static bool runs_init(Runs *self, Job *job, Dynamics *dynamics) {
    Arena *arena = &job->arena;
    const Model *model = dynamics->fitted.model;
    const System *system = &model->system;
    int n = dynamics->states, width = exponent_count(dynamics), moved[MOST_EXPONENTS];
    double unit = model_is_fitted(model) ? model->roles.step : 0.1;
    *self = (Runs){dynamics,
                   {2, 1, .outputs = system->output_count, .inputs = system->input_count,
                    .doses = system->dose_columns.count,
                    .epoch = dynamics->usual[latent_count(system)]},
                   .n = n,
                   .width = width,
                   .frame = NEW(arena, double, (width * n)),
                   .start = CLONE(arena, double, dynamics->usual, latent_count(system)),
                   .reach = CLONE(arena, Bounds, dynamics->box, n),
                   .first_leg = 1e-6 * unit,
                   .longest_leg = (system_uses_time(system) ? 10 : LONGEST_LEG) * unit};
    if (!series_allocate(arena, &self->series, job->err)) return false;
    self->series.runs[0] = (Run){.end = self->series.rows};
    for (size_t row = 0; row < self->series.rows; row++)
        memcpy(input_at(&self->series, row), dynamics->usual + latent_count(system) + 1,
               self->series.inputs * sizeof(double));
    for (int d = 0; d < width; d++)
        moved[d] = d;
    self->rollout = rollout_new(arena, model, &self->series, 0, moved, width);
    if (!arena_ok(arena, job->err)) return false;
    self->rollout->monitor = job->monitor;
    self->rollout->stepper.tolerance = TOLERANCE;
    self->steps_per_round =
        clamp(MOST_WORK / (system->graph.count + model->field_size), FEWEST_STEPS, MOST_STEPS) /
        ROUNDS;
    return true;
}

/* Gram and Schmidt, for one direction. Returns the length that was left of it. */
static double orthonormalise(Runs *self, int d) {
    size_t n = (size_t)self->n;
    double *direction = self->frame + d * n;
    for (const double *earlier = self->frame; earlier != direction; earlier += n) {
        double shared = dot(earlier, direction, n);
        for (size_t i = 0; i < n; i++)
            direction[i] -= shared * earlier[i];
    }
    double length = fmax(sqrt(dot(direction, direction, n)), 1e-100);
    for (size_t i = 0; i < n; i++)
        direction[i] /= length;
    return length;
}

/* The stepper judges stiffness by its last column, so the leading direction goes there. */
static double *sensitivity(const Runs *self, int state, int d) {
    return self->rollout->stepper.y + self->n + (state + 1) * self->width - 1 - d;
}

static bool stays_near(Runs *self) {
    const double *x = self->rollout->stepper.y;
    for (int i = 0; i < self->n; i++) {
        Bounds box = self->dynamics->box[i];
        if (!(fabs(x[i] - clamp(x[i], box.low, box.high)) <= STRAY * (box.high - box.low)))
            return false;
    }
    for (int i = 0; i < self->n; i++)
        self->reach[i] = (Bounds){fmin(self->reach[i].low, x[i]), fmax(self->reach[i].high, x[i])};
    return true;
}

/* Along a slide, nothing moves the part of a direction that points off it. That part is rounding,
 * and would outlast all that shrinks, so it is projected away. */
static void keep_on_slides(Runs *self, int count) {
    Flow *flow = &self->rollout->flow;
    if (!flow->regime->slides) return;
    flow_place(flow, self->rollout->stepper.time, self->rollout->stepper.y);
    mapping_linearise(&flow->plain->guards, self->rollout->work, false);
    SparseRows normals = mapping_jacobian(&flow->plain->guards);
    for (int k = 0; k < normals.rows; k++)
        for (int d = 0; flow->regime->leaders[k] == k && d < count; d++) {
            double off = 0, size = 0;
            for (int e = normals.first[k]; e < normals.first[k + 1]; e++) {
                off += normals.values[normals.slots[e]] * *sensitivity(self, normals.columns[e], d);
                size += square(normals.values[normals.slots[e]]);
            }
            for (int e = normals.first[k]; size > 0 && e < normals.first[k + 1]; e++)
                *sensitivity(self, normals.columns[e], d) -=
                    off / size * normals.values[normals.slots[e]];
        }
}

/* Adds the logarithms of the first `count` directions' growth to `logs`. */
[[nodiscard]] static bool run_leg(Runs *self, int count, double *logs) {
    Rollout *rollout = self->rollout;
    double begin = rollout->stepper.time;
    for (int i = 0; i < self->n; i++)
        for (int d = 0; d < self->width; d++)
            *sensitivity(self, i, d) =
                d < count ? self->frame[d * self->n + i] * box_width(self->dynamics, i) : 0;
    fill(rollout->stepper.tangent_sizes, (size_t)self->width, 0); /* they are new directions */
    stepper_restart(&rollout->stepper);
    rollout->until = begin + self->legs[count];
    if (!rollout_to_time(rollout, rollout->until) || !stays_near(self)) return false;
    keep_on_slides(self, count);
    for (int d = 0; d < min_int(count, self->alive); d++) {
        for (int i = 0; i < self->n; i++)
            self->frame[d * self->n + i] = *sensitivity(self, i, d) / box_width(self->dynamics, i);
        double length = orthonormalise(self, d);
        if (length < COLLAPSED && rollout->last_event >= begin) self->alive = d;
        logs[d] += log(length);
    }
    return true;
}

/* Follows the first `count` directions for a round's steps. */
[[nodiscard]] static bool follow(Runs *self, int count, double longest_leg, double *logs) {
    Stepper *stepper = &self->rollout->stepper;
    double last_step = self->rollout->steps + self->steps_per_round;
    for (int d = 0; d < count; d++)
        orthonormalise(self, d);
    if (self->legs[count] == 0) self->legs[count] = STEPS_PER_LEG * stepper->wanted;
    stepper->wanted = self->legs[count] / STEPS_PER_LEG;
    stepper->implicit &= count < self->alive; /* which would step over what shrinks fast */
    for (int leg = 0;
         self->rollout->steps < last_step && leg * STEPS_PER_LEG < self->steps_per_round; leg++) {
        self->legs[count] = fmin(STEPS_PER_LEG * stepper->wanted, longest_leg);
        if (!run_leg(self, count, logs)) return false;
    }
    return true;
}

/* Sets the directions' rates of growth. */
[[nodiscard]] static bool run_round(Runs *self, double *rates) {
    const Stepper *stepper = &self->rollout->stepper;
    double begin = stepper->time, longest_leg = self->longest_leg, logs[MOST_EXPONENTS] = {};
    for (int count = self->alive, slow;; count = slow) {
        if (!follow(self, count, longest_leg, logs)) return false;
        double fastest = 0;
        for (int d = 0; d < min_int(count, self->alive); d++) {
            rates[d] = logs[d] / (stepper->time - begin);
            fastest = fmax(fastest, fabs(rates[d]));
        }
        for (slow = 0; slow < min_int(count, self->alive) && fabs(rates[slow]) < SLOW * fastest;)
            slow++;
        if (!slow) return true;
        longest_leg = fmin(longest_leg, LONGEST_SLOW_LEG * self->legs[count]);
    }
}

[[nodiscard]] static bool begin_run(Runs *self) {
    const Dynamics *dynamics = self->dynamics;
    const Model *model = dynamics->fitted.model;
    for (int i = 0; i < self->n; i++) {
        double usual = dynamics->usual[i],
               size = model_is_fitted(model) ? box_width(dynamics, i) : fabs(usual);
        self->start[i] = within_bounds(model->system.states[i].bounds, usual,
                                       usual + SCATTER * size * random_normal(&self->random));
        self->rollout->stepper.assumed[i] = box_width(dynamics, i);
    }
    for (int at = 0; at < self->width * self->n; at++)
        self->frame[at] = random_normal(&self->random);
    fill(self->legs, COUNT_OF(self->legs), 0);
    self->alive = self->width;
    self->legs[self->width] = self->first_leg;
    return rollout_begin(self->rollout, dynamics->fitted.member->theta, (Span){0, 1, 2}, 0,
                         self->start, true);
}

/* `results` gets the exponents, and then the time that they are averaged over. */
[[nodiscard]] static bool run(Runs *self, double results[MOST_EXPONENTS + 1]) {
    const Stepper *stepper = &self->rollout->stepper;
    double sums[MOST_EXPONENTS] = {}, duration = 0;
    if (!begin_run(self)) return false;
    for (int round = -SETTLING_ROUNDS; round < ROUNDS; round++) {
        double begin = stepper->time, rates[MOST_EXPONENTS] = {};
        if (!run_round(self, rates)) return false;
        if (round < 0) continue;
        duration += stepper->time - begin;
        for (int d = 0; d < self->alive; d++)
            sums[d] += rates[d] * (stepper->time - begin);
    }
    for (int d = 0; d < self->width; d++)
        results[d] = d < self->alive ? sums[d] / duration : -INFINITY;
    results[self->width] = duration;
    return true;
}

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* The runs may have found different attractors, so each result is their median: the middle one, as
 * an exponent may be infinite. */
bool find_exponents(Job *job, Dynamics *dynamics) {
    Runs self;
    double results[RUNS][MOST_EXPONENTS + 1], column[RUNS];
    int count = 0;
    if (!runs_init(&self, job, dynamics)) return false;
    for (int r = 0; r < RUNS; r++) {
        count += run(&self, results[count]);
        dynamics->chatters |= self.rollout->status == ROLLOUT_CHATTERS;
        if (!arena_ok(&job->arena, job->err) || !monitor_check(job->monitor, job->err))
            return false;
    }
    for (int d = 0; d <= self.width; d++) {
        for (int r = 0; r < count; r++)
            column[r] = results[r][d];
        qsort(column, (size_t)count, sizeof *column, by_value);
        *(d < self.width ? dynamics->exponents + d : &dynamics->duration) =
            count ? column[count / 2] : NAN;
    }
    if (count && !model_is_fitted(dynamics->fitted.model))
        memcpy(dynamics->box, self.reach, (size_t)self.n * sizeof *self.reach);
    return true;
}
