/* Notices and progress on standard error: a bar on a terminal, and plain lines in a pipe. */
#pragma once

#include "odefit.h"

#include <stdbool.h>

typedef struct {
    bool terminal, bar_showing;
    char stage[128];
    double began, last_shown; /* in seconds */
} Progress;

Progress progress_begin(void);

/* An odefit_listener. */
int progress_hear(void *progress, odefit_event event, const char *text, double fraction);

void progress_clear(Progress *progress);
