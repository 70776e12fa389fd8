/* Follows one member's training: its progress, and its loss curves. */
#pragma once

#include "model/model.h"

typedef struct {
    Job *job;
    Member *member;  /* whose curves grow; or nullptr */
    double from, to; /* the share of the job that this phase is */
} Tracker;

/* False once the job is cancelled or out of memory. */
[[nodiscard]] bool tracker_progress(Tracker *tracker, double fraction);

/* Adds a point to the curves, and keeps it as the member's latest losses. */
void tracker_record(Tracker *tracker, double train_loss, double validation_loss);

/* Starts the next phase, which ends when `to` of the job is done. */
Tracker *tracker_until(Tracker *tracker, double to);
