#include "report/show.h"
#include "select/partition.h"
#include "select/subsample.h"

#include "fixtures.h"

static const char *shown(const Model *model) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_ok(show_text(ensemble_member(model, model->best), stream, &err));
    fclose(stream);
    const char *copy = text_copy(&arena, text, size);
    free(text);
    return copy;
}

static const char PENDULUM[] = "x' = y\ny' = -4*sin(x) - 0.25*y";

TEST(clean_data_give_the_true_terms_and_no_network) {
    const Model *model =
        fit_of(runs_of(PENDULUM, "x=2.8,y=0;x=-1,y=2", "until 12; step 0.05", "x,y"), nullptr, "");
    assert_contains(shown(model), "x' = 1*y\n#   y' = -0.25*y - 4*sin(x)\n");
    assert_int_equal(model->system.net_count, 0);
}

TEST(noisy_data_give_the_true_terms_and_bands_that_cover) {
    const char *noisy = "until 12; step 0.05; noise 0.02";
    const Model *model = fit_of(runs_of(PENDULUM, "x=2.8,y=0;x=-2.5,y=1;x=0,y=3.5", noisy, "x,y"),
                                nullptr, "effort quick");
    assert_int_equal(model->system.state_count, 2);
    assert_int_equal(model->theta_size, 3);
    assert_close(param_of(model, "c3"), -4, 0.02);
    assert_close(
        score_of(model, runs_of(PENDULUM, "x=2.6,y=0.3;x=-2.7,y=0", noisy, "x,y"), "warmup 10")
            .coverage,
        0.95, 0.045);
}

TEST(units_change_neither_the_terms_nor_the_error) {
    const char *scaled = "x' = 1e-9*(x - 0.5e-6*x*y)\ny' = 1e-9*(0.3e6*x*y - y)";
    const Model *model = fit_of(
        runs_of(scaled, "x=6e-6,y=1e6;x=2e-6,y=3e6", "until 20e9; step 0.1e9", "x,y"), nullptr, "");
    assert_int_equal(model->theta_size, 4);
    assert_below(score_of(model, runs_of(scaled, "x=4e-6,y=1e6", "until 20e9; step 0.1e9", "x,y"),
                          "warmup 1")
                     .nrmse,
                 1e-4);
}

/* Nine states have 220 terms each up to the third degree, which the weak form must screen. */
TEST(the_terms_of_many_states_are_found) {
    constexpr int STATES = 9;
    Text ring = {.arena = &arena}, starts = {.arena = &arena}, columns = {.arena = &arena};
    Random random = {1};
    for (int i = 0; i < STATES; i++) {
        text_add(&ring, "x%d' = 0.3*x%d - x%d^3 - x%d\n", i, i, i, (i + 1) % STATES);
        text_add(&columns, "%sx%d", i ? "," : "", i);
    }
    for (int at = 0; at < 6 * STATES; at++)
        text_add(&starts, "%sx%d=%.3f",
                 !at           ? ""
                 : at % STATES ? ","
                               : ";",
                 at % STATES, random_between(&random, -1.5, 1.5));
    const Model *model = fit_of(runs_of(text_string(&ring), text_string(&starts),
                                        "until 8; step 0.1; noise 0.005", text_string(&columns)),
                                nullptr, "effort quick");
    assert_int_equal(model->theta_size, 3 * STATES);
    assert_contains(shown(model), "x8' = c25*x0 + c26*x8 + c27*x8^3");
    assert_close(param_of(model, "c27"), -1, 0.02);
}

TEST(a_sine_needs_one_hidden_state) {
    const Model *model =
        fit_of(runs_of("x'' = -x", "x=0,x'=1", "until 188; step 0.3; noise 0.02", "x"), nullptr,
               "effort quick");
    assert_int_equal(model->system.state_count, 2);
    assert_below(
        score_of(model, runs_of("x'' = -x", "x=0,x'=1", "until 60; step 0.3", "x"), "warmup 10")
            .nrmse,
        0.05);
}

TEST(noise_is_called_no_better_than_the_mean) {
    Random random = {4};
    Text csv = {.arena = &arena};
    text_add(&csv, "t,x\n");
    for (int row = 0; row < 150; row++)
        text_add(&csv, "%d,%g\n", row, random_normal(&random));
    notices.length = 0;
    fit_of(text_string(&csv), nullptr, "effort quick");
    assert_contains(text_string(&notices), "no better than the mean");
}

