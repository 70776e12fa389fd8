#include "fixtures.h"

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
    const Result *result = simulation_of(ROBERTSON, "from a=1,b=0,c=0; until 1e5; step 40");
    assert_int_equal(err.status, ODEFIT_OK);
    assert_close(column_of(result, "a")[1], 0.7158270687, 1e-8);
    assert_close(column_of(result, "b")[1], 9.185534765e-6, 1e-12);
    assert_close(last_of(result, "a"), 0.0178659, 1e-6);
    assert_close(last_of(result, "a") + last_of(result, "b") + last_of(result, "c"), 1, 1e-9);
}

TEST(the_implicit_solver_follows_inputs_and_bounds) {
    const Result *result = driven("input u\nhidden z < 2\nstart z = 0\ny' = 1e7*(u - y)\nz' = y",
                                  "t,u\n0,1\n1,-3\n1.5,4\n3,0\n", "until 3; step 0.5");
    assert_int_equal(err.status, ODEFIT_OK);
    assert_close(column_of(result, "y")[3], -3, 1e-8);
    assert_close(column_of(result, "z")[3], -0.5, 1e-6);
    assert_close(last_of(result, "z"), 2, 0);
}

/* Over the pulse x - 20 rises to 1000 (1 - exp(-0.05)), and it then decays for 19.5. */
TEST(a_pulse_from_rest_is_not_stepped_over) {
    const char *pulses[] = {"step(t - 70)*step(70.5 - t)", "(70 < t < 70.5)",
                            "if(t >= 70 and not t > 70.5, 1, 0)",
                            "(sign(0.25 - abs(t - 70.25)) + 1)/2"};
    for (int i = 0; i < COUNT_OF(pulses); i++) {
        const char *equations = text_format(&arena, "x' = 0.1*(20 - x) + 100*%s", pulses[i]);
        assert_close(last_of(simulation_of(equations, "from x=20; until 90; step 90"), "x"),
                     20 + 1000 * (1 - exp(-0.05)) * exp(-1.95), 1e-7);
    }
}

TEST(a_pulse_with_corners_is_not_stepped_over) {
    const char *triangles[] = {"x' = f(t)\ntable f = (70, 0), (70.25, 1), (70.5, 0)",
                               "x' = max(0, 1 - 4*abs(t - 70.25))"};
    for (int i = 0; i < COUNT_OF(triangles); i++)
        assert_close(last_of(simulation_of(triangles[i], "from x=1; until 90; step 10"), "x"), 1.25,
                     1e-8);
}

/* Each day's infusion adds the same amount, so the troughs are a geometric series. */
TEST(periodic_dosing_from_rest_misses_no_day) {
    const Result *result =
        simulation_of("x' = 10*(8 <= mod(t, 24) < 8.25) - 0.05*x", "from x=0; until 720; step 240");
    double day = 200 * (1 - exp(-0.05 * 0.25)) * exp(-0.05 * 15.75), kept = exp(-0.05 * 24);
    for (int row = 0; row < 4; row++)
        assert_close(column_of(result, "x")[row], day * (1 - pow(kept, 10 * row)) / (1 - kept),
                     1e-8);
}

static const char BALL[] =
    "h' = v\nv' = -2\nhidden n\nstart n = 0\nwhen h < 0: v = -0.5*v, n = n + 1";

/* Dropped from 1, it lands at 1, 2, 2.5, 2.75, ... and comes to rest at 3. */
TEST(a_ball_bounces_where_it_lands) {
    const Result *result = simulation_of(BALL, "from h=1,v=0; until 2.7; step 0.3");
    assert_int_equal(err.status, ODEFIT_OK);
    assert_close(column_of(result, "h")[5], 0.25, 1e-10);
    assert_close(last_of(result, "h"), 0.2 * (0.25 - 0.2), 1e-10);
    assert_close(last_of(result, "v"), 0.25 - 0.4, 1e-10);
    assert_close(last_of(result, "n"), 3, 0);
}

