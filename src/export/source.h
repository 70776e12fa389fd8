/* Members as one C99 source and its header, which need nothing but libm. */
#pragma once

#include "model/model.h"

/* Exported code keeps a dense matrix on the stack for implicit steps, so it has them up to here. */
constexpr int MOST_IMPLICIT_STATES = 250;

/* The members to export. Their latent variables are stacked in this order, as the exported states.
 */
typedef struct {
    const Model *model;
    const Fitted *members;
    int count;
    const char *name; /* an identifier: it begins the public names */
    int fmi;          /* the version of FMI that they are for, or 0 */
} Bundle;

typedef struct {
    const char *header, *source;
    int switches; /* of all the members, with their bounds */
} Sources;

/* The source includes the header as `header_name`. */
[[nodiscard]] bool sources_write(Arena *arena, Bundle bundle, const char *header_name,
                                 Sources *sources, Error *err);

/* `name`, after the member's number if there are several. */
const char *member_name(Arena *arena, Bundle bundle, const Fitted *fitted, const char *name);
/* The user's name for a member's latent variable, in that form. */
const char *stacked_name(Arena *arena, Bundle bundle, const Fitted *fitted, int latent);
int stacked_states(Bundle bundle);
