/* The labels that `per COLUMN` groups runs by. */
#pragma once

#include "commands/dataset.h"

typedef struct {
    int *of_runs; /* (runs, effects): a level, or NONE under `per run`; nullptr if all are so */
    Names names;  /* as in Inference */
} Levels;

[[nodiscard]] bool levels_read(Arena *arena, const Layout *layout, const System *system,
                               Levels *levels, Error *err);

/* Gives the series the effects of the levels that the model was fitted to. */
[[nodiscard]] bool levels_recall(Arena *arena, const Model *model, Dataset *dataset, Error *err);
