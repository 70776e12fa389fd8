/* Trains one member: on derivatives, on trajectories, or on one and then the other. */
#pragma once

#include "model/model.h"
#include "optimize/adam.h"

/* With residuals this small a fit is linear in them: one undamped step follows any change. */
constexpr double LINEAR_LOSS = 1e-13;

/* Adam, and then Levenberg-Marquardt. Either may have no steps. */
typedef struct {
    AdamSettings adam;
    int lm_steps;
} Phase;

/* Where the nets' weights start. All but the first leave the hidden layers silent, at random
 * anchors that the prior then draws them to; so members differ wherever the data let them. */
typedef enum : int {
    INITIAL_RANDOM,
    INITIAL_SILENT,
    INITIAL_PARENT,  /* with a parent's linearisation on the direct path */
    INITIAL_SUBSPACE /* with a linear model there that comes straight from the data */
} Initialisation;

typedef struct {
    Initialisation initialisation;

    Phase derivative;
    int order;               /* of the differences */
    double validation_share; /* of the samples, drawn at random */
    size_t lm_samples;       /* 0 for all */

    Phase trajectory;
    /* In rows. LM's windows grow from the first length to the last. */
    size_t adam_window, first_window, last_window;

    /* Not 0: a window's start comes from only this many of its rows, as in a forecast. A start that
     * is free to suit the whole window can cancel an unstable mode, and so hide it. */
    size_t seen_rows;

    bool observed; /* LM fits prediction errors; see observer.h */

    double penalty;        /* the precision of the prior on each weight */
    double least_variance; /* see lm.h */
    Stepping stepping;     /* to begin with */
    double least_step;     /* a fixed step is halved down to this, while halving changes the fit */
    double solved_loss;    /* and while the loss is above this */
    bool checked;          /* and further, until a rollout agrees with it */
    bool probed;           /* and from the start, if the known physics is too fast for them */
    bool whole_runs;       /* every window begins its run */
    bool hasty;            /* a poor fit is not worth a finer step, unless that mends it */
    bool frugal;           /* each LM step is dear: leave out what only refines the fit */
    bool exact;            /* run the steps asked for and nothing else */
    bool weighed; /* the member's noise and the series' weights are settled, and it is near its best
                   */
    bool glorot;  /* start from Glorot's weights as they are */
    double jitter; /* start the params this far from their given values */
} Schedule;

/* The trained field as a linear regression; see lm_linearise. */
typedef struct {
    double *gram, *gradient;
    double squares, cells, variance;
} Linearised;

typedef struct {
    const Model *model;
    const Series *series;
    const Summary *summary;
    Spans spans; /* the rows to learn from */
    Schedule schedule;
    const Member *from; /* to go on from; or nullptr */
    /* Measurements to fit in place of the series' own, once those have given the starts;
     * or nullptr. */
    double *resampled;
    Random random;
    Linearised *linearised; /* to fill; or nullptr */
    const Model *parent_model;
    const Member *parent; /* or nullptr */
    /* (series rows, latents): where the states are known to be, or NaN; or nullptr. */
    const double *path;
} Training;

/* A member that never stays finite gets an infinite training loss; that is no error. */
[[nodiscard]] bool train_member(const Training *training, Member *member, Job *job);

/* The windows that LM trains on, of about this many rows. */
Spans lm_windows(const Training *training, Arena *arena, size_t rows);

/* Untrained weights, and what the data say of the states. */
void member_initialise(const Training *training, Member *member, Random *random);

/* Puts the linear model that the schedule's initialisation names on the direct path. */
[[nodiscard]] bool member_linear_start(const Training *training, Member *member, Random *random,
                                       Job *job);

static inline bool phase_runs(Phase phase) {
    return phase.adam.steps || phase.adam.epochs || phase.lm_steps;
}

/* Whether it ends on all the windows, with theta's Jacobian at hand. */
static inline bool training_shoots(const Training *training) {
    return training->schedule.trajectory.lm_steps || training->schedule.derivative.lm_steps ||
           training->linearised || training->schedule.observed;
}
