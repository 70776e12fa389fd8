/* The order of each method and of its dense output, stability, and the control of errors. */
#include "integrate/rollout.h"

#include "fixtures.h"

static const char TANGENT[] = "x' = cos(t)*(1 + x^2)";

static double solution(double time) {
    return tan(sin(time));
}

/* At its start, with no step taken. */
static Rollout *rollout_of(const char *equations, double begin, double end, const double *start) {
    const Model *model = model_of(equations, (Architecture){});
    Rollout *rollout =
        rollout_new(&arena, model, series_of(model, begin, end - begin, 2), 0, nullptr, 0);
    assert_true(rollout_begin(rollout, nullptr, (Span){0, 0, 2}, end, start, false));
    return rollout;
}

/* Of this length, whatever its error. */
static void implicit_step(Stepper *stepper, double length) {
    stepper->tolerance = 1e-13;
    stepper->begin = stepper->time;
    stepper->length = length;
    stepper->was_implicit = true;
    stepper->radau.regime = nullptr;
    memcpy(stepper->initial, stepper->y, stepper->size * sizeof(double));
    flow_rates(stepper->flow, stepper->begin, stepper->initial, stepper->rates[0], 0);
    assert_false(isnan(radau_attempt(stepper, false)));
    radau_accept(stepper);
    stepper->time += length;
}

typedef struct {
    bool implicit;
    SolverName solver;
    int order, dense_order;
    double step; /* short enough for the leading term to rule, and long beside rounding */
} Scheme;

static const Scheme SCHEMES[] = {{false, SOLVER_EULER, 1, 1, 0.001},
                                 {false, SOLVER_RK4, 4, 3, 0.01},
                                 {false, SOLVER_DOPRI, 5, 4, 0.02},
                                 {true, .order = 5, .dense_order = 3, .step = 0.025}};

constexpr double BEGIN = 0.4;

static Stepper *stepper_of(Scheme scheme, double length) {
    Stepper *stepper = &rollout_of(TANGENT, BEGIN, 9, (double[]){solution(BEGIN)})->stepper;
    stepper->tableau = tableau_named(scheme.solver);
    stepper->fixed_step = length;
    return stepper;
}

static void take_step(Stepper *stepper, Scheme scheme) {
    if (scheme.implicit)
        implicit_step(stepper, stepper->fixed_step);
    else
        assert_true(stepper_advance(stepper, stepper->time + stepper->fixed_step));
}

/* The largest over one unit of time. */
static double global_error(Scheme scheme, double length) {
    Stepper *stepper = stepper_of(scheme, length);
    double worst = 0;
    while (stepper->time < BEGIN + 1 - length / 2) {
        take_step(stepper, scheme);
        worst = fmax(worst, fabs(*stepper->y - solution(stepper->time)));
    }
    return worst;
}

TEST(every_stepper_has_its_order) {
    for (const Scheme *scheme = SCHEMES; scheme != SCHEMES + COUNT_OF(SCHEMES); scheme++)
        assert_close(
            log2(global_error(*scheme, 2 * scheme->step) / global_error(*scheme, scheme->step)),
            scheme->order, 0.15);
}

static double dense_error(Scheme scheme, double length) {
    double time = BEGIN + 0.37 * length, x;
    Stepper *stepper = stepper_of(scheme, length);
    take_step(stepper, scheme);
    stepper_interpolate(stepper, time, &x, 1);
    return fabs(x - solution(time));
}

/* Within one step, the error of an interpolant of order p falls as h^(p + 1). */
TEST(every_dense_output_has_its_order) {
    for (const Scheme *scheme = SCHEMES; scheme != SCHEMES + COUNT_OF(SCHEMES); scheme++)
        assert_close(
            log2(dense_error(*scheme, scheme->step) / dense_error(*scheme, scheme->step / 2)),
            scheme->dense_order + 1, 0.15);
}

typedef struct {
    double end, within;
} Errors;

/* Of one step, which the tolerance lets pass. */
static Errors eighth_order_errors(double length) {
    Stepper *stepper = &rollout_of(TANGENT, BEGIN, 9, (double[]){solution(BEGIN)})->stepper;
    double time = BEGIN + 0.37 * length, x;
    stepper->tolerance = 1;
    stepper->eighth_order = true;
    stepper->wanted = length;
    assert_true(stepper_advance(stepper, 9));
    stepper_interpolate(stepper, time, &x, 1);
    return (Errors){fabs(*stepper->y - solution(BEGIN + length)), fabs(x - solution(time))};
}

