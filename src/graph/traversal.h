/* Visits the nodes that some roots reach, each once, after its operands, from left to right. */
#pragma once

#include "graph/graph.h"

typedef struct {
    const int *at;
    int count;
} Nodes;

/* Start from {.arena = ...}. */
typedef struct {
    Arena *arena;
    int *order, count;  /* all that were visited */
    int *rounds, round; /* per node: 1 + the last round that visited it */
    int *stack;
} Traversal;

/* The nodes that were not yet visited; they stay valid until the next call. None if memory ran out,
 * or for NO_NODE. */
Nodes traverse(Traversal *traversal, const Graph *graph, int root);

/* Forgets every visit, in constant time. */
static inline void traversal_restart(Traversal *traversal) {
    traversal->round++;
    traversal->count = 0;
}
