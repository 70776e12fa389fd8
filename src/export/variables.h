/* The variables of an FMU, in the words that both versions of the standard use. */
#pragma once

#include "export/bundle.h"

/* Where each kind begins among the value references, which the states begin. */
typedef struct {
    int rates, inputs, outputs, doses, params, time, indicators, end;
} References;

typedef struct {
    const char *name, *unit;
    int reference;
    const char *causality, *variability;
    const char *initial;   /* or nullptr */
    double start, nominal; /* NaN for none */
    Bounds bounds;
    /* Of a rate or an output: by reference, those that it reads; nullptr if it may read all. */
    bool *reads;
} Variable;

/* The states, their rates and the inputs come first, so their references are their places too. */
typedef struct {
    Variable *at;
    int count;
    References references;
    double *values; /* by reference, before the importer sets any */
} FmuVariables;

[[nodiscard]] bool fmu_variables_make(Arena *arena, Bundle bundle, int switches,
                                      FmuVariables *variables, Error *err);
