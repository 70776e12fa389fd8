/* One member's predictions: it estimates a start from the rows that it may see, and runs freely. */
#pragma once

#include "model/model.h"

/* Rows [span.begin, seen) are visible, and all of the span is predicted. */
typedef struct {
    Span span;
    size_t seen;
    size_t out; /* where its first row goes in the results */
} Trial;

typedef struct {
    Trial *at;
    size_t count;
    size_t rows; /* of the results */
} Trials;

bool trials_add(Arena *arena, Trials *trials, Span span, size_t seen);

typedef struct {
    double *values;         /* (rows, outputs) */
    double *start_variance; /* (rows, outputs): what the uncertain start adds; or nullptr */
    double *starts;         /* (trials, latents); or nullptr */
    double *states;         /* (rows, latents); or nullptr */
    double *noise;          /* (rows, outputs, NOISE_ARGUMENTS): of the stated laws; or nullptr */
    bool rough; /* in a search: step as the member was trained, and start by plain least squares */
    bool every_cell;  /* no cell of a warm-up may be taken for an outlier */
    bool *outliers;   /* (rows, outputs): set for the cells that were; or nullptr */
    Monitor *monitor; /* which may cancel; or nullptr */
} Prediction;

[[nodiscard]] bool predict(const Model *model, const Member *member, const Series *series,
                           Trials trials, Prediction prediction, Error *err);

/* The prior on a start, in spreads of the training states; and the noise that a column is weighed
 * by. */
double start_looseness(const System *system, int latent);
double start_noise(const Model *model, const Member *member, int output);

/* Of a run, or a level of a column, that the model was fitted to; otherwise NaN. */
double known_effect(const Model *model, const Series *series, size_t run, int latent);
