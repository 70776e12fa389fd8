/* Notices and progress on standard error: a bar on a terminal, and plain lines in a pipe. */
#pragma once

#include "odefit.h"

typedef struct {
    bool terminal, bar_showing;
    bool silent;
    bool defers_signals; /* from the first progress on: before that, there is nothing to save */
    char stage[128];
    double began, last_shown; /* in seconds */
} Progress;

Progress progress_begin(void);

/* An odefit_listener. */
int progress_hear(void *user, odefit_event event, const char *text, double fraction);

void progress_clear(Progress *progress);
