/* Moves values into or out of JSON. One description of a format then both writes and reads it. */
#pragma once

#include "base/text.h"

#include <jansson.h>
#include <stdint.h>

typedef struct {
    bool reading;
    int version;         /* of the format */
    Arena *arena;        /* holds the text that is read */
    const char *bad_key; /* the first that was missing or wrong */
    bool out_of_memory;
} Codec;

static inline bool codec_ok(const Codec *codec) {
    return !codec->bad_key && !codec->out_of_memory;
}

/* Each works on `parent[key]`. After a failure they do nothing, and change nothing. */
json_t *codec_object(Codec *codec, json_t *parent, const char *key);
/* An array of `*count` objects, at most `most`; json_array_get gives each. */
json_t *codec_list(Codec *codec, json_t *parent, const char *key, int *count, int most);
void codec_whole(Codec *codec, json_t *parent, const char *key, int *value, int low, int high);
void codec_flag(Codec *codec, json_t *parent, const char *key, bool *value);
void codec_choice(Codec *codec, json_t *parent, const char *key, int *index, const char *words);
/* nullptr is written as null, which leaves the text as it was when it is read. */
void codec_text(Codec *codec, json_t *parent, const char *key, const char **text);
/* The bits that are set, numbered from 1 to `limit`. */
void codec_bits(Codec *codec, json_t *parent, const char *key, bool *bits, int limit);
/* At most `most` numbers, each from 1 to `high`. */
void codec_wholes(Codec *codec, json_t *parent, const char *key, int *values, int *count, int most,
                  int high);

/* JSON has no NaN or infinity: where they are allowed, both are null and read back as NaN. */
typedef enum : int { ANY_NUMBER, FINITE, NOT_NEGATIVE, POSITIVE } Range;

void codec_number(Codec *codec, json_t *parent, const char *key, double *value, Range range);
void codec_numbers(Codec *codec, json_t *parent, const char *key, double *values, size_t count,
                   Range range);

/* Fails at `key` unless `holds`. */
void codec_require(Codec *codec, const char *key, bool holds);
