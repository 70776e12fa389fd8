/* The way out to the caller's listener: notices, progress and cancelling. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    odefit_listener listener;
    void *user;
    atomic_bool cancelled;
} Monitor;

PRINTF_LIKE(2) void notice(Monitor *monitor, const char *format, ...);
void monitor_progress(Monitor *monitor, const char *stage, double fraction);
