/* A flow at the four points of an implicit step. */
#include "integrate/flow.h"

static void place_lane(Flow *flow, const double *times, const Quad *states, int lane, double *x) {
    for (int i = 0; i < flow->n; i++)
        x[i] = states[i][lane];
    flow_place(flow, times[lane], x);
}

static const Routine *run_together(Flow *flow, const double *times, Quad *states, unsigned by) {
    states[flow->n] = flow->epoch + *(const Quad *)times;
    return mapping_at_quads(&flow->regime->rates, states, by);
}

WIDE static void gather(Quad *to, const Quad *from, const int *rows, int count) {
    for (int i = 0; i < count; i++)
        to[i] = from[rows[i]];
}

bool flow_rates_at(Flow *flow, const double *times, Quad *states, Quad *rates) {
    if (flow_takes_quads(flow)) {
        const Routine *routine = run_together(flow, times, states, 0);
        if (routine) gather(rates, routine->quads, routine->rows, flow->n);
        return routine;
    }
    double values[flow->n];
    for (int lane = 0; lane < QUAD; lane++) {
        place_lane(flow, times, states, lane, values);
        mapping_values(&flow->regime->rates, values);
        for (int i = 0; i < flow->n; i++)
            rates[i][lane] = values[i];
    }
    return true;
}

[[nodiscard]] static bool slopes_point_by_point(Flow *flow, const double *times, const Quad *states,
                                                Quad *jacobian, double *forcing) {
    Mapping *rates = &flow->regime->rates;
    double values[flow->n];
    for (int lane = 0; lane < QUAD;
         lane++, forcing += (size_t)flow->n * flow->evaluator.directions.count) {
        place_lane(flow, times, states, lane, values);
        mapping_differentiate(rates, values, flow_derivatives(flow));
        SparseRows own = mapping_jacobian(rates);
        if (!own.rows) return false;
        for (int e = 0; e < own.first[own.rows]; e++)
            jacobian[e][lane] = own.values[own.slots[e]];
        mapping_tangents(rates, nullptr, flow->others_move ? flow->other_tangents : nullptr,
                         forcing);
    }
    return true;
}

bool flow_slopes_at(Flow *flow, const double *times, Quad *states, Quad *jacobian,
                    double *forcing) {
    if (!flow_takes_quads(flow) || flow->others_move)
        return slopes_point_by_point(flow, times, states, jacobian, forcing);
    const Routine *routine = run_together(flow, times, states, flow_derivatives(flow));
    size_t width = (size_t)flow->evaluator.directions.count, size = flow->n * width;
    if (!routine) return false;
    gather(jacobian, routine->quads, routine->by_state.slots, routine->by_state.count);
    memset(forcing, 0, QUAD * size * sizeof *forcing);
    const Partials *theta = &routine->by_theta;
    for (int r = 0; r < flow->n; r++)
        for (int e = theta->first[r]; e < theta->first[r + 1]; e++) {
            int column = flow->evaluator.directions.columns[theta->columns[e]];
            for (int lane = 0; column >= 0 && lane < QUAD; lane++)
                forcing[lane * size + r * width + column] += routine->quads[theta->slots[e]][lane];
        }
    return true;
}
