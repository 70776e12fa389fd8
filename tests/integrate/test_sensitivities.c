/* A rollout's sensitivities, to theta and to every latent variable, against finite differences. */
#include "integrate/rollout.h"

#include "fixtures.h"

constexpr size_t ROWS = 14;
constexpr double NUDGE = 1e-5;

/* Its rows are from t = 0.5 to 5.31, and three of them hold doses. */
static const Series *timeline_for(const Model *model) {
    Series *series = series_of(model, 0.5, 0.37, ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        for (int i = 0; i < series->inputs; i++)
            input_at(series, row)[i] = 1 + sin(0.9 * (double)row + i + 1);
        for (int i = 0; i < series->doses; i++)
            doses_at(series, row)[i] =
                row == 0 || row == 3 || row == 8 ? 1 + (double)row / 4 + i : 0;
    }
    assert_ok(series_find_slopes(series, &err));
    return series;
}

/* `unknowns` is [theta | latents]. Gives (rows, [states | outputs]), or with `sensitive` each of
 * those by each unknown. */
static double *path_of(Rollout *rollout, const double *unknowns, bool sensitive) {
    const Model *model = rollout->flow.model;
    size_t n = (size_t)model->system.state_count, m = (size_t)model->system.output_count,
           width = sensitive ? (size_t)rollout->all.count : 1;
    double *path = NEW(&arena, double, ROWS *(n + m) * width), *next = path;
    bool ok = rollout_begin(rollout, unknowns, (Span){0, 0, ROWS}, rollout->series->time[ROWS - 1],
                            unknowns + model->theta_size, sensitive);
    for (size_t row = 0; row < ROWS; row++) {
        assert_ok((ok && rollout_to_row(rollout, row)) || rollout_explain(rollout, &err));
        next = mempcpy(next, rollout->y + sensitive * n, n * width * sizeof *next);
        next = mempcpy(next, rollout->outputs + sensitive * m, m * width * sizeof *next);
    }
    return path;
}

/* Returns the largest sensitivity in this direction. */
static double check_direction(Rollout *rollout, double *unknowns, const double *tangents,
                              int direction, const char *equations) {
    const System *system = &rollout->flow.model->system;
    size_t values = (size_t)system->state_count + system->output_count;
    double kept = unknowns[direction], largest = 0;
    unknowns[direction] = kept + NUDGE;
    const double *above = path_of(rollout, unknowns, false);
    unknowns[direction] = kept - NUDGE;
    const double *below = path_of(rollout, unknowns, false);
    unknowns[direction] = kept;
    for (size_t at = 0; at < ROWS * values; at++) {
        double difference = (above[at] - below[at]) / (2 * NUDGE),
               tangent = tangents[at * rollout->all.count + direction];
        if (!(fabs(tangent - difference) <= 1e-5 * (1 + fabs(difference))))
            stop("%s\nunknown %d, row %zu, value %zu: %.10g, where differences give %.10g\n",
                 equations, direction, at / values, at % values, tangent, difference);
        largest = fmax(largest, fabs(difference));
    }
    return largest;
}

/* The latent variables start at 0.6, 0.5, ... Every param must matter. */
static const Rollout *assert_sensitivities(const char *equations) {
    const Model *model = model_of(
        equations,
        (Architecture){.layers = {{5, 3}, 2}, .activation = ACTIVATION_TANH, .skip = true});
    int thetas = model->theta_size, count = latent_count(&model->system),
        *latents = NEW(&arena, int, count);
    double *unknowns = NEW(&arena, double, thetas + count);
    Random random = {1};
    for (int w = 0; w < model->params_at; w++)
        unknowns[w] = random_between(&random, -0.5, 0.5);
    for (int l = 0; l < count; l++)
        unknowns[thetas + (latents[l] = l)] = 0.6 - 0.1 * l;
    Rollout *rollout = rollout_new(&arena, model, timeline_for(model), thetas, latents, count);
    rollout->stepper.tolerance = 1e-12;
    const double *tangents = path_of(rollout, unknowns, true);
    for (int p = 0; p < thetas + count; p++) {
        double largest = check_direction(rollout, unknowns, tangents, p, equations);
        if (p >= model->params_at && p < thetas && largest < 1e-3)
            stop("%s\nparam %d does not matter\n", equations, p - model->params_at);
    }
    return rollout;
}

