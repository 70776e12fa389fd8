/* A problem's rows, sampled and split into folds. */
#pragma once

#include "infer/predict.h"
#include "select/problem.h"

constexpr int MOST_FOLDS = 4;

typedef struct {
    Spans train;
    Trials trials; /* forecasts of rows that `train` leaves out */
} Fold;

typedef struct {
    const Problem *problem;
    const Series *series;
    const Summary *summary;
    Spans searched, final;
    Fold folds[MOST_FOLDS];
    int fold_count;
    bool held_out;         /* false if the trials had to use training rows */
    size_t pace;           /* rows in which the fastest column moves by its own scale */
    size_t horizon;        /* rows that a trial runs freely */
    size_t warmup;         /* rows that a start needs */
    size_t look_back;      /* rows that are worth using for one */
    bool whole_runs;       /* windows must start at first rows, where the equations pin the state */
    bool anchored;         /* and every span does, as the equations hold only from there */
    double noise, scatter; /* the columns' root mean square, over their scales */
    bool feedback;         /* a black box's inputs oppose its outputs */
                           /* Why derivatives cannot be estimated well, or nullptr if they can. */
    const char *against_derivatives;
} Partition;

/* With a given training, the partition is all of the data as they are. */
[[nodiscard]] bool partition_make(Arena *arena, const Problem *problem, Partition *partition,
                                  Error *err);

/* All the rows, cut at gaps that no window should cross. */
Spans unbroken_spans(Arena *arena, const Partition *partition);

/* Whether a member's residuals in training are white, and no larger than the scatter between rows.
 */
bool leaves_only_noise(const Partition *partition, const Member *member);

/* With more columns than this, a fit of any dense model takes seconds. */
static inline bool is_wide(const Partition *partition) {
    return partition->series->outputs > 5;
}

/* Whether some input changes within a run. */
static inline bool is_driven(const Partition *partition) {
    for (int i = 0; i < partition->series->inputs; i++)
        if (!partition->summary->inputs[i].covariate) return true;
    return false;
}

/* An input that changes at every row may be a sample of a smooth signal. */
static inline bool input_may_be_smooth(const Partition *partition, int input) {
    return input >= partition->problem->written_inputs &&
           !partition->summary->inputs[input].stepwise;
}
