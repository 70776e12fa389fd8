/* Gives each column its role, and writes the roles as equations. */
#pragma once

#include "data/layout.h"
#include "fit/options.h"

/* Declarations for the columns that the user's own equations do not declare. nullptr on failure. */
[[nodiscard]] const char *declare_columns(Arena *arena, const Layout *layout,
                                          const Options *options, Declared declared,
                                          Monitor *monitor, Error *err);
