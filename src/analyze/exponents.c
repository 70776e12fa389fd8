#include "analyze/dynamics.h"
#include "base/random.h"
#include "integrate/lane_sensitivity.h"
#include "integrate/start.h"

/* The step times the field's fastest eigenvalue. */
constexpr double STEP_SIZE = 0.3;
/* In widths of the box: how far apart the runs start, and how far one may stray. */
constexpr double SCATTER = 0.05;
constexpr double STRAY = 1000;
/* In rows of frames, for each member: larger models get shorter runs. */
constexpr double MOST_WORK = 1e8;

constexpr int LANES = ROW_BYTES / sizeof(double);
constexpr int STEPS_PER_LEG = 10;
constexpr int MOST_LEGS = 2000;
constexpr int FEWEST_LEGS = 100;
constexpr int SETTLING_ROUNDS = 2;
constexpr int SETTLING_SHARE = 10;

typedef struct {
    Dynamics *dynamics;
    Series series; /* one leg: rows 1 and 2, as `start` lines hold at row 0 */
    Lanes batch;
    Sensitivity sensitivity;
    int n, all;     /* the states that move, and all of them */
    double *states; /* (LANES, all) */
    double *frames; /* (LANES, n, n): each run's directions, as rows */
    double *logs;   /* (LANES, n): of their growth */
    double *moved;  /* (n, n) */
    bool lost[LANES];
} Runs;

[[nodiscard]] static bool runs_init(Runs *self, Job *job, const Model *model, Dynamics *dynamics) {
    Arena *arena = &job->arena;
    int n = dynamics->states, all = model->system.state_count;
    Random random = {};
    *self = (Runs){dynamics,
                   {3, 1, .outputs = model->system.output_count,
                    .inputs = model->system.input_count, .epoch = dynamics->usual[all]},
                   .n = n,
                   .all = all,
                   .states = NEW(arena, double, (LANES * all)),
                   .frames = NEW(arena, double, (LANES * n * n)),
                   .logs = NEW(arena, double, (LANES * n)),
                   .moved = NEW(arena, double, (n * n))};
    if (!series_allocate(arena, &self->series, job->err) ||
        !lanes_init(&self->batch, arena, model, &self->series, model->kernels.f64, job->err) ||
        !sensitivity_init(&self->sensitivity, &self->batch, 0, job->err))
        return false;
    self->batch.follow = sensitivity_follow;
    self->batch.follower = &self->sensitivity;
    for (size_t row = 0; row < self->series.rows; row++)
        memcpy(input_at(&self->series, row), dynamics->usual + all + 1,
               self->series.inputs * sizeof(double));
    for (int at = 0; at < LANES * n * n; at++)
        self->frames[at] = random_normal(&random);
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < all; i++) {
            double usual = dynamics->usual[i],
                   size = i >= n                   ? 0
                          : model_is_fitted(model) ? dynamics->box[i].high - dynamics->box[i].low
                                                   : fabs(usual);
            self->states[lane * all + i] =
                within_bounds(model->system.states[i].bounds, usual,
                              usual + SCATTER * size * random_normal(&random));
        }
    return arena_ok(arena, job->err);
}

/* Moves a run's directions through the leg, and squares them up again by Gram and Schmidt. */
static void turn_frame(Runs *self, int lane) {
    int n = self->n;
    double *frame = self->frames + lane * n * n;
    for (int d = 0; d < n; d++) {
        double *direction = self->moved + d * n;
        for (int i = 0; i < n; i++) {
            direction[i] = 0;
            for (int k = 0; k < n; k++)
                direction[i] +=
                    lane_value(self->sensitivity.now + i * self->all + k, lane) * frame[d * n + k];
        }
        for (const double *earlier = self->moved; earlier != direction; earlier += n) {
            double shared = dot(earlier, direction, (size_t)n);
            for (int i = 0; i < n; i++)
                direction[i] -= shared * earlier[i];
        }
        double length = fmax(sqrt(dot(direction, direction, (size_t)n)), 1e-100);
        self->logs[lane * n + d] += log(length);
        for (int i = 0; i < n; i++)
            direction[i] /= length;
    }
    memcpy(frame, self->moved, sizeof *frame * n * n);
}

