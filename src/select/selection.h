/* The one way that choices are made: candidates train on the folds, and are judged by free runs
 * over the rows held out. */
#pragma once

#include "select/entries.h"

constexpr int MOST_CANDIDATES = 256;
/* Residuals with a shorter correlation length than this count as white. */
constexpr int WHITE_RESIDUALS = 2;

typedef struct {
    Arena *arena;
    const Partition *partition;
    Candidate candidates[MOST_CANDIDATES];
    int count;
    Traits traits;           /* those that proved to help; every later form has them */
    const Candidate *varied; /* the last that other traits were tried on */
    int judged;              /* the candidates before this one have their scores */
} Selection;

/* nullptr on failure. */
[[nodiscard]] Candidate *selection_enter(Selection *selection, Form form, Error *err);

/* Scores the new candidates. After a short screening, only those near the lead train in full. */
[[nodiscard]] bool selection_judge(Selection *selection, const char *stage, Error *err);

/* The simplest candidate that no other beats clearly. */
Candidate *selection_leader(Selection *selection);

/* The leader or, before there is one, any candidate that has a member. nullptr if none has. */
Candidate *selection_best_so_far(Selection *selection);

/* Whether the leader leaves nothing to find. */
bool selection_is_solved(Selection *selection);

bool leaves_only_noise(const Partition *partition, const Member *member);

/* Frees every model but `kept`. */
void selection_end(Selection *selection, const Model *kept);
