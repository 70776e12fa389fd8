#include "base/json.h"

#include <math.h>

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_numbers(const double *values, int count) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        array = json_with_item(array, json_number(values[i]));
    return array;
}

json_t *json_with_item(json_t *array, json_t *item) {
    if (!json_array_append_new(array, item)) return array;
    json_decref(array);
    return nullptr;
}

json_t *json_with_key(json_t *object, const char *key, json_t *value) {
    if (!json_object_set_new(object, key, value)) return object;
    json_decref(object);
    return nullptr;
}

bool json_print(json_t *root, size_t flags, FILE *stream, Error *err) {
    bool ok = (root && (!json_dumpf(root, stream, flags) || ferror(stream))) || fail_memory(err);
    fputc('\n', stream);
    json_decref(root);
    return ok;
}