TEST(through_inputs_and_observations) {
    assert_sensitivities(
        "input u\ninput v linear\ninput w smooth\nparam a = 0.7 > 0, b = 0.3 > 0 < 1, c = -0.4\n"
        "x' = -a*x*y + u*sin(t)\ny' = b*x - y*v + c*w\nobserve z = x*exp(c*y) + a*v");
}

TEST(params_that_only_outputs_read_are_not_stepped) {
    const Rollout *rollout = assert_sensitivities(
        "param s = 2, k = 0.7, c = 1, a = 0.3\nx' = -k*x\nstart x = a\nobserve z = s*x + c*k");
    assert_int_equal(rollout->flow.evaluator.directions.count, 2);
    assert_sensitivities("param s = 2\nx' = -x\nobserve z = s*x");
}

TEST(through_switches_in_time) {
    assert_sensitivities(
        "param a = 2, on = 1.3, off = 3.1\nx' = a*step(t - on)*step(off - t) - x^2");
    assert_sensitivities("param period = 1.13, open = 0.31\nx' = (mod(t, period) < open) - x");
    assert_sensitivities("param rate = 0.83\nx' = floor(rate*t) - ceil(t/rate) - x");
    assert_sensitivities("input u linear\ninput w smooth\nparam level = 1.2, other = 0.7\nx' = "
                         "if(u > level or w < other, 2, -x)");
}

TEST(through_switches_in_the_state) {
    assert_sensitivities("param a = 2, c = 0.1\nx'' = -a*sign(x - c)");
    assert_sensitivities("param a = 0.9, c = 1.1\nx' = if(x < c, a, 0.2*x) + 0.1*floor(2*x)");
    assert_sensitivities("param a = 0.3, b = 0.2\nx'' = -max(x, -a) - min(abs(x'), b)*x'");
}

TEST(through_events) {
    assert_sensitivities(
        "param g = 2, e = 0.85, ground = 0.05\nh' = v\nv' = -g\nwhen h < ground: v = -e*v");
    assert_sensitivities(
        "param on = 2.2, a = 1.5\nx' = -x*y\ny' = x - y\nwhen t > on: x = a*y + t, y = x");
    assert_sensitivities("param high = 1.1, low = 0.8, power = 3\nT' = power*on - T\nhidden on\n"
                         "when T > high: on = 0\nwhen T < low: on = 1\nstart T = 0.9");
    assert_sensitivities(
        "input u linear\nparam top = 1.4, kick = 0.2\nx' = 1 + u - x\nwhen x > top: x = kick*u");
}

TEST(through_sliding) {
    assert_sensitivities("param mu = 0.7, a = 1.1, k = 0.2\nx'' = a*sin(2*t) - k*x - mu*sign(x')");
    assert_sensitivities(
        "param k = 1.5, a = 0.4\nx' = -k*sign(x - a*sin(t))\ny' = x - y + step(x - a*sin(t))");
    assert_sensitivities("input u\nparam mu = 1.3, k = 0.3\nx'' = u - k*x - mu*sign(x')");
}

TEST(through_bounds) {
    assert_sensitivities("state x > 0 < 1\nparam a = 1.5, w = 1.7\nx' = a*cos(w*t)\ny' = x - y");
    assert_sensitivities("state x > 0\ninput u\nparam a = 1.4\nx' = u - a\ny' = x*y - y");
}

#define ORAL "param ka = 1.3 > 0, k = 0.4 > 0\ngut' = -ka*gut\nc' = ka*gut - k*c/(1 + c)\n"

TEST(through_doses) {
    assert_sensitivities(ORAL "param f = 0.7 > 0 < 1\ndose f*AMT into gut");
    assert_sensitivities(ORAL "param lag = 0.5 > 0\ndose AMT into gut after lag");
    assert_sensitivities(ORAL "param span = 1.3 > 0\ndose AMT into gut over span");
    assert_sensitivities(
        ORAL "param f = 0.7, lag = 0.2, rate = 0.9\ndose f*AMT into gut after lag over AMT/rate\n"
             "dose (1 - f)*BOLUS/(1 + c) into c after 2*lag");
}

