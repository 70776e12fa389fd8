/* What the libFuzzer targets share. A finding is a crash, a leak, a hang or a broken `require`. */
#pragma once

#include "base/files.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds) {
    if (!holds) abort();
}

/* The input as a file's bytes would be read. */
static inline Bytes bytes_of(Arena *arena, const uint8_t *data, size_t size) {
    Bytes bytes = {NEW(arena, char, size + 1), size};
    require(bytes.at);
    memcpy(bytes.at, data, size);
    return bytes;
}

/* A listener that cancels at its first chance, so that legal but long work is no hang. */
static inline int cancel_long_work(void *user, odefit_event event, const char *text,
                                   double fraction) {
    (void)user;
    (void)text;
    return event == ODEFIT_PROGRESS && fraction > 0;
}
