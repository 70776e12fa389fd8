/* The study of Robinson, Pawar, Rasheed and San (2022): five systems, each learned by a plain
 * network and by networks with a known term injected at each hidden layer. */
#pragma once

#include "study.h"

constexpr int MOST_TERMS = 2;
constexpr int LAYERS = 3;
constexpr int MOST_ENSEMBLES = 1 + MOST_TERMS * LAYERS;
constexpr int MOST_STARTS = 7;

typedef struct {
    const char *name, *title;
    double step, span, horizon;
    const char *terms[MOST_TERMS];
    int given; /* numbers in a start */
    size_t runs;
    double starts[3 * MOST_STARTS], test_start[3];
} Benchmark;

typedef struct {
    const char *term; /* "" for the plain network */
    int layer, members;
    /* For each member: */
    const double *train_loss, *validation_loss;
    double *rfmse; /* infinite if the forecast diverged */
    LossCurves *curves;
    Trajectories *forecasts; /* of the test run */
} Ensemble;

typedef struct {
    const Benchmark *system;
    Trajectories test;
    Ensemble ensembles[MOST_ENSEMBLES];
    int count;
} Experiment;

[[nodiscard]] bool study_injection(Study *study);

Text injection_page(Arena *arena, const Experiment *experiments, int count);
