/* A plain graph's derivatives, as more of its nodes. Every backend takes them from here. */
#pragma once

#include "graph/traversal.h"

/* Of an operator by one of its operands. Where a root's slope is infinite, at zero, it counts as
 * zero; so does that of a jump. */
int graph_slope(Graph *graph, int y, int operand);

/* `source` is a variable, an entry of theta, or a network's output, which stands for its weights.
 */
typedef struct {
    int source, slope;
} Partial;

/* Row r holds the partials of root r that are not always zero: [first[r], first[r + 1]). */
typedef struct {
    Partial *at;
    int *first, count;
} SparseJacobian;

/* By the variables before `variables`, and by theta and the weights if `by_theta`. Failure shows in
 * the graph's arena. */
SparseJacobian graph_jacobian(Graph *graph, const int *roots, int count, int variables,
                              bool by_theta);

/* How fast `node` changes while variable i moves at `velocities[i]`, for i < `variables`. */
int graph_velocity(Graph *graph, int node, const int *velocities, int variables);
