/* Lists of independent jobs. A job's whole result is an array of numbers that depends only on its
 * index, so neither threads, nor resuming, nor other processes can change it. */
#pragma once

#include "jobs/journal.h"

typedef struct {
    int threads; /* 0 for OMP_NUM_THREADS, or else all cores */
    Monitor *monitor;
    Journal *journal;        /* or nullptr */
    const odefit_team *team; /* or nullptr */
    uint64_t *work;          /* for a journal: names the work so far, and moves on with each list */
} Executor;

typedef struct {
    size_t index;
    Arena arena; /* freed when the job ends */
    Error *err;
    Monitor *monitor;
    struct Progress *progress; /* or nullptr */
    double done;
} Job;

typedef struct {
    const char *stage; /* names the progress; with nullptr, see monitor_advance */
    size_t count;
    bool (*run)(Job *job, const void *context);
    const void *context;
    /* Where each job puts all of its result. With nullptr, the jobs are never journalled or shared.
     */
    const Numbers *results;
    bool divisible; /* a job can use several threads; see jobs/share.h */
} JobList;

/* Of several failures, reports the first in the list. */
[[nodiscard]] bool jobs_run(const Executor *executor, const JobList *list, Error *err);

/* Whether this process is the one that writes files. */
static inline bool team_leads(const odefit_team *team) {
    return !team || team->rank == 0;
}

/* Says how much of the job is done. False, with the error set, once the caller has cancelled. */
[[nodiscard]] bool job_progress(Job *job, double fraction);
