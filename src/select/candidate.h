/* A candidate: one form of model, and how to train it. */
#pragma once

#include "estimate/state_space.h"
#include "estimate/train.h"
#include "select/score.h"

constexpr int MOST_TRIES = 12;

/* How the columns are read. */
typedef struct {
    bool smooth;  /* held inputs that may be smooth are read so */
    bool limited; /* a measured state is bounded where its column comes to rest */
} Traits;

/* How a search of the data came to a form's system. */
typedef struct {
    /* What it found from each fold's training rows alone, which is what that fold scores; nullptr
     * where it has the same terms. */
    const System *folds[MOST_FOLDS];
    const double *path; /* see Training; of a chaotic formula, or nullptr */
    Structure structure;
} Provenance;

typedef struct Candidate Candidate;

typedef struct {
    const char *name;
    const System *system; /* in place of the problem's; or nullptr */
    int hidden;           /* states to add */
    int degree;           /* the nets are polynomials of this degree; 0 for networks */
    int open_layer;       /* where terms that name no layer join */
    bool shallow;         /* the networks have one hidden layer, and need no Adam */
    bool found;           /* discovery chose its terms, and they may be the true ones */
    bool patchwork;       /* discovery chose them, and they can only approximate */
    int family;           /* of those terms: the higher, the more unusual */
    bool resigned;        /* it only settles to the mean */
    int widened;          /* that layer is this power of two times as wide as the effort's */
    bool mapped;   /* the net gives the columns too, and so may pass an input straight to them */
    bool observed; /* it is trained on prediction errors */
    int patience;  /* it trains for this power of two times as many steps */
    bool long_windows;
    bool free_starts; /* each suits its whole window */
    int firmness;     /* the prior on the weights is this power of ten stronger */
    bool hides;       /* the system has hidden states of its own */
    double net_size;  /* what the nets are expected to add, as a share of the rates; 0 for all */

    Traits traits;
    const Candidate *parent; /* a linear one or a smaller network, to set out from; or nullptr */
    const Provenance *provenance; /* or nullptr */
    const Candidate
        *origin; /* one with the same weights, whose members go on training; or nullptr */
} Form;

struct Candidate {
    Form form;
    Model *model;
    Schedule schedule;          /* the try that did best */
    Schedule tries[MOST_TRIES]; /* the ways of training that are worth trying */
    int try_count, best_try;
    Member folds[MOST_FOLDS];               /* trained on each fold */
    LogScore screening, scores[MOST_FOLDS]; /* after the first lap; and of those members */
    int folds_done;
    double score;   /* the held-out error over those folds */
    double fit;     /* the root mean square residual in training */
    bool finished;  /* it was trained in full, on every fold */
    bool yardstick; /* it is there to be compared with, and cannot be chosen */
};

/* The caller frees the model. */
[[nodiscard]] bool candidate_make(const Partition *partition, Form form, Candidate *candidate,
                                  Error *err);

/* The one candidate of a recipe or a given training. */
[[nodiscard]] bool candidate_given(const Partition *partition, Candidate *candidate, Error *err);

/* Whether members from different seeds differ in more than their coordinates. */
bool has_hidden_layers(const Model *model);

static inline bool has_finished(const Candidate *candidate) {
    return candidate->finished && isfinite(candidate->score);
}

/* Whether it sets out from a trained model of its own kind. */
static inline bool has_head_start(const Candidate *candidate) {
    return candidate->form.origin ||
           (candidate->form.parent && candidate->form.parent->form.shallow);
}

/* Whether a fold's member did about as well as the candidate's others. */
static inline bool fold_is_sound(const Candidate *candidate, int fold) {
    return candidate->scores[fold].error < 2 * candidate->score &&
           candidate->scores[fold].runs_away == 0;
}
