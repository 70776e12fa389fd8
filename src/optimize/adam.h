/* Adam on shuffled batches. */
#pragma once

#include "base/random.h"
#include "optimize/objective.h"
#include "optimize/tracker.h"

typedef struct {
    long steps;
    int epochs; /* if not 0, sets the steps, and the curve gets a point for each */
    int batch;
    double rate;
    bool anneal;    /* along a cosine, with the gradient's norm clipped */
    bool keep_best; /* end with the weights that had the lowest loss on the validation items */
} AdamSettings;

typedef struct {
    uint32_t *at;
    size_t count;
} Items;

/* Trains the first `size` entries of theta. A step that overflows is rejected: training goes on
 * from the last good weights, at a lower rate. */
[[nodiscard]] bool adam_train(Objective *objective, double *theta, size_t size, Items train,
                              Items validation, AdamSettings settings, Random *random,
                              Tracker *tracker);
