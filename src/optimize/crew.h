/* Sweeps an objective's items in parts, on as many threads as are idle. */
#pragma once

#include "optimize/objective.h"

constexpr int MOST_WORKERS = 32;

/* Start from {objective}. The objective's settings must then stay as they are. */
typedef struct {
    Objective *objective;
    Objective *twins[MOST_WORKERS];
    Arena arenas[MOST_WORKERS]; /* one for each worker */
} Crew;

/* The items [first, end), and who has them. */
typedef struct {
    size_t number, first, end;
    int worker;
    Objective *objective;
    Arena *arena;
} Part;

/* See SharedWork. */
typedef struct {
    size_t items; /* in a part; 0 for enough parts to go round */
    void *subject;
    void (*run)(void *subject, const Part *part);
    void (*collect)(void *subject, const Part *part);
} Sweep;

/* Once the objective's monitor is cancelled, it leaves parts out. */
void crew_sweep(Crew *crew, Sweep sweep);

/* Whether all the workers' memory was there. */
[[nodiscard]] bool crew_ok(const Crew *crew, Error *err);
void crew_free(Crew *crew);

/* The part's group from item `first` on, for the unknowns [theta | (items, locals)]. */
Group part_group(const Part *part, size_t first, const double *theta, const double *locals,
                 uint32_t items[MAX_LANES]);
