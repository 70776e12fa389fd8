/* Tables and equations, joined into the series that a model reads. */
#pragma once

#include "commands/options.h"
#include "data/layout.h"
#include "language/parse.h"

typedef struct {
    Layout layout;
    Clock clock;
    Series
        series; /* in the model's units. A run that it was trained on has the label it had then */
    /* (outputs), (inputs): from the model's units to those of the first table, which a result is
     * in. The layout's first time column does the same for time. */
    Conversion *output_units, *input_units;
    /* For training only: */
    System system;
    int written_inputs;
    Summary summary;
} Dataset;

/* Says what it read. */
[[nodiscard]] bool dataset_for_training(Arena *arena, Tables tables, const Options *options,
                                        Monitor *monitor, Dataset *dataset, Error *err);

/* Keeps the roles in the model, so that later commands need no data options. */
[[nodiscard]] bool dataset_remember(const Dataset *dataset, Model *model, Error *err);

/* Reads the model's columns, or only its inputs. Rows past an input's last value are refused. */
[[nodiscard]] bool dataset_for_model(Arena *arena, Tables tables, const Model *model,
                                     const Options *options, bool inputs_only, Monitor *monitor,
                                     Dataset *dataset, Error *err);
