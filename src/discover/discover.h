/* Finds sparse equations for the open rates of a fully measured system, or for its accelerations.
 *
 * The weak form gives a first choice. Its constants are fitted on trajectories, where noise enters
 * as it really does. That fit is linearised in the library's terms (in a large one, those that the
 * weak form liked best), which makes the next choice a regression again; and so on, until the
 * choice stands. */
#pragma once

#include "discover/regressors.h"

constexpr int MOST_DISCOVERIES = 4;

typedef struct {
    const char *name;
    const System *system;
    int family;
    bool patchwork; /* so many unusual terms that they can only approximate */
} Discovery;

typedef struct {
    Discovery at[MOST_DISCOVERIES]; /* all different */
    int count;
    const System *
        leading; /* the terms that carry most of the rates, if they are none of those; or nullptr */
    const System *with_net; /* the leading terms, and a net for what they leave; or nullptr */
    double net_size;        /* what they leave, as a share of the rates */
} Discoveries;

bool can_discover(const Partition *partition);
[[nodiscard]] bool discover(Arena *arena, const Partition *partition, Order order, Traits traits,
                            Discoveries *found, Error *err);
