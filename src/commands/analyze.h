/* The `analyze` command: from options to an analysis. */
#pragma once

#include "analyze/analysis.h"
#include "commands/options.h"

[[nodiscard]] bool analyze(Arena *arena, const Model *model, const Options *options,
                           Analysis *analysis, Error *err);
