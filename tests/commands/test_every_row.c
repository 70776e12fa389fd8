/* Fits with nets end on one objective: the posterior over every row, under a noise law. */
#include "system/expand.h"

#include "fixtures.h"

/* y' = u - k y, where u = sin t. The net stands for u's part, and being linear keeps fits quick. */
static const char LAG[] = "input u smooth\nparam k = 1 > 0\ny' = net(u) - k*y\n";
constexpr double RATE = 0.5;
constexpr double STEP = 0.1;

static double lagged(double t, double rate) {
    return 2.1 + (rate * sin(t) - cos(t)) / (1 + rate * rate) * 2;
}

typedef const char *Cell(double y, int row, Random *random);

static const char *number(double value) {
    return text_format(&arena, "%.10g", value);
}

static const char *record_of(Cell *cell, int rows) {
    Text csv = {.arena = &arena};
    Random random = random_stream(3, 0);
    text_add(&csv, "t,u,y\n");
    for (int row = 0; row < rows; row++)
        text_add(&csv, "%g,%.12g,%s\n", row * STEP, sin(row * STEP),
                 cell(lagged(row * STEP, RATE), row, &random));
    return text_string(&csv);
}

static const Model *fit_cells(Cell *cell, int rows, const char *more, const char *settings) {
    notices = (Text){.arena = &arena};
    return fit_of(record_of(cell, rows), text_format(&arena, "%s%s", LAG, more),
                  text_format(&arena, "form linear; effort quick%s", settings));
}

static double noise_of(const Model *model) {
    return model->members[model->best].noise[0];
}

static double error_of(const Model *model, int param) {
    const Member *best = model->members + model->best;
    return best->param_error[param] *
           param_slope(model->system.params + param, best->theta[model->params_at + param]);
}

static const char *additive(double y, int, Random *random) {
    return number(y + 0.02 * random_normal(random));
}

static const char *proportional(double y, int, Random *random) {
    return number(y * exp(0.1 * random_normal(random)));
}

static const char *counts(double y, int, Random *random) {
    return number(POISSON.draw(random, (double[]){10 * y}));
}

static const char *heavy(double y, int, Random *random) {
    return number(STUDENT.draw(random, (double[]){y, 0.02, 2.5}));
}

TEST(the_law_is_chosen_printed_and_recorded) {
    const Model *model = fit_cells(additive, 600, "", "");
    assert_contains(text_string(&notices), "Chose: noise y = normal(0.0");
    assert_true(model->system.outputs->noise.law == &NORMAL);
    assert_close(noise_of(model), 0.02, 0.002);
    assert_true(fit_cells(counts, 600, "", "")->system.outputs->noise.law->counts);
    assert_true(fit_cells(heavy, 600, "", "")->system.outputs->noise.law == &STUDENT);
    assert_true(fit_cells(heavy, 600, "", "; keep-glitches")->system.outputs->noise.law !=
                &STUDENT);
}

TEST(proportional_noise_gives_bands_that_follow_the_forecast) {
    const Model *model = fit_cells(proportional, 600, "", "");
    const char *test = record_of(proportional, 900);
    const Result *result = forecast_of(model, test, "warmup 50");
    Moments widths = {};
    for (size_t row = 100; row < result->rows; row++)
        moments_add(&widths, (column_of(result, "y_hi")[row] - column_of(result, "y_lo")[row]) /
                                 column_of(result, "y")[row]);
    /* The noise alone gives 0.39, and a calibration on few rows adds a little. */
    assert_close(widths.low, 0.42, 0.05);
    assert_close(widths.high, 0.42, 0.05);
    assert_close(score_of(model, test, "warmup 50").coverage, 0.96, 0.03);
}

TEST(a_stated_law_is_obeyed_and_its_params_are_estimated) {
    const Model *model =
        fit_cells(proportional, 600, "param s = 3 > 0\nnoise y = lognormal(s)", "");
    assert_null(strstr(text_string(&notices), "Chose: noise"));
    assert_close(param_of(model, "s"), 0.1, 0.008);
    assert_close(error_of(model, 1), 0.1 / sqrt(2 * 600), 3e-4);
    assert_close(param_of(model, "k"), RATE, 3 * error_of(model, 0));
    const Model *unweighted =
        fit_cells(proportional, 600, "param s = 3 > 0\nnoise y = normal(s)", "");
    assert_below(error_of(model, 0), 0.7 * error_of(unweighted, 0));
}

static const char *censored(double y, int, Random *random) {
    y += 0.1 * random_normal(random);
    return y < 1.2 ? "<1.2" : number(y);
}

TEST(censored_cells_bias_nothing) {
    const Model *model = fit_cells(censored, 900, "", "");
    assert_close(param_of(model, "k"), RATE, 0.015);
    assert_close(noise_of(model), 0.1, 0.008);
}

static const char *spiked(double y, int row, Random *random) {
    return additive(row == 0 ? -999
                             : y + (row % 100 == 57 ? 2
                                    : row == 300    ? 0.2
                                                    : 0),
                    row, random);
}

TEST(outliers_are_listed_and_count_for_nothing) {
    double clean = param_of(fit_cells(additive, 600, "", ""), "k");
    const Model *model = fit_cells(spiked, 600, "", "");
    assert_contains(text_string(&notices), "cannot explain 8 cells of 'y'");
    assert_contains(text_string(&notices), ":59, ");
    assert_close(param_of(model, "k"), clean, error_of(model, 0) / 2);
    assert_close(noise_of(model), 0.02, 0.002);
    assert_true(model->roles.output_ranges->low > 0);
    assert_true(noise_of(fit_cells(spiked, 600, "", "; keep-glitches")) > 0.2);
}

