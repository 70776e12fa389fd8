#include "commands/analyze.h"
#include "model/file.h"

#include "fixtures.h"

static const char LORENZ[] = "x' = 10*(y - x)\ny' = x*(28 - z) - y\nz' = x*y - 8/3*z";

static Analysis analysis_of(const Model *model, const char *settings) {
    Options options = options_of(settings);
    Analysis analysis;
    assert_ok(analyze(&arena, model, &options, &analysis, &err));
    return analysis;
}

static const Model *equations(const char *text) {
    return keep(model_from_equations((Source){"test.ode", text}, &err));
}

TEST(a_model_of_lorenz_data_has_its_wings_and_its_exponents) {
    static const double EXPONENTS[] = {0.906, 0, -14.57};
    const char *csv = runs_of(LORENZ, "x=-6,y=-7,z=22", "until 8; step 0.01", "x,y,z");
    Analysis analysis = analysis_of(fit_of(csv, nullptr, "effort quick"), "");
    assert_int_equal(analysis.chosen->equilibrium_count, 2);
    for (int e = 0; e < 2; e++) {
        const OperatingPoint *wing = analysis.equilibria + e;
        assert_close(wing->point[0].value, (2 * e - 1) * sqrt(72), 1e-4);
        assert_close(wing->point[2].value, 27, 1e-4);
        assert_close(wing->real[0].value, 0.093956, 1e-4);
        assert_close(wing->imaginary[0].value, 10.194505, 1e-4);
        assert_string_equal(wing->stability, "saddle");
        assert_int_equal(wing->members, 2);
        assert_below(wing->point[0].spread, 1e-4);
    }
    for (int i = 0; i < 3; i++)
        assert_close(analysis.exponents[i].value, EXPONENTS[i], 0.05);
}

TEST(a_driven_spring_has_its_textbook_matrices) {
    const Model *model =
        equations("input u\nhidden x\nx'' = 2*u - 3*x' - x - x^3/3\nobserve y = 5*x + u");
    /* x' and x'' and y, by x, x', t and u. */
    static const double JACOBIAN[] = {0, 1, 0, 0, -2, -3, 0, 2, 5, 0, 0, 1};
    Analysis analysis = analysis_of(model, "at u=0.66666666666666667");
    assert_int_equal(analysis.chosen->equilibrium_count, 1);
    assert_string_equal(analysis.equilibria->stability, "stable");
    assert_close(analysis.linearised.point[0].value, 1, 1e-8);
    for (int at = 0; at < COUNT_OF(JACOBIAN); at++)
        assert_close(analysis.linearised.jacobian[at].value, JACOBIAN[at], 1e-8);
    for (int i = 0; i < 2; i++) {
        assert_close(analysis.linearised.real[i].value, -1 - i, 1e-7);
        assert_close(analysis.exponents[i].value, -1 - i, 1e-3);
    }
    assert_close(analysis_of(model, "at x=2,u=0").linearised.jacobian[4].value, -5, 1e-12);
}

TEST(a_centre_is_marginal_and_a_blow_up_has_no_exponents) {
    assert_string_equal(analysis_of(equations("x'' = -4*x"), "").equilibria->stability, "marginal");
    Analysis analysis = analysis_of(equations("x' = 1 + x^2"), "");
    assert_int_equal(analysis.chosen->equilibrium_count, 0);
    assert_true(isnan(analysis.exponents->value));
}

TEST(a_stiff_system_has_its_slow_and_its_fast_exponent) {
    Analysis analysis = analysis_of(equations("x' = y - 2*x\ny' = 1e6*(x - y)"), "");
    assert_close(analysis.exponents[0].value, -1, 1e-3);
    assert_close(analysis.exponents[1].value, -1e6, 1e3);
    assert_int_equal(analysis.chosen->equilibrium_count, 1);
}

TEST(exponents_pass_through_events_and_slides) {
    /* x doubles once in each unit of time. */
    Analysis analysis = analysis_of(equations("x' = -3*x\nwhen sin(2*pi*t) > 0.5: x = 2*x"), "");
    assert_close(analysis.exponents[0].value, log(2) - 3, 0.01);
    analysis = analysis_of(equations("x' = -x\ny' = 0.5 - sign(y)"), "");
    assert_close(analysis.exponents[0].value, -1, 1e-3);
    assert_true(analysis.exponents[1].value == -INFINITY);
}

TEST(a_rod_of_200_states_has_its_slowest_modes) {
    constexpr int N = 200;
    Text text = {.arena = &arena};
    text_add(&text, "const x0 = 0, x%d = 0\n", N + 1);
    for (int i = 1; i <= N; i++)
        text_add(&text, "x%d' = x%d - 2*x%d + x%d\n", i, i - 1, i, i + 1);
    Analysis analysis = analysis_of(equations(text_string(&text)), "");
    assert_int_equal(analysis.chosen->equilibrium_count, 1);
    for (int i = 0; i < MOST_EXPONENTS; i++) {
        double rate = 2 * cos((i + 1) * M_PI / (N + 1)) - 2;
        assert_close(analysis.equilibria->real[i].value, rate, 1e-10);
        assert_close(analysis.exponents[i].value / rate, 1, 0.02);
    }
}

static Response response_of(const char *text) {
    return *analysis_of(equations(text), "").responses.at;
}

