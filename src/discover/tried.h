/* What a search has tried, and how it enters more. A failure shows in its `err`. */
#pragma once

#include "discover/design.h"
#include "discover/discover.h"

typedef struct {
    Selection *selection;
    const Partition *partition;
    const Problem *problem;
    Error *err;
    Design designs[MOST_CANDIDATES]; /* of the selection's candidates */
    int most_hidden;

    bool sought[MOST_HIDDEN + 1]; /* formulas, by their hidden states */
    bool swept[MOST_HIDDEN + 1];  /* networks, by their hidden states */
    bool read;                    /* whether formulas were read off a network */
    Discoveries found;
} Search;

static inline Design design_of(const Search *search, const Candidate *candidate) {
    return search->designs[candidate - search->selection->candidates];
}

static inline int states_added(const Search *search, const Candidate *candidate) {
    return candidate->model->system.state_count - search->problem->system->state_count;
}

/* One with the same structure and the same value of a feature, or of all FEATURES; or nullptr. */
const Candidate *find_tried(const Search *search, const Design *design, Feature feature);

/* The best linear model with no more states, to set out from. One with an output map serves only
 * another. */
const Candidate *linear_parent(const Search *search, int hidden, bool mapped);

/* It goes on from the members of `origin`, if there is one: as they are, or grown to its structure.
 */
void search_enter(Search *search, Design design, const Candidate *origin);

/* It reads the columns as the leader does. */
Design fresh_design(Search *search, Kind kind, int hidden);

Design design_with(Design design, Feature feature, int value);

bool can_grow(const Candidate *candidate);

/* Each value of a feature is tried once on each structure. */
void search_vary(Search *search, const Candidate *candidate, Feature feature, int value);
