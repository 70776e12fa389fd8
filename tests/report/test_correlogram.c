#include "report/correlogram.h"

#include "fixtures.h"

constexpr size_t COUNT = 300;
constexpr int TRIALS = 400;

static Cells in_runs_of(size_t length) {
    size_t *runs = NEW(&arena, size_t, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        runs[i] = i / length;
    return (Cells){COUNT, runs};
}

/* x[i] = memory x[i - 1] + noise */
static double *drifting(Random *random, double memory) {
    double *x = NEW(&arena, double, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        x[i] = i ? memory * x[i - 1] + random_normal(random)
                 : random_normal(random) / sqrt(1 - memory * memory);
    return x;
}

TEST(white_noise_fails_as_often_as_its_p_value_says) {
    Random random = random_stream(1, 0);
    Cells cells = in_runs_of(30);
    double alarms = 0;
    for (int trial = 0; trial < TRIALS; trial++)
        alarms += autocorrelation(&arena, cells, drifting(&random, 0)).p_value < 0.1;
    assert_close(alarms / TRIALS, 0.1, 0.04);
}

TEST(a_drift_has_spearmans_correlation_whatever_the_outliers) {
    Random random = random_stream(2, 0);
    double mean = 0;
    for (int trial = 0; trial < 50; trial++) {
        double *x = drifting(&random, 0.6);
        x[40] = -999;
        Correlogram found = autocorrelation(&arena, in_runs_of(COUNT), x);
        assert_below(found.p_value, 1e-6);
        mean += *found.values / 50;
    }
    assert_close(mean, 6 / M_PI * asin(0.6 / 2), 0.04);
}

TEST(two_slow_signals_are_not_taken_for_related) {
    Random random = random_stream(3, 0);
    Cells cells = in_runs_of(COUNT);
    double alarms = 0;
    for (int trial = 0; trial < 100; trial++) {
        const double *residuals = drifting(&random, 0.9);
        alarms +=
            cross_correlation(&arena, cells, residuals, drifting(&random, 0.9)).p_value < 0.05;
    }
    assert_below(alarms, 8);
}

TEST(an_input_that_acts_later_is_found_at_its_lag_and_feedback_is_no_fault) {
    Random random = random_stream(4, 0);
    double *input = drifting(&random, 0), *residuals = drifting(&random, 0);
    for (size_t i = 4; i < COUNT; i++)
        residuals[i] -= 0.5 * input[i - 4];
    Correlogram found = cross_correlation(&arena, in_runs_of(100), residuals, input);
    assert_close(found.lags[found.tested], 4, 0);
    assert_close(found.values[found.tested], -0.43, 0.12);
    assert_below(found.p_value, 1e-6);
    assert_true(cross_correlation(&arena, in_runs_of(100), input, residuals).p_value > 0.01);
}

TEST(what_never_changes_or_has_no_neighbour_is_not_tested) {
    Random random = random_stream(5, 0);
    const double *noise = drifting(&random, 0);
    assert_int_equal(
        cross_correlation(&arena, in_runs_of(COUNT), noise, NEW(&arena, double, COUNT)).count, 0);
    assert_int_equal(autocorrelation(&arena, in_runs_of(1), noise).count, 0);
}

RUN_TESTS(CASE(white_noise_fails_as_often_as_its_p_value_says),
          CASE(a_drift_has_spearmans_correlation_whatever_the_outliers),
          CASE(two_slow_signals_are_not_taken_for_related),
          CASE(an_input_that_acts_later_is_found_at_its_lag_and_feedback_is_no_fault),
          CASE(what_never_changes_or_has_no_neighbour_is_not_tested))
