/* Gives each column its role. */
#pragma once

#include "commands/options.h"
#include "data/layout.h"
#include "language/parse.h"

/* Lists in `extra` the columns that the user's own equations do not declare. */
[[nodiscard]] bool declare_columns(Arena *arena, const Layout *layout, const Options *options,
                                   Declared declared, Monitor *monitor, Declarations *extra,
                                   Error *err);
