/* Finished jobs' results, appended to one file so that a later run can skip those jobs.
 *
 * After a signature, a record is [id | count | numbers | checksum]. An id names one job of one
 * exact piece of work, so records of other work are never found, and one that a crash cut short
 * ends the file. */
#pragma once

#include "base/arena.h"
#include "jobs/monitor.h"

#include <stdint.h>

typedef struct {
    double *at;
    size_t count;
} Numbers;

typedef struct {
    Arena arena;
    const char *path; /* nullptr keeps nothing */
    Monitor *monitor;
    const uint64_t *words; /* the whole records of an earlier run */
    size_t word_count, found;
    double opened; /* in seconds */
    FILE *stream;
} Journal;

/* Without `resume`, the first record that is added replaces any earlier journal. A file of
 * another kind is refused. */
[[nodiscard]] bool journal_open(Journal *journal, const char *path, bool resume, Monitor *monitor,
                                Error *err);
void journal_close(Journal *journal);

bool journal_find(Journal *journal, uint64_t id, Numbers result);

/* Work that ends within a second leaves no file. A file that cannot be written gets a notice, and
 * the work goes on. */
void journal_add(Journal *journal, uint64_t id, Numbers result);
