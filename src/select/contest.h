/* The one way that choices are made: candidates train on the folds, and are judged by free runs
 * over the rows held out. */
#pragma once

#include "select/entries.h"

enum { MOST_CANDIDATES = 256 };
/* Residuals with a shorter correlation length than this count as white. */
enum { WHITE_RESIDUALS = 2 };

typedef struct {
    Arena *arena;
    const View *view;
    Candidate candidates[MOST_CANDIDATES];
    int count;
    uint64_t smooth; /* the inputs that proved to be smooth; every later form reads them so */
    const Candidate *tried_smooth;
    int judged; /* the candidates before this one have their scores */
} Contest;

/* NULL on failure. */
Candidate *contest_enter(Contest *contest, Form form, Error *err);

/* Scores the new candidates. After a short heat, only those near the lead train in full. */
bool contest_judge(Contest *contest, const char *stage, Error *err);

/* The simplest candidate that no other beats clearly. */
Candidate *contest_leader(Contest *contest);

bool leaves_only_noise(const View *view, const Member *member);

/* Frees every model but `kept`. */
void contest_end(Contest *contest, const Model *kept);
