/* Tests of whether residuals are white, and whether an input still explains them. They use ranks,
 * so that neither the noise's law nor an outlier sways them. Failure shows in the arena. */
#pragma once

#include "base/arena.h"

/* Cells in order of time, each with its run. Lags count cells, and never cross runs. */
typedef struct {
    size_t count;
    const size_t *runs;
} Cells;

typedef struct {
    size_t count; /* of lags; 0 if there is too little to test */
    double *lags, *values;
    double *errors; /* each value's standard deviation, if there is no true correlation */
    size_t tested;  /* the lag that the test rests on */
    double p_value;
} Correlogram;

/* The test is one-sided, at lag 1: fitted starts and random effects make neighbours alternate a
 * little, while whatever a model misses makes them agree. */
Correlogram autocorrelation(Arena *arena, Cells cells, const double *residuals);

/* With the input `lag` cells earlier. The test takes the largest at lags from 0 on, with
 * Bonferroni's correction; negative lags show feedback, which is no fault. */
Correlogram cross_correlation(Arena *arena, Cells cells, const double *residuals,
                              const double *input);
