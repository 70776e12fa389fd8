/* Takes a group of windows through a series by fixed steps, one window to a lane and one row at a
 * time. It is the cheap stand-in for a rollout, for Adam and for a search.
 *
 * Each lane takes its own time steps. A lane that has fewer steps or rows than the others waits,
 * with steps of length zero and residuals of weight zero, so no lane affects another. */
#pragma once

#include "integrate/programs.h"

typedef struct Lanes {
    const Model *model;
    const Series *series;
    const Kernels *kernels;
    Arena *arena;
    Program encoded_start, plain_start, observation;
    Program step, light_step, followed_step; /* for a reverse pass; for values; for `follow` */

    /* The caller may change these between walks. */
    double longest_step;
    double *weights;     /* of each output's residual */
    const double *usual; /* (states): where no column or encoder gives a start; or nullptr */
    Monitor *monitor;    /* once it is cancelled, walks end early; or nullptr */
    bool record;         /* keep every frame, for walk_reverse */
    /* Called after the start and each step, with the frame just computed; or nullptr. */
    void (*follow)(void *follower, const Program *program, const Row *frame);
    void *follower;

    const void *theta;
    const Program *start;
    Span windows[MAX_LANES];
    size_t unseen[MAX_LANES]; /* the first row that an observer may not see; the caller sets it */
    int lanes;
    size_t row, rows; /* within the windows: where the walk is, and the longest of them */
    size_t cells;     /* measured ones, so far */
    Row *state;       /* (states) */
    Row *observed;    /* the observation's frame at this row */

    Row *frames; /* the start's, an observation's, and then steps' and observations' in turn */
    size_t used;
    double unchecked_work;
    int *substeps; /* recorded: the steps before each row */
    Row *adjoint, *scratch;
    double *staging;
} Lanes;

/* It can then find starts; lanes_prepare lets it step too. */
[[nodiscard]] bool lanes_init(Lanes *batch, Arena *arena, const Model *model, const Series *series,
                              const Kernels *kernels, Error *err);

bool lanes_prepare(Lanes *batch);

/* Another step, whose outputs begin with the same. Failure shows in the arena. */
void lanes_follow_by(Lanes *batch, Program step);

/* Lets a copy walk beside its original. Failure shows in the arena. */
void lanes_take_workspace(Lanes *batch, Arena *arena);

/* Goes to the windows' first rows. `starts` is (lanes, states), or nullptr to take them from the
 * data and the encoder. */
void lanes_begin(Lanes *batch, const void *theta, const Span *windows, int lanes,
                 const double *starts);

/* Goes on to the next row. False after the last one, when cancelled, or when memory ran out while
 * recording. */
bool lanes_next(Lanes *batch);

static inline const Row *lanes_residuals(const Lanes *batch) {
    return batch->observed + batch->observation.output;
}
static inline const Row *lanes_outputs(const Lanes *batch) {
    return lanes_residuals(batch) + batch->series->outputs;
}

/* After a recorded walk: adds J' seeds to `gradient`, and gives the same for the starts.
 * `seeds` is (rows, outputs), or nullptr for the residuals. `start_gradient` may be nullptr. */
void lanes_reverse(Lanes *batch, const Row *seeds, void *gradient, Row *start_gradient);

/* Runs `program` backwards from the seeds at its outputs' adjoints, and moves the adjoints of the
 * states to `d_states`. Leaves all adjoints zero. */
void lanes_pull_back(const Lanes *batch, const Program *program, const Row *frame,
                     Pullback pullback, Row *d_states);
