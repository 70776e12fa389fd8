/* Rewrites a system's expressions as plain ones, in another graph and at any point. */
#pragma once

#include "graph/traversal.h"
#include "system/system.h"

/* The jump within a switch: `op` of `argument`. */
typedef struct {
    Op op;
    int argument;
} Guard;

typedef struct {
    const System *system;
    Graph *graph;
    int params_at; /* in theta */

    /* After changing any of these, call expansion_restart. */
    int *point;         /* [point | dose cells]; at first, the variables with those numbers */
    const int *params;  /* a value for each, or NO_NODE; or nullptr: they come from theta */
    const int *delayed; /* a value for each delay; or nullptr: they are of no length */
    const int *modes;   /* a value that each switch is held at; or nullptr: they jump freely */

    Guard *guards; /* of the switches that have been expanded */
    Traversal traversal;
    int *plain; /* per written node */
} Expansion;

/* Failure shows in the graph's arena. */
Expansion expansion_new(Graph *graph, const System *system, int params_at);
int expand(Expansion *expansion, int node);
/* Of a param, from its entry of theta and its random effect. */
int expand_param(Expansion *expansion, int index);

/* Replaces the point's states by their starts: each line sees those that the lines of earlier
 * states have set. With a node for `applies`, they change only where that is 1. */
void expand_starts(Expansion *expansion, int applies);

int graph_within(Graph *graph, int node, Bounds bounds);

static inline void expansion_restart(Expansion *expansion) {
    traversal_restart(&expansion->traversal);
}

/* A param's value where its entry of theta is `free`. The graph's form gives the same. */
double param_value(const Param *param, double free);
/* Its inverse, and its derivative. */
double param_free(const Param *param, double value);
double param_slope(const Param *param, double free);
