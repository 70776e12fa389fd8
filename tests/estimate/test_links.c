/* Linked windows against one whole path, which they stand in for. */

#include "estimate/links.h"

#include "fixtures.h"

#define RINGING "x' = v; v' = -k*x - 0.01*v; noise x = normal(0.02)"

static Posterior *fitted_in_windows(const char *disturbance, size_t rows) {
    const char *truth = text_format(&arena, "const k = 1; hidden v; " RINGING "; %s", disturbance);
    const char *csv = runs_of(truth, "x=1, v=0", "until 60; step 0.2; stochastic", "x");
    Dataset *dataset = NEW(&arena, Dataset, 1);
    Estimation *estimation = NEW(&arena, Estimation, 1);
    assert_ok(try_dataset(csv, "param k = 1; hidden v; " RINGING, "", dataset));
    *estimation = (Estimation){&dataset->system, &dataset->series, &dataset->summary};
    assert_ok(estimation_init(estimation, &arena, &err));
    Estimate from = {.stride = 1, &(double){1}, .forms = &(NoiseForm){}, 1e-9};
    Posterior *posterior = posterior_new(&arena, estimation, &from, nullptr);
    posterior_set_windows(posterior,
                          spans_tile(&arena, spans_of_runs(&arena, &dataset->series), rows),
                          (double[]){0, 0});
    posterior_minimise(posterior, 50, 1e-8);
    return posterior;
}

static double standard_error(Posterior *posterior) {
    assert_true(scoring_linearise(&posterior->scoring, posterior->at.x) &&
                scoring_reduce(&posterior->scoring, 0));
    return 1 / sqrt(*posterior->scoring.reduced);
}

TEST(links_restore_what_windows_lose) {
    Posterior *whole = fitted_in_windows("", 1000), *pieces = fitted_in_windows("", 30);
    double error = standard_error(whole);
    assert_true(standard_error(pieces) > 5 * error);
    link_windows(pieces);
    assert_close(standard_error(pieces) / error, 1, 0.02);
    assert_close(*pieces->at.x, *whole->at.x, 0.1 * error);
    assert_close(pieces->at.cost, whole->at.cost, 0.1);
}

TEST(a_disturbed_path_is_left_in_pieces) {
    Posterior *pieces = fitted_in_windows("disturb v = 0.01", 30);
    double before = *pieces->at.x;
    link_windows(pieces);
    assert_null(pieces->at.links);
    assert_close(*pieces->at.x, before, 0);
}

RUN_TESTS(CASE(links_restore_what_windows_lose), CASE(a_disturbed_path_is_left_in_pieces))
