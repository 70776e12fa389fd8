#include "language/print.h"
#include "system/expand.h"

#include "fixtures.h"

/* The first state's rate, where it is 3 and t is 0.5. */
static double first_rate(const System *system) {
    Graph plain = graph_new(&arena);
    Expansion expansion = expansion_new(&plain, system, 0);
    int rate = expand(&expansion, system->states->rate);
    double *values = NEW(&arena, double, plain.count),
           *point = NEW(&arena, double, point_size(system) + system->dose_columns.count);
    point[0] = 3;
    point[latent_count(system)] = 0.5;
    graph_evaluate(&plain, point, nullptr, values);
    return values[rate];
}

static double value_of(const char *expression) {
    System system = system_of(text_format(&arena, "x' = %s", expression));
    return first_rate(&system);
}

static const char *printed(const char *equations) {
    Text text = {.arena = &arena};
    System system = system_of(equations);
    print_system(&text, &system, nullptr);
    return text_string(&text);
}

/* Each pair is a text and a part of its error. */
static void assert_refused(const char *(*cases)[2], int count) {
    for (int i = 0; i < count; i++) {
        if (try_system(cases[i][0], &(System){})) stop("this was accepted: %s\n", cases[i][0]);
        assert_contains(err.message, cases[i][1]);
    }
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
                              {"dx/ds = -x", "write a rate as x' ="},
                              {"param a = 0 > 0\nx' = a", "strictly inside"},
                              {"const c = x\nx' = c", "finite constant"},
                              {"state x, y\nx' = net(x)\ny' = net(y)\ninject x*y",
                               "'x*y' joins no net: none takes all its variables"},
                              {"state x, x", "declared twice"},
                              {"x' = y'\ny' = 1", "y' is not a state"},
                              {"x' = $", "unexpected character"},
                              {"# nothing", "there is no state"},
                              {"x' = atan2(x)", "takes 2 arguments"},
                              {"state \"a", "never closed"}};
    assert_refused(cases, COUNT_OF(cases));
}

static const char EVERYTHING[] =
    "state hare, lynx > 0\nhidden bears\ninput rain, \"sun (h)\" smooth\nconst g = 9.81\n"
    "param a = 0.5 > 0\nparam d = 0.8 > 0 < 2 per run\ninject hare*lynx at 1\n"
    "let eaten = net(hare, lynx)\nhare' = a*hare - eaten + net(hare, lynx)\n"
    "lynx' = 0.4*eaten - d*lynx + net(lynx, bears, rain)\nq'' = -g*q\nstart bears = 2*a\n"
    "observe pelts = 0.1*(hare + lynx)\nobserve speed = q'\n";

