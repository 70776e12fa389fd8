/* One member's equilibria, linearisation, responses and Lyapunov exponents, each with its spread
 * over all. */
#pragma once

#include "analyze/responses.h"

/* Of an eigenvalue z: -1 / Re z, |z|, and -Re z / |z|. */
typedef struct {
    Quantity time_constant, frequency, damping;
} Mode;

typedef struct {
    Quantity *point, *outputs;
    Quantity *real, *imaginary; /* (states) */
    Mode *modes;                /* (states) */
    /* Of [rates | outputs] by the point; nullptr among the equilibria. An input's column includes
     * those of its delays. */
    Quantity *jacobian;
    const char *stability;
    int members; /* that have this point too */
} OperatingPoint;

typedef struct {
    const Dynamics *chosen;
    OperatingPoint *equilibria, linearised;
    bool at_rest; /* the linearisation is */
    Responses responses;
    Quantity exponents[MOST_EXPONENTS];
} Analysis;

typedef struct {
    int member;          /* from 0 */
    const double *given; /* that member's point, with NaN for what the user left out; or nullptr */
    const Executor *executor;
    int pade; /* the order for every delay; or 0, for the inputs' to be exact */
    bool skips_exponents;
} AnalysisSettings;

[[nodiscard]] bool analyze_ensemble(Arena *arena, const Model *model, AnalysisSettings settings,
                                    Analysis *analysis, Error *err);
