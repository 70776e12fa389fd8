/* Members as one C99 source and its header, which need nothing but libm. */
#pragma once

#include "model/model.h"

/* The members to export. Their latent variables are stacked in this order, as the exported states.
 */
typedef struct {
    const Model *model;
    const Fitted *members;
    int count;
    const char *name; /* an identifier: it begins the public names */
} Bundle;

typedef struct {
    const char *header, *source;
    int switches; /* of all the members, with their bounds */
} Sources;

/* The source includes the header as `header_name`. */
[[nodiscard]] bool sources_write(Arena *arena, Bundle bundle, const char *header_name,
                                 Sources *sources, Error *err);

/* The user's name for a member's latent variable, which names the member too if there are several.
 */
const char *stacked_name(Arena *arena, Bundle bundle, const Fitted *fitted, int latent);
int stacked_states(Bundle bundle);
