#include "fixtures.h"

static bool parses(const char *text, System *system) {
    return equations_parse(&arena, &(Source){"test.ode", text}, 1, system, &err);
}

static System parsed(const char *text) {
    System system;
    assert_ok(parses(text, &system));
    return system;
}

/* At x = 3 and t = 0.5. */
static double value_of(const char *expression) {
    System system = parsed(text_format(&arena, "x' = %s", expression));
    double *values = NEW(&arena, double, system.graph.count);
    equations_evaluate(&system, (Leaves){.time = 0.5, .states = (double[]){3}}, values);
    return values[system.states->rate];
}

TEST(expressions_follow_the_usual_rules) {
    const struct {
        const char *text;
        double value;
    } cases[] = {{"-x^2", -9},
                 {"2^x^2", 512},
                 {"2**-x", 0.125},
                 {"1 - x - 1", -3},
                 {"12/x/2", 2},
                 {"(-x)^3", -27},
                 {"x^-2", 1. / 9},
                 {"x^1.5", sqrt(27)},
                 {"t*pi", M_PI / 2},
                 {"min(x, 5, 1) + max(x, 4)", 5},
                 {"sign(-x)*abs(-x)", -3},
                 {"mod(-x, 2)", 1},
                 {"step(x - 3) + step(-x)", 1},
                 {"log10(x + 7) + ceil(t)", 2},
                 {"sigmoid(x)", 1 / (1 + exp(-3))},
                 {"1 +\n  x # a comment", 4},
                 {"\u2212x\u00b2 \u00d7 2", -18},
                 {"k*y\nlet y = x + k\nconst k = 2", 10}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_close(value_of(cases[i].text), cases[i].value, 1e-14);
}

TEST(errors_say_where_and_what) {
    const char *cases[][2] = {{"state hare\nhare' = 2*hrae",
                               "test.ode:2:11: unknown name 'hrae'; did you mean 'hare'?\n "
                               "   hare' = 2*hrae\n              ^~~~"},
                              {"x' = sinn(x)", "did you mean 'sin'?"},
                              {"x' = 2x", "to multiply, write '*'"},
                              {"x' = (x", "1:8: expected ')'"},
                              {"stat x", "did you mean 'state'?"},
                              {"x' = 1\nx' = 2", "2:1: this rate is given twice"},
                              {"let a = b\nlet b = a\nx' = a", "depends on itself"},
                              {"dx/dt = -x", "write a rate as x' ="},
                              {"param a = 0 > 0\nx' = a", "strictly inside"},
                              {"const c = x\nx' = c", "finite constant"},
                              {"state x, y\nx' = net(x)\ny' = net(y)\ninject x*y",
                               "no net takes all the variables of 'x*y'"},
                              {"state x, x", "declared twice"},
                              {"x' = y'\ny' = 1", "y' is not a state"},
                              {"x' = $", "unexpected character"},
                              {"# nothing", "there is no state"},
                              {"x' = atan2(x)", "takes 2 arguments"},
                              {"state \"a", "never closed"}};
    System system;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_false(parses(cases[i][0], &system));
        assert_contains(err.message, cases[i][1]);
    }
}

static const char EVERYTHING[] =
    "state hare, lynx > 0\nhidden bears\ninput rain, \"sun (h)\" smooth\nconst g = 9.81\n"
    "param a = 0.5 > 0\nparam d = 0.8 > 0 < 2 per run\ninject hare*lynx at 1\n"
    "let eaten = net(hare, lynx)\nhare' = a*hare - eaten + net(hare, lynx)\n"
    "lynx' = 0.4*eaten - d*lynx + net(lynx, bears, rain)\nq'' = -g*q\nstart bears = 2*a\n"
    "observe pelts = 0.1*(hare + lynx)\nobserve speed = q'\n";

TEST(statements_build_the_model) {
    System system = parsed(EVERYTHING);
    assert_int_equal(system.state_count, 6); /* hare, lynx, bears, q, q' and d's deviation */
    assert_close(system.states[0].bounds.low, 0, 0);
    assert_false(is_bounded(system.states[2].bounds));
    assert_int_equal(system.inputs[0].interpolation, INPUT_SMOOTH);
    assert_int_equal(system.output_count, 5);
    assert_int_equal(system.states[4].output, 4);
    assert_int_equal(system.net_count, 3);
    assert_int_equal(system.nets[0].outputs, 2);
    assert_int_equal(system.nets[0].term_count, 1);
    assert_int_equal(system.nets[1].term_count, 0);
    assert_int_equal(system.nets[2].argument_count, 7);
}

TEST(written_equations_parse_to_themselves) {
    Text once = {.arena = &arena}, twice = {.arena = &arena};
    System system = parsed(EVERYTHING);
    equations_write(&once, &system, nullptr, LAYER_OPEN);
    system = parsed(text_string(&once));
    equations_write(&twice, &system, nullptr, LAYER_OPEN);
    assert_string_equal(text_string(&once), text_string(&twice));
}

TEST(params_start_at_their_values_and_keep_within_bounds) {
    const Model *model = model_of(
        "param a = -2, b = 3 > 1, c = 0.2 > 0 < 1, d = 4 < 5\nx' = a*b*c*d", (Architecture){});
    double values[4];
    assert_ok(model_param_values(model, nullptr, nullptr, values, &err));
    for (int i = 0; i < 4; i++)
        assert_close(values[i], model->system.params[i].initial, 1e-15);
    for (int far = -9; far <= 9; far += 18) {
        assert_ok(model_param_values(model, (double[]){far, far, far, far}, nullptr, values, &err));
        assert_true(values[1] > 1 && values[2] > 0 && values[2] < 1 && values[3] < 5);
    }
}

static const char *nested(int depth) {
    Text text = {.arena = &arena};
    for (int i = 0; i < 2 * depth; i++)
        text_add(&text, "%s", i < depth ? "(" : i == depth ? "x)" : ")");
    return text_string(&text);
}

TEST(nesting_has_a_limit) {
    System system;
    assert_close(value_of(nested(200)), 3, 0);
    assert_false(parses(text_format(&arena, "x' = %s", nested(5000)), &system));
    assert_contains(err.message, "nested more than");
}

TEST(damaged_text_is_parsed_or_refused) {
    Random random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        Arena own = {};
        System system;
        char text[sizeof EVERYTHING];
        memcpy(text, EVERYTHING, sizeof text);
        for (int change = 0; change < 2; change++)
            text[random_below(&random, sizeof text - 1)] =
                EVERYTHING[random_below(&random, sizeof text - 1)];
        if (!equations_parse(&own, &(Source){"test.ode", text}, 1, &system, &err))
            assert_contains(err.message, "test.ode:");
        arena_free(&own);
    }
}

RUN_TESTS(CASE(expressions_follow_the_usual_rules), CASE(errors_say_where_and_what),
          CASE(statements_build_the_model), CASE(written_equations_parse_to_themselves),
          CASE(params_start_at_their_values_and_keep_within_bounds), CASE(nesting_has_a_limit),
          CASE(damaged_text_is_parsed_or_refused))
