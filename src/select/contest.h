/* The one way that choices are made: candidates train on the folds, and are judged by free runs
 * over the rows held out. */
#pragma once

#include "select/entries.h"

constexpr int MOST_CANDIDATES = 256;
/* Residuals with a shorter correlation length than this count as white. */
constexpr int WHITE_RESIDUALS = 2;

typedef struct {
    Arena *arena;
    const View *view;
    Candidate candidates[MOST_CANDIDATES];
    int count;
    Traits traits;           /* those that proved to help; every later form has them */
    const Candidate *varied; /* the last that other traits were tried on */
    int judged;              /* the candidates before this one have their scores */
} Contest;

/* nullptr on failure. */
[[nodiscard]] Candidate *contest_enter(Contest *contest, Form form, Error *err);

/* Scores the new candidates. After a short heat, only those near the lead train in full. */
[[nodiscard]] bool contest_judge(Contest *contest, const char *stage, Error *err);

/* The simplest candidate that no other beats clearly. */
Candidate *contest_leader(Contest *contest);

/* The leader or, before there is one, any candidate that has a member. nullptr if none has. */
Candidate *contest_best_so_far(Contest *contest);

/* Whether the leader leaves nothing to find. */
bool contest_is_solved(Contest *contest);

bool leaves_only_noise(const View *view, const Member *member);

/* Frees every model but `kept`. */
void contest_end(Contest *contest, const Model *kept);