TEST(through_a_dose_that_crosses_a_switch) {
    assert_sensitivities(
        "param lag = 0.3, level = 1.2\ndose AMT into x after lag\nx' = -x\ny' = (x > level) - y");
    assert_sensitivities(
        "state x > 0\nparam lag = 0.3, k = 2.1\ndose AMT into x after lag\nx' = -k\ny' = x - y");
}

TEST(through_stated_starts) {
    assert_sensitivities("input u\nparam a = 2, k = 0.6\nx(0) = 2*a\nx' = u - k*x*y\ny' = x - y");
    assert_sensitivities("input u\nparam a = 2\nstart y = a*x + u\nx' = -x*y\ny' = x - y");
}

TEST(through_steady_starts) {
    assert_sensitivities(
        "input u\nparam a = 2, k = 0.6\nstart steady\nx' = a*u - x - x^3\ny' = x - k*y");
    assert_sensitivities(
        "input u\nparam a = 2, k = 0.6\nstart steady\nstart z = k\nx' = a*u - z*x\nz' = 0.1*x - z");
    /* The sum is conserved, so the rest depends on where it sets out from. */
    assert_sensitivities(
        "input u\nparam a = 2, b = 0.6\nstart steady\nx' = b*y - a*u*x\ny' = a*u*x - b*y");
}

TEST(through_steady_rows) {
    assert_sensitivities(
        "input u\nparam a = 2, b = 0.6\nsteady where u > 1.9\nx' = b*y - a*u*x\ny' = a*u*x - b*y");
}

TEST(through_tables) {
    assert_sensitivities("table f = (0, 1), (0.8, 0.7), (1.5, 0.4), (2, 0.5)\nparam a = 1.2, b = "
                         "0.9\nx' = a*f(b*x)\nobserve y = f(x/a)");
}

TEST(through_delays) {
    assert_sensitivities("param a = 1.2, lag = 0.63 > 0\nx' = -a*delay(x, lag) + sin(t)");
    assert_sensitivities("input u\nparam a = 0.7, lag = 0.5 > 0\nx' = delay(u, lag) - a*x");
}

TEST(through_random_effects) {
    assert_sensitivities(
        "param k = 0.4 > 0 per run, lag = 0.3 > 0 per run, a = 2 per run\nstart y = a\n"
        "dose AMT into x after lag\nx' = -k*x\ny' = x - y\nobserve z = a*y");
}

TEST(through_networks) {
    assert_sensitivities(
        "input u\nparam a = 0.8, on = 2.1\ninject sin(a*x) at 1\nx' = net(x, y, u) - x\n"
        "y' = a*net(x, y, u)*(t > on) - y\nobserve z = net(y)");
}

static void assert_stiff_sensitivities(const char *equations) {
    assert_true(assert_sensitivities(equations)->stepper.was_implicit);
}

TEST(through_stiff_steps) {
    assert_stiff_sensitivities("param k1 = 4 > 0, k2 = 3e7 > 0, k3 = 1e4 > 0\na' = -k1*a + k3*b*c\n"
                               "b' = k1*a - k3*b*c - k2*b^2\nc' = k2*b^2");
    assert_stiff_sensitivities("param a = 0.8\nx' = 1e6*(a*y + 0.1*net(y) - x)\ny' = -x*y");
    assert_stiff_sensitivities(
        "input u\nparam a = 0.8, on = 2.1, lag = 0.2\nx' = 1e6*(a*y + (t > on) - x)\n"
        "y' = u - x*y\ndose AMT into y after lag");
}

RUN_TESTS(CASE(params_that_only_outputs_read_are_not_stepped),
          CASE(through_inputs_and_observations), CASE(through_switches_in_time),
          CASE(through_switches_in_the_state), CASE(through_events), CASE(through_sliding),
          CASE(through_bounds), CASE(through_doses), CASE(through_a_dose_that_crosses_a_switch),
          CASE(through_stated_starts), CASE(through_steady_starts), CASE(through_steady_rows),
          CASE(through_tables), CASE(through_delays), CASE(through_random_effects),
          CASE(through_networks), CASE(through_stiff_steps))
