#include "infer/bands.h"

#include "fixtures.h"

static const char DECAY[] = "param k = 1\nx' = -k*x";

TEST(rows_keep_their_order_and_their_stamps) {
    const Model *model =
        fit_of("date,x\n2024-01-01,8\n2024-01-02,4\n2024-01-03,2\n2024-01-04,1\n", DECAY, "");
    const Result *result = forecast_of(
        model, "run,date,x\nb,2024-03-02,\na,2024-02-28,16\nb,2024-03-01,6\na,2024-02-29,\n",
        "until 2024-03-02");
    const char *stamps[] = {"2024-03-02", "2024-02-28", "2024-03-01",
                            "2024-02-29", "2024-03-01", "2024-03-02"};
    const double expected[] = {3, 16, 6, 8, 4, 2};
    assert_int_equal(result->rows, 6);
    for (int row = 0; row < 6; row++) {
        assert_string_equal(result->columns[0].texts[row], stamps[row]);
        assert_close(column_of(result, "x")[row], expected[row], 1e-3);
    }
    assert_contains(csv_of(result), "date,run,x,x_lo,x_hi\n2024-03-02,b,");
}

static const char SPRING[] = "x' = v\nv' = -x - 0.05*v";

static const Model *spring_model(void) {
    static const Model *model;
    if (!model)
        model = fit_of(runs_of(SPRING, "x=1,v=0", "until 60; step 0.2; noise 0.05", "x"),
                       "param w = 2, d = 0.1\nx'' = -w*x - d*x'", "");
    return model;
}

TEST(fewer_rows_only_widen_the_band) {
    Text starts = {.arena = &arena};
    for (int run = 0; run < 40; run++)
        text_add(&starts, "%sx=%g,v=%g", run ? ";" : "", 0.7 * cos(run), 0.7 * sin(run));
    const char *test =
        runs_of(SPRING, text_string(&starts), "until 30; step 0.2; noise 0.055", "x");
    double previous = INFINITY;
    for (int warmup = 1; warmup <= 27; warmup *= 3) {
        const Result *result =
            forecast_of(spring_model(), test, text_format(&arena, "warmup %d", warmup));
        double width = column_of(result, "x_hi")[39] - column_of(result, "x_lo")[39];
        assert_true(width < previous);
        previous = width;
        assert_close(
            score_of(spring_model(), test, text_format(&arena, "warmup %d", warmup)).coverage, 0.95,
            0.05);
    }
}

TEST(two_rows_give_no_confidence) {
    const char *csv = "t,x\n0,1\n1,2\n";
    const Result *result = forecast_of(fit_of(csv, nullptr, ""), csv, "until 3");
    assert_true(column_of(result, "x_hi")[3] - column_of(result, "x_lo")[3] > 1);
}

TEST(nothing_after_the_warmup_is_seen) {
    const Result *seen =
        forecast_of(spring_model(), "t,x\n0,1\n0.2,0.98\n0.4,0.92\n0.6,50\n0.8,-50\n", "warmup 3");
    assert_string_equal(
        csv_of(seen),
        csv_of(forecast_of(spring_model(), "t,x\n0,1\n0.2,0.98\n0.4,0.92\n0.6,\n0.8,\n", "")));
}

TEST(a_forecast_says_when_it_leaves_the_data) {
    notices.length = 0;
    forecast_of(spring_model(), "t,x\n0,0\n0.2,1\n0.4,1.9\n", "until 3");
    assert_contains(text_string(&notices), "'x' leaves the range of the training data");
}

