/* From a chosen candidate to the finished model: its members and its bands. */
#pragma once

#include "select/entries.h"

/* Trains the members on all of the final rows. `key` names the work for checkpoints, or is NULL.
 * `score` is the best member's, on the first fold's trials. */
bool ensemble_train(Arena *arena, const View *view, const Candidate *candidate, const char *key,
                    double *score, Error *err);

/* Calibrates the bands, keeps each run's own params, and undoes the view's thinning. */
bool ensemble_finish(Arena *arena, const View *view, const Candidate *candidate, Error *err);
