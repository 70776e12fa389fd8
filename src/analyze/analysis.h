/* One member's equilibria, linearisation and Lyapunov exponents, each with its spread over all. */
#pragma once

#include "analyze/dynamics.h"
#include "commands/options.h"

/* The spread is the members' standard deviation. It is NaN where they cannot be compared: each has
 * its own coordinates for the states that a network invented. */
typedef struct {
    double value, spread;
} Quantity;

typedef struct {
    Quantity point[MAX_POINT_ROWS], outputs[MAX_STATES];
    Quantity real[MAX_STATES], imaginary[MAX_STATES];
    Quantity *jacobian; /* of [rates | outputs], by the point */
    const char *stability;
    int members; /* that have this point too */
} Place;

typedef struct {
    const Dynamics *chosen;
    Place *equilibria, linearised;
    Quantity exponents[MAX_STATES];
} Analysis;

[[nodiscard]] bool analyze(Arena *arena, const Model *model, const Options *options,
                           Analysis *analysis, Error *err);

void analysis_print(const Analysis *analysis, FILE *stream);
[[nodiscard]] bool analysis_print_json(const Analysis *analysis, FILE *stream, Error *err);
