/* What a fit is asked to do. */
#pragma once

#include "model/model.h"

constexpr int UNSET = -1;

typedef enum : int { EFFORT_QUICK, EFFORT_NORMAL, EFFORT_THOROUGH } Effort;
typedef enum : int { RECIPE_PGNN, RECIPE_ANODE } Recipe;
typedef enum : int { FORM_ANY, FORM_LINEAR } FormSetting;
typedef enum : int { METHOD_DERIVATIVE, METHOD_TRAJECTORY } Method;
typedef enum : int { OPTIMIZER_ADAM, OPTIMIZER_LM } Optimizer;

/* The user's choices, each obeyed. What is UNSET is chosen from the data. */
typedef struct {
    int effort, form, recipe, method, optimizer, activation;
    int hidden, members, steps, batch, window, warmup, substeps, seed;
    Widths layers; /* of depth UNSET */
} Settings;

Settings settings_unset(void);

static inline int or_else(int setting, int otherwise) {
    return setting == UNSET ? otherwise : setting;
}

typedef struct {
    const System *system; /* in which every column has its role */
    const Series *series;
    const Summary *summary;
    Settings settings;
    Executor executor;
    int written_inputs; /* the first inputs, which the user's own equations declare and so settle */
    bool robust; /* a noise law with heavy tails may be chosen; or else every cell counts in full */
    bool feedback; /* it showed before the inputs were delayed, which hides it */
} Problem;

constexpr int USUAL_WARMUP = 10;
constexpr int MOST_HIDDEN = 12; /* states that a search adds */
/* A search grows with the cube of the states that it must find rates for. */
constexpr int MAX_OPEN_STATES = 64;

/* An effort, in work and not in seconds, so that results repeat. */
typedef struct {
    size_t search_rows, final_rows; /* more are sampled, until the last iterations */
    size_t fold_rows;               /* small data get more folds, up to this many rows in all */
    int most_folds, tries, members;
    int most_hidden, most_deep_hidden; /* states to add, and to add to networks that need Adam */
    long adam_steps;
    int lm_steps, most_patience; /* which may be doubled so many times */
    double lm_work;              /* of one step: cells times the weights squared */
    int width,
        shallow_width; /* of a network's two hidden layers, and of a shallow one's only one */
} Budget;

const Budget *budget_of(const Problem *problem);

/* Whether the options name one training, which then runs with no search and no polish. */
bool training_is_given(const Settings *settings);
/* Whether the options ask for a network, so that no other form may be chosen. */
bool wants_network(const Problem *problem);
/* Whether the equations say nothing but what the columns are, and how many states are hidden. */
bool knows_no_physics(const Problem *problem);

/* Whether every window must begin its run. Doses, events and stated starts hold only from there;
 * and windows within a run could not find more hidden states than they have rows. */
bool is_anchored(const Problem *problem);
