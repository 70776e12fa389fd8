/* The objective whose items are the rows of a table: a program turns each into residuals. */
#pragma once

#include "optimize/objective.h"

typedef struct {
    double *at; /* (count, width): a program's inputs */
    size_t count;
    int width;
} Samples;

/* nullptr if memory ran out. */
Objective *regression_new(Arena *arena, const Kernels *kernels, Program program, Samples samples,
                          int size);
