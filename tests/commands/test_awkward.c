/* Awkward tables, all the way through a fit and a forecast. */
#include "fixtures.h"

static const char DECAY[] = "param k = 1\nx' = -k*x\n", EXACTLY[] = "members 1";

static const char *decay_at(const char *format, double origin, double unit) {
    Text csv = {.arena = &arena};
    text_add(&csv, "time,x\n");
    for (int row = 0; row < 25; row++) {
        text_add(&csv, format, origin + unit * row);
        text_add(&csv, ",%.6f\n", 1 + 2 * exp(-0.15 * row));
    }
    return text_string(&csv);
}

TEST(the_times_origin_unit_and_form_leave_the_forecast_alone) {
    const char *tables[] = {decay_at("%.0f", 0, 1),           decay_at("%.0f", 1.7e9, 1),
                            decay_at("%g", 0, 1e-9),          decay_at("%g", 0, 1e9),
                            decay_at("2024-03-%02.0f", 1, 1), decay_at("08:%02.0f:00", 0, 1)};
    for (int i = 0; i < COUNT_OF(tables); i++) {
        const Model *model = fit_of(tables[i], nullptr, "effort quick");
        const Result *forecast = forecast_of(model, tables[i], "warmup 1");
        assert_close(column_of(forecast, "x")[24], 1 + 2 * exp(-3.6), 1e-5);
        assert_contains(tables[i], text_format(&arena, "\n%s,", forecast->columns->texts[7]));
    }
}

TEST(both_replicates_count) {
    const Model *model = fit_of("t,x\n0,1\n1,0.4\n1,0.6\n2,0.25\n", DECAY, EXACTLY);
    assert_close(param_of(model, "k"), M_LN2, 5e-3);
}

TEST(blanks_in_many_short_runs_are_never_zeros) {
    static const char *const BLANKS[] = {"", "NA", "NaN", "#N/A"};
    Text csv = {.arena = &arena};
    text_add(&csv, "run,t,x\n");
    for (int cell = 0; cell < 200 * 6; cell++) {
        int run = cell / 6, row = cell % 6;
        text_add(&csv, "%d,%d,%s\n", run, row,
                 cell % 5 ? exact_number((1 + run / 100.) * exp(-0.3 * row)).text
                          : BLANKS[cell % 4]);
    }
    assert_close(param_of(fit_of(text_string(&csv), DECAY, EXACTLY), "k"), 0.3, 1e-6);
    assert_contains(text_string(&notices), "1200 rows in 200 runs");
    assert_contains(text_string(&notices), "x (240 empty cells)");
}

TEST(runs_of_any_length_and_grid_stay_apart_and_whole) {
    static const int LENGTHS[] = {1, 7, 50, 301};
    Text csv = {.arena = &arena};
    text_add(&csv, "run,t,x\n");
    for (int run = 0; run < COUNT_OF(LENGTHS); run++)
        for (int row = 0; row < LENGTHS[run]; row++) {
            double elapsed = 5. * row / LENGTHS[run];
            text_add(&csv, "%d,%.17g,%.17g\n", run, run + elapsed, (run + 1) * exp(-0.5 * elapsed));
        }
    const Model *model = fit_of(text_string(&csv), DECAY, EXACTLY);
    const Result *forecast = forecast_of(model, text_string(&csv), "warmup 1");
    assert_close(param_of(model, "k"), 0.5, 1e-6);
    assert_int_equal(forecast->rows, 359);
    assert_close(column_of(forecast, "x")[358], 4 * exp(-2.5 * 300 / 301), 1e-5);
}

TEST(useless_columns_are_left_out_with_a_notice) {
    const Model *model =
        fit_of("n,t,gain,who,x\n1,0,5,ann,8\n2,1,5,bob,4\n3,2,5,cy,2\n4,3,5,di,1\n", nullptr,
               "effort quick");
    assert_int_equal(model->system.output_count, 1);
    assert_contains(text_string(&notices), "'n': it numbers the rows");
    assert_contains(text_string(&notices), "'gain': it never changes");
    assert_contains(text_string(&notices), "'who': it holds text");
}

TEST(a_table_with_no_header_fits_by_column_numbers) {
    const char *csv = "3,8\n1,4\n4,2\n1,1\n";
    const Model *model = fit_of(csv, nullptr, "step 0.5; measured 2; effort quick");
    assert_close(column_of(forecast_of(model, csv, "warmup 1"), "c2")[3], 1, 1e-3);
}

TEST(names_match_through_spaces_and_units_reach_the_model) {
    const Model *model =
        fit_of("t, T , Level (m) ,flow\ns,K,,l/s\n0,3,8,1\n1,4,4,2\n2,6,2,1\n3,5,1,0\n", nullptr,
               "measured T, level; input  FLOW ; effort quick");
    assert_string_equal(model->roles.clock.unit, "s");
    assert_string_equal(model->roles.units[0], "K");
    assert_string_equal(model->roles.units[1], "m");
}

TEST(equations_from_windows_or_a_paper_are_read) {
    const char *pasted = "\ufeffparam k = 1\r\n# d\u00e9croissance\r\nx\u2032 = \u2212k\u00b7x\r\n";
    assert_close(param_of(fit_of("t,x\n0,8\n1,4\n2,2\n", pasted, EXACTLY), "k"), M_LN2, 1e-4);
}

TEST(a_stiff_fit_over_five_decades_finds_its_constant) {
    const char *csv = "t,a,b,c\n0,1,0,0\n1,0.9665,3.07e-5,0.0335\n10,0.8414,1.62e-5,0.1586\n"
                      "100,0.6172,6.15e-6,0.3828\n1e3,0.3369,2.01e-6,0.6631\n"
                      "1e4,0.1073,4.8e-7,0.8927\n1e5,0.01787,7.27e-8,0.9821\n";
    const char *equations =
        "param k = 0.05 > 0\na' = -k*a + 1e4*b*c\nb' = k*a - 1e4*b*c - 3e7*b^2\nc' = 3e7*b^2";
    assert_close(param_of(fit_of(csv, equations, ""), "k"), 0.04, 1e-4);
}

TEST(a_request_past_the_machines_memory_is_refused) {
    Options options =
        options_of("layers 4000,4000; members 1000; method trajectory; optimizer lm; steps 1");
    assert_null(fit_tables(tables_of("t,x\n0,8\n1,4\n2,2\n"), &options, &err));
    assert_int_equal(err.status, ODEFIT_NO_MEMORY);
}

RUN_TESTS(CASE(the_times_origin_unit_and_form_leave_the_forecast_alone),
          CASE(both_replicates_count), CASE(blanks_in_many_short_runs_are_never_zeros),
          CASE(runs_of_any_length_and_grid_stay_apart_and_whole),
          CASE(useless_columns_are_left_out_with_a_notice),
          CASE(a_table_with_no_header_fits_by_column_numbers),
          CASE(names_match_through_spaces_and_units_reach_the_model),
          CASE(equations_from_windows_or_a_paper_are_read),
          CASE(a_stiff_fit_over_five_decades_finds_its_constant),
          CASE(a_request_past_the_machines_memory_is_refused))
