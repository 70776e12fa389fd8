/* Trainings to run side by side: each is a job whose result is a member. */
#pragma once

#include "select/candidate.h"
#include "select/score.h"

typedef struct {
    Candidate *candidate;
    Schedule schedule;
    const Series *series; /* in place of the partition's, to train on; or nullptr */
    Spans spans;
    int fold;           /* whose member of the candidate's parent it may set out from */
    const Member *from; /* to go on from; or nullptr */
    uint64_t stream;    /* of the fit's seed */
    /* Not 0: train on data with noise added, this many times `from`'s residuals. Two
     * entries with one stream and opposite signs straddle the best fit. */
    double bootstrap;
    Trials trials; /* to score the member by */

    bool
        races; /* its score is to choose by, so no part of its form may have come from those rows */

    Member member;
    LogScore score;
} Entry;

Training entry_training(const Partition *partition, const Entry *entry);

/* The members live in `arena`. On failure, a candidate that has no member yet gets the one that had
 * come furthest. */
[[nodiscard]] bool entries_train(Arena *arena, const Partition *partition, const char *stage,
                                 Entry *entries, size_t count, Error *err);

/* The schedule for going on from a trained member. */
Schedule schedule_onward(Schedule schedule);
