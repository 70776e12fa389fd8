/* Finds formulas for the nets of a system: once from each fold's training rows, so that held-out
 * rows can judge the search itself, and then from all the rows. */
#pragma once

#include "discover/sums.h"
#include "select/candidate.h"

/* One kind of result. The systems are drafts. */
typedef struct {
    const System *system;            /* from all the rows; nullptr if there is none */
    const System *folds[MOST_FOLDS]; /* from each fold's; nullptr where it has the same terms */
} Discovery;

typedef struct {
    Discovery whole;
    bool disturbed;    /* the formula does not explain all of the motion */
    Discovery leading; /* then: the terms that carry most of each function, if they are fewer */
    Discovery mixed;   /* the leading terms, and nets for what they leave */
    const System *with_net;
    double net_size;   /* what they leave, as a share of the functions */
} Discoveries;

/* Of several forms with nets, it keeps the one that the first fold's rows make most probable. */
[[nodiscard]] bool discover(Arena *arena, const Partition *partition, const Form *forms, int count,
                            Discoveries *found, Error *err);
