#include "integrate/stiff.h"

#include "fixtures.h"

static double last_of(const Result *result, const char *name) {
    return column_of(result, name)[result->rows - 1];
}

/* x' = x cos t has the solution exp(sin t). */
static double error_with(const char *solver, double step) {
    const char *settings =
        text_format(&arena, "from x=1; until 2; solver %s; step %g", solver, step);
    return fabs(last_of(simulation_of("x' = x*cos(t)", settings), "x") - exp(sin(2)));
}

TEST(fixed_steps_have_their_order) {
    assert_close(log2(error_with("euler", 0.002) / error_with("euler", 0.001)), 1, 0.01);
    assert_close(log2(error_with("rk4", 0.02) / error_with("rk4", 0.01)), 4, 0.05);
}

TEST(dense_output_is_as_good_as_the_steps) {
    const Result *result = simulation_of("x'' = -x", "from x=0,x'=1; until 20; step 0.003");
    assert_int_equal(result->rows, 6667);
    for (size_t row = 0; row < result->rows; row++)
        assert_close(column_of(result, "x")[row], sin(column_of(result, "t")[row]), 2e-9);
}

TEST(the_output_step_is_not_the_solvers) {
    assert_close(last_of(simulation_of("y' = -y", "from y=1; until 5; step 5"), "y"), exp(-5),
                 1e-11);
    assert_close(last_of(simulation_of("y' = -1e9*y", "from y=1e-9; until 5e-9; step 5e-9"), "y") *
                     1e9,
                 exp(-5), 1e-11);
}

static const Result *driven(const char *equations, const char *inputs, const char *settings) {
    return simulation_of(equations,
                         text_format(&arena, "from y=0; inputs %s; %s", file_of(inputs), settings));
}

TEST(no_stage_reads_the_next_held_input) {
    const double expected[] = {0, 1.264241, 0.465088, -0.461024, 0.462519};
    const Result *result =
        driven("input u\ny' = -y + u", "t,u\n0,2\n1,0\n2,-1\n3,1\n4,5\n", "until 4; step 1");
    for (int row = 0; row < 5; row++)
        assert_close(column_of(result, "y")[row], expected[row], 1e-6);
    assert_close(last_of(result, "u"), 5, 0);
}

TEST(the_solver_stops_at_every_switch) {
    const Result *result = driven("input u\ny' = -0.1*y + u", "t,u\n0,0\n50,100\n50.01,0\n60,0\n",
                                  "until 60; step 20");
    assert_close(last_of(result, "y"), 0.36806, 1e-5);
}

TEST(linear_and_smooth_inputs_are_interpolated) {
    assert_close(
        last_of(driven("input u linear\ny' = u", "t,u\n0,0\n1,2\n3,0\n", "until 2; step 0.4"), "y"),
        2.5, 1e-12);
    Text sine = {.arena = &arena};
    text_add(&sine, "t,u\n");
    for (int k = 0; k <= 20; k++)
        text_add(&sine, "%.17g,%.17g\n", k * M_PI / 20, sin(k * M_PI / 20));
    assert_close(
        last_of(driven("input u smooth\ny' = u", text_string(&sine), "until 3; step 1"), "y"),
        1 - cos(3), 1e-5);
}

TEST(a_blow_up_keeps_the_rows_before_it) {
    const Result *result = simulation_of("x' = x^2", "from x=1; until 2; step 0.3");
    assert_int_equal(err.status, ODEFIT_DIVERGED);
    assert_contains(err.message, "t = 1");
    assert_int_equal(result->rows, 4);
    assert_close(last_of(result, "x"), 10, 1e-7);
}

TEST(bounds_hold_and_release) {
    const Result *result =
        simulation_of("state x > 0 < 1\nx' = 2*cos(t)", "from x=0.5; until 7; step 0.5");
    const double *x = column_of(result, "x");
    assert_close(x[3], 1, 1e-8);
    assert_close(x[4], 1 + 2 * (sin(2) - 1), 1e-7);
    assert_close(x[9], 0, 1e-8);
    assert_close(x[10], 2 * (sin(5) + 1), 1e-7);
}

TEST(starts_and_observations_come_from_the_equations) {
    const Result *result =
        simulation_of("param a = 3\nhidden x\nstart x = 2*a\nx' = -x\nobserve y = x*t",
                      "from t=1; until 2; step 0.1");
    assert_close(last_of(result, "y"), 12 / M_E, 1e-9);
    assert_contains(csv_of(result), "\n1.7,");
}

/* The reference is from Hairer and Wanner's test set, at t = 40; and the sum is conserved. */
TEST(stiff_kinetics_go_to_the_implicit_solver) {
    if (!STIFF_SOLVER) skip();
    const Result *result = simulation_of(ROBERTSON, "from a=1,b=0,c=0; until 1e5; step 40");
    assert_int_equal(err.status, ODEFIT_OK);
    assert_close(column_of(result, "a")[1], 0.7158270687, 1e-8);
    assert_close(column_of(result, "b")[1], 9.185534765e-6, 1e-12);
    assert_close(last_of(result, "a"), 0.0178659, 1e-6);
    assert_close(last_of(result, "a") + last_of(result, "b") + last_of(result, "c"), 1, 1e-9);
}

TEST(the_implicit_solver_follows_inputs_and_bounds) {
    if (!STIFF_SOLVER) skip();
    const Result *result = driven("input u\nhidden z < 2\nstart z = 0\ny' = 1e7*(u - y)\nz' = y",
                                  "t,u\n0,1\n1,-3\n1.5,4\n3,0\n", "until 3; step 0.5");
    assert_int_equal(err.status, ODEFIT_OK);
    assert_close(column_of(result, "y")[3], -3, 1e-8);
    assert_close(column_of(result, "z")[3], -0.5, 1e-6);
    assert_close(last_of(result, "z"), 2, 0);
}

RUN_TESTS(CASE(stiff_kinetics_go_to_the_implicit_solver),
          CASE(the_implicit_solver_follows_inputs_and_bounds), CASE(fixed_steps_have_their_order),
          CASE(dense_output_is_as_good_as_the_steps), CASE(the_output_step_is_not_the_solvers),
          CASE(no_stage_reads_the_next_held_input), CASE(the_solver_stops_at_every_switch),
          CASE(linear_and_smooth_inputs_are_interpolated), CASE(a_blow_up_keeps_the_rows_before_it),
          CASE(bounds_hold_and_release), CASE(starts_and_observations_come_from_the_equations))
