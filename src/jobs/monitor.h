/* The way out to the caller's listener: notices, progress and cancelling. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    odefit_listener listener;
    void *user;
    atomic_bool cancelled, busy;
    double deadline;      /* by seconds_now; 0 for none */
    bool cancels_if_late; /* otherwise the work winds itself up */
    /* The last progress that was told, and when. */
    char stage[128];
    _Atomic double fraction, told;
    atomic_bool staged; /* whether any stage has been named */
} Monitor;

PRINTF_LIKE(2) void notice(Monitor *monitor, const char *format, ...);
void monitor_progress(Monitor *monitor, const char *stage, double fraction);

/* Notes how far work has come that names no stage, for the listener to hear if it lasts. */
static inline void monitor_advance(Monitor *monitor, double fraction) {
    if (monitor && !atomic_load_explicit(&monitor->staged, memory_order_relaxed))
        atomic_store_explicit(&monitor->fraction, fraction, memory_order_relaxed);
}

/* Repeats the last progress if the listener has heard none for a moment, so that it can cancel.
 * False once it has. Cheap enough for inner loops; `monitor` may be nullptr. */
bool monitor_continues(Monitor *monitor);

/* The same, with an error. */
[[nodiscard]] bool monitor_check(Monitor *monitor, Error *err);

double seconds_now(void);

static inline bool monitor_is_late(const Monitor *monitor) {
    return monitor && monitor->deadline > 0 && seconds_now() > monitor->deadline;
}
