/* Lends the threads that have run out of jobs to the jobs that still run. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

/* Work in parts. They run in any order, but are collected in theirs, one at a time and each by the
 * worker that ran it. So sums have the same bits however many workers there are. */
typedef struct {
    size_t parts;
    void *subject;
    void (*run)(void *subject, int worker, size_t part);
    void (*collect)(void *subject, int worker, size_t part); /* or nullptr */
} SharedWork;

/* How many could work on it now, with the caller; 1 outside a job. */
int share_workers(size_t parts);

/* The caller is worker 0. */
void share(const SharedWork *work, int workers);

/* For jobs_run: where this thread finds the number of idle ones. Returns the place before. */
atomic_int *share_idle_threads(atomic_int *idle);
