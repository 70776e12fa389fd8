#include "model/file.h"

#include "fixtures.h"

static const char COOLING[] = "input u; param k = 0.02, room = 15\ny' = k*(room - y) + 0.001*u";
static const char QUICK[] = "effort quick; members 1";

/* y = 20 + 60 exp(-0.01 t), in seconds and degrees Celsius, with u = 0 and then 100 W. */
static double cooling(double t) {
    return 20 + 60 * exp(-0.01 * t) - (t > 300 ? 10 * expm1(-0.01 * (t - 300)) : 0);
}

static const char *cooling_table(const char *header, double seconds, double factor, double offset,
                                 double watts) {
    Text csv = {.arena = &arena};
    text_add(&csv, "%s\n", header);
    for (int t = 0; t <= 600; t += 15)
        text_add(&csv, "%.17g,%.17g,%g\n", t / seconds, factor * cooling(t) + offset,
                 t < 300 ? 0 : 100 / watts);
    return text_string(&csv);
}

static const Model *saved_and_opened(const Model *model) {
    const char *path = file_of("");
    assert_ok(model_save(model, path, &err));
    return keep(model_load(path, &err));
}

static const Model *cooling_model(void) {
    static const Model *model;
    if (!model)
        model = saved_and_opened(
            fit_of(cooling_table("time (s),y (degC),u (W)", 1, 1, 0, 1), COOLING, QUICK));
    return model;
}

TEST(units_convert_along_straight_lines_or_not_at_all) {
    const struct {
        const char *from, *to;
        double one;
    } cases[] = {{"\u00b0C", "\u00b0F", 33.8},
                 {"C", "F", 33.8},
                 {"deg C", "K", 274.15},
                 {"mM", "\u00b5M", 1000},
                 {"mg/L", "ng/mL", 1000},
                 {"kWh", "MJ", 3.6},
                 {"mph", "km/h", 1.609344},
                 {"Volt", "mV", 1000},
                 {"OD", "OD", 1},
                 {"", "m", 1},
                 {"s", "Hz", NAN},
                 {"rpm", "Hz", NAN},
                 {"m", "kg", NAN},
                 {"OD", "RFU", NAN},
                 {"mW", "lg(re 1 mW)", NAN},
                 {"deg", "rad", M_PI / 180},
                 {"m)(", "m", NAN}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Conversion conversion;
        assert_ok(unit_conversion(cases[i].from, cases[i].to, &conversion, &err));
        if (isnan(cases[i].one) != isnan(conversion.factor)) stop("from %s\n", cases[i].from);
        if (!isnan(cases[i].one)) assert_close(convert(conversion, 1), cases[i].one, 1e-10);
    }
}

TEST(a_forecast_is_in_the_units_of_the_table_asked_about) {
    const char *start = "time (min),y (degF),u (kW)\n0,176,0\n5,,0.1\n10,,0.1\n";
    const Result *result = forecast_of(cooling_model(), start, "");
    assert_close(result->columns->numbers[2], 10, 0);
    assert_close(column_of(result, "y")[2], 1.8 * cooling(600) + 32, 1e-3);
    assert_close(column_of(result, "y_hi")[2], 1.8 * cooling(600) + 32, 0.1);
    assert_contains(text_string(&notices), "Converted 'u' in data.csv from kW to W.");

    result = forecast_of(cooling_model(), "time_min,y,u\n0,80,0\n5,,0\n", "");
    assert_close(column_of(result, "y")[1], cooling(300), 1e-3);
}

TEST(until_counts_in_the_unit_of_that_table) {
    const char *csv = runs_of("x' = -0.01*x", "x=8", "until 600; step 10", "x");
    const Model *model = fit_of(csv, "param k = 0.02\nx' = -k*x", "time-unit s; effort quick");
    const Result *result = forecast_of(model, "t (min),x\n0,8\n0.5,\n", "until 5");
    assert_string_equal(result->columns->texts[result->rows - 1], "5");
    assert_close(column_of(result, "x")[10], 8 * exp(-3), 1e-4);
}

TEST(a_score_is_in_those_units_too) {
    const char *csv = cooling_table("time (h),y (degF),u (W)", 3600, 1.8, 32, 1);
    Options options = options_of("");
    DataForecast predicted;
    Tables tables = tables_of(csv);
    for (size_t row = 1; row < tables.at->row_count; row++)
        tables.at->columns[1].numbers[row] += 9;
    assert_ok(predicted_make(&arena, cooling_model(), tables, &options, 1, &predicted, &err));
    assert_close(column_of(keep_result(score_result(cooling_model(), &predicted, &err)), "rmse")[0],
                 9, 1e-3);
}

TEST(a_simulation_is_in_the_units_of_its_inputs) {
    Options options = options_of("from y=176; until 10; step 2.5");
    Tables inputs = tables_of("time (min),u (kW),y (degF)\n0,0,\n5,0.1,\n10,0.1,\n");
    const Result *result = keep_result(simulation_result(cooling_model(), inputs, &options, &err));
    assert_int_equal(result->rows, 5);
    assert_close(column_of(result, "t")[3], 7.5, 0);
    assert_close(column_of(result, "u")[3], 0.1, 1e-15);
    assert_close(column_of(result, "y")[4], 1.8 * cooling(600) + 32, 1e-3);
}

static Tables two_tables(const char *first, const char *second) {
    Table *both = NEW(&arena, Table, 2);
    both[0] = *tables_of(first).at;
    both[1] = *tables_of(second).at;
    return (Tables){both, 2};
}

