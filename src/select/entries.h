/* Trainings to run side by side: each is a job whose result is a member. */
#pragma once

#include "select/candidate.h"
#include "select/score.h"

typedef struct {
    const Candidate *candidate;
    Schedule schedule;
    Spans spans;
    const Member *from; /* to go on from; or NULL */
    uint64_t stream;    /* of the fit's seed */
    /* Not 0: train on data with noise added, this many times `from`'s residuals. Two
     * entries with one stream and opposite signs straddle the best fit. */
    double shake;
    Trials trials; /* sets the member's tally */

    Member member;
    Tally tally;
} Entry;

/* The members live in `arena`. `key` names the work for checkpoints, or is NULL. */
bool entries_train(Arena *arena, const View *view, const char *stage, const char *key,
                   Entry *entries, size_t count, Error *err);

/* The schedule for going on from a trained member. */
Schedule schedule_onward(Schedule schedule);
