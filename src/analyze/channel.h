/* How one output answers one input, for small changes: the sum of a transfer function for each lag
 * at which the input acts. */
#pragma once

#include "analyze/transfer.h"

typedef struct {
    Transfer *paths; /* from the shortest lag up; none if the input has no effect */
    int count;
} Channel;

/* NaN where there is none, as for a response that never settles. */
typedef enum : int {
    TRAIT_GAIN,
    TRAIT_DEAD_TIME,
    TRAIT_RISE_TIME,     /* from 10% to 90% of the gain */
    TRAIT_SETTLING_TIME, /* to within 2% of it, from the step */
    TRAIT_OVERSHOOT,     /* as a share of it */
    TRAIT_BANDWIDTH,     /* where the magnitude first falls 3 dB below it */
    TRAITS
} Trait;

/* In all of these, failure shows in the arena. */
void channel_traits(Arena *arena, Channel channel, double traits[TRAITS]);

/* The time that shows its step response; 0 if it has no time scale. */
double channel_horizon(Channel channel, const double traits[TRAITS]);
/* At `count` times from 0 to `horizon`. */
void channel_step(Arena *arena, Channel channel, double horizon, int count, double *y);

/* Rising angular frequencies that show it, with each resonance among them. They lie about `usual`
 * if it has no time scale. */
void channel_frequencies(Channel channel, double usual, int count, double *frequencies);
/* The phase is in degrees, and has no jumps of 360. */
void channel_bode(Arena *arena, Channel channel, const double *frequencies, int count,
                  double *magnitudes, double *phases);