TEST(a_lag_with_dead_time_has_its_textbook_response) {
    Response found = response_of("input u\nx' = (3*delay(u, 0.7) - x)/2");
    const double traits[TRAITS] = {3, 0.7, 2 * log(9), 0.7 + 2 * log(50), 0, 0.5};
    for (int i = 0; i < TRAITS; i++)
        assert_close(found.traits[i].value, traits[i], 1e-4);
    assert_int_equal(found.zero_count, 0);
    for (int k = 0; k < STEP_POINTS; k++)
        assert_close(found.step.value[k], -3 * expm1(fmin(0.7 - found.times[k], 0) / 2), 1e-12);
    for (int k = 0; k < FREQUENCY_POINTS; k++) {
        double w = found.frequencies[k];
        assert_close(found.magnitude.value[k], 3 / hypot(1, 2 * w), 1e-12);
        assert_close(found.phase.value[k], -(atan(2 * w) + 0.7 * w) * 180 / M_PI, 1e-9);
    }
}

TEST(a_resonance_has_its_damping_and_its_overshoot) {
    for (int k = 1; k <= 2; k++) {
        double damping = pow(0.05, k);
        Analysis analysis = analysis_of(
            equations(text_format(&arena, "input u\nx'' = u - 9*x - %g*x'", 6 * damping)), "");
        const Response *found = analysis.responses.at;
        assert_close(analysis.linearised.modes->damping.value, damping, 1e-12);
        assert_close(analysis.linearised.modes->frequency.value, 3, 1e-12);
        assert_close(analysis.linearised.modes->time_constant.value, 1 / (3 * damping), 1e-9);
        assert_close(found->traits[TRAIT_OVERSHOOT].value,
                     exp(-M_PI * damping / sqrt(1 - square(damping))), 1e-3);
        assert_close(found->phase.value[FREQUENCY_POINTS - 1], -180, 1);
    }
}

TEST(modes_that_an_input_cannot_move_or_an_output_show_are_no_zeros) {
    /* y = (1 - s) / ((s + 1)(s + 2)) u, beside a state that is conserved and one that is not seen.
     */
    Response found =
        response_of("input u\nhidden a, b, c, d\na' = u - a\nb' = u - 2*b + c\nc' = 0\n"
                    "d' = a - 5*d\nobserve y = 2*a - 3*b");
    assert_int_equal(found.zero_count, 1);
    assert_close(found.zeros->value, 1, 1e-10);
    assert_close(found.traits[TRAIT_GAIN].value, 0.5, 1e-10);
    assert_true(response_of("input u\nx' = -2*u").traits[TRAIT_GAIN].value == -INFINITY);
    assert_int_equal(response_of("input u\nx' = -x").paths, 0);
}

TEST(a_long_chain_and_a_stiff_pair_settle_when_they_should) {
    Text text = {.arena = &arena};
    text_add(&text, "input x0\nobserve y = x40\n");
    for (int i = 1; i <= 40; i++)
        text_add(&text, "hidden x%d\nx%d' = x%d - x%d\n", i, i, i - 1, i);
    Response found = response_of(text_string(&text));
    assert_int_equal(found.zero_count, 0);
    assert_close(found.traits[TRAIT_SETTLING_TIME].value, 54.03, 0.01); /* a gamma law's 98% */
    found = response_of("input u\nhidden a\na' = 1e6*(u - a)\ny' = a - y");
    assert_close(found.traits[TRAIT_RISE_TIME].value, log(9), 1e-4);
}

TEST(a_delayed_state_loses_stability_where_it_should) {
    /* x' = -k x(t - 1) rings for ever, at the frequency k, when k is pi / 2. */
    Analysis analysis = analysis_of(equations("x' = 1 - pi/2*delay(x, 1)"), "");
    assert_close(analysis.linearised.point->value, 2 / M_PI, 1e-9);
    assert_close(analysis.linearised.real->value, 0, 1e-9);
    assert_close(analysis.linearised.imaginary->value, M_PI / 2, 1e-9);
    assert_close(analysis.exponents->value, 0, 0.01);
}

TEST(the_bands_hold_every_member) {
    const Model *model = fit_of(
        runs_of("x' = sin(t) - x\nu' = cos(t)", "x=0,u=0", "until 20; step 0.1; noise 0.05", "x,u"),
        "input u\nx' = net(x, u)", "effort quick; members 3; form linear");
    Response first = *analysis_of(model, "member 1").responses.at;
    Moments gains = {};
    for (int m = 1; m <= ensemble_size(model); m++) {
        Response own = *analysis_of(model, text_format(&arena, "member %d", m)).responses.at;
        moments_add(&gains, own.traits[TRAIT_GAIN].value);
    }
    assert_close(first.traits[TRAIT_GAIN].spread, quantity(0, &gains).spread, 1e-9);
    assert_close(*first.magnitude.low / gains.low, 1, 0.01);
    assert_close(*first.magnitude.high / gains.high, 1, 0.01);
    assert_true(gains.high > gains.low);
}

RUN_TESTS(CASE(a_lag_with_dead_time_has_its_textbook_response),
          CASE(a_resonance_has_its_damping_and_its_overshoot),
          CASE(modes_that_an_input_cannot_move_or_an_output_show_are_no_zeros),
          CASE(a_long_chain_and_a_stiff_pair_settle_when_they_should),
          CASE(a_delayed_state_loses_stability_where_it_should), CASE(the_bands_hold_every_member),
          CASE(a_stiff_system_has_its_slow_and_its_fast_exponent),
          CASE(exponents_pass_through_events_and_slides),
          CASE(a_rod_of_200_states_has_its_slowest_modes),
          CASE(a_model_of_lorenz_data_has_its_wings_and_its_exponents),
          CASE(a_driven_spring_has_its_textbook_matrices),
          CASE(a_centre_is_marginal_and_a_blow_up_has_no_exponents))
