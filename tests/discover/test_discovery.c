#include "discover/discover.h"
#include "language/print.h"
#include "model/file.h"
#include "report/show.h"

#include "fixtures.h"
#include "report/nets.h"

static const char *shown(const Model *model) {
    const char *text = show_equations(&arena, model, model->members + model->best, &err);
    assert_non_null(text);
    return text;
}

static const Model *quick_fit(const char *csv, const char *equations, const char *settings) {
    notices = (Text){.arena = &arena};
    const Model *model = fit_of(csv, equations, text_format(&arena, "effort quick%s", settings));
    assert_int_equal(model->system.net_count, 0);
    return model;
}

static const char PREY[] = "x' = 1.1*x - 0.5*x*y; y' = 0.35*x*y - 1.4*y";

TEST(a_shared_net_that_multiplies_a_state_ends_as_its_law) {
    const char *csv = runs_of("x' = x - x^2/6 - 1.5*x*y/(2 + x); y' = 0.75*x*y/(2 + x) - 0.4*y",
                              "x=5,y=0.5", "until 20; step 0.2; noise 0.01", "x,y");
    const Model *model = quick_fit(
        csv, "param e = 1; let eaten = y*net(x); x' = x - x^2/6 - eaten; y' = e*eaten - 0.4*y", "");
    assert_contains(shown(model), "let eaten = y*(c1*x/(K1 + x))");
    assert_close(param_of(model, "K1"), 2, 0.1);
    assert_close(param_of(model, "e"), 0.5, 0.01);
}

TEST(a_force_of_many_swings_gets_its_frequency) {
    const char *csv =
        runs_of("x' = sin(1.7*t + 0.4) - 0.5*x", "x=2", "until 40; step 0.2; noise 0.03", "x");
    assert_close(param_of(quick_fit(csv, "x' = net(t) - 0.5*x", ""), "w1"), 1.7, 0.002);
}

/* Collocation follows no net in a sensor, so this formula is read off the network. */
TEST(a_sensor_ends_as_a_formula) {
    const char *csv = runs_of("x'' = -4*x - 0.3*x'; observe y = tanh(0.9*x)", "x=2,x'=0",
                              "until 10; step 0.1; noise 0.01", "y");
    const Model *model = quick_fit(
        csv, "hidden x; x'' = -4*x - 0.3*x'; start x = 2; start x' = 0; observe y = net(x)", "");
    assert_contains(shown(model), "observe y = c1*tanh(s1*x)");
    assert_close(param_of(model, "s1"), 0.9, 0.02);
}

/* With y = x + x'/10, these are the equations of x and z alone. */
TEST(two_states_of_lorenz_give_six_terms) {
    const char *csv = runs_of("x' = 10*(y - x); y' = x*(28 - z) - y; z' = x*y - 8/3*z",
                              "x=-8,y=7,z=27", "until 6; step 0.02; noise 0.01", "x,z");
    const Model *model = quick_fit(csv, nullptr, "; hidden 1");
    assert_contains(shown(model), "z' = c1*z + c2*x^2 + c3*x*x'\nx'' = c4*x + c5*x' + c6*x*z\n");
    assert_close(param_of(model, "c4"), 270, 2);
}

TEST(a_sum_that_the_data_keep_is_kept_exactly_and_printed) {
    const char *sir = "s' = 0.15*r - 1.3*s*i; i' = 1.3*s*i - 0.35*i; r' = 0.35*i - 0.15*r";
    const Model *model =
        quick_fit(runs_of(sir, "s=0.97,i=0.02,r=0.01", "until 20; step 0.2; noise 0.02", "s,i,r"),
                  nullptr, "");
    assert_contains(shown(model), "# Conserved: s + i + r\n");
    const Result *result = forecast_of(model, "t,s,i,r\n0,1,0.5,0.25\n30,,,\n", "warmup 1");
    double before = 0, after = 0;
    for (int j = 0; j < 3; j++) {
        const double *column = column_of(result, model->system.outputs[j].name);
        before += column[0], after += column[1];
    }
    assert_close(after, before, 1e-9);
}

/* 0.35 x - 1.4 log(x) + 0.5 y - 1.1 log(y), and nothing once the prey is crowded. */
TEST(first_integrals_are_printed_only_where_they_hold) {
    const char *settings = "until 10; step 0.1";
    assert_contains(shown(quick_fit(runs_of(PREY, "x=2,y=1", settings, "x,y"), nullptr, "")),
                    "# Conserved: x + 1.42857*y - 4*log(x) - 3.14286*log(y)\n");
    const char *crowded = "x' = 1.1*x - 0.01*x^2 - 0.5*x*y; y' = 0.35*x*y - 1.4*y";
    assert_null(strstr(shown(quick_fit(runs_of(crowded, "x=2,y=1", settings, "x,y"), nullptr, "")),
                       "Conserved"));
}

TEST(an_amount_stays_positive_but_a_swing_is_free) {
    const char *leak = runs_of("x' = -0.01 - x", "x=1", "until 4; step 0.05", "x");
    assert_close(fit_of(leak, nullptr, "effort quick")->system.states->bounds.low, 0, 0);
    const char *swing =
        runs_of("x' = y; y' = 1 - x - (x - 1)^3", "x=1.99,y=0", "until 10; step 0.1", "x,y");
    assert_true(isinf(quick_fit(swing, nullptr, "")->system.states->bounds.low));
}