TEST(an_elastic_ball_keeps_its_height) {
    const Result *result =
        simulation_of("h' = v\nv' = -2\nwhen h < 0: v = -v", "from h=1,v=0; until 1000; step 1000");
    assert_close(last_of(result, "h"), 1, 1e-8);
}

TEST(bounces_that_pile_up_end_with_the_name_of_their_switch) {
    const Result *result = simulation_of(BALL, "from h=1,v=0; until 5; step 0.4");
    assert_int_equal(err.status, ODEFIT_DIVERGED);
    assert_contains(err.message, "'h < 0'");
    assert_contains(err.message, "t = 3");
    assert_int_equal(result->rows, 8);
}

/* Each half swing loses 0.6 of its amplitude: 2, -1.4, 0.8, and -0.2, where friction holds it. */
TEST(dry_friction_comes_to_rest_and_stays) {
    const Result *result =
        simulation_of("x'' = -x - 0.3*sign(x')", "from x=2,x'=0; until 1000; step 1");
    assert_int_equal(err.status, ODEFIT_OK);
    assert_close(column_of(result, "x")[4], -0.3 + 1.1 * cos(4), 1e-8);
    assert_close(last_of(result, "x"), -0.2, 1e-8);
    assert_close(last_of(result, "x'"), 0, 1e-10);
}

TEST(a_mass_at_rest_breaks_away_when_the_force_passes_the_friction) {
    const Result *result = simulation_of("v' = t - 2*sign(v)", "from v=0; until 5; step 1");
    for (int row = 0; row <= 5; row++)
        assert_close(column_of(result, "v")[row], square(fmax(row - 2, 0)) / 2, 1e-9);
}

TEST(a_state_slides_along_a_moving_switch) {
    const Result *result =
        simulation_of("x' = if(x < sin(t), 3, -2)", "from x=1; until 10; step 1");
    for (int row = 1; row <= 10; row++)
        assert_close(column_of(result, "x")[row], sin(row), 1e-8);
}

/* From 1 it heats toward 4 until it reaches 2, and cools toward 0 until it is back at 1. */
TEST(a_thermostat_keeps_its_period) {
    const Result *result = simulation_of(
        "T' = 4*on - T\nhidden on\nwhen T > 2: on = 0\nwhen T < 1: on = 1",
        text_format(&arena, "from T=1.5,on=1; until %1$.17g; step %1$.17g", 20 * log(3)));
    assert_close(last_of(result, "T"), 1.5, 1e-7);
    assert_close(last_of(result, "on"), 1, 0);
}

TEST(doses_arrive_after_their_lag_and_over_their_duration) {
    static const char DOSES[] = "t,AMT\n0,8\n1,\n2,4\n6,\n";
    const Result *bolus = driven("dose 0.5*AMT into y\ny' = -y", DOSES, "until 3; step 1");
    assert_close(column_of(bolus, "y")[0], 4, 0);
    assert_close(column_of(bolus, "y")[2], 4 * exp(-2) + 2, 1e-9);
    assert_close(
        last_of(driven("dose AMT into y after 0.3\ny' = -y", DOSES, "until 3; step 1"), "y"),
        8 * exp(-2.7) + 4 * exp(-0.7), 1e-9);
    /* The second infusion begins before the first has ended. */
    assert_close(
        last_of(driven("dose AMT into y after 0.5 over 4\ny' = -y", DOSES, "until 5; step 1"), "y"),
        2 * (1 - exp(-4)) * exp(-0.5) + 1 - exp(-2.5), 1e-9);
}

TEST(a_stated_start_may_lie_before_the_first_row) {
    assert_close(last_of(simulation_of("x(-1) = 3\nx' = -x", "from t=1; until 2; step 1"), "x"),
                 3 * exp(-3), 1e-10);
}

TEST(a_steady_start_rests_under_the_first_input) {
    const Result *result = simulation_of(
        "input u\nstart steady\nx' = u - x^2\ny' = x - 4*y",
        text_format(&arena, "inputs %s; until 2; step 1", file_of("t,u\n0,9\n1,0\n2,0\n")));
    assert_close(column_of(result, "x")[0], 3, 1e-10);
    assert_close(column_of(result, "y")[1], 0.75, 1e-10);
    assert_close(last_of(result, "x"), 0.75, 1e-9);
}

