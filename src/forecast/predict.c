#include "forecast/predict.h"

#include "base/linear.h"
#include "solve/start.h"
#include "train/refine.h"

#include <string.h>

/* The prior on a start, in spreads of the training states. A measured state's is all but flat. */
constexpr double HIDDEN_LOOSENESS = 1.5;
constexpr double MEASURED_LOOSENESS = 10;
/* Weighing noise-free columns by this share of their range keeps the equations well conditioned. */
constexpr double LEAST_NOISE = 1e-7;

constexpr int LANES = ROW_BYTES / sizeof(double);

typedef struct {
    const Model *model;
    const Member *member;
    Trajectory *trajectory;
    StartPrior prior;
    int n;
    /* For the trials in hand: */
    Span windows[LANES];
    double *starts, *centres, *guesses, *factors;
} Predictor;

bool trials_add(Arena *arena, Trials *trials, Span span, size_t seen) {
    Trial trial = {span, seen, trials->rows};
    trials->rows += span_rows(span);
    return PUSH(arena, trials->at, trials->count, trial);
}

double start_looseness(const State *state) {
    return state->kind == STATE_PER_RUN ? 1
           : state->output == NONE      ? HIDDEN_LOOSENESS
                                        : MEASURED_LOOSENESS;
}

double start_noise(const Model *model, const Member *member, int output) {
    Bounds range = model->roles.output_ranges[output];
    double size =
        range.high > range.low ? range.high - range.low : model->scaling.outputs[output].scale;
    return fmax(member->noise[output], LEAST_NOISE * size);
}

[[nodiscard]] static bool predictor_init(Predictor *self, Arena *arena, const Model *model,
                                         const Member *member, const Series *series, Error *err) {
    int n = model->equations.state_count;
    *self = (Predictor){.model = model,
                        .member = member,
                        .trajectory = trajectory_new(arena, model, series, model->kernels.f64, 0),
                        .prior = start_prior(model, member, HIDDEN_LOOSENESS),
                        .n = n,
                        .starts = NEW(arena, double, (LANES * n)),
                        .centres = NEW(arena, double, (LANES * n)),
                        .guesses = NEW(arena, double, (LANES * n)),
                        .factors = NEW(arena, double, (LANES * n * n))};
    if (!arena_ok(arena, err)) return false;
    Walk *walk = &self->trajectory->walk;
    walk->longest_step = member->facts->step;
    walk->usual = member->centre;
    for (int j = 0; j < series->outputs; j++)
        walk->weights[j] = 1 / start_noise(model, member, j);
    for (int i = 0; i < n; i++)
        self->prior.precision[i] =
            1 / square(member->spread[i] * start_looseness(model->equations.states + i));
    return true;
}

static bool is_seen(const Series *series, Span window, int output) {
    for (size_t row = window.begin; output != NONE && row < window.end; row++)
        if (!isnan(measured_at(series, row)[output])) return true;
    return false;
}

/* A state that the window measures is drawn toward that measurement, not the training mean. A run
 * that the model was trained on starts from its own params. */
static void set_centres(Predictor *self, const Series *series, int lane) {
    const Model *model = self->model;
    Span window = self->windows[lane];
    const char *label = series->runs[window.run].label;
    int known = label && *label
                    ? names_look_up(model->findings.runs, model->findings.run_index, label)
                    : -1;
    for (int i = 0; i < self->n; i++) {
        const State *state = model->equations.states + i;
        double *centre = self->centres + lane * self->n + i,
               *start = self->starts + lane * self->n + i;
        *centre = is_seen(series, window, state->output) ? *start : self->prior.centre[i];
        if (state->kind == STATE_PER_RUN && known >= 0)
            *centre = *start = model->findings.run_states[known * self->n + i];
    }
}

