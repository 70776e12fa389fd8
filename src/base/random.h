/* SplitMix64: a seed fixes every draw, on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

/* Different streams of one seed are unrelated. */
Random random_stream(uint64_t seed, uint64_t stream);

/* Mixes bytes into a hash. It tells accidents apart, and is no defence against forgery. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

uint64_t random_bits(Random *random);
size_t random_below(Random *random, size_t limit);
double random_between(Random *random, double low, double high);
double random_normal(Random *random);
void random_shuffle(Random *random, uint32_t *items, size_t count);
