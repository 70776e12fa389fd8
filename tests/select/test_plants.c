/* Black boxes of driven plants: the score's standard error, dead time, feedback and growth. */
#include "discover/design.h"

#include "estimate/growth.h"
#include "integrate/field.h"
#include "model/file.h"

#include "fixtures.h"

constexpr double GAIN = 2;
constexpr double TAU = 10;

typedef struct {
    int rows, lag;
    double load; /* the innovations of a drifting one */
    bool closed;
    uint64_t seed;
} Log;

/* y' = (GAIN (u + load) - y) / TAU, solved exactly over rows of 1, under a PI controller if
 * `closed`. */
static const char *first_order(Log log) {
    Random random = random_stream(log.seed, 0);
    Text csv = {.arena = &arena};
    double *u = NEW(&arena, double, log.rows), y = 0, load = 0, target = 0, integral = 0,
           kept = exp(-1 / TAU);
    text_add(&csv, "t,u,y\n");
    for (int row = 0; row < log.rows; row++) {
        double measured = y + 0.01 * random_normal(&random);
        if (random_between(&random, 0, 1) < (log.closed ? 0.02 : 0.1))
            target = random_between(&random, -0.4, 0.4);
        integral += (target - measured) / TAU;
        u[row] = log.closed ? target - measured + integral : target;
        text_add(&csv, "%d,%.6f,%.6f\n", row, u[row], measured);
        load = 0.98 * load + log.load * random_normal(&random);
        y = kept * y + (1 - kept) * GAIN * (u[max_int(row - log.lag, 0)] + load);
    }
    return text_string(&csv);
}

static Partition partition_of(const char *csv) {
    Dataset *dataset = NEW(&arena, Dataset, 1);
    Problem *problem = NEW(&arena, Problem, 1);
    Partition partition;
    assert_ok(try_dataset(csv, nullptr, "input u", dataset));
    *problem = (Problem){&dataset->system, &dataset->series, &dataset->summary, settings_unset(),
                         .executor.monitor = NEW(&arena, Monitor, 1)};
    assert_ok(partition_make(&arena, problem, &partition, &err));
    return partition;
}

/* The truth, plus white noise of this size that all trials share. */
static LogScore score_with_noise(const Partition *partition, double size, Random *random) {
    Trials trials = partition->folds->trials;
    double *values = NEW(&arena, double, trials.rows),
           *noise = NEW(&arena, double, partition->series->rows);
    for (size_t row = 0; row < partition->series->rows; row++)
        noise[row] = size * partition->summary->outputs->scale * random_normal(random);
    for (const Trial *trial = trials.at; trial != trials.at + trials.count; trial++)
        for (size_t row = trial->span.begin; row < trial->span.end; row++)
            values[trial->out + row - trial->span.begin] =
                *measured_at(partition->series, row) + noise[row];
    return score_forecast(partition, trials, values);
}

TEST(the_blocks_give_the_standard_error_of_the_log_score) {
    Partition partition = partition_of(first_order((Log){4000}));
    Random random = random_stream(3, 0);
    Moments logs = {}, variances = {};
    for (int draw = 0; draw < 400; draw++) {
        LogScore score = score_with_noise(&partition, 0.2, &random);
        moments_add(&logs, log(score.error));
        moments_add(&variances, dot(score.blocks, score.blocks, SCORE_BLOCKS) /
                                    (SCORE_BLOCKS * (SCORE_BLOCKS - 1)));
    }
    assert_close(logs.mean, log(0.2), 0.005);
    assert_close(sqrt(variances.mean) / moments_deviation(&logs), 1, 0.12);
    LogScore worse = score_with_noise(&partition, 0.4, &random),
             better = score_with_noise(&partition, 0.2, &random);
    assert_true(standard_errors_behind(&worse, &better, 1) > CLEARLY_BEHIND);
    assert_close(standard_errors_behind(&better, &worse, 1),
                 -standard_errors_behind(&worse, &better, 1), 1e-12);
}

TEST(a_controller_is_told_from_an_open_loop) {
    for (uint64_t seed = 0; seed < 10; seed++)
        assert_int_equal(
            partition_of(first_order((Log){800, .load = 0.01, .closed = seed % 2, seed})).feedback,
            seed % 2);
}

/* Two time constants after a unit step, as a share of the truth. The run with no step takes out the
 * offset. */
