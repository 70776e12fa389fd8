#include "optimize/tracker.h"

bool tracker_progress(Tracker *tracker, double fraction) {
    Job *job = tracker->job;
    return arena_ok(&job->arena, job->err) &&
           job_progress(job, tracker->from + (tracker->to - tracker->from) * fraction);
}

void tracker_record(Tracker *tracker, double train_loss, double validation_loss) {
    Member *member = tracker->member;
    if (!member) return;
    size_t points = (size_t)member->facts->curve_points;
    if (points == CURVE_POINTS) { /* full: keep every other point */
        points /= 2;
        for (size_t i = 0; i < points; i++) {
            member->train_curve[i] = member->train_curve[2 * i + 1];
            member->validation_curve[i] = member->validation_curve[2 * i + 1];
        }
    }
    member->facts->train_loss = member->train_curve[points] = train_loss;
    member->facts->validation_loss = member->validation_curve[points] = validation_loss;
    member->facts->curve_points = (double)(points + 1);
}

Tracker *tracker_until(Tracker *tracker, double to) {
    tracker->from = tracker->to;
    tracker->to = to;
    return tracker;
}
