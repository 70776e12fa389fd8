#include "estimate/derivatives.h"
#include "optimize/adam.h"

#include "fixtures.h"

static double worst_derivative_error(double step, int order) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,x\n");
    for (int k = 0; k * step < 4; k++) {
        double time = step * (k + 0.2 * (k % 2));
        text_add(&csv, "%.17g,%.17g\n", time, sin(time));
    }
    Dataset dataset;
    assert_ok(try_dataset(text_string(&csv), nullptr, "", &dataset));
    Samples samples =
        derivative_samples(&arena, model_of("state x", (Architecture){}), &dataset.series,
                           spans_of_runs(&arena, &dataset.series), order);
    double worst = 0;
    assert_int_equal(samples.count, dataset.series.rows - 1);
    for (const double *sample = samples.at; sample != samples.at + 3 * samples.count; sample += 3)
        worst = fmax(worst, fabs(sample[2] - cos(sample[1])));
    return worst;
}

TEST(derivative_estimates_have_their_order_on_uneven_steps) {
    assert_close(log2(worst_derivative_error(0.02, 1) / worst_derivative_error(0.01, 1)), 1, 0.02);
    assert_close(
        log2(worst_derivative_error(0.2, HIGH_ORDER) / worst_derivative_error(0.1, HIGH_ORDER)),
        HIGH_ORDER, 0.7);
}

/* Trains one param so that the rate matches a target, and returns its entry of theta. */
static double adam_toward(const char *equations, double target, AdamSettings settings) {
    const Model *model = model_of(equations, (Architecture){});
    Job job = {.err = &err};
    Objective *objective =
        regression_new(&arena, model->kernels.f64, compile_rate_errors(&arena, model),
                       (Samples){(double[]){0, 0, target}, 1, 3}, 0);
    double theta = 0;
    assert_ok(adam_train(objective, &theta, 1, (Items){(uint32_t[]){0}, 1}, (Items){}, settings,
                         &(Random){}, &(Tracker){.job = &job}));
    arena_free(&job.arena);
    return theta;
}

TEST(adam_follows_the_published_update) {
    double theta = 0, m = 0, v = 0;
    for (int step = 1; step <= 50; step++) {
        double g = 2 * (theta - 0.03);
        m = 0.9 * m + 0.1 * g;
        v = 0.999 * v + 0.001 * g * g;
        theta -= 1e-3 * sqrt(1 - pow(0.999, step)) / (1 - pow(0.9, step)) * m / (sqrt(v) + 1e-7);
    }
    assert_close(adam_toward("param a = 0\nx' = a", 0.03,
                             (AdamSettings){.steps = 50, .batch = 1, .rate = 1e-3}),
                 theta, 1e-14);
}

TEST(a_step_that_overflows_is_rejected_and_training_goes_on) {
    AdamSettings reckless = {.steps = 3000, .batch = 1, .rate = 4};
    assert_close(adam_toward("param a = 0\nx' = sqrt(1 - a)", 0.8, reckless), 0.36, 0.15);
}

static const char PREDATION[] = "x' = 1.1*x - 0.4*x*y\ny' = 0.1*x*y - 0.4*y";

TEST(constants_are_found_from_poor_guesses_with_honest_intervals) {
    const char *csv = runs_of(PREDATION, "x=10,y=5", "until 40; step 0.5; noise 0.03", "x,y");
    const Model *model = fit_of(
        csv, "state x, y > 0\nparam a > 0, b > 0, c > 0, d > 0\nx' = a*x - b*x*y\ny' = c*x*y - d*y",
        "");
    const double truth[] = {1.1, 0.4, 0.1, 0.4};
    for (int i = 0; i < 4; i++) {
        double error = model->members[model->best].param_error[i];
        assert_close(error, 0.015, 0.014);
        assert_close(log(param_of(model, model->system.params[i].name) / truth[i]), 0, 3.5 * error);
    }
}

TEST(per_run_constants_follow_a_dose) {
    static const char DOSE[] = "hidden gut\ninput dose\nparam ka = 1 > 0, k = 0.1 > 0 per "
                               "run\nstart gut = dose\nstart c = 0\n"
                               "gut' = -ka*gut\nc' = ka*gut - k*c";
    Random random = {3};
    Text csv = {.arena = &arena};
    text_add(&csv, "run,t,dose,c\n");
    for (int run = 0; run < 8; run++)
        for (int row = 0; row < 9; row++) {
            double time = 0.25 * row * row, k = 0.2 * exp(0.1 * (run - 3.5)), dose = 3 + run % 3;
            text_add(&csv, "s%d,%g,%g,%g\n", run, time, dose,
                     dose * 1.5 / (1.5 - k) * (exp(-k * time) - exp(-1.5 * time)) +
                         0.01 * random_normal(&random));
        }
    const Model *model = fit_of(text_string(&csv), DOSE, "");
    assert_close(param_of(model, "ka"), 1.5, 0.02);
    assert_close(param_of(model, "k"), 0.2, 0.01);
    assert_close(model->members->spread[2], 0.245, 0.03);
    assert_below(score_of(model, text_string(&csv), "warmup 1").nrmse, 0.03);
}

TEST(a_hidden_state_forecasts_what_one_column_cannot) {
    const char *starts = "x=1,v=0;x=0,v=1.5;x=-0.5,v=0.3;x=0.2,v=-1";
    const char *spring = "x' = v\nv' = -x - 0.1*v",
               *test = runs_of(spring, "x=0.7,v=0.7", "until 15; step 0.2", "x");
    const char *csv = runs_of(spring, starts, "until 12; step 0.2", "x");
    const char *how = "method trajectory; optimizer adam; steps 600; layers 8; members 1";
    assert_below(
        score_of(fit_of(csv, nullptr, text_format(&arena, "%s; hidden 1; inject x*h1", how)), test,
                 "warmup 10")
            .nrmse,
        0.2);
    assert_true(
        score_of(fit_of(csv, nullptr, text_format(&arena, "%s; hidden 0", how)), test, "warmup 10")
            .nrmse > 0.7);
}

TEST(the_recipes_have_the_papers_shapes) {
    const char *csv = runs_of(PREDATION, "x=10,y=5;x=4,y=2", "until 4; step 0.1", "x,y");
    const Model *pgnn = fit_of(csv, nullptr, "recipe pgnn; inject x*y@2; members 2");
    assert_int_equal(pgnn->theta_size, 3 * 32 + 33 * 64 + 66 * 32 + 33 * 2);
    assert_int_equal(pgnn->members->facts->curve_points, 100);
    assert_true(pgnn->members->train_curve[99] < pgnn->members->train_curve[0] / 2);
    assert_true(pgnn->architecture.solver == SOLVER_EULER && pgnn->scaling.nets->scale == 1);
    const Model *anode = fit_of(csv, nullptr, "recipe anode; hidden 1; steps 2");
    assert_int_equal(anode->field_size, 4 * 32 + 2 * 33 * 32 + 33 * 3);
    assert_int_equal(anode->theta_size - anode->field_size, 21 * 32 + 2 * 33 * 32 + 33);
}

RUN_TESTS(CASE(derivative_estimates_have_their_order_on_uneven_steps),
          CASE(adam_follows_the_published_update),
          CASE(a_step_that_overflows_is_rejected_and_training_goes_on),
          CASE(constants_are_found_from_poor_guesses_with_honest_intervals),
          CASE(per_run_constants_follow_a_dose),
          CASE(a_hidden_state_forecasts_what_one_column_cannot),
          CASE(the_recipes_have_the_papers_shapes))
