#include "jobs/monitor.h"

#include <float.h>
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdarg.h>

constexpr double LONGEST_SILENCE = 0.1; /* seconds */

double seconds_now(void) {
    return omp_get_wtime();
}

static void tell(Monitor *monitor, odefit_event event, const char *text, double fraction) {
    if (monitor->listener && monitor->listener(monitor->user, event, text, fraction))
        monitor->cancelled = true;
}

/* Each monitor has a lock of its own, so a listener may itself call the library. */
static void lock(Monitor *monitor) {
    while (atomic_exchange(&monitor->busy, true))
        sched_yield();
}

void notice(Monitor *monitor, const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    lock(monitor);
    tell(monitor, ODEFIT_NOTICE, text, 0);
    monitor->busy = false;
}

void monitor_progress(Monitor *monitor, const char *stage, double fraction) {
    lock(monitor);
    snprintf(monitor->stage, sizeof monitor->stage, "%s", stage);
    monitor->fraction = fraction;
    monitor->staged = true;
    monitor->told = seconds_now();
    tell(monitor, ODEFIT_PROGRESS, stage, fraction);
    monitor->busy = false;
}

bool monitor_continues(Monitor *monitor) {
    if (!monitor) return true;
    if (monitor->cancels_if_late && monitor_is_late(monitor)) monitor->cancelled = true;
    if (!monitor->listener) return !monitor->cancelled;
    if (seconds_now() - monitor->told > LONGEST_SILENCE && !atomic_exchange(&monitor->busy, true)) {
        monitor->told = seconds_now();
        /* A fraction of 0 would say that the stage begins again. */
        tell(monitor, ODEFIT_PROGRESS, monitor->stage, fmax(monitor->fraction, DBL_EPSILON));
        monitor->busy = false;
    }
    return !monitor->cancelled;
}

bool monitor_check(Monitor *monitor, Error *err) {
    return monitor_continues(monitor) || fail(err, ODEFIT_CANCELLED, "cancelled");
}
