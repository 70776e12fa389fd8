/* Equations with no net, fitted to data that are simulated from them. */
#include "commands/log_likelihood.h"
#include "model/file.h"

#include "fixtures.h"

static const char DECAY[] = "param k; y' = -k*y";

static Random generator;

/* y(t) at t = 0, 1, ..., drawn from `law` with the argument `size`. */
static const char *drawn(double (*path)(double), int rows, const NoiseLaw *law, double size) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,y\n");
    for (int t = 0; t < rows; t++)
        text_add(&csv, "%d,%.12g\n", t, law->draw(&generator, (double[]){path(t), size, 3}));
    return text_string(&csv);
}

static double decay(double t) {
    return 300 * exp(-0.15 * t);
}

static double logistic(double t) {
    return 5e5 / (1 + 499 * exp(-0.45 * t));
}

static bool warns(const Model *model, const char *part) {
    for (int i = 0; i < model->inference.warnings.count; i++)
        if (strstr(model->inference.warnings.at[i], part)) return true;
    return false;
}

static double log_likelihood_of(const Model *model, const char *csv) {
    Options options = options_of("");
    Result *result = log_likelihood_result(&arena, model, tables_of(csv), &options, &err);
    assert_ok(result);
    return last_of(keep_result(result), "log_likelihood");
}

TEST(each_law_sums_to_one_and_has_the_slopes_of_its_cost) {
    for (const NoiseLaw *const *law = NOISE_LAWS; *law; law++) {
        double at[NOISE_PARAMETERS] = {7, (*law)->counts ? 4 : 0.4, 5}, sum = 0;
        double step = (*law)->counts ? 1 : 1e-3;
        for (int i = 0; i * step <= 9; i++)
            sum += step * exp(-(*law)->cost(i * step, at));
        assert_close(sum, (*law)->cdf(9, at) - ((*law)->positive ? 0 : (*law)->cdf(0, at)), 2e-4);
        NoiseSlopes slopes = (*law)->slopes(9, at);
        for (int a = 0; a <= (*law)->arguments; a++) {
            at[a] += 1e-6;
            double above = (*law)->cost(9, at);
            at[a] -= 2e-6;
            assert_close(slopes.slope[a], (above - (*law)->cost(9, at)) / 2e-6, 1e-5);
            at[a] += 1e-6;
        }
    }
}

/* Of 150 intervals 142.5 should hold the truth, and of halved ones about 103. */
TEST(intervals_hold_the_truth_and_halved_ones_do_not) {
    const struct {
        const NoiseLaw *law;
        double size;
    } cases[] = {{&NORMAL, 5}, {&LOGNORMAL, 0.2}, {&POISSON}, {&NEGBIN, 15}, {&STUDENT, 4}};
    int hits = 0, halved = 0;
    for (int fit = 0; fit < 150; fit++) {
        typeof(*cases) own = cases[fit % COUNT_OF(cases)];
        const Model *model = fit_of(drawn(decay, 24, own.law, own.size), DECAY, "members 1");
        Interval interval = model->inference.intervals[0];
        double k = param_of(model, "k");
        hits += interval.low <= 0.15 && 0.15 <= interval.high;
        halved += interval.low + k <= 0.3 && 0.3 <= interval.high + k;
    }
    assert_in_range(hits, 134, 149);
    assert_in_range(halved, 85, 120);
}

TEST(a_straight_line_has_the_textbook_interval_and_likelihood) {
    static const char CSV[] = "t,y\n0,1.1\n1,2.8\n2,5.3\n3,6.9\n4,9.2\n";
    const Model *model = fit_of(CSV, "param slope; y' = slope", "");
    double squares = 0.163, reach = 3.182446 * sqrt(squares / 3 / 10);
    assert_close(param_of(model, "slope"), 2.03, 1e-5);
    assert_close(model->inference.intervals->low, 2.03 - reach, 1e-3);
    assert_close(model->inference.intervals->high, 2.03 + reach, 1e-3);
    assert_close(model->inference.log_likelihood, -2.5 * (log(2 * M_PI * squares / 5) + 1), 1e-5);
    assert_close(log_likelihood_of(model, CSV), model->inference.log_likelihood, 1e-5);
    assert_int_equal(model->inference.unknowns, 3);
}

TEST(a_prior_is_weighed_against_the_data) {
    const Model *model =
        fit_of("t,y\n0,0\n1,3\n",
               "param v prior normal(1, 0.5); y' = v; start y = 0; noise y = normal(1)", "");
    assert_close(param_of(model, "v"), (3 + 4) / 5., 1e-3);
}

