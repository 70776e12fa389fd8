/* A system as the smooth functions that hold between its discontinuities: each switch is held in
 * a mode, and each input is a polynomial.
 *
 * A vector y is [x | S]: the n states, and then their (n, directions) sensitivities. */
#pragma once

#include "backend/mapping.h"
#include "integrate/delays.h"
#include "model/model.h"

/* Its mode should be `op` of its guard. A bound is a switch too: its mode is 1 while the state
 * moves, and its guard is then the room that is left, and otherwise the rate that would lift it. */
typedef struct {
    Op op;
    int state; /* of a bound, or NONE */
    double bound;
    bool corner;    /* nothing jumps, or reads its mode: steps only stop there */
    bool on_states; /* its guard reads them */
} Switch;

/* Where the rates on both sides of a switch point at it, the state slides along it, by the blend
 * of the two that keeps its guard still (Filippov). Each set of slides has functions of its own. */
typedef struct Regime {
    int *leaders; /* per switch: the one that it slides with, or NONE */
    bool slides;
    Mapping rates, outputs;
    Mapping guards; /* and, if it slides, then each leader's share of its other side */
    struct ShiftedJacobian *jacobian;
    struct StageFactors *factors;
    struct Regime *next;
} Regime;

typedef struct {
    Evaluator evaluator;
    const Model *model;
    int n;
    Switch *switches;
    int switch_count;
    Regime *plain, *regime;
    Mapping starts, conditions, rests, reports, lags;
    Mapping *resets;    /* per event */
    Mapping *doses;     /* per dose: [amount | lag | duration] */
    bool *dose_reads;   /* (doses, dose columns): whether its amount does */
    bool *drives;       /* (inputs): whether the path depends on it, and not only the outputs */
    bool *steers;       /* (theta): the same for a param's entry */
    bool starts_itself; /* the starts read no latent state */
    bool forced;        /* the rates read t itself, beyond any switch */

    /* The point is [x | t | inputs | inflows | delayed] and then these, which have no derivatives.
     */
    double *time, *inputs, *inflows, *delayed;
    double *instant; /* (delays): 1 where the present value stands for the delayed one */
    double *input_slopes, *cells, *modes, *other_modes;
    double
        *settling; /* 1 while a steady start is sought, which holds the states that have starts */

    double epoch, knot; /* t is epoch + time, and the cubics begin at the time `knot` */
    Cubic *cubics;
    bool curved;
    Delays delays;
    bool remembers;         /* whether those have begun */
    double *other_tangents; /* (t, inputs, inflows and delayed; directions) */
    bool others_move;       /* whether any of those may not be 0 */
} Flow;

/* If the system states any noise, the arguments of each output's law follow the outputs. */
static inline int noise_output(int outputs, int output) {
    return outputs + NOISE_ARGUMENTS * output;
}

/* Random effects follow the model's own entries of theta. Failure shows in the arena. */
void flow_init(Flow *flow, Arena *arena, const Model *model);
void flow_set_directions(Flow *flow, Directions directions);

/* The rates' Jacobian at x, ready to be shifted and factored. nullptr if memory ran out. */
struct ShiftedJacobian *flow_jacobian(Flow *flow, double time, const double *x, double *rates);

/* Takes up the regime with these slides. */
void flow_slide(Flow *flow, const int *leaders);

static inline void flow_place(Flow *flow, double time, const double *x) {
    for (int i = 0; i < flow->n; i++)
        flow->evaluator.point[i] =
            ((const volatile double *)x)[i]; /* as narrowly as it was stored */
    *flow->time = flow->epoch + time;
    if (flow->remembers)
        delays_evaluate(&flow->delays, time, flow->delayed,
                        flow->other_tangents +
                            (flow->delayed - flow->time) * flow->delays.directions);
    for (int i = 0; flow->curved && i < flow->model->system.input_count; i++) {
        flow->inputs[i] = cubic_value(flow->cubics[i], time - flow->knot);
        flow->input_slopes[i] = cubic_slope(flow->cubics[i], time - flow->knot);
    }
}

/* Those that tangents need. */
static inline unsigned flow_derivatives(const Flow *flow) {
    return BY_STATES | (flow->others_move ? BY_OTHERS : 0) |
           (flow->evaluator.directions.columns ? BY_THETA : 0);
}

/* out = [values | their tangents] at y; with no `directions`, both stop after the values. */
static inline void flow_apply(Flow *flow, Mapping *mapping, double time, const double *y,
                              double *out, int directions) {
    flow_place(flow, time, y);
    if (!directions) {
        mapping_values(mapping, out);
        return;
    }
    mapping_differentiate(mapping, out, flow_derivatives(flow));
    mapping_tangents(mapping, y + flow->n, flow->others_move ? flow->other_tangents : nullptr,
                     out + mapping->count);
}

static inline void flow_rates(Flow *flow, double time, const double *y, double *rates,
                              int directions) {
    flow_apply(flow, &flow->regime->rates, time, y, rates, directions);
}

/* ---- At four points at once. `states` has room for one more. ---- */

/* Otherwise it takes them in turn: networks run across their own units, and curved inputs are not
 * held. */
static inline bool flow_takes_quads(const Flow *flow) {
    return !flow->model->params_at && !flow->curved && !flow->delays.count;
}

/* False if memory ran out. */ [[nodiscard]] bool flow_rates_at(Flow *flow, const double *times,
                                                                Quad *states, Quad *rates);
/* The tangents' rates are J S + G. `jacobian` has the entries of flow_jacobian's pattern, and
 * `forcing` is G for each point: (QUAD, n, directions). */
[[nodiscard]] bool flow_slopes_at(Flow *flow, const double *times, Quad *states, Quad *jacobian,
                                  double *forcing);
