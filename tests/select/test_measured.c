/* What measured data need: linear starts, saturation, repeats, second-order terms and blends. */
#include "estimate/subspace.h"
#include "model/file.h"
#include "report/show.h"
#include "select/partition.h"

#include "discover/design.h"
#include "fixtures.h"
#include "select/stability.h"

/* A drive that jumps every `hold` rows, and repeats after `period` of them. */
static const char *driven_table(const char *equations, const char *start, int rows, int hold,
                                int period, double noise, const char *columns) {
    Text drive = {.arena = &arena};
    text_add(&drive, "t,u\n");
    for (int row = 0; row <= rows; row++) {
        Random random = random_stream(7, (uint64_t)(row % period / hold));
        text_add(&drive, "%g,%.6f\n", row / 10., random_normal(&random));
    }
    return runs_of(equations, start,
                   text_format(&arena, "inputs %s; until %g; step 0.1; noise %g",
                               file_of(text_string(&drive)), rows / 10., noise),
                   columns);
}

static const char SPRING[] = "input u\nx'' = 3*u - 0.8*x' - 4*x";

static const Verdict *chosen_of(const Model *model) {
    const Verdict *verdict = model->findings.candidates;
    while (!verdict->chosen)
        verdict++;
    return verdict;
}

TEST(the_subspace_model_has_the_systems_poles_and_survives_the_weights) {
    Dataset dataset;
    assert_ok(try_dataset(driven_table(SPRING, "x=0,x'=0", 600, 3, 9999, 0.002, "u,x"), nullptr,
                          "input u; hidden 1", &dataset));
    Model *model =
        keep(model_new(&dataset.system, (Architecture){.skip = true}, LAYER_DIRECT, &err));
    StateSpace linear = state_space_new(&arena, model), again = state_space_new(&arena, model);
    Member member = member_new(&arena, model);
    assert_ok(model_scale(model, &dataset.series, &dataset.summary, 1, &err));
    assert_true(takes_a_state_space(model));
    assert_ok(state_space_from_data(&linear, model, &dataset.series,
                                    spans_of_runs(&arena, &dataset.series), 0.1, &err));
    const double *a = linear.matrix;
    assert_close(a[0] + a[5], -0.8, 0.03);
    assert_close(a[0] * a[5] - a[1] * a[4], 4, 0.08);

    member.spread[1] = 1;
    state_space_into_weights(&linear, model, member.theta);
    assert_ok(state_space_from_member(&again, model, &member, 1, &(Random){}, &err));
    for (int at = 0; at < 2 * linear.width; at++)
        assert_close(again.matrix[at], a[at], 1e-12);
}

TEST(a_linear_fit_finds_its_order) {
    const char *csv = driven_table("input u\nhidden z\nz' = 2*(u - z)\nx'' = 3*z - 0.8*x' - 4*x",
                                   "x=0,x'=0,z=0", 500, 4, 9999, 0.01, "u,x");
    const Model *model = fit_of(csv, nullptr, "input u; form linear; effort quick");
    assert_string_equal(chosen_of(model)->name, "linear, 2 hidden states");
    assert_below(score_of(model, csv, "warmup 20").nrmse, 0.015);
}

TEST(a_column_that_saturates_gets_its_bound) {
    const char *csv =
        driven_table("input u\nstate x < 0.5\nx' = u - 0.5*x", "x=0", 400, 15, 9999, 0, "u,x");
    const Model *model = fit_of(csv, nullptr, "input u; form linear; effort quick; hidden 0");
    assert_close(model->system.states->bounds.high, 0.5, 1e-9);
    assert_below(score_of(model, csv, "warmup 1").nrmse, 0.02);
}

TEST(the_search_sees_one_period_of_a_repeated_motion) {
    for (int period = 450; period < 10000; period *= 20) {
        Dataset dataset;
        Partition partition;
        assert_ok(try_dataset(driven_table(SPRING, "x=0,x'=0", 2000, 5, period, 0.01, "u,x"),
                              nullptr, "input u", &dataset));
        Problem problem = {.system = &dataset.system,
                           .series = &dataset.series,
                           .summary = &dataset.summary,
                           .settings = settings_unset()};
        dataset.series.runs->begin = 150; /* past the transient */
        assert_ok(partition_make(&arena, &problem, &partition, &err));
        assert_int_equal(spans_rows(partition.searched), min_int(period, 1851));
        assert_int_equal(spans_rows(partition.final), 1851);
    }
}

