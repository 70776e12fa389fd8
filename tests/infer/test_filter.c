/* The filter and the smoother against the textbook's, and fits of disturbed systems. */

#include "estimate/posterior.h"
#include "model/file.h"

#include "fixtures.h"

constexpr int ROWS = 25;

/* A velocity takes a random walk. Its matrices over a step have closed forms. */
#define WALK                                                                                       \
    "hidden v; y' = v; v' = 0; start y = 1; start v = 0.5; disturb v = 0.7; noise y = normal(0.3)"

typedef struct {
    double x[2], p[3]; /* yy, yv, vv */
} Gaussian;

static double times[ROWS], cells[ROWS];
static Gaussian predicted[ROWS], filtered[ROWS], smoothed[ROWS];

static const char *uneven_table(void) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,y\n");
    for (int k = 0; k < ROWS; k++) {
        times[k] = 0.5 * k + 0.2 * sin(k * k);
        cells[k] = k % 7 == 3 ? NAN : 1 + sin(0.4 * times[k]) + 0.2 * cos(5. * k);
        text_add(&csv, isnan(cells[k]) ? "%.17g,\n" : "%.17g,%.17g\n", times[k], cells[k]);
    }
    return text_string(&csv);
}

static Gaussian moved(Gaussian g, double h) {
    return (Gaussian){{g.x[0] + h * g.x[1], g.x[1]},
                      {g.p[0] + 2 * h * g.p[1] + h * h * g.p[2] + 0.49 * h * h * h / 3,
                       g.p[1] + h * g.p[2] + 0.49 * h * h / 2, g.p[2] + 0.49 * h}};
}

/* Returns the log-likelihood. */
static double kalman_by_hand(void) {
    double sum = 0;
    for (int k = 0; k < ROWS; k++) {
        Gaussian g = filtered[k] = predicted[k] =
            k ? moved(filtered[k - 1], times[k] - times[k - 1]) : (Gaussian){{1, 0.5}};
        double s = g.p[0] + 0.09, e = cells[k] - g.x[0];
        if (isnan(e)) continue;
        sum -= (log(2 * M_PI * s) + e * e / s) / 2;
        filtered[k] = (Gaussian){{g.x[0] + g.p[0] * e / s, g.x[1] + g.p[1] * e / s},
                                 {g.p[0] - g.p[0] * g.p[0] / s, g.p[1] - g.p[0] * g.p[1] / s,
                                  g.p[2] - g.p[1] * g.p[1] / s}};
    }
    return sum;
}

/* Rauch, Tung and Striebel's, with the gain G = P F' (the next row's predicted P)^-1. */
static void smooth_by_hand(void) {
    smoothed[ROWS - 1] = filtered[ROWS - 1];
    for (int k = ROWS - 1; k--;) {
        Gaussian f = filtered[k], n = predicted[k + 1], s = smoothed[k + 1];
        double h = times[k + 1] - times[k], det = n.p[0] * n.p[2] - square(n.p[1]), g[2][2], d[3];
        for (int i = 0; i < 2; i++) {
            double a = f.p[i] + h * f.p[i + 1], b = f.p[i + 1];
            g[i][0] = (a * n.p[2] - b * n.p[1]) / det, g[i][1] = (b * n.p[0] - a * n.p[1]) / det;
            f.x[i] += g[i][0] * (s.x[0] - n.x[0]) + g[i][1] * (s.x[1] - n.x[1]);
        }
        for (int i = 0; i < 3; i++)
            d[i] = s.p[i] - n.p[i];
        for (int i = 0; i < 3; i++) {
            const double *a = g[i / 2], *b = g[(i + 1) / 2];
            f.p[i] += a[0] * (d[0] * b[0] + d[1] * b[1]) + a[1] * (d[1] * b[0] + d[2] * b[1]);
        }
        smoothed[k] = f;
    }
}

TEST(the_likelihood_the_filter_and_the_smoother_are_the_textbook_s) {
    const char *csv = uneven_table();
    const Model *model = fit_of(csv, WALK, "");
    double z = normal_half_width(0.95);
    assert_close(model->inference.log_likelihood, kalman_by_hand(), 1e-8);
    smooth_by_hand();
    const Result *states = forecast_of(model, csv, "states"),
                 *ahead = forecast_of(model, csv, "ahead 3");
    for (int k = 0; k < ROWS - 1; k++) {
        assert_close(column_of(states, "y")[k], smoothed[k].x[0], 1e-8);
        assert_close(column_of(states, "v")[k], smoothed[k].x[1], 1e-8);
        assert_close(column_of(states, "v_hi")[k], smoothed[k].x[1] + z * sqrt(smoothed[k].p[2]),
                     1e-8);
        if (k < 3) continue;
        Gaussian g = moved(filtered[k - 3], times[k] - times[k - 3]);
        assert_close(column_of(ahead, "y")[k], g.x[0], 1e-8);
        assert_close(column_of(ahead, "y_lo")[k], g.x[0] - z * sqrt(g.p[0] + 0.09), 1e-8);
    }
}

