#include "integrate/filter.h"

#include "integrate/timeline.h"

constexpr double COVARIANCE_TOLERANCE = 1e-4;
/* In spreads, for a correction's derivatives. */
constexpr double DIFFERENCE = 1e-7;

Filter *filter_new(Arena *arena, const Model *model, const Series *series, const double *noise,
                   bool quantities, Following following, Error *err) {
    Filter *self = NEW(arena, Filter, 1);
    Widened widened;
    if (!arena_ok(arena, err) ||
        !system_widen(arena, &model->system, model->params_at, noise, quantities, &widened, err))
        return nullptr;
    int params = following == FOLLOW_PARAMS ? model->system.param_count : 0,
        states = following == FOLLOW_STATES ? widened.n : 0;
    int *latents = NEW(arena, int, states);
    *self = (Filter){model,
                     *model,
                     nullptr,
                     widened.n,
                     widened.quantities,
                     following,
                     COVARIANCE_TOLERANCE,
                     NEW(arena, double, widened.system.state_count),
                     NEW(arena, double, (2 * params))};
    self->wide.system = widened.system;
    for (int i = 0; latents && i < states; i++)
        latents[i] = i;
    if (!arena_ok(arena, err)) return nullptr;
    self->rollout = params ? rollout_by_params(arena, &self->wide, series)
                           : rollout_new(arena, &self->wide, series, 0, latents, states);
    return arena_ok(arena, err) ? self : nullptr;
}

/* A covariance need not be as exact as a state, and is judged by its two variances. */
static void scale_covariance(Filter *self) {
    Stepper *stepper = &self->rollout->stepper;
    double *y = stepper->y,
           slack = fmax(self->covariance_tolerance / stepper->tolerance, 1) / SMALLEST_SHARE;
    for (int i = 0; i < self->n; i++) {
        double *variance = y + covariance_at(self->n, i, i);
        if (*variance < 0) *variance = 0;
        for (int k = 0; k <= i; k++) {
            int at = covariance_at(self->n, i, k);
            double size = sqrt(*variance * y[covariance_at(self->n, k, k)]);
            stepper->largest[at] = 0;
            stepper->floors[at] = size > 0 ? slack * size : NAN;
        }
    }
}

bool filter_resume(Filter *self) {
    Rollout *rollout = self->rollout;
    const System *system = &self->model->system;
    for (int i = 0; i < system->state_count; i++)
        rollout->stepper.y[i] = clamp(rollout->stepper.y[i], system->states[i].bounds.low,
                                      system->states[i].bounds.high);
    scale_covariance(self);
    if (!jump_end(rollout, nullptr)) return false;
    rollout_observe(rollout);
    return true;
}

bool filter_begin(Filter *self, const double *theta, Span window, Belief belief, bool sensitive) {
    Rollout *rollout = self->rollout;
    Stepper *stepper = &rollout->stepper;
    const System *system = &self->model->system;
    bool first = window.begin == rollout->series->runs[window.run].begin;
    int latents = latent_count(system);
    for (int i = 0; i < latents; i++) {
        bool stated = first && i < system->state_count &&
                      (system->steady || system->states[i].start != NO_NODE);
        self->start[i] = belief.means[i];
        self->start[covariance_at(self->n, i, i)] = stated ? 0 : square(belief.spreads[i]);
        if (i < system->state_count)
            stepper->assumed[i] = fabs(belief.means[i]) + belief.spreads[i];
    }

    if (!rollout_begin(rollout, theta, window, rollout->series->time[window.begin], self->start,
                       sensitive))
        return false;
    for (int i = latents; i < self->n; i++) {
        int own = self->wide.system.output_count - self->n + i, at = covariance_at(self->n, i, i);
        stepper->y[at] = rollout->outputs[own];
        memcpy(stepper->y + stepper->n + at * stepper->directions, rollout_tangent(rollout, own),
               (size_t)stepper->directions * sizeof(double));
    }
    jump_begin(rollout, nullptr);
    return filter_resume(self);
}