TEST(no_guess_is_needed_and_a_bad_one_is_no_cage) {
    const char *csv = drawn(logistic, 30, &LOGNORMAL, 0.02);
    const char *const texts[] = {"param r, K; y' = r*y*(1 - y/K)",
                                 "param r = -40, K = 1e-3; y' = r*y*(1 - y/K)"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        const Model *model = fit_of(csv, texts[i], "");
        assert_close(param_of(model, "r"), 0.45, 0.01);
        assert_close(param_of(model, "K"), 5e5, 1.5e4);
    }
}

TEST(clean_data_give_every_digit) {
    assert_close(param_of(fit_of(drawn(decay, 30, &NORMAL, 0), DECAY, ""), "k"), 0.15, 1e-10);
}

TEST(counts_get_a_law_of_counts_and_a_band_of_whole_numbers) {
    const char *csv = drawn(decay, 60, &POISSON, 0);
    const Model *model = fit_of(csv, DECAY, "");
    const Result *forecast = forecast_of(model, csv, "");
    assert_ptr_equal(model->system.outputs->noise.law, &POISSON);
    assert_close(column_of(forecast, "y_lo")[35], 0, 0);
    assert_in_range(column_of(forecast, "y_hi")[35], 4, 5);
}

TEST(an_outlier_counts_for_little_unless_every_cell_must) {
    const char *csv = text_format(&arena, "%s40,-999\n", drawn(decay, 40, &NORMAL, 1));
    assert_close(param_of(fit_of(csv, DECAY, ""), "k"), 0.15, 1.5e-3);
    assert_contains(text_string(&notices), "cannot explain 1 cell of 'y'");
    assert_ptr_not_equal(fit_of(csv, DECAY, "keep-glitches")->system.outputs->noise.law, &STUDENT);
}

TEST(a_censored_cell_counts_by_its_probability) {
    const Model *model = keep(
        model_from_equations((Source){"text", "y' = 0; start y = 1; noise y = normal(2)"}, &err));
    assert_close(log_likelihood_of(model, "t,y\n0,<3\n1,>5\n"), log(0.8413447461 * 0.0227501319),
                 1e-8);
}

TEST(a_fit_that_cannot_be_trusted_says_why) {
    const char *csv = drawn(decay, 30, &NORMAL, 2), *rising = drawn(logistic, 10, &LOGNORMAL, 0.01);
    assert_int_equal(fit_of(csv, DECAY, "")->inference.warnings.count, 0);
    assert_true(warns(fit_of(csv, "param a = 3, b = 0.1; y' = -a*b*y", ""), "they fix only a*b"));
    assert_true(warns(fit_of(csv, "param k > 0.16; y' = -k*y", ""), "'k' ends on its bound"));
    assert_true(warns(fit_of(csv, "param v, s > 0; y' = -v; noise y = normal(s)", ""),
                      "far above its noise"));
    assert_true(warns(fit_of(rising, DECAY, ""), "'k' is negative"));
    assert_true(warns(fit_of("t,y\n0,2\n1,1\n", DECAY, ""), "no more measurements than unknowns"));
}

/* Each run is y = (2 + effect) t + noise, at t = 0, 1 and 2; a batch has four runs. */
static const char *slopes(int runs, int shared, double *values) {
    Text csv = {.arena = &arena};
    double effect = 0;
    text_add(&csv, "run,batch,t,y\n");
    for (int run = 0; run < runs; run++) {
        if (run % shared == 0) effect = 0.5 * random_normal(&generator);
        for (int t = 0; t < 3; t++)
            text_add(&csv, "%d,b%d,%d,%.17g\n", run, run / shared, t,
                     *values++ = (2 + effect) * t + 0.3 * random_normal(&generator));
    }
    return text_string(&csv);
}

/* Laplace's method is exact here: a group's cells are normal, with the covariance
 * s^2 I + w^2 t t'. */
static double marginal_likelihood(const double *y, int groups, int cells, double mean, double w,
                                  double s) {
    double sum = 0;
    for (int group = 0; group < groups; group++) {
        double squares = 0, along = 0, times = 0;
        for (int i = 0; i < cells; i++) {
            double t = i % 3, residual = *y++ - mean * t;
            squares += square(residual), along += residual * t, times += t * t;
        }
        double total = s * s + w * w * times;
        sum -= (cells * log(2 * M_PI * s * s) + log(total / (s * s)) +
                (squares - square(w * along) / total) / (s * s)) /
               2;
    }
    return sum;
}