TEST(a_live_filter_gives_the_same) {
    odefit_filter *filter;
    assert_ok(!odefit_filter_new(fit_of(uneven_table(), WALK, ""), &filter, &err));
    kalman_by_hand();
    int v = strcmp(odefit_filter_state(filter, 0), "v") != 0;
    for (int k = 0; k < ROWS; k++) {
        assert_ok(!odefit_filter_step(filter, times[k], nullptr, cells + k, &err));
        assert_close(odefit_filter_states(filter)[v], filtered[k].x[1], 1e-8);
        assert_close(odefit_filter_covariance(filter)[1], filtered[k].p[1], 1e-8);
        assert_close(*odefit_filter_predicted(filter), predicted[k].x[0], 1e-8);
    }
    assert_int_equal(odefit_filter_step(filter, 0, nullptr, cells, &err), ODEFIT_BAD_DATA);
    odefit_filter_free(filter);
}

/* The rows come so much closer than in training that the live filter must make more room. */
TEST(a_live_filter_takes_doses_and_delays_as_a_forecast_does) {
    static const char *const PLANTS[] = {
        "input u held; y' = delay(u, 7.3) + delay(u, 0.01) - 0.3*y; dose d into y",
        "input u linear; y' = delay(u, 2.1) + u - 0.3*y; dose d into y after 0.9 over 1.7",
        "input u held; y' = u - 0.3*delay(y, 1.9); dose d into y; when y > 3: y = 2"};
    enum : int { COUNT = 400, SPARSE = 40 };
    double rows[COUNT][4];
    Text csv[2] = {{.arena = &arena}, {.arena = &arena}};
    for (int k = 0; k < COUNT; k++) {
        double t = 0.1 * k + 0.03 * sin(k * k), *row = rows[k];
        memcpy(row, (double[]){t, round(sin(t / 2)), k % 40 ? NAN : 1, sin(t) + 0.1 * cos(5. * k)},
               sizeof *rows);
        for (int dense = !!(k % SPARSE); dense < 2; dense++)
            text_add(csv + dense, "%s%.17g,%g,%d,%.17g\n", k ? "" : "t,u,d,y\n", t, row[1],
                     row[2] > 0, row[3]);
    }
    for (int i = 0; i < COUNT_OF(PLANTS); i++) {
        const Model *model = fit_of(
            text_string(csv),
            text_format(&arena, "%s; disturb y = 0.5; noise y = normal(0.2)", PLANTS[i]), "");
        const double *wanted = column_of(forecast_of(model, text_string(csv + 1), "ahead 1"), "y");
        odefit_filter *filter;
        assert_ok(!odefit_filter_new(model, &filter, &err));
        assert_string_equal(odefit_filter_input(filter, 1), "d");
        for (int k = 0; k < COUNT; k++) {
            assert_ok(!odefit_filter_step(filter, *rows[k], rows[k] + 1, rows[k] + 3, &err));
            if (k) assert_close(*odefit_filter_predicted(filter), wanted[k], 1e-5);
        }
        odefit_filter_free(filter);
    }
}

TEST(the_gradient_passes_through_the_filter) {
    Dataset dataset;
    assert_ok(try_dataset(uneven_table(),
                          "param a = 0.6, lag = 0.8, q = 0.4, tau = 2, r = 0.2, s = 0.1; y' = "
                          "a*sin(delay(y, lag)) - y^2/4\n"
                          "disturb y = q; disturb y = q*a over tau; disturb measured y = s over "
                          "tau; noise y = student(r*y, 4)",
                          "", &dataset));
    Estimation estimation = {&dataset.system, &dataset.series, &dataset.summary};
    double x[] = {0.6, 0.8, 0.4, 2, 0.2, 0.1};
    Estimate at = {spans_of_runs(&arena, &dataset.series), 1, x, .forms = &(NoiseForm){}, 1e-11};
    assert_ok(estimation_init(&estimation, &arena, &err));
    Posterior *posterior = posterior_new(&arena, &estimation, &at, nullptr);
    posterior->likelihood.filter->covariance_tolerance = 1e-11;
    assert_true(scoring_linearise(&posterior->scoring, x));
    for (int i = 0; i < COUNT_OF(x); i++) {
        posterior->at.x[i] = x[i] + 1e-5;
        double above = posterior_evaluate(posterior);
        posterior->at.x[i] = x[i] - 1e-5;
        assert_close(posterior->scoring.curvature.gradient[i],
                     (above - posterior_evaluate(posterior)) / 2e-5, 2e-4);
        posterior->at.x[i] = x[i];
    }
}

