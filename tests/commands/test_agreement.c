/* Training, `forecast` and `simulate` follow the same path, on systems drawn at random. */
#include "estimate/trajectory.h"

#include "fixtures.h"

constexpr int STATES = 3;
constexpr int ROWS = 41;
constexpr int SYSTEMS = 4;

typedef enum : int { SMOOTH, STIFF = 1, SWITCHED = 2 } Difficulty;

/* Each state decays, and is driven by a bounded function of the next, so every path is finite. */
static const char *random_equations(Random *random, unsigned difficulty) {
    static const char *const COUPLINGS[] = {"sin(x%d)", "tanh(2*x%d)", "1/(1 + x%d^2)",
                                            "cos(t + x%d)"};
    static const char *const JUMPS[] = {"(t > %.3f + 3)", "(mod(t + %.3f, 3) < 0.4)",
                                        "if(x0 > %.3f, -1, 1)"};
    Text text = {.arena = &arena};
    text_add(&text, "input u %s\n",
             word_at(INTERPOLATION_NAMES, (int)random_below(random, 3)).text);
    for (int i = 0; i < STATES; i++) {
        text_add(&text, "param k%d = %.3f > 0\n", i, random_between(random, 0.5, 2));
        text_add(&text, "x%d' = %g*(%s - k%d*x%d + ", i, difficulty & STIFF && i == 2 ? 1e5 : 1,
                 i ? "0.3" : "u", i, i);
        text_add(&text, COUPLINGS[random_below(random, COUNT_OF(COUPLINGS))], (i + 1) % STATES);
        if (difficulty & SWITCHED && i == 1) {
            const char *jump = JUMPS[random_below(random, COUNT_OF(JUMPS))];
            text_add(&text, " + ");
            text_add(&text, jump, random_between(random, 0.1, 0.6));
        }
        text_add(&text, ")\n");
    }
    if (difficulty & SWITCHED && random_below(random, 2))
        text_add(&text, "when t > 6.1: x0 = x0 + 1\n");
    return text_string(&text);
}

static const char *random_inputs(Random *random) {
    Text csv = {.arena = &arena};
    text_add(&csv, "t,u\n");
    for (int row = 0; row < ROWS; row++)
        text_add(&csv, "%g,%.3f\n", row / 4., random_normal(random));
    return file_of(text_string(&csv));
}

/* (rows, states): the path that the training's objective takes from the first row. */
static const double *trained_path(const Model *model, const Series *series) {
    const Member *member = model->members + model->best;
    Trajectory *trajectory =
        trajectory_new(&arena, model, member, series, model->kernels.f64, 0, false);
    Objective *objective = &trajectory->objective;
    double *path = NEW(&arena, double, ROWS *STATES);
    trajectory_set_stepping(trajectory, member->facts->stepping);
    trajectory_set_windows(trajectory, spans_of_runs(&arena, series));
    fill(trajectory->weights, STATES, 1);
    const Row *residuals = objective->first(
        objective, (Group){member->theta, (uint32_t[]){0}, 1, series->measured}, PASS_VALUES);
    for (int at = 0; at < ROWS * STATES; at++) {
        if (at && at % STATES == 0) residuals = objective->next(objective);
        path[at] = series->measured[at] + lane_value(residuals + at % STATES, 0);
    }
    return path;
}

static void assert_agreement(uint64_t seed, unsigned difficulty) {
    static const char START[] = "x0=0.5,x1=-0.3,x2=0.2";
    Random random = random_stream(seed, difficulty);
    const char *equations = random_equations(&random, difficulty);
    const char *grid =
        text_format(&arena, "inputs %s; until 10; step 0.25", random_inputs(&random));
    const char *csv = runs_of(equations, START, grid, "u,x0,x1,x2");
    const Model *model = fit_of(csv, equations, "members 1; effort quick; keep-glitches");
    Options options = options_of(text_format(&arena, "from %s; %s", START, grid));
    const Result *simulated = keep_result(simulation_result(model, (Tables){}, &options, &err)),
                 *forecast = forecast_of(model, csv, "warmup 1");
    Dataset dataset;
    assert_ok(try_dataset(csv, equations, "keep-glitches", &dataset));
    const double *trained = trained_path(model, &dataset.series);
    for (int at = 0; at < ROWS * STATES; at++) {
        const char *name = model->system.states[at % STATES].name;
        const double paths[] = {trained[at], column_of(forecast, name)[at / STATES],
                                dataset.series.measured[at]},
                     expected = column_of(simulated, name)[at / STATES];
        for (int p = 0; p < COUNT_OF(paths); p++)
            if (!(fabs(paths[p] - expected) < 1e-5))
                stop("%s\n%s at row %d: simulate %.9g, training %.9g, forecast %.9g, data %.9g\n",
                     equations, name, at / STATES, expected, paths[0], paths[1], paths[2]);
    }
}

static void assert_all_agree(unsigned difficulty) {
    for (uint64_t seed = 0; seed < SYSTEMS; seed++)
        assert_agreement(seed, difficulty);
}

TEST(on_smooth_systems) {
    assert_all_agree(SMOOTH);
}

TEST(on_stiff_systems) {
    assert_all_agree(STIFF);
}

TEST(on_switched_systems) {
    assert_all_agree(SWITCHED);
}

TEST(on_systems_that_are_both) {
    assert_all_agree(STIFF | SWITCHED);
}

RUN_TESTS(CASE(on_smooth_systems), CASE(on_stiff_systems), CASE(on_switched_systems),
          CASE(on_systems_that_are_both))