TEST(the_eighth_order_pair_has_its_orders) {
    Errors longer = eighth_order_errors(0.16), shorter = eighth_order_errors(0.08);
    assert_close(log2(longer.end / shorter.end), 9, 0.7);
    assert_close(log2(longer.within / shorter.within), 8, 0.7);
}

/* The first path is interpreted, and the last is all native code. */
TEST(a_path_has_the_same_bits_however_often_it_is_taken) {
    static const char CHAOS[] = "x' = 10*(y - x) + sin(t)\ny' = x*(28 - z) - y\nz' = x*y - 8*z/3";
    const double start[] = {1, 0, 0};
    for (int digits = 3; digits <= 9; digits += 6) {
        Rollout *rollout = rollout_of(CHAOS, 0, 1, start);
        double first[3];
        rollout->stepper.tolerance = pow(10, -digits);
        for (int time = 0; time < 60; time++) {
            assert_true(rollout_begin(rollout, nullptr, (Span){0, 0, 2}, 1, start, false));
            assert_true(rollout_to_row(rollout, 1));
            if (!time) memcpy(first, rollout->y, sizeof first);
            assert_memory_equal(rollout->y, first, sizeof first);
        }
        assert_true(rollout->stepper.fused.code[digits > 3 ? STAGES_EIGHTH_ORDER : STAGES_USUAL] ||
                    !native_calls(rollout->flow.evaluator.kernels).point);
    }
}

/* One step of length 1 on w' = z w, for a complex z. */
static double amplification(double real, double imaginary) {
    const char *equations = text_format(
        &arena, "const a = %g, b = %g\nx' = a*x - b*y\ny' = b*x + a*y", real, imaginary);
    Stepper *stepper = &rollout_of(equations, 0, 1, (double[]){0.6, 0.8})->stepper;
    implicit_step(stepper, 1);
    return hypot(stepper->y[0], stepper->y[1]);
}

/* Its stability function is the (2, 3) Pade approximant of exp(z). */
TEST(the_implicit_method_is_l_stable) {
    for (int power = -1; power <= 8; power++) {
        double z = -pow(10, power);
        assert_close(amplification(z, 0),
                     fabs((1 + z * (0.4 + z / 20)) / (1 - z * (0.6 - z * (0.15 - z / 60)))), 1e-13);
        assert_below(amplification(0, z), 1);
        assert_below(amplification(z, z), 1);
    }
    assert_close(amplification(-1e9, 0), 3e-9, 1e-14);
}

TEST(the_error_follows_the_tolerance) {
    for (int digits = 4; digits <= 12; digits += 2) {
        Rollout *rollout = rollout_of(TANGENT, 0, 8, (double[]){0});
        rollout->stepper.tolerance = pow(10, -digits);
        assert_true(rollout_to_row(rollout, 1));
        assert_close(*rollout->y, solution(8), 20 * rollout->stepper.tolerance);
        assert_below(rollout->steps, 8 * pow(10, digits / 5.));
    }
}

TEST(tolerances_follow_each_states_own_scale) {
    Rollout *rollout =
        rollout_of("big' = -0.01*big\nsmall' = 5*small*cos(5*t)", 0, 4, (double[]){1e12, 1e-12});
    assert_true(rollout_to_row(rollout, 1));
    assert_close(rollout->y[1] * 1e12, exp(sin(20)), 1e-6);
}

/* x = cos t at any stiffness, and the stiffness lasts from about t = 2 to 8. */
TEST(the_method_changes_with_the_stiffness_and_back) {
    Rollout *rollout =
        rollout_of("x' = 1e7*exp(-2*(t - 5)^2)*(cos(t) - x) - sin(t)", 0, 40, (double[]){1});
    assert_true(rollout_to_time(rollout, 1) && !rollout->stepper.implicit);
    assert_true(rollout_to_time(rollout, 5) && rollout->stepper.implicit);
    assert_close(*rollout->y, cos(5), 1e-7);
    assert_true(rollout_to_time(rollout, 40) && !rollout->stepper.implicit);
    assert_close(*rollout->y, cos(40), 1e-6);
    assert_below(rollout->steps, 1000);
}

RUN_TESTS(CASE(the_eighth_order_pair_has_its_orders),
          CASE(a_path_has_the_same_bits_however_often_it_is_taken),
          CASE(every_stepper_has_its_order), CASE(every_dense_output_has_its_order),
          CASE(the_implicit_method_is_l_stable), CASE(the_error_follows_the_tolerance),
          CASE(tolerances_follow_each_states_own_scale),
          CASE(the_method_changes_with_the_stiffness_and_back))