TEST(an_open_term_is_tried_at_every_layer) {
    const char *csv = runs_of(PENDULUM, "x=2,y=0", "until 8; step 0.1", "x,y");
    const char *text =
        shown(fit_of(csv, nullptr, "inject sin(x); layers 4,4; effort quick; hidden 0"));
    assert_contains(text, "terms at layer 1");
    assert_contains(text, "terms on the direct path");
    assert_contains(text, "terms at all layers");
    assert_contains(shown(fit_of(csv, nullptr, "inject sin(x)@1; effort quick; hidden 0")),
                    "inject sin(x) at 1\n");
}

static const Subsample *subsample_of(const char *csv, const char *settings) {
    Dataset *dataset = NEW(&arena, Dataset, 1);
    Problem *problem = NEW(&arena, Problem, 1);
    Subsample *subsample = NEW(&arena, Subsample, 1);
    assert_ok(try_dataset(csv, nullptr, settings, dataset));
    *problem = (Problem){.system = &dataset->system,
                         .series = &dataset->series,
                         .summary = &dataset->summary,
                         .settings = options_of(settings).settings};
    assert_ok(subsample_make(&arena, problem, true, subsample, &err));
    return subsample;
}

static Partition partition_of(const char *csv, const char *settings) {
    Partition partition;
    assert_ok(partition_make(&arena, &subsample_of(csv, settings)->problem, &partition, &err));
    return partition;
}

static bool covers(Spans spans, size_t row) {
    for (size_t i = 0; i < spans.count; i++)
        if (row >= spans.at[i].begin && row < spans.at[i].end) return true;
    return false;
}

TEST(no_fold_trains_on_the_rows_that_it_scores) {
    const char *starts[] = {"x=2,y=0", "x=2,y=0;x=1,y=0;x=1,y=1;x=0,y=1;x=2,y=1"};
    for (int i = 0; i < 2; i++) {
        Partition partition =
            partition_of(runs_of(PENDULUM, starts[i], "until 10; step 0.1", "x,y"), "");
        assert_true(partition.held_out && partition.fold_count == 4);
        for (const Fold *fold = partition.folds; fold != partition.folds + partition.fold_count;
             fold++)
            for (const Trial *trial = fold->trials.at;
                 trial != fold->trials.at + fold->trials.count; trial++)
                for (size_t row = trial->seen; row < trial->span.end; row++)
                    assert_false(covers(fold->train, row));
    }
}

TEST(a_sample_of_long_data_keeps_the_rare_event) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,x\n");
    for (int row = 0; row < 40000; row++)
        text_add(&csv, "%d,%g\n", row, sin(row / 2.) * (abs(row - 31111) < 20 ? 5 : 1));
    Partition partition = partition_of(text_string(&csv), "effort quick");
    assert_true(spans_rows(partition.searched) < 3000 && covers(partition.searched, 31111));
}

TEST(a_subsample_averages_the_noise_away) {
    const Subsample *subsample =
        subsample_of(runs_of("x'' = -x", "x=0,x'=1", "until 60; step 0.002; noise 0.05", "x"), "");
    const Series *series = subsample->problem.series;
    Moments errors = {};
    for (size_t row = 0; row < series->rows; row++)
        moments_add(&errors, series->measured[row] - sin(series->time[row]));
    assert_true(subsample->stride > 4);
    assert_close(moments_deviation(&errors), 0.05 * M_SQRT1_2 / sqrt((double)subsample->stride),
                 0.002);
}

RUN_TESTS(CASE(clean_data_give_the_true_terms_and_no_network),
          CASE(noisy_data_give_the_true_terms_and_bands_that_cover),
          CASE(units_change_neither_the_terms_nor_the_error),
          CASE(the_terms_of_many_states_are_found), CASE(a_sine_needs_one_hidden_state),
          CASE(noise_is_called_no_better_than_the_mean), CASE(an_open_term_is_tried_at_every_layer),
          CASE(no_fold_trains_on_the_rows_that_it_scores),
          CASE(a_sample_of_long_data_keeps_the_rare_event),
          CASE(a_subsample_averages_the_noise_away))