TEST(lone_cells_that_the_equations_explain_stay) {
    Text csv = {.arena = &arena};
    Random random = random_stream(1, 0);
    text_add(&csv, "t,x,flash\n");
    for (int row = 0; row < 300; row++) {
        double x = 1 - 2 * exp(-0.02 * row);
        text_add(&csv, "%d,%.9g,%.9g\n", row, x + 0.01 * random_normal(&random),
                 400 * x * (row % 40 == 20) + random_normal(&random));
    }
    notices = (Text){.arena = &arena};
    const Model *model =
        fit_of(text_string(&csv),
               "param K = 100\nx' = net(x)\nobserve flash = K*x*exp(-9*(mod(t, 40) - 20)^2)",
               "form linear; effort quick");
    assert_null(strstr(text_string(&notices), "cannot explain"));
    assert_close(param_of(model, "K"), 400, 3);
}

/* Each column measures the same decay, one of them with 30,000 times the other's noise. */
TEST(a_precise_column_outweighs_a_poor_one_without_limit) {
    Text csv = {.arena = &arena};
    Random random = random_stream(1, 0);
    text_add(&csv, "t,x,rough\n");
    for (int row = 0; row < 200; row++)
        text_add(&csv, "%d,%.9g,%.9g\n", row, exp(-0.02 * row) + 1e-6 * random_normal(&random),
                 exp(-0.02 * row) + 0.03 * random_normal(&random));
    const Model *model =
        fit_of(text_string(&csv), "x' = net(x)\nobserve rough = x", "form linear; effort quick");
    assert_close(noise_of(model), 1e-6, 1.5e-7);
}

TEST(a_param_has_only_the_prior_that_it_is_given) {
    const Model *free = fit_cells(additive, 300, "param idle = 2", "");
    double k = param_of(free, "k"), error = error_of(free, 0);
    assert_true(error_of(free, 1) > 1e5);
    const char *equations = text_format(
        &arena, "input u smooth\nparam k = 1 > 0 prior normal(%.9g, %.9g)\ny' = net(u) - k*y",
        k + 4 * error, error);
    const Model *drawn = fit_of(record_of(additive, 300), equations, "form linear; effort quick");
    assert_close(param_of(drawn, "k"), k + 2 * error, error / 3);
    assert_close(error_of(drawn, 0), error * M_SQRT1_2, error / 10);
}

/* The ripple is faster than the search's averages. */
TEST(the_last_iterations_see_every_row) {
    Text csv = {.arena = &arena};
    Random random = random_stream(1, 0);
    text_add(&csv, "t,y\n");
    for (int row = 0; row < 20000; row++)
        text_add(&csv, "%d,%.6g\n", row,
                 50 * exp(-1e-4 * row) + 0.2 * sin(0.6 * row) + 0.3 * random_normal(&random));
    notices = (Text){.arena = &arena};
    const Model *model =
        fit_of(text_string(&csv),
               "hidden x\nparam ripple = 1\nx' = net(x)\nobserve y = x + ripple*sin(0.6*t)",
               "form linear; effort quick");
    assert_contains(text_string(&notices), "local averages");
    assert_close(param_of(model, "ripple"), 0.2, 0.01);
    assert_close(error_of(model, 0), 0.3 / sqrt(20000 / 2.), 4e-4);
    assert_close(noise_of(model), 0.3, 0.005);
    assert_close(model->roles.step, 1, 0);
}

/* No run moves until its row 200, so its first rows say nothing of its gain. */
TEST(a_runs_own_value_comes_from_all_of_its_rows) {
    const double gains[] = {0.6, 1, 1.5, 2.2};
    Text csv = {.arena = &arena};
    Random random = random_stream(1, 0);
    text_add(&csv, "run,t,u,y\n");
    for (int run = 0; run < COUNT_OF(gains); run++)
        for (int row = 0; row < 300; row++)
            text_add(&csv, "r%d,%d,%d,%.6g\n", run, row, row >= 200,
                     gains[run] * -expm1(-0.2 * fmax(row - 200, 0)) +
                         0.02 * random_normal(&random));
    const Model *model =
        fit_of(text_string(&csv), "input u\nparam g = 1 > 0 per run\ny' = 0.2*g*u + net(y)",
               "form linear; effort quick");
    for (int run = 0; run < COUNT_OF(gains); run++)
        assert_close(member_param(model, model->members + model->best, 0,
                                  model->findings.run_states + 2 * run),
                     gains[run], 0.03 * gains[run]);
}

TEST(effects_that_nets_cannot_have_are_refused_by_name) {
    Options options = options_of("");
    options.equations_text = "param k = 1 per run free\ny' = net(y) - k*y";
    assert_null(fit_tables(tables_of("run,t,y\na,0,1\na,1,2\nb,0,1\nb,1,3\n"), &options, &err));
    assert_contains(err.message, "'k' is 'per run free'");
    err = (Error){};
}

RUN_TESTS(CASE(the_law_is_chosen_printed_and_recorded),
          CASE(proportional_noise_gives_bands_that_follow_the_forecast),
          CASE(a_stated_law_is_obeyed_and_its_params_are_estimated),
          CASE(censored_cells_bias_nothing), CASE(outliers_are_listed_and_count_for_nothing),
          CASE(lone_cells_that_the_equations_explain_stay),
          CASE(a_precise_column_outweighs_a_poor_one_without_limit),
          CASE(a_param_has_only_the_prior_that_it_is_given),
          CASE(the_last_iterations_see_every_row),
          CASE(a_runs_own_value_comes_from_all_of_its_rows),
          CASE(effects_that_nets_cannot_have_are_refused_by_name))