TEST(a_drawn_path_has_the_stationary_variance_and_correlation) {
    const Result *path =
        simulation_of("y' = -0.5*y; disturb y = 2", "from y=0; until 20000; step 1; stochastic");
    const double *y = column_of(path, "y");
    assert_close(dot(y, y, 20000) / 20000, 4, 0.15);
    assert_close(dot(y, y + 1, 20000) / dot(y, y, 20000), exp(-0.5), 0.015);
}

TEST(the_fit_chooses_the_disturbance_that_made_the_data) {
    const struct {
        const char *line;
        int count;
        bool measured;
    } cases[] = {{"", 0}, {"disturb y = 0.2", 1}, {"disturb measured y = 0.2 over 0.4", 1, true}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *truth = text_format(
            &arena, "y' = 2*sin(t/3) - 0.3*y; noise y = normal(0.05); %s", cases[i].line);
        const char *csv = csv_of(simulation_of(truth, "from y=0; until 100; step 0.1; stochastic"));
        const Model *model = fit_of(csv, "param k; y' = 2*sin(t/3) - k*y", "");
        assert_int_equal(model->system.disturbance_count, cases[i].count);
        assert_true(!cases[i].count || model->system.disturbances->measured == cases[i].measured);
        double low = model->inference.intervals->low, high = model->inference.intervals->high;
        assert_close((low + high) / 2, 0.3, 0.8 * (high - low)); /* three standard errors */
        for (int ahead = 1; ahead <= 10; ahead *= 10) {
            const char *other =
                csv_of(simulation_of(truth, "from y=0; until 300; step 0.1; stochastic; seed 1"));
            assert_close(score_of(model, other, text_format(&arena, "ahead %d", ahead)).coverage,
                         0.95, 0.025);
        }
    }
}

TEST(a_filter_with_heavy_tails_ignores_a_spike_and_follows_a_jump) {
    const char *plant =
        "param k = 0.01 > 0; y' = -k*y; disturb y = 0.1; noise y = student(0.01, 2)";
    const Model *model =
        fit_of(csv_of(simulation_of(plant, "from y=0; until 200; step 1; stochastic")), plant, "");
    assert_close(last_of(forecast_of(model, "t,y\n0,0\n1,0\n2,0\n3,9\n4,\n", "ahead 1"), "y"), 0,
                 0.01);
    assert_close(last_of(forecast_of(model, "t,y\n0,0\n1,0\n2,9\n3,9\n4,9\n5,\n", "ahead 1"), "y"),
                 9, 0.5);
}

TEST(a_black_box_keeps_its_disturbances_in_its_file) {
    const char *csv = csv_of(simulation_of("y' = -0.3*y; disturb y = 0.5; noise y = normal(0.05)",
                                           "from y=0; until 60; step 0.1; stochastic"));
    const char *path = file_of("");
    assert_ok(model_save(fit_of(csv, nullptr, "form linear; hidden 0; effort quick"), path, &err));
    const Model *model = keep(model_load(path, &err));
    assert_true(model->tracked && model->tracked->disturbance_count);
    assert_close(score_of(model, csv, "ahead 1").coverage, 0.95, 0.025);
    /* Its bands follow a record that is calmer than the training was, or rougher. */
    for (int rough = 0; rough < 2; rough++) {
        const char *plant = text_format(
            &arena, "const s = %g; y' = -0.3*y; disturb y = 0.5*s; noise y = normal(0.05*s)",
            rough ? 3 : 0.5);
        const char *other =
            csv_of(simulation_of(plant, "from y=0; until 400; step 0.1; stochastic; seed 1"));
        assert_close(score_of(model, other, "ahead 1").coverage, 0.95, 0.015);
        assert_close(score_of(model, other, "ahead 5").coverage, 0.95, 0.03);
    }
}

/* Its cells are empty from the row `seen` on. */
static const char *ringing_table(int seen) {
    const double *y =
        column_of(simulation_of("y'' = -y - 0.3*y'; disturb y = 0.2; noise y = normal(0.05)",
                                "from y=1, y'=0; until 60; step 0.2; stochastic"),
                  "y");
    Text csv = {.arena = &arena};
    text_add(&csv, "t,y\n");
    for (int k = 0; k < 300; k++)
        text_add(&csv, k < seen ? "%g,%.17g\n" : "%g,\n", 0.2 * k, y[k]);
    return text_string(&csv);
}

