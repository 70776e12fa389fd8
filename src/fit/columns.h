/* Gives each column its role, and writes the roles as equations. */
#pragma once

#include "data/layout.h"
#include "fit/options.h"

/* Declarations for the columns that the user's own `sources` do not declare. NULL on failure. */
const char *declare_columns(Arena *arena, const Layout *layout, const Options *options,
                            const Source *sources, int count, Monitor *monitor, Error *err);
