/* Doses: each is queued at its row, as a bolus or as the two ends of an infusion. */
#include "integrate/timeline.h"

enum : int { AMOUNT, LAG, DURATION, PARTS };

bool row_has_dose(const Series *series, size_t row) {
    for (int i = 0; i < series->doses; i++)
        if (doses_at(series, row)[i] != 0) return true;
    return false;
}

void doses_reserve(Rollout *self, size_t count) {
    Arena *arena = self->flow.evaluator.graph.arena;
    self->deliveries = arena_reserve(arena, self->deliveries, count, sizeof(Delivery));
    self->delivery_tangents = arena_reserve(
        arena, self->delivery_tangents, count * 2 * self->stepper.directions + 1, sizeof(double));
}

/* Returns its tangents: of the time and then of the amount. nullptr if memory ran out. */
static double *enqueue(Rollout *self, Delivery delivery) {
    size_t at = (size_t)self->delivery_count;
    doses_reserve(self, at + 1);
    if (self->flow.evaluator.graph.arena->failed) return nullptr;
    self->deliveries[self->delivery_count++] = delivery;
    return self->delivery_tangents + at * 2 * self->stepper.directions;
}

/* A lag below 0 counts as 0, and a dose with no positive and finite duration is a bolus. */
static void schedule(Rollout *self, int dose) {
    int width = self->stepper.directions;
    const double *value = self->work, *tangent = value + PARTS;
    flow_apply(&self->flow, self->flow.doses + dose, self->stepper.time, self->stepper.y,
               self->work, width);
    double time = self->stepper.time + fmax(value[LAG], 0);
    bool infused = isfinite(value[DURATION]) && time + value[DURATION] > time;
    double duration = infused ? value[DURATION] : 1, rate = value[AMOUNT] / duration;
    for (int ends = 0; ends <= infused; ends++) {
        double sign = ends ? -1 : 1,
               *out = enqueue(self, (Delivery){time + ends * duration, sign * rate, dose,
                                               infused * (int)sign});
        for (int p = 0; out && p < width; p++) {
            double longer = infused ? tangent[DURATION * width + p] : 0;
            out[p] = (value[LAG] >= 0 ? tangent[LAG * width + p] : 0) + ends * longer;
            out[width + p] = sign * (tangent[AMOUNT * width + p] - rate * longer) / duration;
        }
    }
}

void doses_schedule(Rollout *self) {
    const Series *series = self->series;
    const System *system = &self->flow.model->system;
    if (!row_has_dose(series, self->row)) return;
    memcpy(self->flow.cells, doses_at(series, self->row), (size_t)series->doses * sizeof(double));
    for (int d = 0; d < system->dose_count; d++) {
        bool given = false;
        for (int i = 0; i < series->doses; i++)
            given |= self->flow.dose_reads[d * series->doses + i] && self->flow.cells[i] != 0;
        if (given) schedule(self, d);
    }
}

static int earliest(const Rollout *self) {
    int first = 0;
    for (int i = 1; i < self->delivery_count; i++)
        if (self->deliveries[i].time < self->deliveries[first].time) first = i;
    return first;
}

double doses_next(const Rollout *self) {
    return self->delivery_count ? self->deliveries[earliest(self)].time : INFINITY;
}

bool doses_deliver(Rollout *self) {
    Flow *flow = &self->flow;
    int at = earliest(self), last = --self->delivery_count;
    size_t width = (size_t)self->stepper.directions;
    Delivery delivery = self->deliveries[at];
    int state = flow->model->system.doses[delivery.dose].state;
    double *tangents = self->delivery_tangents + 2 * width * at;
    double *value = delivery.infusions ? flow->inflows + delivery.dose : self->stepper.y + state;
    double *tangent = delivery.infusions ? flow->other_tangents + (value - flow->time) * width
                                         : self->stepper.y + flow->n + state * width;
    memcpy(self->delay, tangents, width * sizeof *tangents);
    jump_begin(self, self->delay);
    self->infusions[delivery.dose] += delivery.infusions;
    bool stopped =
        delivery.infusions && !self->infusions[delivery.dose]; /* exactly, whatever the rounding */
    *value = stopped ? 0 : *value + delivery.amount;
    for (size_t p = 0; p < width; p++)
        tangent[p] = stopped ? 0 : tangent[p] + tangents[width + p];
    self->deliveries[at] = self->deliveries[last];
    memmove(tangents, self->delivery_tangents + 2 * width * last, 2 * width * sizeof *tangents);
    return jump_end(self, self->delay);
}
