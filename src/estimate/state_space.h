/* A linear model in standardised units, from which a richer model's training sets out.
 *
 *     [z' ; y] = matrix [z ; u ; 1]
 *
 * The inputs u and the outputs y are standardised by the model's scaling, and the first states are
 * the outputs wherever those are states. */
#pragma once

#include "base/random.h"
#include "model/model.h"

typedef struct {
    int states, width;
    double *matrix; /* (states + outputs, width) */
} StateSpace;

/* Of zeros, with the model's shape. Failure shows in the arena. */
StateSpace state_space_new(Arena *arena, const Model *model);

/* Whether one net, with a direct path from all states and inputs, gives every rate. */
bool takes_a_state_space(const Model *model);

/* Fills the linear model with a member's linearisation about its usual state. The states that the
 * linear model has beyond the member's get a decay near `rate`, and a random drive that nothing
 * reads. */
[[nodiscard]] bool state_space_from_member(StateSpace *linear, const Model *model,
                                           const Member *member, double rate, Random *random,
                                           Error *err);

/* The net's output that a node is, or adds to a number; or NONE. */
int net_output_in(const System *system, int index);

/* Sets the net's direct path. */
void state_space_into_weights(const StateSpace *linear, const Model *model, double *theta);