bool filter_to_row(Filter *self, size_t row) {
    self->rollout->until = self->rollout->series->time[row];

    return rollout_to_row(self->rollout, row);
}

Innovation filter_innovation(const Filter *self, int output, double y, int censored) {
    const NoiseLaw *law = self->model->system.outputs[output].noise.law;
    const double *reading = filter_reading(self, output);
    return (Innovation){location_law(law),
                        law && is_logarithmic(law) ? log(y) : y,
                        {reading[READING_LOCATION], sqrt(reading[READING_VARIANCE]),
                         reading[READING_ARGUMENTS + 1]},
                        censored};
}

/* No cell tells more than a normal one would. */
Correction correction_of(Innovation cell) {
    NoiseSlopes slopes = cell.censored ? censored_slopes(cell.law, cell.y, cell.censored, cell.at)
                                       : cell.law->slopes(cell.y, cell.at);
    double excess = fmax(slopes.curvature[0] * square(cell.at[1]), 1);
    return (Correction){-slopes.slope[0] / excess, slopes.curvature[0] / excess};
}

/* Leaves the tangents of the step and then of the weight in `gains`. */
static void differentiate(Filter *self, int output, Innovation innovation, Correction correction) {
    int width = self->rollout->stepper.directions;
    double change = (innovation.censored ? 1e-3 : DIFFERENCE) * innovation.at[1];
    fill(self->gains, 2 * (size_t)width, 0);
    for (int part = 0; part < 2; part++) {
        Innovation moved = innovation;
        moved.y -= moved.at[0], moved.at[0] = 0;
        moved.at[part] += change;
        Correction other = correction_of(moved);
        const double *tangent = rollout_tangent(
            self->rollout, reading_at(self, output) + (part ? READING_VARIANCE : READING_LOCATION));
        double factor = 1 / (change * (part ? 2 * innovation.at[1] : 1));
        for (int d = 0; d < width; d++) {
            self->gains[d] += (other.step - correction.step) * factor * tangent[d];
            self->gains[width + d] += (other.weight - correction.weight) * factor * tangent[d];
        }
    }
}

static void correct_tangents(Filter *self, int output, Correction correction) {
    const Stepper *stepper = &self->rollout->stepper;
    int width = stepper->directions;
    const double *c = filter_reading(self, output) + READING_GAINS,
                 *dc = rollout_tangent(self->rollout, reading_at(self, output) + READING_GAINS);
    double *tangents = stepper->y + stepper->n;
    for (int i = 0; i < self->n; i++) {
        for (int d = 0; d < width; d++)
            tangents[i * width + d] += correction.step * dc[i * width + d] + c[i] * self->gains[d];
        for (int k = 0; k <= i; k++)
            for (int d = 0, at = covariance_at(self->n, i, k) * width; d < width; d++)
                tangents[at + d] -=
                    correction.weight * (dc[i * width + d] * c[k] + c[i] * dc[k * width + d]) +
                    c[i] * c[k] * self->gains[width + d];
    }
}

bool filter_correct(Filter *self, int output, Innovation innovation) {
    Rollout *rollout = self->rollout;
    Correction correction = correction_of(innovation);
    const double *c = filter_reading(self, output) + READING_GAINS;
    if (!isfinite(correction.step + correction.weight)) return halt(rollout, ROLLOUT_BLOWS_UP);
    jump_begin(rollout, nullptr);
    if (self->following == FOLLOW_PARAMS && rollout->stepper.directions) {
        differentiate(self, output, innovation, correction);
        correct_tangents(self, output, correction);
    }
    for (int i = 0; i < self->n; i++) {
        rollout->stepper.y[i] += correction.step * c[i];
        for (int k = 0; k <= i; k++)
            rollout->stepper.y[covariance_at(self->n, i, k)] -= correction.weight * c[i] * c[k];
    }
    return filter_resume(self);
}
