/* The page about a fit. */
#pragma once

#include "commands/dataset.h"

/* `tables` are those that the model was fitted to, with `options`. */
[[nodiscard]] bool report_save(const Model *model, Tables tables, const Options *options,
                               const char *path, Error *err);