TEST(brief_pulses_are_not_stepped_over) {
    const Result *result = simulation_of("x' = sin(40*t) > 0.99\ny' = mod(t, 0.7) < 0.01",
                                         "from x=0,y=0; until 10; step 10");
    assert_close(last_of(result, "x"), 64 * 2 * acos(0.99) / 40, 1e-9);
    assert_close(last_of(result, "y"), 0.15, 1e-9);
}

TEST(surfaces_that_are_met_together_slide_apart) {
    const Result *result = simulation_of("v' = -sign(v)\nw' = 0.5*step(t - 2) - sign(w)",
                                         "from v=1,w=-1; until 8; step 8");
    assert_close(last_of(result, "w"), 0, 1e-9);
    result = simulation_of("v' = 0.5*w - sign(v)\nw' = 0.1*t - sign(w)",
                           "from v=0,w=0; until 12; step 12");
    assert_close(last_of(result, "v"), 0, 1e-9);
    assert_close(last_of(result, "w"), 0.2, 1e-9);
}

static double after_events(const char *events) {
    return last_of(
        simulation_of(text_format(&arena, "hidden a, b\na(0) = 1\nb(0) = 2\nb' = 0\n%s", events),
                      "until 2; step 1"),
        "b");
}

TEST(events_of_one_instant_follow_their_words) {
    assert_close(after_events("when t > 1: a = 5\nwhen t > 1: b = a"), 5, 0);
    assert_close(after_events("when t > 1: a = 5\nalso when t > 1: b = a"), 1, 0);
    assert_close(after_events("when t > 1: a = 5\nwhen t > a: b = 7"), 7, 0);
    assert_close(after_events("when t > 1: a = 5\nwhen t > a unless undone: b = 7"), 2, 0);
    assert_close(after_events("a' = a\nwhen a == 3: b = t"), log(3), 1e-8);
    assert_close(after_events("when t > 1: a = 5\nwhen a == 3: b = 7"), 2, 0);
    assert_close(after_events("when a > 0: a = 1, b = 7"), 2, 0);
    assert_close(after_events("when a > 0 from start: a = 1, b = 7"), 7, 0);
}

TEST(a_row_at_an_event_is_after_it_only_if_its_condition_holds_there) {
    const Result *result =
        simulation_of("hidden a, b\na(0) = 0\nb(0) = 0\nwhen t >= 0.3: a = 1\nwhen t > 0.3: b = 1",
                      "until 1; step 0.1");
    assert_close(column_of(result, "a")[3], 1, 0);
    assert_close(column_of(result, "b")[3], 0, 0);
}

TEST(steady_rows_rest_and_keep_what_is_conserved) {
    const Result *result = simulation_of("input k, rest\nsteady where rest\nx(0) = 4\ny(0) = 0\nx' "
                                         "= y - k*x\ny' = k*x - y\nlet [x] = x/2\nreport [x]",
                                         text_format(&arena, "inputs %s; until 2; step 1",
                                                     file_of("t,k,rest\n0,3,1\n0,0,0\n2,1,1\n")));
    assert_close(column_of(result, "x")[0], 1, 1e-8);
    assert_close(column_of(result, "y")[1], 3 * exp(-1), 1e-8);
    assert_close(last_of(result, "[x]"), 1, 1e-8);
}

static const Result *rested(const char *rates, const char *tolerance) {
    return simulation_of(
        text_format(&arena, "input rest\nsteady where rest\nx(0) = 1\ny(0) = 1\n%s", rates),
        text_format(&arena, "inputs %s; until 0; step 1; tolerance %s",
                    file_of("t,rest\n0,1\n1,0\n"), tolerance));
}

