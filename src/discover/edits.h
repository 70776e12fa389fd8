/* Drafts of the problem's system, for candidates to be made from. Failure shows in the arena. */
#pragma once

#include "system/system.h"

/* Without the injected terms. */
System *draft_known_part(Arena *arena, const System *system);
/* Of a blank system: each column is a position with a hidden velocity, and no other state is left.
 */
System *draft_second_order(Arena *arena, const System *system);

static inline int written(System *system, Op op, int a, int b) {
    return graph_written(&system->graph, op, a, b, NO_NODE);
}
/* A new param named `stem` and `number`, as a node. */
int add_numbered_param(System *system, const char *stem, int number, double initial, Bounds bounds);
