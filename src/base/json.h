/* Builds JSON with Jansson. A failure to allocate gives nullptr, and so does whatever holds it. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* null, if it is not finite. */
json_t *json_number(double value);
json_t *json_numbers(const double *values, int count);
json_t *json_with_item(json_t *array, json_t *item);
json_t *json_with_key(json_t *object, const char *key, json_t *value);

/* Writes `root` and a newline, and frees it. */
[[nodiscard]] bool json_print(json_t *root, size_t flags, FILE *stream, Error *err);
