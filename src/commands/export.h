/* The `export` command: from options to files. */
#pragma once

#include "commands/options.h"

[[nodiscard]] bool export_model(const Model *model, const Options *options, const char *path,
                                Error *err);
