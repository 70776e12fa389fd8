#include "base/arena.h"

#include <stdatomic.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int ALIGNMENT = 64;
constexpr int HUGE_PAGE = 2 << 20;

/* Sits just before the bytes that it describes. */
typedef struct Block {
    struct Block *older, *newer;
    void *allocation;
    size_t bytes;
    void (*cleanup)(void *subject); /* of the pointer that the block holds; or nullptr */
} Block;

/* The system would promise more than it has, and then kill the process that used it. */
static atomic_size_t promised;

static size_t machine_memory(void) {
    static atomic_size_t bytes;
    if (!bytes) bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return bytes;
}

static void free_block(Block *block) {
    if (block->cleanup) block->cleanup(*(void **)(block + 1));
    promised -= block->bytes;
    free(block->allocation);
}

static Block *block_of(void *items) {
    return (Block *)items - 1;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    bool fits = !ckd_mul(&bytes, count, size) && bytes < machine_memory() &&
                promised + bytes < machine_memory();
    char *allocation = fits ? calloc(1, sizeof(Block) + ALIGNMENT + bytes) : nullptr;
    if (!allocation) {
        arena->failed = true;
        return nullptr;
    }
    promised += bytes;
    if (bytes > (size_t)4 * HUGE_PAGE) /* or faults take as long as filling it */
        madvise(allocation + -(uintptr_t)allocation % HUGE_PAGE, bytes - HUGE_PAGE, MADV_HUGEPAGE);
    char *items = allocation + sizeof(Block);
    items += -(uintptr_t)items % ALIGNMENT;
    Block *block = block_of(items);
    *block = (Block){.older = arena->newest, .allocation = allocation, .bytes = bytes};
    if (arena->newest) arena->newest->newer = block;
    arena->newest = block;
    return items;
}

void *arena_copy(Arena *arena, const void *source, size_t count, size_t size) {
    void *items = arena_alloc(arena, count, size);
    if (items && source) memcpy(items, source, count * size);
    return items;
}

void *arena_reserve(Arena *arena, void *items, size_t needed, size_t size) {
    size_t held = items ? block_of(items)->bytes : 0;
    if (items && needed <= held / size) return items;
    size_t grown;
    if (ckd_add(&grown, needed, needed / 2 + 4)) grown = SIZE_MAX;
    void *larger = arena_alloc(arena, grown, size);
    if (!larger) return items;
    if (items) memcpy(larger, items, held);
    arena_release(arena, items);
    return larger;
}

/* Blocks are freed newest first, so the subject is still there. */
bool arena_on_free(Arena *arena, void (*cleanup)(void *subject), void *subject) {
    void **held = CLONE(arena, void *, &subject, 1);
    if (held) block_of(held)->cleanup = cleanup;
    return held;
}

void arena_release(Arena *arena, void *items) {
    if (!items) return;
    Block *block = block_of(items);
    if (block->older) block->older->newer = block->newer;
    if (block->newer)
        block->newer->older = block->older;
    else
        arena->newest = block->older;
    free_block(block);
}

void arena_free(Arena *arena) {
    for (Block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free_block(block);
    }
    *arena = (Arena){};
}

bool address_space_holds(size_t count, size_t size) {
    size_t bytes;
    if (ckd_mul(&bytes, count, size)) return false;
    void *room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && !munmap(room, bytes);
}
