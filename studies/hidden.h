/* The study of Strauss (2020): a neural ODE learns populations of which one species is withheld. */
#pragma once

#include "study.h"

constexpr int SEEN_ROWS = 10;
constexpr int SNAPSHOTS = 4;

typedef struct {
    const char *name, *title;
    int species;           /* in the system */
    const char *equations; /* of the model */
    int columns;           /* that the model is given; a third is given only at the start */
} Case;

typedef struct {
    const Case *kind;
    const char *system;
    Trajectories train, test; /* the truth, with every species */
    int members;
    const double *train_loss; /* for each member */
    double *nrmse;
    Trajectories forecast; /* of the test runs, by the member that fitted best */
    /* The first member on the training runs, after more and more steps. */
    int snapshot_steps[SNAPSHOTS];
    Trajectories snapshots[SNAPSHOTS];
} Outcome;

[[nodiscard]] bool study_hidden_state(Study *study);

Text hidden_page(Arena *arena, const Outcome *outcomes, int count);