TEST(random_effects_have_their_exact_marginal_likelihood_at_its_maximum) {
    for (int shared = 1; shared <= 4; shared += 3) {
        double y[3 * 48];
        const char *csv = slopes(48, shared, y);
        const Model *model = fit_of(
            csv,
            text_format(&arena, "param v per %s, s > 0; y' = v; start y = 0; noise y = normal(s)",
                        shared > 1 ? "batch" : "run"),
            "");
        double at[] = {param_of(model, "v"), member_effect_spread(model, model->members, 0),
                       param_of(model, "s")};
        double best = marginal_likelihood(y, 48 / shared, 3 * shared, at[0], at[1], at[2]);
        assert_close(model->inference.log_likelihood, best, 1e-4);
        assert_close(log_likelihood_of(model, csv), best, 1e-4);
        for (int i = 0; i < 6; i++) {
            double moved[] = {at[0], at[1], at[2]};
            moved[i / 2] *= i % 2 ? 1.02 : 0.98;
            assert_true(marginal_likelihood(y, 48 / shared, 3 * shared, moved[0], moved[1],
                                            moved[2]) < best);
        }
    }
}

TEST(a_saved_model_knows_its_batches_and_its_intervals) {
    double y[3 * 16], sum = 0;
    const Model *fitted =
        fit_of(slopes(16, 4, y),
               "param v per batch free, s > 0; y' = v; start y = 0; noise y = normal(s)", "");
    const char *path = file_of("");
    assert_ok(model_save(fitted, path, &err));
    const Model *model = keep(model_load(path, &err));
    for (int i = 12; i < 24; i++)
        sum += y[i] * (i % 3);
    assert_close(last_of(forecast_of(model, "run,batch,t,y\nnew,b1,0,0\nnew,b1,1,\n", ""), "y"),
                 sum / 20, 1e-3);
    assert_close(model->inference.log_likelihood, fitted->inference.log_likelihood, 0);
    assert_string_equal(model->system.params->group, "batch");
}

#define ABSORBED(prior)                                                                            \
    "hidden g; param ka > 0, ke > 0, d > 0 " prior                                                 \
    "; start g = d; start y = 0; g' = -ka*g; y' = ka*g - ke*y"

static const char *absorption_table(int first) {
    Random random = {1};
    Text csv = {.arena = &arena};
    text_add(&csv, "t,run,y\n");
    for (int k = 0; k < 96; k++) {
        double t = k % 12, y = 10 * (exp(-0.2 * t) - exp(-1.5 * t)) + 0.1 * random_normal(&random);
        if (t > 0 || first)
            text_add(&csv, "%g,%d,%.3f\n", t, k / 12, t > 0 ? y : 0);
        else
            text_add(&csv, "0,%d,\n", k / 12);
    }
    return text_string(&csv);
}

TEST(zeros_that_the_equations_foretell_say_nothing_of_the_noise) {
    const Model *model = fit_of(absorption_table(true), ABSORBED(""), "");
    assert_close(*model->members->noise, 0.1, 0.015);
    assert_true(model->inference.log_likelihood < 100);
    static const char *const LAWS[] = {"normal(b*y)", "lognormal(b)", "normal(b/100 + b*y)"};
    for (int i = 0; i < COUNT_OF(LAWS); i++) {
        const char *equations =
            text_format(&arena, ABSORBED("") "; param b > 0; noise y = %s", LAWS[i]);
        model = fit_of(absorption_table(true), equations, "");
        assert_close(model->inference.log_likelihood,
                     fit_of(absorption_table(false), equations, "")->inference.log_likelihood,
                     1e-3);
        assert_close(last_of(forecast_of(model, absorption_table(true), "warmup 2"), "y"), 1.1,
                     0.1);
    }
}

/* The two rates can be swapped. */
TEST(a_second_minimum_that_is_as_good_is_named) {
    const Model *model = fit_of(absorption_table(false), ABSORBED(""), "");
    assert_true(warns(model, param_of(model, "ka") > 1 ? "as good, with ka = 0."
                                                       : "as good, with ka = 1."));
    assert_false(warns(fit_of(absorption_table(false), ABSORBED("prior lognormal(10, 0.3)"), ""),
                       "as good"));
}

RUN_TESTS(CASE(zeros_that_the_equations_foretell_say_nothing_of_the_noise),
          CASE(a_second_minimum_that_is_as_good_is_named),
          CASE(each_law_sums_to_one_and_has_the_slopes_of_its_cost),
          CASE(intervals_hold_the_truth_and_halved_ones_do_not),
          CASE(a_straight_line_has_the_textbook_interval_and_likelihood),
          CASE(a_prior_is_weighed_against_the_data),
          CASE(no_guess_is_needed_and_a_bad_one_is_no_cage), CASE(clean_data_give_every_digit),
          CASE(counts_get_a_law_of_counts_and_a_band_of_whole_numbers),
          CASE(an_outlier_counts_for_little_unless_every_cell_must),
          CASE(a_censored_cell_counts_by_its_probability),
          CASE(a_fit_that_cannot_be_trusted_says_why),
          CASE(random_effects_have_their_exact_marginal_likelihood_at_its_maximum),
          CASE(a_saved_model_knows_its_batches_and_its_intervals))
