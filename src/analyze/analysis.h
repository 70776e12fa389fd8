/* One member's equilibria, linearisation and Lyapunov exponents, each with its spread over all. */
#pragma once

#include "analyze/dynamics.h"

#include <stdio.h>

/* The spread is the members' standard deviation. It is NaN where they cannot be compared: each has
 * its own coordinates for the states that a network invented. */
typedef struct {
    double value, spread;
} Quantity;

typedef struct {
    Quantity *point, *outputs;
    Quantity *real, *imaginary; /* (states) */
    Quantity *jacobian; /* of [rates | outputs], by the point; nullptr among the equilibria */
    const char *stability;
    int members; /* that have this point too */
} OperatingPoint;

typedef struct {
    const Dynamics *chosen;
    OperatingPoint *equilibria, linearised;
    Quantity exponents[MOST_EXPONENTS];
} Analysis;

typedef struct {
    int member;          /* from 0 */
    const double *given; /* that member's point, with NaN for what the user left out */
    const Executor *executor;
} AnalysisSettings;

[[nodiscard]] bool analyze_ensemble(Arena *arena, const Model *model, AnalysisSettings settings,
                                    Analysis *analysis, Error *err);

void analysis_print(const Analysis *analysis, FILE *stream);
[[nodiscard]] bool analysis_print_json(const Analysis *analysis, FILE *stream, Error *err);
