/* Small networks written out as plain nodes, which native code can then run. */
#pragma once

#include "backend/program.h"

/* Replaces each root by the same expression with no call in it. */
void unroll_networks(Graph *graph, const Network *networks, int *roots, int count);
