/* Members as one C99 source and its header, which need nothing but libm. */
#pragma once

#include "export/bundle.h"

typedef struct {
    const char *header, *source;
    int switches; /* of all the members, with their bounds */
} Sources;

/* The source includes the header as `header_name`. */
[[nodiscard]] bool sources_write(Arena *arena, Bundle bundle, const char *header_name,
                                 Sources *sources, Error *err);