[[nodiscard]] static bool estimate_starts(Predictor *self, const Series *series,
                                          const Trial *trials, int count, Error *err) {
    const Model *model = self->model;
    size_t bytes = (size_t)self->n * sizeof(double);
    for (int t = 0; t < count; t++)
        self->windows[t] = (Span){trials[t].span.run, trials[t].span.begin, trials[t].seen};
    trajectory_set_windows(self->trajectory, (Spans){self->windows, (size_t)count});
    guess_starts(self->trajectory, self->member->theta, self->starts);
    for (int t = 0; t < count; t++)
        set_centres(self, series, t);
    memcpy(self->guesses, self->starts, count * bytes);
    Refinement refinement = {.theta = self->member->theta,
                             .prior = &self->prior,
                             .centres = self->centres,
                             .variance = self->member->facts->start_variance,
                             .from_afar = true,
                             .factors = self->factors};
    if (!refine_starts(self->trajectory, &refinement, self->starts, err)) return false;
    for (int t = 0; t < count; t++)
        if (!model->starting.refine &&
            span_rows(self->windows[t]) >= (size_t)model->starting.warmup)
            memcpy(self->starts + t * self->n, self->guesses + t * self->n, bytes);
    return true;
}

/* Walks one lane for each trial named. With `nudged`, adds the squared distance from the values to
 * the start variance; otherwise writes the values. */
static void run_freely(Predictor *self, const Trial *const *trials, int lanes, const double *starts,
                       bool nudged, Prediction prediction) {
    Walk *walk = &self->trajectory->walk;
    size_t outputs = (size_t)walk->series->outputs;
    Span spans[LANES];
    for (int lane = 0; lane < lanes; lane++)
        spans[lane] = trials[lane]->span;
    walk->follow = nullptr;
    walk_begin(walk, self->member->theta, spans, lanes, starts);
    do {
        for (int lane = 0; lane < lanes; lane++) {
            size_t row = trials[lane]->out + walk->row;
            if (walk->row >= span_rows(spans[lane])) continue;
            for (size_t j = 0, at = row * outputs; j < outputs; j++, at++) {
                double value = lane_value(walk_outputs(walk) + j, lane);
                if (nudged)
                    prediction.start_variance[at] += square(value - prediction.values[at]);
                else
                    prediction.values[at] = value;
            }
            for (int i = 0; prediction.states && !nudged && i < self->n; i++)
                prediction.states[row * self->n + i] = lane_value(walk->state + i, lane);
        }
    } while (walk_next(walk));
}

/* A start with precision L L' is nudged along each column of L'^-1, one to a lane. */
static void add_start_variance(Predictor *self, const Trial *trials, int count,
                               Prediction prediction) {
    const Trial *owners[LANES];
    double *nudged = self->guesses;
    int n = self->n, lanes = 0;
    for (int at = 0; at < count * n; at++) {
        int t = at / n;
        double *start = nudged + lanes * n;
        fill(start, (size_t)n, 0);
        start[at % n] = 1;
        solve_upper(self->factors + t * n * n, n, start, 1);
        for (int i = 0; i < n; i++) {
            double centre = self->starts[t * n + i];
            start[i] = within_bounds(self->prior.bounds[i], centre, centre + start[i]);
        }
        owners[lanes++] = trials + t;
        if (lanes < LANES && at + 1 < count * n) continue;
        run_freely(self, owners, lanes, nudged, true, prediction);
        lanes = 0;
    }
}

bool predict(const Model *model, const Member *member, const Series *series, Trials trials,
             Prediction prediction, Error *err) {
    Arena arena = {};
    Predictor self;
    bool ok = predictor_init(&self, &arena, model, member, series, err);
    if (ok) self.trajectory->walk.monitor = prediction.monitor;
    for (size_t first = 0; ok && first < trials.count; first += LANES) {
        int count = (int)min_size(LANES, trials.count - first);
        const Trial *owners[LANES];
        for (int t = 0; t < count; t++)
            owners[t] = trials.at + first + t;
        if (!(ok = estimate_starts(&self, series, trials.at + first, count, err))) break;
        if (prediction.starts)
            memcpy(prediction.starts + first * self.n, self.starts,
                   sizeof(double) * count * self.n);
        run_freely(&self, owners, count, self.starts, false, prediction);
        if (prediction.start_variance)
            add_start_variance(&self, trials.at + first, count, prediction);
        ok = monitor_check(prediction.monitor, err);
    }
    arena_free(&arena);
    return ok;
}
