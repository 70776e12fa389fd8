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

/* Returns the move over the states' sizes; infinite if there is none. */
static double propose(Rollout *self, double *length, double fastest) {
    Stepper *stepper = &self->stepper;
    Flow *flow = &self->flow;
    ShiftedJacobian *jacobian = flow->regime->jacobian;
    double move = 0;
    *length = fmin(*length, LAST_LENGTH / fastest);
    if (!shifted_factor(jacobian, 1 / *length, 0)) return INFINITY;
    flow_rates(flow, stepper->time, stepper->y, stepper->error, stepper->directions);
    shifted_solve(jacobian, stepper->error, nullptr, 0);
    if (stepper->directions) shifted_solve(jacobian, stepper->error, nullptr, stepper->directions);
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
