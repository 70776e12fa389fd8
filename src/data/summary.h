/* What the data are like: the facts that defaults are chosen from. */
#pragma once

#include "base/numbers.h"
#include "data/series.h"

typedef struct {
    Moments values;
    double scale;   /* the standard deviation, or the magnitude if that is zero; never zero */
    double noise;   /* the standard deviation of whatever is not smooth from row to row */
    double scatter; /* the same by its root mean square, which is more where its size varies */
    double rate;    /* a typical size of the derivative */
    bool rests_low, rests_high; /* it comes to its lowest or highest value, and stays a while */
    bool first_only;            /* filled only in the first rows of runs */
} OutputSummary;

typedef struct {
    Moments values;
    double scale;
    bool covariate; /* constant within every run */
    bool stepwise;  /* mostly the same as in the row before */
} InputSummary;

typedef struct {
    OutputSummary *outputs;
    InputSummary *inputs;
    double step;       /* the median time between rows */
    double time_scale; /* in which the fastest column moves by its own scale */
    double duration;   /* of all runs together */
    size_t empty_cells;
    bool uneven, replicates;
} Summary;

[[nodiscard]] bool summary_make(Arena *arena, const Series *series, Summary *summary, Error *err);

double scale_of(const Moments *values);
/* The median time between rows of a run, or 1 if there is none. NaN if memory ran out. */
double typical_step(const Series *series);
