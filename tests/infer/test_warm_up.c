/* A start is estimated under the model's noise law, and no wild cell moves it. */
#include "infer/predict.h"

#include "fixtures.h"

constexpr int SEEN = 12;

typedef struct {
    double values[SEEN];
    bool outliers[SEEN];
    int count;
} WarmUp;

static WarmUp warm_up(const Model *model, const Series *series, bool every_cell) {
    WarmUp result = {};
    Trial trial = {{0, 0, SEEN}, SEEN, 0};
    Prediction prediction = {result.values, .every_cell = every_cell, .outliers = result.outliers};
    assert_ok(predict(model, model->members + model->best, series, (Trials){&trial, 1, SEEN},
                      prediction, &err));
    for (int row = 0; row < SEEN; row++)
        result.count += result.outliers[row];
    return result;
}

static Series *cells_of(const Model *model, double step, double (*path)(double), double noise,
                        uint64_t seed) {
    Series *series = series_of(model, 0, step, SEEN);
    series->outputs = 1;
    series->measured = NEW(&arena, double, SEEN);
    Random random = random_stream(seed, 0);
    for (int row = 0; row < SEEN; row++)
        series->measured[row] = path(row * step) + noise * random_normal(&random);
    return series;
}

static const Model *spring(void) {
    static const Model *model;
    if (!model)
        model = fit_of(runs_of("x' = v\nv' = -x", "x=1,v=0", "until 40; step 0.2; noise 0.02", "x"),
                       "param w = 1.1\nx'' = -w*x", "");
    return model;
}

TEST(a_wild_cell_is_listed_and_moves_nothing_wherever_it_is) {
    const double sizes[] = {-999, 3};
    for (int at = 0; at < 2 * SEEN; at++) {
        Series *series = cells_of(spring(), 0.2, sin, 0.01, (uint64_t)at);
        series->measured[at / 2] = sizes[at % 2];
        WarmUp result = warm_up(spring(), series, false);
        if (result.count != 1 || !result.outliers[at / 2])
            stop("case %d: %d outliers\n", at, result.count);
        assert_close(result.values[SEEN - 1], sin(0.2 * (SEEN - 1)), 0.03);
    }
}

TEST(every_cell_counts_when_asked) {
    Series *series = cells_of(spring(), 0.2, sin, 0.01, 0);
    series->measured[5] = 100;
    WarmUp result = warm_up(spring(), series, true);
    assert_true(result.count == 0 && result.values[5] > 5);
}

static double faster(double t) {
    return sin(2 * t);
}

TEST(the_errors_of_a_wrong_model_are_no_outliers) {
    for (uint64_t seed = 0; seed < 20; seed++)
        assert_int_equal(
            warm_up(spring(), cells_of(spring(), 0.2, faster, 0.01, seed), false).count, 0);
}

static double decay(double t) {
    return 100 * exp(-t);
}

static const Model *decay_under(const char *noise) {
    return fit_of(runs_of("x' = -x", "x=100", "until 5; step 0.1", "x"),
                  text_format(&arena, "param k = 1\nx' = -k*x\nnoise x = %s", noise), "");
}

TEST(a_lone_first_cell_that_the_model_explains_stays) {
    const Model *model = decay_under("normal(0.1)");
    WarmUp result = warm_up(model, cells_of(model, 12, decay, 0.1, 1), false);
    assert_int_equal(result.count, 0);
    assert_close(result.values[0], 100, 0.5);
}

TEST(lognormal_cells_give_their_geometric_mean) {
    const Model *model = decay_under("lognormal(0.2)");
    Series *series = cells_of(model, 0.5, decay, 0, 0);
    double shift = 0;
    for (int row = 0; row < SEEN; row++) {
        series->measured[row] *= exp(0.3 * cos(2 * row));
        shift += 0.3 * cos(2 * row) / SEEN;
    }
    assert_close(warm_up(model, series, false).values[0], decay(-shift), 0.3);
}

TEST(counts_give_their_total) {
    const Model *model = fit_of("t,x\n0,64\n1,32\n2,16\n3,8\n4,4\n",
                                "param k = 1\nx' = -k*x\nnoise x = poisson", "");
    Series *series = cells_of(model, 0.5, decay, 0, 0);
    const double counts[SEEN] = {75, 38, 35, 19, 12, 14, 5, 8, 2, 4, 0, 3};
    memcpy(series->measured, counts, sizeof counts);
    WarmUp result = warm_up(model, series, false);
    double excess = 0;
    for (int row = 0; row < SEEN; row++)
        excess += result.values[row] - counts[row];
    assert_close(excess, 0, 0.5);
}

TEST(a_censored_cell_is_only_a_limit) {
    const Model *model = decay_under("normal(0.1)");
    Series *series = cells_of(model, 0.5, decay, 0, 0);
    series->censored = NEW(&arena, int8_t, SEEN);
    for (int row = 3; row < SEEN; row++)
        series->measured[row] = 30, series->censored[row] = -1;
    assert_close(warm_up(model, series, false).values[0], 100, 0.05);
}

static const char *run_at(const char *label, double rate, int rows, Random *random) {
    Text csv = {.arena = &arena};
    for (int row = 0; row < rows; row++)
        text_add(&csv, "%s,%g,%.6f\n", label, 0.05 * row,
                 5 * exp(-rate * 0.05 * row) + 0.05 * random_normal(random));
    return text_string(&csv);
}

static double rate_forecast(const Model *model, const char *run, const char *settings) {
    const Result *result = forecast_of(model, text_format(&arena, "run,t,y\n%s", run), settings);
    return log(column_of(result, "y")[0] / column_of(result, "y")[40]) / 2;
}

TEST(a_trained_run_keeps_its_values_unless_its_rows_contradict_them) {
    Random random = random_stream(1, 0);
    Text csv = {.arena = &arena};
    text_add(&csv, "run,t,y\n");
    for (int run = 0; run < 4; run++)
        text_add(&csv, "%s", run_at(text_format(&arena, "r%d", run), 0.2 * (run + 1), 90, &random));
    const Model *model = fit_of(text_string(&csv), "param k = 0.4 > 0 per run\ny' = -k*y", "");
    assert_close(rate_forecast(model, run_at("r0", 0.2, 41, &random), "warmup 4"), 0.2, 0.005);
    assert_close(rate_forecast(model, run_at("r0", 0.7, 41, &random), "warmup 40"), 0.7, 0.02);
}

RUN_TESTS(CASE(a_wild_cell_is_listed_and_moves_nothing_wherever_it_is),
          CASE(every_cell_counts_when_asked), CASE(the_errors_of_a_wrong_model_are_no_outliers),
          CASE(a_lone_first_cell_that_the_model_explains_stays),
          CASE(lognormal_cells_give_their_geometric_mean), CASE(counts_give_their_total),
          CASE(a_censored_cell_is_only_a_limit),
          CASE(a_trained_run_keeps_its_values_unless_its_rows_contradict_them))