TEST(training_converts_to_the_first_table_or_to_the_time_unit) {
    Tables tables = two_tables(cooling_table("time (s),y (degC),u (W)", 1, 1, 0, 1),
                               cooling_table("time (min),y (K),u (kW)", 60, 1, 273.15, 1000));
    Options options = options_of("input u; time-unit min");
    Dataset dataset;
    assert_ok(dataset_for_training(&arena, tables, &options, &silence, &dataset, &err));
    const Series *series = &dataset.series;
    for (size_t row = 0; row < series->rows; row++) {
        assert_close(series->time[row], (double)(row % 41) / 4, 1e-12);
        assert_close(series->measured[row], cooling(60 * series->time[row]), 1e-9);
        assert_close(series->input[row], row % 41 < 20 ? 0 : 100, 1e-9);
    }
}

TEST(a_limit_is_converted_with_its_column) {
    Tables tables = two_tables("t,c (mg/L)\n0,4\n1,2\n", "t,c (g/L)\n0,0.003\n1,<0.001\n");
    Options options = options_of("");
    Dataset dataset;
    assert_ok(dataset_for_training(&arena, tables, &options, &silence, &dataset, &err));
    assert_close(dataset.series.measured[3], 1, 1e-12);
    assert_memory_equal(dataset.series.censored, ((int8_t[]){0, 0, 0, -1}), 4);
}

TEST(units_that_do_not_convert_are_refused_by_name) {
    const char *const cases[][3] = {
        {"t,y (m)", "t,y (kg)", "'y' is in 'kg', which cannot be converted to the model's 'm'"},
        {"t,y (OD)", "t,y (RFU)", "'RFU'"},
        {"t (s),y", "t (frames),y", "'frames'"}};
    Options options = options_of("");
    Dataset dataset;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Tables tables = two_tables(text_format(&arena, "%s\n0,1\n1,3\n", cases[i][0]),
                                   text_format(&arena, "%s\n0,1\n1,3\n", cases[i][1]));
        assert_false(dataset_for_training(&arena, tables, &options, &silence, &dataset, &err));
        assert_contains(err.message, cases[i][2]);
    }
}

TEST(a_band_never_takes_the_name_of_a_column) {
    const char *csv =
        runs_of("p' = -p\np_hi' = -2*p_hi", "p=1,p_hi=3", "until 2; step 0.1", "p,p_hi");
    const Model *model = fit_of(csv, "param k\np' = -k*p\np_hi' = -2*k*p_hi", QUICK);
    const Result *result = forecast_of(model, csv, "");
    assert_contains(csv_of(result), "p,p_lo,p_hi_,p_hi,p_hi_lo,p_hi_hi\n");
    assert_close(column_of(result, "p_hi")[0], 3, 1e-3);
}

static const char *decay(double rate, int rows) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,y\n");
    for (int t = 0; t < rows; t++)
        text_add(&csv, "%d,%.6f\n", t, exp(-rate * t) + 1e-4 * (t % 2));
    return text_string(&csv);
}

TEST(a_run_keeps_its_own_values_by_any_path) {
    Tables tables = two_tables(decay(0.1, 20), decay(0.3, 20));
    tables.at[0].path = "data/a.csv";
    tables.at[1].path = "data/b.csv";
    Options options = options_of("equations-text param k = 0.2 per run\ny' = -k*y; members 1");
    const Model *model = saved_and_opened(keep(fit_tables(tables, &options, &err)));
    const char *const paths[] = {"data/b.csv", "b.csv", "./b.csv", "/home/data/b.csv", "c.csv"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        Tables asked = tables_of("t,y\n0,1\n5,\n");
        DataForecast predicted;
        asked.at->path = paths[i];
        assert_ok(predicted_make(&arena, model, asked, &options, 1, &predicted, &err));
        assert_true((fabs(predicted.forecast.mean[1] - exp(-1.5)) < 0.005) == (i < 4));
    }
}

TEST(every_one_of_many_runs_keeps_its_own_values) {
    constexpr int RUNS = 10001;
    Text csv = {.arena = &arena};
    text_add(&csv, "run,t,y\n");
    for (int row = 0; row < 3 * RUNS; row++)
        text_add(&csv, "%d,%d,%.6f\n", row / 3, row % 3,
                 exp(-(row / 3 % 2 ? 0.3 : 0.1) * (row % 3)));
    const Model *model = fit_of(text_string(&csv), "param k = 0.2 per run\ny' = -k*y",
                                "members 1; method trajectory; optimizer lm; steps 8");
    assert_int_equal(model->findings.runs.count, RUNS);
    const double *y =
        column_of(forecast_of(model, "run,t,y\n9999,0,1\n9999,2,\n10000,0,1\n10000,2,\n", ""), "y");
    assert_close(y[1], exp(-0.6), 0.03);
    assert_close(y[3], exp(-0.2), 0.03);
}

RUN_TESTS(CASE(units_convert_along_straight_lines_or_not_at_all),
          CASE(a_forecast_is_in_the_units_of_the_table_asked_about),
          CASE(until_counts_in_the_unit_of_that_table), CASE(a_score_is_in_those_units_too),
          CASE(a_simulation_is_in_the_units_of_its_inputs),
          CASE(training_converts_to_the_first_table_or_to_the_time_unit),
          CASE(a_limit_is_converted_with_its_column),
          CASE(units_that_do_not_convert_are_refused_by_name),
          CASE(a_band_never_takes_the_name_of_a_column),
          CASE(a_run_keeps_its_own_values_by_any_path),
          CASE(every_one_of_many_runs_keeps_its_own_values))
