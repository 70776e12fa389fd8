/* The states that term discovery works with, and their values along the data. */
#pragma once

#include "select/candidate.h"

/* Whether the terms give the columns' rates, or the rates of their rates. */
typedef enum : int { FIRST_ORDER, SECOND_ORDER } Order;

/* What every family's library is built on. */
typedef struct {
    const Partition *partition;
    Order order;
    Traits traits;
    const System *system; /* a draft with no terms, whose open states have no rates */
    double *path;    /* (searched rows, states): from the data, with empty cells interpolated */
    Moments *values; /* of the states and then the inputs */
} Regressors;

[[nodiscard]] bool regressors_make(Arena *arena, const Partition *partition, Order order,
                                   Traits traits, Regressors *regressors, Error *err);
