/* What all estimates from one system and one series share. */
#pragma once

#include "model/model.h"

/* Which params stay as they are: none, all but those that only size the noise, or all. */
typedef enum : int { HOLD_NONE, HOLD_DYNAMICS, HOLD_ALL } Holding;

/* Where a search found that each of these windows starts. */
typedef struct {
    Spans windows;        /* in order */
    const double *states; /* (windows, latents) */
    double doubt;         /* in spreads of the training states */
} FoundStarts;

typedef struct {
    /* Set by the caller. */
    const System *system;
    const Series *series;
    const Summary *summary;
    const int
        *levels; /* (runs, effects): runs with one number share the effect; NONE for its own */
    int all_levels;
    Holding holding;
    Fitted base;       /* if the system has nets: the member whose weights they keep */
    FoundStarts found; /* for that member, if any were */

    const Model *model; /* of that system, with the params' values themselves in theta */
    Param *params;      /* the system's, with links that do not depend on a guess */
    double *sizes;      /* [params | states]: how large each is likely to be */
    /* The states that each window has a start for. With disturbances there are none: a filter
     * integrates the starts out. */
    int *estimated, starts;
    bool may_shoot; /* windows may begin within runs */
} Estimation;

/* Fills in the rest. The model is freed with the arena. */
[[nodiscard]] bool estimation_init(Estimation *self, Arena *arena, Error *err);

/* How many values an effect has. */
double level_count(const Estimation *self, int effect);

/* Whether the unknowns could fit every cell of this column, which then cannot show its noise. */
bool is_saturated(const Estimation *self, int output);
/* Whether it has so many more that heavy tails could not hide all but the few that they fit. */
bool may_have_outliers(const Estimation *self, int output);

/* A param's entry for this value, or for one like it that its bounds allow. */
double entry_near(const Estimation *self, int param, double value);

/* What the data say of a state at a window's start; `otherwise` if they say nothing. */
double guess_state(const Estimation *self, Span window, int state, double otherwise);
/* The standard deviation of a filter's prior around that guess. */
double start_spread(const Estimation *self, int state);
/* Sets a filter's prior at a window's first row: each state's mean, and then each one's spread. */
void start_belief(const Estimation *self, Span window, double *belief);
