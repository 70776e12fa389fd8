/* What a fit is asked to do. */
#pragma once

#include "model/model.h"

constexpr int UNSET = -1;

typedef enum : int { EFFORT_QUICK, EFFORT_NORMAL, EFFORT_THOROUGH } Effort;
typedef enum : int { RECIPE_PGNN, RECIPE_ANODE } Recipe;
typedef enum : int { FORM_ANY, FORM_LINEAR } FormWish;
typedef enum : int { METHOD_DERIVATIVE, METHOD_TRAJECTORY } Method;
typedef enum : int { OPTIMIZER_ADAM, OPTIMIZER_LM } Optimizer;

/* The user's choices, each obeyed. What is UNSET is chosen from the data. */
typedef struct {
    int effort, form, recipe, method, optimizer, activation;
    int hidden, members, steps, batch, window, warmup, substeps, seed;
    Widths layers; /* of depth UNSET */
} Wishes;

Wishes wishes_unset(void);

static inline int or_else(int wish, int otherwise) {
    return wish == UNSET ? otherwise : wish;
}

typedef struct {
    const Source *sources; /* equations in which every column has its role */
    int source_count;
    const Equations *equations; /* parsed from them */
    const Series *series;
    const Profile *profile;
    Wishes wishes;
    Executor executor;
    int written_inputs; /* the first inputs, which the user's own equations declare and so settle */
} Problem;

/* An effort, in work and not in seconds, so that results repeat. */
typedef struct {
    size_t search_rows, final_rows; /* more rows than these are thinned, and then sampled */
    size_t fold_rows;               /* small data get more folds, up to this many rows in all */
    int most_folds, tries, members;
    int most_hidden, most_deep_hidden; /* states to add, and to add to networks that need Adam */
    long adam_steps;
    int lm_steps;
    double lm_work; /* of one step: cells times the weights squared */
    int width,
        shallow_width; /* of a network's two hidden layers, and of a shallow one's only one */
} Budget;

const Budget *budget_of(const Problem *problem);

/* Whether the options name one training, which then runs with no search and no polish. */
bool training_is_given(const Wishes *wishes);
