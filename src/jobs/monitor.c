#include "jobs/monitor.h"

#include <stdarg.h>

static void tell(Monitor *monitor, odefit_event event, const char *text, double fraction) {
    if (!monitor->listener) return;
#pragma omp critical(listener)
    if (monitor->listener(monitor->user, event, text, fraction)) monitor->cancelled = true;
}

void notice(Monitor *monitor, const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    tell(monitor, ODEFIT_NOTICE, text, 0);
}

void monitor_progress(Monitor *monitor, const char *stage, double fraction) {
    tell(monitor, ODEFIT_PROGRESS, stage, fraction);
}
