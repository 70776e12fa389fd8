/* Memory that is freed all at once. A failure is remembered, so a function makes its allocations
 * and then checks once with arena_ok. */
#pragma once

#include "base/error.h"

typedef struct {
    struct Block *newest;
    bool failed;
} Arena;

/* Zeroed and aligned for any vector; nullptr on failure. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *source, size_t count, size_t size);

/* Returns `items` with room for `needed` of them, moved if it had to grow. On failure it returns
 * `items` as it was. */
void *arena_reserve(Arena *arena, void *items, size_t needed, size_t size);

/* Calls `cleanup` when the arena is freed, for what a library allocated. False on failure. */
[[nodiscard]] bool arena_on_free(Arena *arena, void (*cleanup)(void *subject), void *subject);

/* Frees one allocation early. */
void arena_release(Arena *arena, void *items);
void arena_free(Arena *arena);

/* Whether the process's limits leave this much, for a library that cannot say that it ran out. */
[[nodiscard]] bool address_space_holds(size_t count, size_t size);

[[nodiscard]] static inline bool arena_ok(const Arena *arena, Error *err) {
    return !arena->failed || fail_memory(err);
}

#define NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
#define CLONE(arena, type, source, count) ((type *)arena_copy(arena, source, count, sizeof(type)))

/* Appends to the array `items` of length `count`; false if memory ran out. */
#define PUSH(arena, items, count, ...)                                                             \
    ((items) = arena_reserve(arena, items, (size_t)(count) + 1, sizeof *(items)),                  \
     !(arena)->failed && ((items)[count] = (__VA_ARGS__), ++(count), !(arena)->failed))