TEST(no_prediction_or_band_reads_a_row_that_it_may_not_see) {
    const Model *model = fit_of(ringing_table(300), nullptr, "form linear; hidden 1; effort quick");
    const Result *whole = forecast_of(model, ringing_table(300), "ahead 3");
    assert_non_null(model->calibration.widenings);
    for (int seen = 3; seen < 200; seen *= 4) {
        const Result *part = forecast_of(model, ringing_table(seen), "ahead 3");
        assert_close(column_of(part, "y")[seen + 2], column_of(whole, "y")[seen + 2], 1e-6);
        assert_close(column_of(part, "y_hi")[seen + 2], column_of(whole, "y_hi")[seen + 2], 1e-6);
    }
}

TEST(jumps_of_the_plant_are_not_taken_for_spikes_of_its_sensor) {
    for (int spikes = 0; spikes < 2; spikes++) {
        Random random = random_stream(3, 0);
        Text csv = {.arena = &arena};
        double y = 0;
        text_add(&csv, "t,y\n");
        for (int k = 0; k < 400; k++) {
            double shock = k % 25 == 7 ? 2 * random_normal(&random) : 0;
            y = 0.95 * y + 0.2 * random_normal(&random) + !spikes * shock;
            text_add(&csv, "%d,%.6g\n", k, y + 0.02 * random_normal(&random) + spikes * shock);
        }
        const Model *model = fit_of(text_string(&csv), "param k > 0; y' = -k*y", "");
        assert_int_equal(model->system.outputs->noise.law == &STUDENT, spikes);
    }
}

/* The steps turn implicit. */
TEST(a_filter_carries_a_net_through_a_stiff_system) {
    const char *csv = csv_of(simulation_of("y' = -0.3*y; disturb y = 0.5; noise y = normal(0.05)",
                                           "from y=0; until 6; step 0.1; stochastic"));
    const Model *model = fit_of(csv, "y' = net(y); disturb y = 0.5; disturb y = 0.1 over 1e-4",
                                "steps 20; members 1");
    assert_true(score_of(model, csv, "ahead 2").rmse < 0.5);
}

TEST(a_delayed_state_follows_the_method_of_steps) {
    const Result *path = simulation_of("x' = -delay(x, 1)", "from x=1; until 3; step 1");
    assert_close(column_of(path, "x")[2], -0.5, 1e-9);
    assert_close(column_of(path, "x")[3], -1. / 6, 1e-9);
    assert_close(last_of(simulation_of("x' = -delay(x, 0)", "from x=1; until 3; step 1"), "x"),
                 exp(-3), 1e-9);
    /* Long after the first pieces are dropped, the slowest mode is all that is left. */
    const double *x = column_of(
        simulation_of("x' = -0.1*exp(-0.05)*delay(x, 0.5)", "from x=1; until 400; step 100"), "x");
    assert_close(x[4] / x[3], exp(-10), 1e-10);
}

TEST(a_lag_is_fitted) {
    const char *csv = csv_of(simulation_of("x' = 0.2*delay(x, 17)/(1 + delay(x, 17)^10) - 0.1*x",
                                           "from x=1.2; until 250; step 1; noise 0.03"));
    const Model *model = fit_of(
        csv, "param lag = 20.4 > 0, a = 0.2; x' = a*delay(x, lag)/(1 + delay(x, lag)^10) - 0.1*x",
        "");
    assert_close(param_of(model, "lag"), 17, 0.03);
    assert_false(try_system("x' = delay(2*x, 1)", &(System){}));
    assert_false(try_system("x' = delay(x, x)", &(System){}));
}

RUN_TESTS(CASE(the_likelihood_the_filter_and_the_smoother_are_the_textbook_s),
          CASE(a_live_filter_gives_the_same),
          CASE(a_live_filter_takes_doses_and_delays_as_a_forecast_does),
          CASE(the_gradient_passes_through_the_filter),
          CASE(a_drawn_path_has_the_stationary_variance_and_correlation),
          CASE(the_fit_chooses_the_disturbance_that_made_the_data),
          CASE(a_filter_with_heavy_tails_ignores_a_spike_and_follows_a_jump),
          CASE(a_black_box_keeps_its_disturbances_in_its_file),
          CASE(no_prediction_or_band_reads_a_row_that_it_may_not_see),
          CASE(jumps_of_the_plant_are_not_taken_for_spikes_of_its_sensor),
          CASE(a_filter_carries_a_net_through_a_stiff_system),
          CASE(a_delayed_state_follows_the_method_of_steps), CASE(a_lag_is_fitted))