TEST(diverged_members_are_reported_and_left_out) {
    Model *model = fit_of("t,x\n0,1\n1,0.5\n2,0.3333333\n3,0.25\n4,0.2\n",
                          "param k = -0.5\nx' = k*x^2", "members 3");
    Options options = options_of("until 4");
    DataForecast forecast;
    notices.length = 0;
    model->members[2].theta[0] = 9;
    assert_close(column_of(forecast_of(model, "t,x\n0,1\n", "until 4"), "x")[4], 0.2, 1e-4);
    assert_contains(text_string(&notices), "1 of 3 members diverged");

    model->members[1].theta[0] = 9;
    assert_true(isnan(column_of(forecast_of(model, "t,x\n0,1\n", "until 4"), "x")[4]));
    assert_ok(predicted_make(&arena, model, tables_of("t,x\n0,1\n"), &options, SEE_EVERYTHING,
                             &forecast, &err));
    assert_false(predicted_check(&forecast, &err));
    assert_int_equal(err.status, ODEFIT_DIVERGED);
}

TEST(a_forecast_never_goes_past_an_input) {
    const char *csv = "t,u,y\n0,2,0\n1,0,1.264241\n2,-1,0.465088\n3,1,-0.461024\n4,5,0.462519\n";
    const Model *model = fit_of(csv, "input u\nparam k = 2\ny' = -k*y + u", "");
    assert_close(param_of(model, "k"), 1, 1e-5);
    const char *tables[] = {csv, "t,u,y\n0,2,0\n1,,\n2,,\n3,,\n"}, *settings[] = {"until 6", ""};
    for (int i = 0; i < 2; i++) {
        Options options = options_of(settings[i]);
        DataForecast forecast;
        assert_false(
            predicted_make(&arena, model, tables_of(tables[i]), &options, 1, &forecast, &err));
        assert_contains(err.message, "the input 'u' stops here");
    }
}

TEST(calibration_finds_errors_that_grow_with_the_horizon) {
    Model *model = model_of(DECAY, (Architecture){});
    Random random = {2};
    Misses misses = {};
    model->roles.output_ranges[0] = (Bounds){-100, 100};
    for (int i = 0; i < 20000; i++) {
        double horizon = 1 + i % 100;
        (void)PUSH(&arena, misses.at, misses.count,
                   (Miss){0, horizon, hypot(1, horizon / 10) * random_normal(&random), 1, 1});
    }
    assert_ok(bands_calibrate(model, misses, &err));
    assert_close(sqrt(bands_excess(model, 0, 40, 1)), 4, 0.6);
    assert_close(sqrt(bands_excess(model, 0, 300, 1)), 30, 8);
    assert_close(bands_excess(model, 0, 0, 1), 0, 0);
}

TEST(an_excess_grows_with_the_noise_only_if_the_errors_do) {
    Model *model = model_of("y' = -y; noise y = normal(0.1*y)", (Architecture){});
    Random random = {3};
    model->roles.output_ranges[0] = (Bounds){-100, 100};
    for (int grows = 0; grows < 2; grows++) {
        Misses misses = {};
        for (int i = 0; i < 5000; i++) {
            double loudness = exp(sin(i)), error = hypot(loudness, grows ? 3 * loudness : 3);
            (void)PUSH(&arena, misses.at, misses.count,
                       (Miss){0, 1, error * random_normal(&random), square(loudness), loudness});
        }
        assert_ok(bands_calibrate(model, misses, &err));
        assert_close(sqrt(bands_excess(model, 0, 1, 0.4)), grows ? 1.2 : 3, 0.15);
        assert_close(sqrt(bands_excess(model, 0, 1, 2)), grows ? 6 : 3, 0.3);
    }
}

RUN_TESTS(CASE(an_excess_grows_with_the_noise_only_if_the_errors_do),
          CASE(rows_keep_their_order_and_their_stamps), CASE(fewer_rows_only_widen_the_band),
          CASE(two_rows_give_no_confidence), CASE(nothing_after_the_warmup_is_seen),
          CASE(a_forecast_says_when_it_leaves_the_data),
          CASE(diverged_members_are_reported_and_left_out),
          CASE(a_forecast_never_goes_past_an_input),
          CASE(calibration_finds_errors_that_grow_with_the_horizon))
