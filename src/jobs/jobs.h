/* Lists of independent jobs. A job's whole result is an array of numbers that depends only on its
 * index, so neither threads nor resuming can change it. */
#pragma once

#include "base/arena.h"
#include "jobs/monitor.h"

typedef struct {
    double *at;
    size_t count;
} Numbers;

typedef struct {
    int threads; /* 0 for all cores */
    Monitor *monitor;
    const char *checkpoints; /* a directory that keeps finished results, or NULL */
} Executor;

typedef struct {
    size_t index;
    Arena arena; /* freed when the job ends */
    Error *err;
    struct Progress *progress;
    double done;
} Job;

typedef struct {
    const char *stage; /* names the progress; NULL reports none */
    size_t count;
    bool (*run)(Job *job, const void *context);
    const void *context;
    /* To be checkpointed: where each job puts its result, and a name for this exact work. */
    const Numbers *results;
    const char *key;
} JobList;

/* Of several failures, reports the first in the list. */
bool jobs_run(const Executor *executor, const JobList *list, Error *err);

int executor_threads(const Executor *executor);

/* Says how much of the job is done. False, with the error set, once the caller has cancelled. */
bool job_progress(Job *job, double fraction);
