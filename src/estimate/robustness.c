#include "estimate/robustness.h"

#include <string.h>

constexpr size_t COARSER = 7;
constexpr size_t FEWEST_ROWS = 200;
constexpr int ITERATIONS = 25;
constexpr double GAIN = 0.1;
/* By chance, freeing a param gains a half. A contradiction gains this for each, and twice more. */
constexpr double CONTRADICTION = 4;

double fit_scatter(Posterior *posterior) {
    Scoring *scoring = &posterior->scoring;
    int p = posterior->likelihood.estimation->system->param_count;
    bool in_noise[p + 1] = {};
    posterior->likelihood.arena->failed |=
        !system_mark_noise_params(posterior->likelihood.estimation->system, in_noise);
    for (int i = 0; i < p; i++)
        scoring->held[i] = !in_noise[i];
    double cost = posterior_minimise(posterior, ITERATIONS, GAIN);
    memset(scoring->held, false, (size_t)p);
    return cost;
}

void choose_stride(Posterior *posterior) {
    const Estimation *estimation = posterior->likelihood.estimation;
    Arena *arena = posterior->likelihood.arena;
    Estimate chosen = estimate_copy(arena, estimation, &posterior->at);
    size_t rows = spans_rows(chosen.windows), p = (size_t)estimation->system->param_count;
    for (size_t stride = chosen.stride * COARSER; rows / stride >= FEWEST_ROWS && !arena->failed;
         stride *= COARSER) {
        posterior->at.stride = stride;
        double held = fit_scatter(posterior),
               free = posterior_minimise(posterior, ITERATIONS, GAIN);
        if (held - free > CONTRADICTION * (double)(p + 2))
            chosen = estimate_copy(arena, estimation, &posterior->at);
        if (!arena->failed) memcpy(posterior->at.x, chosen.x, p * sizeof(double));
    }
    if (!arena->failed) posterior->at = chosen;
}
