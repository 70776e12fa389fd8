/* The one way that choices are made: candidates race over the folds, and are compared by the paired
 * differences of their held-out scores. */
#pragma once

#include "select/entries.h"

constexpr int MOST_CANDIDATES = 256;

typedef struct {
    Arena *arena;
    const Partition *partition;
    Candidate candidates[MOST_CANDIDATES];
    int count;
    Traits traits; /* that every form is given as it enters */
    int judged;    /* the candidates before this one have their scores */
} Selection;

/* nullptr on failure. */
[[nodiscard]] Candidate *selection_enter(Selection *selection, Form form, Error *err);

/* Trains and scores the new candidates, in laps. One that falls clearly behind stops. */
[[nodiscard]] bool selection_judge(Selection *selection, const char *stage, Error *err);

/* The simplest candidate within one standard error of the best, that is no worse than the linear
 * model. nullptr if none has finished. */
Candidate *selection_leader(Selection *selection);

typedef bool Among(const Candidate *candidate);
/* Within a family: the least error; and the same rule. */
const Candidate *selection_best(const Selection *selection, Among *among);
Candidate *selection_simplest(Selection *selection, Among *among);

/* The Bayesian criterion of errors of one step, for each cell. */
double one_step_cost(const Partition *partition, const Candidate *candidate);

/* A likelihood-ratio test on the training rows, by a rival that does no worse on the others. Few
 * held-out rows can leave a standard error so wide that it would pass a model which the rest
 * refute. With n independent cells and k more numbers, chance gives more than k + 2 sqrt(k log n) +
 * 2 log n once in n times (Laurent and Massart). */
bool refutes(const Partition *partition, const Candidate *rival, const Candidate *simple);

/* Under feedback the logged inputs betray the disturbances, so a free run on them favours a model
 * that mixes the plant with its controller. Errors of one step do not. The linear model that is
 * best by those is the causal one (nullptr without feedback), and no candidate is admitted that is
 * worse by them. */
const Candidate *selection_causal(const Selection *selection);
bool selection_admits(const Selection *selection, const Candidate *candidate);

/* From what carries furthest beyond the data: formulas and linear models; formulas with a net for
 * the rest; networks and dense polynomials; patchworks of terms. */
int opacity(const Candidate *candidate);

static inline bool is_linear(const Candidate *candidate) {
    return candidate->form.degree == 1;
}

/* The leader or, before there is one, any candidate that has a member. nullptr if none has. */
Candidate *selection_best_so_far(Selection *selection);

/* Whether the leader leaves nothing to find. */
bool selection_is_solved(Selection *selection);

/* Frees every model but `kept`. */
void selection_end(Selection *selection, const Model *kept);
