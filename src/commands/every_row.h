/* The last iterations of a fit: members that were trained on a subsample, by least squares, go on
 * to every row and to the noise law. */
#pragma once

#include "data/layout.h"
#include "estimate/refit.h"
#include "select/entries.h"
#include "select/subsample.h"

typedef struct {
    const Subsample *subsample;
    const Partition *partition; /* of the subsample */
    Spans spans;                /* all the rows */
    Refit refit;
    const Entry *lead; /* the training that the law was fitted with; nullptr if none was */
} EveryRow;

/* Whether the equations' own physics explains the suspects, which a search must then see. */
[[nodiscard]] bool explains_suspects(const Subsample *subsample, bool *explains, Error *err);

/* Has a model count its rows as the data do, and not as the search did. */
void describe_every_row(const EveryRow *self, Model *model);

/* The first entry's candidate is the leader. Entries that go on are replaced by what they became.
 */
[[nodiscard]] bool every_row_train(Arena *arena, EveryRow *self, Entry *entries, int count,
                                   Error *err);

/* Once the leader has its members: states its laws, and keeps each run's own values. */
[[nodiscard]] bool every_row_conclude(const EveryRow *self, Candidate *leader, Error *err);

void every_row_announce(Arena *arena, const EveryRow *self, const Layout *layout,
                        const Model *model);
