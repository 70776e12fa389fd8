/* The model file: one JSON object with a format version. */
#pragma once

#include "base/files.h"
#include "language/parse.h"
#include "model/format.h"
#include "model/model.h"

constexpr int FORMAT_VERSION = 3;

[[nodiscard]] bool model_save(const Model *model, const char *path, Error *err);

[[nodiscard]] bool model_write(const Model *model, FILE *stream, Error *err);

/* Opens a model file, or equations with no net as a model of one member. nullptr on failure. */
[[nodiscard]] Model *model_load(const char *path, Error *err);
[[nodiscard]] Model *model_parse(const char *label, Bytes raw, Error *err);
[[nodiscard]] Model *model_from_json(const char *label, const char *text, size_t length,
                                     Error *err);
[[nodiscard]] Model *model_from_equations(Source source, Error *err);