TEST(a_position_alone_gives_the_terms_of_its_acceleration) {
    const char *csv = runs_of("x'' = -0.2*x' - 4*sin(x)", "x=2.5,x'=0", "until 15; step 0.05", "x");
    const Model *model = fit_of(csv, nullptr, "effort quick; hidden 1");
    assert_contains(show_equations(&arena, model, model->members + model->best, &err),
                    "x'' = -0.2*x' - 4*sin(x)");
}

TEST(dry_friction_does_not_trap_the_starts_of_short_windows) {
    static const char TRUTH[] = "input u\nx'' = 0.02*u - 0.1*x' - 0.01*tanh(x'/0.002)";
    const char *csv = driven_table(TRUTH, "x=0,x'=0", 3000, 150, 9999, 0, "u,x");
    const Model *model = fit_of(csv,
                                "input u; param g = 0.03; param b = 0.2; param d = 0.02\n"
                                "x'' = g*u - b*x' - d*tanh(x'/0.002)",
                                "effort quick; window 20; members 1");
    assert_close(param_of(model, "d"), 0.01, 1e-5);
}

TEST(a_member_that_runs_away_scores_no_better_than_the_mean) {
    Dataset dataset;
    Partition partition;
    Candidate candidate;
    assert_ok(try_dataset(driven_table("input u\nx' = 0.1*u", "x=0", 2000, 5, 9999, 0.01, "u,x"),
                          nullptr, "input u", &dataset));
    Problem problem = {&dataset.system, &dataset.series, &dataset.summary, settings_unset(),
                       .executor.monitor = &(Monitor){}};
    assert_ok(partition_make(&arena, &problem, &partition, &err));
    assert_ok(candidate_make(&partition, design_form(&arena, &partition, &(Design){{KIND_LINEAR}}),
                             &candidate, &err));
    Model *model = keep(candidate.model);
    Member member = member_new(&arena, model);
    member_initialise(
        &(Training){model, partition.series, partition.summary, .schedule = candidate.schedule},
        &member, &(Random){});
    Affine u = *model->scaling.inputs, x = *model->scaling.states;
    for (int unstable = 0; unstable < 2; unstable++) {
        double matrix[] = {
            0.03 * unstable, 0.1 * u.scale / x.scale, 0.1 * u.shift / x.scale, 1, 0, 0};
        LogScore score;
        state_space_into_weights(&(StateSpace){1, 3, matrix}, model, member.theta);
        assert_ok(score_member(&partition, model, &member, partition.folds->trials, &score, &err));
        assert_int_equal(score.runs_away, unstable);
        assert_true(
            (score.error >= score_forecast(&partition, partition.folds->trials, nullptr).error) ==
            unstable);
    }
}

TEST(where_no_form_explains_the_data_several_are_averaged) {
    const char *csv =
        driven_table("input u\nhidden z\nz' = u - z\nx' = abs(z) - x + 0.3*sin(0.7*t)", "x=0,z=0",
                     300, 6, 9999, 0.02, "u,x");
    const Model *model = fit_of(csv, nullptr, "input u; effort quick");
    const char *path = file_of("");
    assert_true(model->component_count > 0);
    assert_true(model->findings.score < chosen_of(model)->score);
    assert_ok(model_save(model, path, &err));
    assert_string_equal(csv_of(forecast_of(keep(model_load(path, &err)), csv, "warmup 10")),
                        csv_of(forecast_of(model, csv, "warmup 10")));
}

RUN_TESTS(CASE(the_subspace_model_has_the_systems_poles_and_survives_the_weights),
          CASE(a_linear_fit_finds_its_order), CASE(a_column_that_saturates_gets_its_bound),
          CASE(the_search_sees_one_period_of_a_repeated_motion),
          CASE(a_position_alone_gives_the_terms_of_its_acceleration),
          CASE(dry_friction_does_not_trap_the_starts_of_short_windows),

          CASE(a_member_that_runs_away_scores_no_better_than_the_mean),
          CASE(where_no_form_explains_the_data_several_are_averaged))