static double step_response(const Model *model) {
    double ends[2];
    for (int step = 0; step < 2; step++) {
        Text csv = {.arena = &arena};
        text_add(&csv, "t,u,y\n");
        for (int row = 0; row <= 60; row++)
            text_add(&csv, "%d,%d,0\n", row, step && row >= 40);
        const Result *forecast = forecast_of(model, text_string(&csv), "warmup 40");
        ends[step] = column_of(forecast, "y")[forecast->rows - 1];
    }
    return (ends[1] - ends[0]) / (GAIN * (1 - exp(-20 / TAU)));
}

TEST(a_log_under_feedback_gives_the_plant_and_not_its_controller) {
    const char *closed = first_order((Log){2400, .load = 0.02, .closed = true});
    const Model *model = fit_of(closed, nullptr, "input u; form linear; effort quick; members 1");
    const Model *by_free_runs =
        fit_of(closed, "input u\ny' = net(y, u)", "form linear; effort quick; members 1");
    assert_close(step_response(model), 1, 0.1);
    assert_below(step_response(by_free_runs), 0.75);
}

TEST(a_dead_time_is_found_and_saved) {
    const Model *model =
        fit_of(first_order((Log){600, .lag = 9}), nullptr, "input u; effort quick");
    const char *path = file_of(""), *test = first_order((Log){300, .lag = 9, .seed = 1});
    assert_ok(model_save(model, path, &err));
    const Model *loaded = keep(model_load(path, &err));
    assert_int_equal(loaded->system.delay_count, 1);
    assert_close(
        node_at(&loaded->system.graph, node_at(&loaded->system.graph, *loaded->system.delays)->b)
            ->number,
        9, 0);
    assert_below(score_of(loaded, test, "warmup 20").nrmse, 0.05);
    assert_string_equal(csv_of(forecast_of(loaded, test, "warmup 20")),
                        csv_of(forecast_of(model, test, "warmup 20")));
    assert_int_equal(
        fit_of(first_order((Log){600}), nullptr, "input u; effort quick")->system.delay_count, 0);
}

static Fitted untrained(const Partition *partition, Design design) {
    Candidate candidate;
    assert_ok(candidate_make(partition, design_form(&arena, partition, &design), &candidate, &err));
    Model *model = keep(candidate.model);
    Member *member = NEW(&arena, Member, 1);
    *member = member_new(&arena, model);
    return (Fitted){model, member};
}

TEST(a_grown_network_begins_as_the_same_model) {
    Partition partition = partition_of(first_order((Log){300}));
    Random random = random_stream(5, 0);
    for (int mapped = 0; mapped < 2; mapped++) {
        Fitted small = untrained(&partition, (Design){{KIND_SHALLOW, 1, mapped}});
        Fitted large = untrained(&partition, (Design){{KIND_SHALLOW, 2, mapped, [WIDENED] = 1}});
        Field before, after;
        double slopes[4 * 5];
        for (int i = 0; i < small.model->params_at; i++)
            small.member->theta[i] = random_normal(&random);
        member_grow(small, large.model, (Member *)large.member);
        assert_ok(field_init(&before, &arena, small.model, small.member->theta, &err));
        assert_ok(field_init(&after, &arena, large.model, large.member->theta, &err));
        const double *old = field_linearise(&before, (double[]){0.3, -0.7, 0, 0.2}, slopes);
        const double *grown = field_linearise(&after, (double[]){0.3, -0.7, 1.5, 0, 0.2}, slopes);
        assert_close(grown[0], old[0], 1e-12);
        assert_close(grown[1], old[1], 1e-12);
        assert_close(grown[3], old[2], 1e-12);
    }
}

TEST(a_variation_with_other_weights_does_not_go_on_from_its_origin) {
    Partition partition = partition_of(first_order((Log){300}));
    Candidate origin, varied;
    partition.against_derivatives = nullptr;
    assert_ok(candidate_make(&partition, design_form(&arena, &partition, &(Design){{KIND_SHALLOW}}),
                             &origin, &err));
    Form form = design_form(&arena, &partition, &(Design){{KIND_SHALLOW, [OBSERVED] = true}});
    form.origin = &origin;
    assert_ok(candidate_make(&partition, form, &varied, &err));
    assert_true(keep(varied.model)->theta_size > keep(origin.model)->theta_size);
    assert_null(varied.form.origin);
}

RUN_TESTS(CASE(a_variation_with_other_weights_does_not_go_on_from_its_origin),
          CASE(the_blocks_give_the_standard_error_of_the_log_score),
          CASE(a_controller_is_told_from_an_open_loop),
          CASE(a_log_under_feedback_gives_the_plant_and_not_its_controller),
          CASE(a_dead_time_is_found_and_saved), CASE(a_grown_network_begins_as_the_same_model))