TEST(statements_build_the_model) {
    System system = system_of(EVERYTHING);
    assert_int_equal(system.state_count, 5); /* hare, lynx, bears, q and q' */
    assert_int_equal(system.effect_count, 1);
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

static const char EVENTS[] =
    "table f = (0, 1), (2, -1.5), (3, 0)\nparam k = 0.5 > 0, lag = 1 per run\nhidden n\nstart "
    "steady\n"
    "x(-2) = k\nn(-2) = 0\ndx/dt = if(0 < t <= lag or not x == 1, f(x), -k*x) + (x != y and y >= "
    "2)\n"
    "d3y/dt3 = -y''\nwhen x < 0: x = -x, n = n + 1\ndose k*AMT into y' after lag over AMT/RATE\n";

TEST(written_equations_parse_to_themselves) {
    const char *texts[] = {EVERYTHING, EVENTS,
                           "input r\nlet [s] = s/2\ns' = -[s]\nwhen s < 1 from start: s = 2\nalso "
                           "when t > s unless undone: s = 3\nsteady where r\nreport [s]"};
    for (int i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(printed(texts[i]), printed(printed(texts[i])));
}

TEST(events_doses_and_starts_survive_printing) {
    System system = system_of(printed(EVENTS));
    assert_int_equal(system.state_count, 5);
    assert_int_equal(system.net_count, 0); /* n holds its value between events */
    assert_true(system.steady && system.start_time == -2);
    assert_true(system.event_count == 1 && system.events->reset_count == 2);
    assert_true(system.dose_count == 1 && system.dose_columns.count == 2);
    assert_string_equal(system.states[system.doses->state].name, "y'");
    assert_string_equal(expression_text(&arena, &system, system.doses->lag), "lag");
    assert_string_equal(expression_text(&arena, &system, system.doses->duration), "AMT/RATE");
    assert_close(lookup_value(system.tables, OP_TABLE, 1), -0.25, 0);
}

/* With every bracket written. */
static const char *random_expression(Random *random, int depth) {
    static const char *const LEAVES[] = {"x", "t", "2", "0.25", "pi"};
    static const char *const FORMS[] = {"(%s + %s)",   "(%s - %s)",     "(%s*%s)",     "(%s/%s)",
                                        "(%s^%s)",     "(-%s)",         "(not %s)",    "(%s < %s)",
                                        "(%s >= %s)",  "(%s == %s)",    "(%s and %s)", "(%s or %s)",
                                        "min(%s, %s)", "if(%s, %s, 7)", "sin(%s)"};
    if (!depth || !random_below(random, 6)) return LEAVES[random_below(random, COUNT_OF(LEAVES))];
    const char *form = FORMS[random_below(random, COUNT_OF(FORMS))],
               *left = random_expression(random, depth - 1);
    return text_format(&arena, form, left, random_expression(random, depth - 1));
}

TEST(printing_drops_only_the_brackets_that_mean_nothing) {
    Random random = {1};
    for (int trial = 0; trial < 500; trial++) {
        const char *text = text_format(&arena, "x' = %s", random_expression(&random, 4));
        System written = system_of(text), again = system_of(printed(text));
        if (!graph_same_expression(&written.graph, written.states->rate, &again.graph,
                                   again.states->rate))
            stop("%s is printed as\n%s", text, printed(text));
    }
}

TEST(params_start_at_their_values_and_keep_within_bounds) {
    const Model *model = model_of(
        "param a = -2, b = 3 > 1, c = 0.2 > 0 < 1, d = 4 < 5\nx' = a*b*c*d", (Architecture){});
    const Param *params = model->system.params;
    for (int i = 0; i < 4; i++)
        assert_close(param_value(params + i, 0), params[i].initial, 1e-15);
    for (int far = -9; far <= 9; far += 18)
        assert_true(param_value(params + 1, far) > 1 && param_value(params + 2, far) > 0 &&
                    param_value(params + 2, far) < 1 && param_value(params + 3, far) < 5);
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
    assert_false(try_system(text_format(&arena, "x' = %s", nested(5000)), &system));
    assert_contains(err.message, "nested more than");
}

static void damage_and_parse(const char *whole) {
    Random random = {1};
    size_t length = strlen(whole);
    for (int trial = 0; trial < 2000; trial++) {
        Arena own = {};
        System system;
        char *text = CLONE(&own, char, whole, length + 1);
        for (int change = 0; change < 2; change++)
            text[random_below(&random, length)] = whole[random_below(&random, length)];
        if (!system_parse(&own, &(Source){"test.ode", text}, 1, (Declarations){}, &system, &err))
            assert_contains(err.message, "test.ode:");
        arena_free(&own);
    }
}

TEST(damaged_text_is_parsed_or_refused) {
    damage_and_parse(EVERYTHING);
    damage_and_parse(EVENTS);
}

TEST(comparisons_are_zero_or_one) {
    const struct {
        const char *text;
        double value;
    } cases[] = {{"(x < 3) + 2*(x <= 3) + 4*(x > 3) + 8*(x >= 3)", 10},
                 {"(x == 3) + 2*(x != 3)", 1},
                 {"x - 1 > 2*t", 1},
                 {"4 > x > 2", 1},
                 {"1 < x < 2", 0},
                 {"x > 0 or x > 5 and t > 1", 1},
                 {"not x > 5 and t > 1", 0},
                 {"x and t", 1},
                 {"if(x - 3, 1, 2)", 2},
                 {"if(x > 5, sqrt(-x), t)", 0.5},
                 {"f(x) + f(9)\ntable f = (4, 0), (2, 10)", 5}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_close(value_of(cases[i].text), cases[i].value, 0);
}

TEST(derivatives_are_read_as_people_type_them) {
    const char *cases[][2] = {{"dx/dt = -x", "x' = -x"},
                              {"d/dt x = -x", "x' = -x"},
                              {"d/dt(x) = -x", "x' = -x"},
                              {"d(x)/dt = -x", "x' = -x"},
                              {"dx(t)/dt = -x(t)", "x' = -x"},
                              {"x'(t) = -x(t)", "x' = -x"},
                              {"d2x/dt2 = -dx/dt", "x'' = -x'"},
                              {"d^2x/dt^2 = -x", "x'' = -x"},
                              {"d^2/dt^2 x = -x", "x'' = -x"},
                              {"d4x/dt4 = -d3x/dt3", "x'''' = -x'''"},
                              {"ddose/dt = -dose", "dose' = -dose"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(printed(cases[i][0]), printed(cases[i][1]));
    assert_int_equal(system_of("x'''' = -x").state_count, 4);
    assert_close(value_of("dx/dt\nconst dx = 1, dt = 4"), 0.25, 0);
}

TEST(keywords_are_still_names) {
    const char *words[] = {"dose", "when", "table", "steady", "into", "after", "over",
                           "from", "if",   "and",   "or",     "not",  "noise", "delay"};
    const char *uses[] = {"%1$s' = 2*%1$s\nstart %1$s = 1",
                          "%1$s' = 2*%1$s\n%1$s(0) = 1",
                          "x' = %1$s - x + 3\nparam %1$s = 6",
                          "x' = 2*%1$s\nlet %1$s = x",
                          "input %1$s\nx' = %1$s + 6",
                          "%1$s' = 6\nwhen %1$s > 4: %1$s = 0",
                          "%1$s' = 6\ndose AMT into %1$s after 1",
                          "param %1$s = 6\nx' = %1$s\ndose %1$s*AMT into x after %1$s over %1$s"};
    for (int w = 0; w < COUNT_OF(words); w++)
        for (int u = 0; u < COUNT_OF(uses); u++) {
            System system = system_of(printed(text_format(&arena, uses[u], words[w])));
            assert_close(first_rate(&system), 6, 0);
        }
    assert_string_equal(*system_of("x' = -x\ndose dose into x").dose_columns.at, "dose");
}

TEST(errors_in_events_doses_starts_and_tables_say_what_is_wrong) {
    const char *cases[][2] = {
        {"x' = 1\nwhen x > 1 x = 0", "2:12: expected ':'"},
        {"x' = 1\nwhen x > 1: y = 0", "'y' is not a state"},
        {"x' = 1\nwhen x > 1: x = 0, x = 1", "set twice"},
        {"x' = if(x, 1)", "if takes 3 arguments"},
        {"x' = 1\ndose AMT", "expected 'into'"},
        {"x' = 1\ndose 5 into x", "must read a column"},
        {"x' = 1\ndose AMT into gut", "'gut' is not a state"},
        {"x' = 1\ndose AMT into x during 2", "'after', 'over' or the line's end"},
        {"x' = AMT\ndose AMT into x", "only a 'dose' can read"},
        {"x' = 1\ny' = 1\nx(0) = 1\ny(1) = 1", "4:3: every stated start must be at one time"},
        {"x' = 1\nx(0) = 1\nstart x = 2", "this start is given twice"},
        {"x' = 1\nx(x) = 1", "finite constant"},
        {"x' = f\ntable f = (0, 1), (1, 2)", "'f' is a table"},
        {"x' = f(x)\ntable f = (0, 1)", "from 2 to"},
        {"x' = f(x)\ntable f = (0, 1), (0, 2)", "two values at 0"},
        {"x' = f(x)\ntable f from points", "in double quotes"},
        {"x' = f(x)\ntable f from \"absent.csv\"", "absent.csv"}};
    assert_refused(cases, COUNT_OF(cases));
}

TEST(states_have_a_limit_that_random_effects_do_not_count_against) {
    Text text = {.arena = &arena};
    text_add(&text, "param k per run\n");
    for (int i = 0; i < MAX_STATES; i++)
        text_add(&text, "x%d' = -k*x%d\n", i, i);
    assert_int_equal(system_of(text_string(&text)).state_count, 2000);
    text_add(&text, "y' = 1");
    assert_false(try_system(text_string(&text), &(System){}));
    assert_contains(err.message, "more than 2000 states");
}

RUN_TESTS(CASE(expressions_follow_the_usual_rules), CASE(errors_say_where_and_what),
          CASE(statements_build_the_model), CASE(written_equations_parse_to_themselves),
          CASE(events_doses_and_starts_survive_printing),
          CASE(printing_drops_only_the_brackets_that_mean_nothing),
          CASE(params_start_at_their_values_and_keep_within_bounds), CASE(nesting_has_a_limit),
          CASE(damaged_text_is_parsed_or_refused), CASE(comparisons_are_zero_or_one),
          CASE(derivatives_are_read_as_people_type_them), CASE(keywords_are_still_names),
          CASE(errors_in_events_doses_starts_and_tables_say_what_is_wrong),
          CASE(states_have_a_limit_that_random_effects_do_not_count_against))
