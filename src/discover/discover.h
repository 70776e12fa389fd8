/* Finds formulas for the nets of a system: once from each fold's training rows, so that held-out
 * rows can judge the search itself, and then from all the rows. */
#pragma once

#include "discover/sums.h"
#include "select/candidate.h"

typedef struct {
    const System *system; /* a draft; nullptr if there is none */
    const Provenance *provenance;
    bool patchwork; /* a function has so many constants that it can only approximate */
} Discovery;

typedef struct {
    Discovery whole;
    Discovery leading; /* without the terms that only free runs call for, if there are any */
    Discovery mixed;   /* the leading terms, with nets for what they leave */

    double net_size;  /* what they leave, as a share of the rates */
    bool foreseeable; /* the whole leaves only noise, and no chaos shortens its forecasts */
} Discoveries;

/* A formula to set out from, for each fold. */
typedef struct {
    const Formula *formulas;
    const double *const *paths; /* (the series' rows, latents) */
} Seeds;

/* Each search keeps the form whose formula its rows make most probable. */
[[nodiscard]] bool discover(Arena *arena, const Partition *partition, const Unknowns *forms,
                            int count, const Seeds *seeds, Discoveries *found, Error *err);
