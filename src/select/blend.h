/* Where no form explains the data, several forms' errors differ, and their mean forecast does
 * better than any one of them. */
#pragma once

#include "select/selection.h"

/* A candidate holds as many shares as it appears. The first is the selection's leader. */
typedef struct {
    Candidate *shares[BLEND_SHARES];
    int count;
    double score;
} Blend;

static inline Blend blend_of(Candidate *leader) {
    return (Blend){{leader}, 1, leader->score};
}

/* Hands out shares one at a time, each to the candidate that lowers the held-out score the most.
 * Leaves the leader alone unless the blend is a standard error ahead. */
[[nodiscard]] bool blend_choose(Selection *selection, Blend *blend, Error *err);

/* Whether a share is its candidate's first. */
bool blend_introduces(const Blend *blend, int share);
