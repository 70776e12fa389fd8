/* A model without its delays, for tools that need the rates at one point.
 *
 * Padé's approximant of degree (n - 1, n) to a delay of v has n states: the coefficients m of v
 * over the last lag in Legendre's polynomials. The delayed value is their sum, and at rest m = (v,
 * 0, ...).
 *
 *     lag m[i]' = (2i + 1) ((-1)^i (v - sum over k <= i of (-1)^k m[k]) - sum over k > i of m[k])
 */
#pragma once

#include "model/model.h"

constexpr int MOST_PADE_STATES = 40;
/* In place of an order: the delayed value becomes an input, after the others. */
constexpr int DELAY_AS_INPUT = -1;

typedef struct {
    int of_inputs, of_states;
} PadeOrders;

/* A delayed state feeds back, so its errors add up. */
constexpr PadeOrders USUAL_PADE = {4, 12};

/* For an option that is 0 when it is not given. */
static inline PadeOrders pade_orders(int given, PadeOrders otherwise) {
    return given ? (PadeOrders){given, given} : otherwise;
}

/* The state or the input that is delayed. */
static inline const Node *delay_source(const System *system, int delay) {
    return system_node(system, node_at(&system->graph, system->delays[delay])->a);
}

/* Replaces each member that has delays. Those that shared a model still do. */
[[nodiscard]] bool replace_delays(Arena *arena, Fitted *members, int count, PadeOrders orders,
                                  Error *err);

/* A point of the system as one of that without delays, in which each delayed value has always
 * held. nullptr if memory ran out. */
double *point_without_delays(Arena *arena, const System *system, PadeOrders orders,
                             const double *point);

/* Each delay's lag in a member, with no random effect. nullptr if memory ran out. */
double *member_lags(Arena *arena, const Fitted *fitted);
