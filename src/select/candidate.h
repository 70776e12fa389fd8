/* A candidate: one form of model, and how to train it. */
#pragma once

#include "select/view.h"
#include "train/train.h"

typedef struct {
    const char *name;
    const char *text; /* whole equations, in place of the problem's; or NULL */
    int hidden;       /* states to add */
    int degree;       /* the nets are polynomials of this degree; 0 for networks */
    int open_layer;   /* where terms that name no layer join */
    bool found;       /* discovery chose its terms, and they may be the true ones */
    bool patchwork;   /* discovery chose them, and they can only approximate */
    bool long_windows, strong_penalty;
    bool hides;      /* the text has hidden states of its own */
    double net_size; /* what the nets are expected to add, as a share of the rates; 0 for all */
    uint64_t smooth; /* held inputs to read as smooth instead, a bit each */
} Form;

typedef struct {
    Form form;
    Model *model;
    Schedule schedule;
    /* Every other try follows this: long windows whose starts see only their first rows. It is less
     * exact where the form is right, and far steadier where it is not. */
    Schedule cautious;
    int tries;                /* how many starting points are worth trying */
    Member folds[MOST_FOLDS]; /* trained on each fold */
    double score;             /* held out; see contest.h */
    double fit;               /* the root mean square residual in training */
    bool finished;            /* it was trained in full, on every fold */
    bool yardstick;           /* it is there to be compared with, and cannot be chosen */
} Candidate;

/* The caller frees the model. */
bool candidate_make(const View *view, Form form, Candidate *candidate, Error *err);

/* The one candidate of a recipe or a given training. */
bool candidate_given(const View *view, Candidate *candidate, Error *err);

/* Whether members from different seeds differ in more than their coordinates. */
bool has_hidden_layers(const Model *model);