TEST(a_state_that_rests_on_a_slide_stays_there) {
    const Result *result = simulation_of(
        "input u\nx' = 0.6*u - x - 0.92*sign(x)\nx(0) = 1\nsteady where u > 0.4",
        text_format(&arena, "inputs %s; until 3; step 1", file_of("t,u\n0,0\n1,0.5\n2,0\n3,0\n")));
    assert_int_equal(result->rows, 4);
    assert_close(last_of(result, "x"), 0, 1e-10);
}

TEST(a_slow_mode_is_not_taken_for_rest) {
    assert_close(last_of(rested("x' = 1e6*(y - x)\ny' = 1e-5*(2 - y)", "1e-4"), "x"), 2, 1e-4);
    assert_close(last_of(rested("x' = -x^2\ny' = x - y", "1e-8"), "y"), 0, 1e-8);
}

TEST(a_table_is_interpolated_and_holds_its_ends) {
    const char *equations =
        text_format(&arena, "table f from \"%s\"\nx' = f(t)", file_of("at,value\n1,2\n2,4\n4,0\n"));
    assert_close(last_of(simulation_of(equations, "from x=0; until 6; step 6"), "x"), 2 + 3 + 4,
                 1e-8);
}

/* A sine is an eigenvector of the second difference. */
TEST(a_stiff_rod_of_many_states_decays_at_its_eigenvalue) {
    constexpr int CELLS = 300;
    Text rod = {.arena = &arena};
    text_add(&rod, "const u0 = 0, u%d = 0\n", CELLS + 1);
    for (int i = 1; i <= CELLS; i++)
        text_add(&rod, "u%d' = 1e4*(u%d - 2*u%d + u%d)\nstart u%d = sin(%d*pi/%d)\n", i, i - 1, i,
                 i + 1, i, i, CELLS + 1);
    double angle = M_PI / (CELLS + 1);
    assert_close(last_of(simulation_of(text_string(&rod), "until 2; step 1"), "u100"),
                 sin(100 * angle) * exp(-8e4 * square(sin(angle / 2))), 1e-8);
}

RUN_TESTS(CASE(a_state_that_rests_on_a_slide_stays_there), CASE(a_slow_mode_is_not_taken_for_rest),
          CASE(brief_pulses_are_not_stepped_over), CASE(surfaces_that_are_met_together_slide_apart),
          CASE(events_of_one_instant_follow_their_words),
          CASE(a_row_at_an_event_is_after_it_only_if_its_condition_holds_there),
          CASE(steady_rows_rest_and_keep_what_is_conserved), CASE(fixed_steps_have_their_order),
          CASE(dense_output_is_as_good_as_the_steps), CASE(the_output_step_is_not_the_solvers),
          CASE(no_stage_reads_the_next_held_input), CASE(the_solver_stops_at_every_switch),
          CASE(linear_and_smooth_inputs_are_interpolated), CASE(a_blow_up_keeps_the_rows_before_it),
          CASE(bounds_hold_and_release), CASE(starts_and_observations_come_from_the_equations),
          CASE(stiff_kinetics_go_to_the_implicit_solver),
          CASE(the_implicit_solver_follows_inputs_and_bounds),
          CASE(a_pulse_from_rest_is_not_stepped_over),
          CASE(a_pulse_with_corners_is_not_stepped_over),
          CASE(periodic_dosing_from_rest_misses_no_day), CASE(a_ball_bounces_where_it_lands),
          CASE(an_elastic_ball_keeps_its_height),
          CASE(bounces_that_pile_up_end_with_the_name_of_their_switch),
          CASE(dry_friction_comes_to_rest_and_stays),
          CASE(a_mass_at_rest_breaks_away_when_the_force_passes_the_friction),
          CASE(a_state_slides_along_a_moving_switch), CASE(a_thermostat_keeps_its_period),
          CASE(doses_arrive_after_their_lag_and_over_their_duration),
          CASE(a_stated_start_may_lie_before_the_first_row),
          CASE(a_steady_start_rests_under_the_first_input),
          CASE(a_table_is_interpolated_and_holds_its_ends),
          CASE(a_stiff_rod_of_many_states_decays_at_its_eigenvalue))
