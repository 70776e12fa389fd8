#include "jobs/jobs.h"

#include "base/linear.h"
#include "base/numbers.h"
#include "base/text.h"
#include "jobs/checkpoint.h"
#include "jobs/denormals.h"

#include <omp.h>

static const double SMALLEST_REPORTED_STEP = 0.002;

typedef struct Progress {
    const JobList *list;
    Monitor *monitor;
    double done; /* in jobs */
} Progress;

int executor_threads(const Executor *executor) {
    return executor->threads ? executor->threads : omp_get_num_procs();
}

bool job_progress(Job *job, double fraction) {
    Progress *progress = job->progress;
    if (!progress) return true;
    double gain = fraction - job->done;
    if (progress->list->stage && (gain > SMALLEST_REPORTED_STEP || (gain > 0 && fraction == 1))) {
        job->done = fraction;
#pragma omp critical(progress)
        {
            progress->done += gain;
            monitor_progress(progress->monitor, progress->list->stage,
                             fmin(progress->done / (double)progress->list->count, 1));
        }
    }
    return !progress->monitor->cancelled || fail(job->err, ODEFIT_CANCELLED, "cancelled");
}

static bool run_or_resume(const Executor *executor, const JobList *list, Job *job) {
    if (!executor->checkpoints || !list->key) return list->run(job, list->context);
    Numbers result = list->results[job->index];
    const char *path = checkpoint_path(&job->arena, executor->checkpoints, list->key, job->index);
    return checkpoint_load(path, result) ||
           (list->run(job, list->context) && checkpoint_save(path, result, job->err));
}

static bool run_one(const Executor *executor, Progress *progress, size_t index, Error *err) {
    Job job = {.index = index, .err = err, .progress = progress};
    locale_t locale = c_locale_enter();
    FloatMode mode = denormals_flush();
    bool ok = job_progress(&job, 0) && run_or_resume(executor, progress->list, &job) &&
              arena_ok(&job.arena, err) && job_progress(&job, 1);
    denormals_restore(mode);
    c_locale_leave(locale);
    arena_free(&job.arena);
    return ok;
}

bool jobs_run(const Executor *executor, const JobList *list, Error *err) {
    if (!list->count) return true;
    Progress progress = {.list = list, .monitor = executor->monitor};
    atomic_size_t first_failure = list->count;
    if (list->stage) monitor_progress(executor->monitor, list->stage, 0);
    linear_hold_threads();
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads((int)min_size((size_t)executor_threads(executor), list->count))
    for (size_t index = 0; index < list->count; index++) {
        Error own = {0};
        if (index > first_failure || run_one(executor, &progress, index, &own)) continue;
#pragma omp critical(failure)
        if (index < first_failure) {
            first_failure = index;
            *err = own;
        }
    }
    linear_release_threads();
    return first_failure == list->count;
}
