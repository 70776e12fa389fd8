/* Lets a rollout with no sensitivities run on from where a step has ended, and then come back. */
#pragma once

#include "integrate/rollout.h"

/* Start from {arena, rollout}. */
typedef struct {
    Arena *arena;
    Rollout *rollout;
    char *kept;
} Fork;

void fork_leave(Fork *self);
/* False if memory ran out. */
[[nodiscard]] bool fork_return(Fork *self);
