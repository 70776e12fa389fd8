/* Follows one training: its progress, and its losses. */
#pragma once

#include "jobs/jobs.h"

typedef struct {
    Job *job;
    /* Is told the losses as they fall; or nullptr. */
    void (*record)(void *subject, double train_loss, double validation_loss);
    void *subject;
    double from, to; /* the share of the job that this phase is */
} Tracker;

/* False once the job is cancelled or out of memory. */
[[nodiscard]] bool tracker_progress(Tracker *tracker, double fraction);

void tracker_record(Tracker *tracker, double train_loss, double validation_loss);

/* Starts the next phase, which ends when `to` of the job is done. */
Tracker *tracker_until(Tracker *tracker, double to);