static void run_leg(Runs *self, const double *theta, Bounds *reach) {
    Span windows[LANES];
    for (int lane = 0; lane < LANES; lane++)
        windows[lane] = (Span){0, 1, 3};
    lanes_begin(&self->batch, theta, windows, LANES, self->states);
    lanes_next(&self->batch);
    self->series.epoch += self->series.time[2];
    for (int lane = 0; lane < LANES; lane++) {
        for (int i = 0; i < self->n; i++) {
            Bounds box = self->dynamics->box[i];
            double x = self->states[lane * self->all + i] = lane_value(self->batch.state + i, lane);
            self->lost[lane] |=
                !(fabs(x - clamp(x, box.low, box.high)) <= STRAY * (box.high - box.low));
            if (!self->lost[lane])
                reach[i] = (Bounds){fmin(reach[i].low, x), fmax(reach[i].high, x)};
        }
        if (!self->lost[lane]) turn_frame(self, lane);
    }
}

static void choose_step(Runs *self, Arena *arena, const Field *field) {
    const Fitted *fitted = &self->dynamics->fitted;
    double fastest = 0;
    Local local;
    memcpy(local.point, self->dynamics->usual, sizeof local.point);
    for (int lane = 0; lane < LANES; lane++) {
        memcpy(local.point, self->states + lane * self->all, self->all * sizeof(double));
        bool finite = !self->lost[lane] && linearise_at(arena, field, &local);
        for (int i = 0; finite && i < self->n; i++)
            fastest = fmax(fastest, hypot(local.real[i], local.imaginary[i]));
    }
    double longest =
        model_is_fitted(fitted->model) ? STEPS_PER_LEG * fitted->member->facts->step : 1;
    self->batch.longest_step = fastest > 0 && !system_uses_time(&fitted->model->system)
                                  ? STEP_SIZE / fastest
                                  : fmin(STEP_SIZE / fastest, longest / STEPS_PER_LEG);
    if (model_is_fitted(fitted->model))
        self->batch.longest_step = fmin(self->batch.longest_step, longest);
    self->series.time[2] = STEPS_PER_LEG * self->batch.longest_step;
}

/* The median over the runs, which may have found different attractors. */
static void summarise(const Runs *self) {
    for (int d = 0; d < self->n; d++) {
        double rates[LANES];
        size_t count = 0;
        for (int lane = 0; lane < LANES; lane++)
            if (!self->lost[lane])
                rates[count++] = self->logs[lane * self->n + d] / self->dynamics->duration;
        self->dynamics->exponents[d] = quantile(rates, count, 0.5);
    }
}

bool find_exponents(Job *job, const Field *field, Dynamics *dynamics) {
    Model model = *field->model;
    Runs self;
    Bounds reach[MAX_STATES];
    model.architecture.solver = SOLVER_RK4;
    if (!runs_init(&self, job, &model, dynamics)) return false;
    memcpy(reach, dynamics->box, sizeof reach);
    int legs = (int)clamp(MOST_WORK / STEPS_PER_LEG / (self.batch.step.rows + model.field_size) /
                              (self.all + 1),
                          FEWEST_LEGS, MOST_LEGS);
    for (int round = 0; round <= SETTLING_ROUNDS; round++) {
        choose_step(&self, &job->arena, field);
        fill(self.logs, (size_t)LANES * self.n, 0);
        for (int leg = 0; leg < (round < SETTLING_ROUNDS ? legs / SETTLING_SHARE : legs); leg++) {
            run_leg(&self, field->theta, reach);
            if (!monitor_check(job->monitor, job->err)) return false;
        }
    }
    dynamics->duration = legs * self.series.time[2];
    summarise(&self);
    if (!model_is_fitted(&model) && !isnan(dynamics->exponents[0]))
        memcpy(dynamics->box, reach, sizeof reach);
    return true;
}
