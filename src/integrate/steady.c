/* A state of rest, by pseudo-transient continuation: implicit Euler steps y += (1/h - J)^-1 f that
 * lengthen until they are Newton's. They follow the system to where it settles, and keep whatever
 * it conserves. The sensitivities take the same steps. */
#include "integrate/shifted.h"
#include "integrate/timeline.h"

/* A step may move a state by this share of its size; lengths are in the fastest time constant. */
constexpr double LARGEST_MOVE = 0.5;
constexpr double FIRST_LENGTH = 0.5;
constexpr double LAST_LENGTH = 1e13;
constexpr double AT_REST = 1e-12;
constexpr int MOST_STEPS = 500;
/* A path is judged by how far it moves while its age grows tenfold, from so many of the fastest
 * time constant on. It rests if rounding explains that, which drifts by this share in each of them;
 * or if it is within so many tolerances twice running, and shrinks, as the drift of a slow mode
 * would not. */
constexpr double DRIFT = 1e-14;
constexpr double STILL = 100;
constexpr double LEAST_AGE = 1e6;

/* Returns the move over the states' sizes; infinite if there is none. */
static double propose(Rollout *self, double *length, double fastest) {
    Stepper *stepper = &self->stepper;
    Flow *flow = &self->flow;
    ShiftedJacobian *jacobian = flow->regime->jacobian;
    double move = 0;
    *length = fmin(*length, LAST_LENGTH / fastest);
    if (!shifted_factor(jacobian, 1 / *length)) return INFINITY;
    flow_rates(flow, stepper->time, stepper->y, stepper->error, stepper->directions);
    shifted_solve(jacobian, stepper->error, stepper->directions);
    for (int i = 0; i < flow->n; i++)
        move = isfinite(stepper->error[i])
                   ? fmax(move, fabs(stepper->error[i]) / stepper->scales[i])
                   : INFINITY;
    return move;
}

/* The Jacobian's spectral radius; 0 if memory ran out. */
static double linearise(Rollout *self) {
    Stepper *stepper = &self->stepper;
    Flow *flow = &self->flow;
    Regime *regime = flow->regime;
    if (!flow_jacobian(flow, stepper->time, stepper->y, stepper->error)) return 0;
    for (int i = 0; i < flow->n; i++)
        stepper->scales[i] =
            fmax(fabs(stepper->y[i]), stepper->assumed[i] > 0 ? stepper->assumed[i] : 1);
    double radius = shifted_spectral_radius(regime->jacobian, stepper->scales);
    return radius > 0 && isfinite(radius) ? radius : 1;
}

[[nodiscard]] static bool relax(Rollout *self, double first_length, double largest_move) {
    Stepper *stepper = &self->stepper;
    double fastest = linearise(self), length = first_length / fastest;
    for (int step = 0, rests = 0; step < MOST_STEPS && fastest > 0; step++) {
        double move = propose(self, &length, fastest);
        if (!(move <= largest_move)) {
            length /= 4;
            continue;
        }
        combine(stepper, stepper->y, stepper->y, &(double){1}, &stepper->error, 1, stepper->size);
        if (!switches_begin(self)) return false;
        /* Rounding drifts along what is conserved, in proportion to the length. */
        rests = move < AT_REST + 1e-15 * length * fastest && length * fastest > 1e6 ? rests + 1 : 0;
        if (rests == 3) return true;
        fastest = linearise(self);
        length *= move < largest_move / 4 ? 4 : 1;
    }
    return false;
}

/* A rest that is unstable, as of a plant under feedback, is never settled into: Newton finds it. */
bool find_steady_state(Rollout *self) {
    Stepper *stepper = &self->stepper;
    size_t bytes = stepper->size * sizeof(double);
    memcpy(stepper->initial, stepper->y, bytes);
    *self->flow.settling = 1;
    bool found = relax(self, FIRST_LENGTH, LARGEST_MOVE);
    if (!found) {
        memcpy(stepper->y, stepper->initial, bytes);
        found = switches_begin(self) && relax(self, 1e7, 1e100);
    }
    *self->flow.settling = 0;
    stepper_begin(stepper, stepper->directions);
    return found ? switches_begin(self) : halt(self, ROLLOUT_NEVER_RESTS);
}

/* Unlike continuation, the path itself meets its events, and ends in the basin that it began in. */
[[nodiscard]] static bool follow_to_rest(Rollout *self, double *moved) {
    Stepper *stepper = &self->stepper;
    double from = stepper->time, fastest = linearise(self), age = LEAST_AGE / 100 / fastest,
           earlier = INFINITY;
    while (fastest > 0 && age * fastest < LAST_LENGTH) {
        memcpy(moved, stepper->y, stepper->size * sizeof *moved);
        if (!coast(self, from + (age *= 10))) return false;
        combine(stepper, moved, moved, &(double){-1}, &stepper->y, 1, stepper->size);
        double rounding = DRIFT * age * fastest, still = STILL * stepper->tolerance + rounding,
               move = state_error(stepper, moved, stepper->y, 1);
        if (age * fastest > LEAST_AGE / 2 &&
            (move <= rounding || (earlier <= still && move < earlier / 2)) &&
            (!stepper->directions || tangent_error(stepper, moved, stepper->y, still) <= 1))
            return true;
        earlier = move;
        if (stepper->implicit && stepper->radau.spectral_radius > 0)
            fastest = stepper->radau.spectral_radius;
    }
    return halt(self, ROLLOUT_NEVER_RESTS);
}

static void write_key(const Rollout *self, double *key) {
    const Flow *flow = &self->flow;
    const Stepper *stepper = &self->stepper;
    size_t thetas = (size_t)flow->model->theta_size + flow->model->system.effect_count;
    *key++ = flow->epoch + stepper->time;
    *key++ = stepper->tolerance;
    *key++ = stepper->directions;
    for (size_t i = 0; i < thetas; i++)
        *key++ = flow->evaluator.theta[i];
    for (int i = 0; i < flow->model->system.input_count; i++)
        *key++ = flow->drives[i] ? flow->inputs[i] : 0;
    memcpy(key, stepper->y, stepper->size * sizeof *key);
}

bool come_to_rest(Rollout *self) {
    Stepper *stepper = &self->stepper;
    size_t size = rest_key_size(self, stepper->size), bytes = stepper->size * sizeof(double);
    double time = stepper->time, *known = self->rest + size, *key = known + size;
    bool fresh = time == self->origin && !self->delivery_count;
    double sizes[stepper->n];
    memcpy(sizes, stepper->largest, sizeof sizes);
    write_key(self, key);
    if (fresh && !memcmp(key, self->rest, size * sizeof *key)) {
        memcpy(stepper->y, known, bytes);
    } else {
        fill(self->rest, size, 0);
        bool found = follow_to_rest(self, known);
        stepper->time = time;
        if (self->status == ROLLOUT_STALLS || self->status == ROLLOUT_BLOWS_UP)
            self->status = ROLLOUT_NEVER_RESTS;
        if (!found) return false;
        if (fresh) memcpy(self->rest, key, size * sizeof *key);
        memcpy(known, stepper->y, bytes);
    }
    stepper_begin(stepper, stepper->directions);
    /* A state that has come to rest at about 0 keeps the size that it had. */
    for (int i = 0; i < stepper->n; i++)
        stepper->largest[i] = fmax(stepper->largest[i], sizes[i]);
    flow_slide(&self->flow, self->flow.plain->leaders);
    return switches_begin(self);
}
