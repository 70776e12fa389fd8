#include "optimize/tracker.h"

bool tracker_progress(Tracker *tracker, double fraction) {
    Job *job = tracker->job;
    return arena_ok(&job->arena, job->err) &&
           job_progress(job, tracker->from + (tracker->to - tracker->from) * fraction);
}

void tracker_record(Tracker *tracker, double train_loss, double validation_loss) {
    if (tracker->record) tracker->record(tracker->subject, train_loss, validation_loss);
}

Tracker *tracker_until(Tracker *tracker, double to) {
    tracker->from = tracker->to;
    tracker->to = to;
    return tracker;
}
