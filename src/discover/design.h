/* A candidate as a few whole numbers, so that an edit is a change to one of them. */
#pragma once

#include "select/selection.h"

typedef enum : int {
    KIND_FORMULA, /* a system of its own */
    KIND_LINEAR,  /* these three are degrees: with hidden states no term has a meaning, so all are
                     taken */
    KIND_QUADRATIC,
    KIND_CUBIC,
    KIND_SHALLOW,
    KIND_DEEP
} Kind;

typedef enum : int {
    /* The structure, which fixes what the weights mean: */
    KIND,
    HIDDEN, /* states beyond the problem's own */
    MAPPED, /* every state is hidden and the net gives the columns, so a sensor may bend or feel an
               input at once */
    VELOCITIES, /* each hidden state is a column's rate */
    WIDENED,    /* how often the shallow layer was doubled */
    LAYER,      /* where terms that name no layer join a deep network */
    STRUCTURE,
    /* Variations, which go on from the same weights; see Form: */
    SMOOTH = STRUCTURE,
    LIMITED,
    OBSERVED,
    LONG_WINDOWS,
    FREE_STARTS,
    PATIENCE,
    FIRMNESS,
    FEATURES
} Feature;

typedef struct {
    int at[FEATURES];
    const Form *formula; /* of that kind */
} Design;

/* Of a candidate that was entered with a system of its own. */
Design design_of_formula(const Form *form);

/* "network, 2 hidden states" */
const char *name_with(Arena *arena, const char *name, int hidden);

/* Whether the problem allows it, and has cells enough for it. */
bool design_suits(const Partition *partition, const Design *design);

/* The linear model leaves out the user's terms. Failure shows in the arena. */
Form design_form(Arena *arena, const Partition *partition, const Design *design);

/* Each open state settles to its mean. Where nothing can be forecast, this does no harm. */
Form settling_form(Arena *arena, const Partition *partition);

/* Whether there would be one hidden state for each column, which may then be its velocity. */
bool may_be_second_order(const Problem *problem, int hidden);
