/* Levenberg-Marquardt on the Fisher information, for any cost.
 *
 * The unknowns are [shared | (blocks, own)]. Each block's own unknowns meet only the shared ones,
 * so a Schur complement eliminates them, and a step's work grows in proportion to the blocks. */
#pragma once

#include "base/arena.h"

/* Lower triangles. An unknown with no curvature stays where it is. */
typedef struct {
    int shared, own;
    size_t blocks;
    double *gram;     /* (shared, shared) */
    double *cross;    /* (blocks, own, shared + own) */
    double *gradient; /* (unknowns) */
} Curvature;

typedef struct {
    void *subject;
    /* Infinite where there is none. It adds to `curvature`, unless that is nullptr. */
    double (*cost)(void *subject, const double *x, Curvature *curvature);
    /* out = x + step, as far as is safe. */
    void (*move)(void *subject, const double *x, const double *step, double *out);
    /* Told that the last cost is the new best, it may change the cost function, and returns the
     * cost at the same point; or nullptr. */
    double (*accept)(void *subject, double cost);
    /* Asked before each iteration; or nullptr. */
    bool (*goes_on)(void *subject, int iteration, double cost);
    /* Follows each cost of a trial, which it may lower by moving x, and returns it; or nullptr. */
    double (*refit)(void *subject, double *x, double cost);
} ScoringProblem;

typedef struct {
    Arena *arena;
    ScoringProblem problem;
    Curvature curvature;
    bool *held; /* [shared | own]: those that stay as they are */
    double *metric, *diagonal, *step, *trial;
    double *reduced, *factors, *eliminated; /* as in a Schur */
} Scoring;

/* Failure shows in the arena. */
Scoring scoring_new(Arena *arena, ScoringProblem problem, int shared, int own);
void scoring_set_blocks(Scoring *self, size_t blocks);

static inline size_t unknown_count(const Curvature *curvature) {
    return (size_t)curvature->shared + curvature->blocks * curvature->own;
}

/* Where a block's unknown, numbered within [shared | own], is among all. */
static inline size_t unknown_at(const Curvature *curvature, size_t block, int index) {
    return (size_t)index + (index < curvature->shared ? 0 : block * curvature->own);
}

/* The entry for two of a block's unknowns. */
static inline double *curvature_at(const Curvature *curvature, size_t block, int a, int b) {
    int row = a > b ? a : b, column = a + b - row, p = curvature->shared;
    return row < p ? curvature->gram + row * p + column
                   : curvature->cross + (block * curvature->own + row - p) * (p + curvature->own) +
                         column;
}

/* Moves x until a step promises to gain less than `enough`, and returns its cost. */
double scoring_minimise(Scoring *self, double *x, int iterations, double enough);

/* Takes the curvature at x. False if the cost is infinite. */
bool scoring_linearise(Scoring *self, const double *x);
/* Leaves in `reduced` the shared unknowns' curvature, with the blocks' own eliminated. */
bool scoring_reduce(Scoring *self, double damping);
/* After that: how the blocks' own unknowns follow a step of the shared ones. Fills the rest of it.
 */
void scoring_follow(const Scoring *self, double *step);
