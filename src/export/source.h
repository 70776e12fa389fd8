/* Members as one C99 source and its header, which need nothing but libm. */
#pragma once

#include "model/model.h"

/* The members to export. Their states are stacked in this order. */
typedef struct {
    const Model *model;
    const Fitted *members;
    int count;
    const char *name; /* an identifier: it begins the public names */
} Cast;

typedef struct {
    const char *header, *source;
} Sources;

/* The source includes the header as `header_name`. */
[[nodiscard]] bool sources_write(Arena *arena, Cast cast, const char *header_name, Sources *sources,
                                 Error *err);

/* The user's name for a member's state, which names the member too if there are several. */
const char *stacked_name(Arena *arena, Cast cast, const Fitted *fitted, int state);
int stacked_states(Cast cast);
