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

RUN_TESTS(CASE(a_stiff_system_has_its_slow_and_its_fast_exponent),
          CASE(exponents_pass_through_events_and_slides),
          CASE(a_rod_of_200_states_has_its_slowest_modes),
          CASE(a_model_of_lorenz_data_has_its_wings_and_its_exponents),
          CASE(a_driven_spring_has_its_textbook_matrices),
          CASE(a_centre_is_marginal_and_a_blow_up_has_no_exponents))
