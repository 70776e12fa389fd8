#include "base/random.h"

#include <math.h>
#include <string.h>

static uint64_t mix(uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

Random random_stream(uint64_t seed, uint64_t stream) {
    return (Random){mix(mix(seed + 1) + stream)};
}

uint64_t random_bits(Random *random) {
    return mix(random->state += 0x9e3779b97f4a7c15U);
}

size_t random_below(Random *random, size_t limit) {
    return (size_t)(__extension__(unsigned __int128) random_bits(random) * limit >> 64);
}

double random_between(Random *random, double low, double high) {
    return low + (high - low) * 0x1p-53 * (double)(random_bits(random) >> 11);
}

/* Box and Muller's transform. */
double random_normal(Random *random) {
    double radius = sqrt(-2 * log(1 - random_between(random, 0, 1)));
    return radius * cos(random_between(random, 0, 2 * M_PI));
}

static void swap_last(uint32_t *items, size_t left, uint32_t draw) {
    size_t drawn = (uint64_t)draw * left >> 32;
    uint32_t item = items[drawn];
    items[drawn] = items[left - 1];
    items[left - 1] = item;
}

/* Fisher and Yates's shuffle, with each draw split in two. */
void random_shuffle(Random *random, uint32_t *items, size_t count) {
    Random local = *random;
    for (size_t left = count; left > 1; left -= 2) {
        uint64_t draw = random_bits(&local);
        swap_last(items, left, (uint32_t)draw);
        swap_last(items, left - 1, (uint32_t)(draw >> 32));
    }
    *random = local;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = random_bits(&(Random){hash ^ word});
    }
    return random_bits(&(Random){hash ^ size});
}