/* Over a short arc, a sine cannot be told from a cubic. */
TEST(doubts_follow_what_the_data_show_and_are_saved) {
    const char *settings = "until 15; step 0.1; noise 0.01", *given = "x' = y; y' = net(x)";
    const char *pendulum = "x' = y; y' = -2*sin(x)";
    const Structure *sure =
        &quick_fit(runs_of(pendulum, "x=2.9,y=0", settings, "x,y"), given, "")->findings.structure;
    assert_true(sure->term_count == 1 && sure->terms->share > 0.95 && !sure->rival_count);
    const Model *model = quick_fit(runs_of(pendulum, "x=0.3,y=0", settings, "x,y"), given, "");
    const Structure *unsure = &model->findings.structure;
    assert_true(unsure->terms->share < 0.95 && unsure->rival_count);
    assert_contains(shown(model), "#   or y' = ");
    const char *path = file_of("");
    assert_ok(model_save(model, path, &err));
    assert_string_equal(shown(keep(model_load(path, &err))), shown(model));
}

/* Only the last quarter, which the first fold holds out, shows the term in u. */
TEST(a_fold_proposes_nothing_from_the_rows_that_it_scores) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,u,x\n");
    for (int row = 0; row < 80; row++)
        text_add(&csv, "%g,%d,%.12g\n", row * 0.05, row >= 65,
                 2 * exp(-row * 0.05) + (row > 65 ? 1 - exp((65 - row) * 0.05) : 0));
    Dataset dataset;
    Partition partition;
    Candidate candidate;
    Discoveries found;
    assert_ok(try_dataset(text_string(&csv), nullptr, "input u", &dataset));
    Problem problem = {&dataset.system,
                       &dataset.series,
                       &dataset.summary,
                       settings_unset(),
                       {.monitor = &silence}};
    assert_ok(partition_make(&arena, &problem, &partition, &err));
    assert_ok(candidate_make(&partition, (Form){.degree = 1}, &candidate, &err));
    Unknowns unknowns = unknowns_of(&arena, keep(candidate.model));
    assert_ok(discover(&arena, &partition, &unknowns, 1, nullptr, &found, &err));
    const System *whole = found.whole.system, *first = found.whole.provenance->folds[0];
    assert_string_equal(expression_text(&arena, whole, whole->states->rate), "c1*x + c2*u");
    assert_string_equal(expression_text(&arena, first, first->states->rate), "c1*x");
}

static const char SPRING[] = "x' = y; y' = -x - 2*x^3 - 0.1*y";

TEST(wrong_equations_are_kept_and_their_worst_rate_is_named) {
    const char *csv = runs_of(SPRING, "x=1.5,y=0", "until 10; step 0.05; noise 0.02", "x,y");
    const char *wrong[] = {"x' = y; y' = net(y) - x",
                           "param k = 1, c = 0.1; x' = y; y' = -k*x - c*y"};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        const Model *model = fit_of(csv, wrong[i], "effort quick");
        assert_contains(names_join(&arena, model->inference.warnings),
                        "The rate that fits worst is y';");
        assert_contains(shown(model), "\nx' = y\n");
    }
    assert_int_equal(quick_fit(csv, "x' = y; y' = net(x, y)", "")->inference.warnings.count, 0);
}

TEST(a_network_is_drawn_through_its_values_at_the_data) {
    const char *csv = runs_of(SPRING, "x=1.5,y=0", "until 5; step 0.1", "x,y"),
               *given = "x' = y; y' = net(x) - 0.1*y";
    const Model *model = fit_of(csv, given, "effort quick; layers 4");
    Dataset dataset;
    Figure figure;
    assert_ok(try_dataset(csv, given, "", &dataset));
    assert_ok(net_figure(&arena, model, &dataset.series, spans_of_runs(&arena, &dataset.series),
                         &figure, &err));
    assert_int_equal(figure.count, 1);
    for (const Mark *mark = figure.plots->marks; mark != figure.plots->marks + figure.plots->count;
         mark++)
        for (size_t k = 0; mark->y && k < mark->count; k++)
            if (fabs(mark->x[k]) < 1.2)
                assert_close(mark->y[k], -mark->x[k] - 2 * pow(mark->x[k], 3), 0.1);
}

RUN_TESTS(CASE(wrong_equations_are_kept_and_their_worst_rate_is_named),
          CASE(a_network_is_drawn_through_its_values_at_the_data),
          CASE(a_shared_net_that_multiplies_a_state_ends_as_its_law),
          CASE(a_force_of_many_swings_gets_its_frequency), CASE(a_sensor_ends_as_a_formula),
          CASE(two_states_of_lorenz_give_six_terms),
          CASE(a_sum_that_the_data_keep_is_kept_exactly_and_printed),
          CASE(first_integrals_are_printed_only_where_they_hold),
          CASE(an_amount_stays_positive_but_a_swing_is_free),
          CASE(doubts_follow_what_the_data_show_and_are_saved),
          CASE(a_fold_proposes_nothing_from_the_rows_that_it_scores))
