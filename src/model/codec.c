#include "model/codec.h"

#include <math.h>
#include <string.h>

void codec_require(Codec *codec, const char *key, bool holds) {
    if (!holds && codec_ok(codec)) codec->bad_key = key;
}

/* Writing, this stores `value` and returns it. Reading, it returns what is there. */
static json_t *exchange(Codec *codec, json_t *parent, const char *key, json_t *value) {
    if (codec->reading) return codec_ok(codec) ? json_object_get(parent, key) : nullptr;
    codec->out_of_memory |= json_object_set_new(parent, key, value) != 0;
    return codec->out_of_memory ? nullptr : value;
}

#define EXCHANGE(made) exchange(codec, parent, key, codec->reading ? nullptr : (made))

static void append(Codec *codec, json_t *array, json_t *value) {
    codec->out_of_memory |= json_array_append_new(array, value) != 0;
}

json_t *codec_object(Codec *codec, json_t *parent, const char *key) {
    json_t *object = EXCHANGE(json_object());
    codec_require(codec, key, json_is_object(object));
    return object;
}

json_t *codec_list(Codec *codec, json_t *parent, const char *key, int *count, int most) {
    json_t *list = EXCHANGE(json_array());
    for (int i = 0; !codec->reading && i < *count; i++)
        append(codec, list, json_object());
    codec_require(codec, key, json_is_array(list) && json_array_size(list) <= (size_t)most);
    if (codec->reading) *count = codec_ok(codec) ? (int)json_array_size(list) : 0;
    return list;
}

static void take_whole(Codec *codec, const char *key, const json_t *json, int *value, int low,
                       int high) {
    json_int_t number = json_integer_value(json);
    codec_require(codec, key, json_is_integer(json) && number >= low && number <= high);
    if (codec->reading && codec_ok(codec)) *value = (int)number;
}

void codec_whole(Codec *codec, json_t *parent, const char *key, int *value, int low, int high) {
    take_whole(codec, key, EXCHANGE(json_integer(*value)), value, low, high);
}

void codec_wholes(Codec *codec, json_t *parent, const char *key, int *values, int *count, int most,
                  int high) {
    json_t *list = EXCHANGE(json_array());
    for (int i = 0; !codec->reading && i < *count; i++)
        append(codec, list, json_integer(values[i]));
    codec_require(codec, key, json_is_array(list) && json_array_size(list) <= (size_t)most);
    if (!codec->reading || !codec_ok(codec)) return;
    *count = (int)json_array_size(list);
    for (int i = 0; i < *count; i++)
        take_whole(codec, key, json_array_get(list, (size_t)i), values + i, 1, high);
}

void codec_bits(Codec *codec, json_t *parent, const char *key, bool *bits, int limit) {
    int numbers[limit + 1], count = 0;
    for (int i = 0; i < limit; i++)
        if (bits[i]) numbers[count++] = i + 1;
    codec_wholes(codec, parent, key, numbers, &count, limit, limit);
    for (int i = 0; codec->reading && codec_ok(codec) && i < count; i++)
        bits[numbers[i] - 1] = true;
}

void codec_flag(Codec *codec, json_t *parent, const char *key, bool *value) {
    const json_t *json = EXCHANGE(json_boolean(*value));
    codec_require(codec, key, json_is_boolean(json));
    if (codec->reading) *value = json_is_true(json);
}

void codec_choice(Codec *codec, json_t *parent, const char *key, int *index, const char *words) {
    const json_t *json = EXCHANGE(json_string(word_at(words, *index).text));
    int found = json_is_string(json) ? word_index(words, json_string_value(json)) : -1;
    codec_require(codec, key, found >= 0);
    if (codec->reading && codec_ok(codec)) *index = found;
}

void codec_text(Codec *codec, json_t *parent, const char *key, const char **text) {
    const json_t *json = EXCHANGE(*text ? json_string(*text) : json_null());
    codec_require(codec, key, json_is_string(json) || json_is_null(json));
    if (!codec->reading || !codec_ok(codec) || json_is_null(json)) return;
    *text = text_copy(codec->arena, json_string_value(json), json_string_length(json));
    codec->out_of_memory |= codec->arena->failed;
}

static json_t *number_json(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static void take_number(Codec *codec, const char *key, const json_t *json, double *value,
                        Range range) {
    double number = json_is_number(json) ? json_number_value(json) : NAN;
    bool in_range = range == POSITIVE       ? number > 0
                    : range == NOT_NEGATIVE ? number >= 0
                                            : !isnan(number);
    codec_require(codec, key, in_range || (range == ANY_NUMBER && json_is_null(json)));
    if (codec->reading && codec_ok(codec)) *value = number;
}

void codec_number(Codec *codec, json_t *parent, const char *key, double *value, Range range) {
    take_number(codec, key, EXCHANGE(number_json(*value)), value, range);
}

void codec_numbers(Codec *codec, json_t *parent, const char *key, double *values, size_t count,
                   Range range) {
    json_t *list = EXCHANGE(json_array());
    for (size_t i = 0; !codec->reading && i < count; i++)
        append(codec, list, number_json(values[i]));
    codec_require(codec, key, json_is_array(list) && json_array_size(list) == count);
    for (size_t i = 0; i < count && codec_ok(codec); i++)
        take_number(codec, key, json_array_get(list, i), values + i, range);
}
