/* The normal equations of an objective, in float64. Jacobian rows are folded in a sheet at a time,
 * so memory need not grow with the residuals.
 *
 * With J = [J_theta | J_locals] and the residuals r, write X = [J_theta | J_locals | r]. */
#pragma once

#include "optimize/crew.h"
#include "optimize/schur.h"

constexpr int SHEET_ROWS = 128;

/* Rows of X, as the kernels' `transpose` lays them out. */
typedef struct Sheet {
    struct Sheet *next;
    Row panels[];
} Sheet;

/* Where the next group of rows lies in a list of sheets. */
typedef struct {
    Sheet *sheet;
    int used;
} SheetCursor;

/* What one worker gathers. */
typedef struct {
    Row *x, *local_sums;
    double *gram; /* of its part */
    Sheet *sheet; /* used again and again, if X is not kept */
    SheetCursor at;
    Row *narrow_panels;
    float *narrow_gram;
} Gatherer;

typedef struct {
    const Objective *objective;
    int width;  /* of X */
    int stride; /* of `gram` */
    /* The lower triangle of X'X, summed over all items; so its last row holds J'r. */
    double *gram;
    /* Per item, the rows of its own X'X that belong to its locals: (items, locals, width). */
    double *local;

    /* Set by the caller: all of `gram` but its last row may be multiplied in float32. */
    bool narrow;

    size_t part_items;
    Sheet **kept; /* X itself, a list for each part; or nullptr */
    const double *theta, *locals;
    Gatherer gatherers[MOST_WORKERS];
} Normal;

/* For about this many residuals. If `keep`, X is kept unless it is too large. */
[[nodiscard]] bool normal_init(Normal *normal, Arena *arena, const Objective *objective,
                               double residuals, bool keep, Error *err);

/* For all of the objective's items. `locals` is (items, locals). Failure shows in the crew, which
 * must be the same at each call. */
void normal_build(Normal *normal, Crew *crew, const double *theta, const double *locals);

/* Room to eliminate the locals. Failure shows in the arena. */
Schur normal_schur(const Normal *normal, Arena *arena);

/* Whether float32 would pay, and its rounding be lost beside a diagonal that is to be added. It
 * judges by the last `gram`, and any will do before the first. */
bool normal_may_be_narrow(const Normal *normal, const double *diagonal);

/* For an objective of size 0: sets `local` for one group of a part. */
void normal_set_group(Normal *normal, const Part *part, Group group);

/* Whether the cursor must move to the next sheet before it takes another group of rows. */
static inline bool sheet_is_full(const Kernels *kernels, SheetCursor at) {
    return at.used + kernels->lanes > SHEET_ROWS;
}
