#include "injection.h"

/* The paper's Table 2. */
/* clang-format off */
static const Benchmark SYSTEMS[] = {
    {"lotka-volterra", "Lotka-Volterra", .step = 0.05, .span = 200, .horizon = 25, .terms = {"x*y"},
     .given = 2, .runs = 7, .starts = {2,1,  10,1,  12,1,  15,1,  20,1,  22,1,  25,1}, .test_start = {5,1}},
    {"duffing", "Duffing", .step = 0.05, .span = 200, .horizon = 70, .terms = {"x^3", "psi"},
     .given = 2, .runs = 6, .starts = {1,1,  0,1,  -1,1,  1,-1,  0,-1,  -1,-1}, .test_start = {1,0.5}},
    {"van-der-pol", "Van der Pol", .step = 0.005, .span = 20, .horizon = 2.5, .terms = {"x^2*y", "x^2"},
     .given = 2, .runs = 7, .starts = {0,6,  0,-2,  -1,2,  1,-4,  0,0.1,  1,3,  -2,5}, .test_start = {2,-5}},
    {"lorenz", "Lorenz", .step = 0.005, .span = 25, .horizon = 2.5, .terms = {"x*y"},
     .given = 3, .runs = 6, .starts = {1,1,1,  5,1,1,  1,5,1,  1,1,5,  -5,1,1,  1,-5,1}, .test_start = {1,1,-5}},
    {"henon-heiles", "H\u00e9non-Heiles", .step = 0.05, .span = 100, .horizon = 15, .terms = {"x*y", "y^2"},
     .given = 2, .runs = 4, .starts = {0.1,0.5,  0.3,0.4,  -0.35,0.4,  0.3,-0.1}, .test_start = {-0.325,0.4}}};
/* clang-format on */

/* A forecast whose RFMSE is this many times the test run's variance has diverged. */
constexpr double DIVERGED = 1e4;

static size_t rows_in(double span, double step) {
    return (size_t)round(span / step) + 1;
}

static int ensemble_count(const Benchmark *system) {
    return 1 + LAYERS * (system->terms[1] ? 2 : 1);
}

static double ensemble_work(const Benchmark *system) {
    return (double)(system->runs * rows_in(system->span, system->step));
}

static double rolling_forecast_error(const Trajectories *test, const Trajectories *forecast) {
    double squares = 0, variance = 0;
    for (int j = 0; j < test->names.count; j++) {
        Moments truth = {};
        for (size_t row = 1; row < test->rows; row++) {
            moments_add(&truth, test->columns[j][row]);
            squares += square(forecast->columns[j][row] - test->columns[j][row]);
        }
        variance += truth.squares;
    }
    return squares < DIVERGED * variance ? squares / (double)((test->rows - 1) * test->names.count)
                                         : INFINITY;
}

[[nodiscard]] static bool score_members(Study *study, const Fit *fit, const Trajectories *test,
                                        Ensemble *ensemble) {
    const odefit_data *data = study_data(study, test);
    ensemble->members = fit->members;
    ensemble->train_loss = fit->train_loss;
    ensemble->validation_loss = fit->validation_loss;
    ensemble->rfmse = NEW(&study->arena, double, fit->members);
    ensemble->curves = NEW(&study->arena, LossCurves, fit->members);
    ensemble->forecasts = NEW(&study->arena, Trajectories, fit->members);
    if (!data || !arena_ok(&study->arena, study->err)) return false;
    for (int m = 0; m < fit->members; m++) {
        if (!study_losses(study, fit, m, ensemble->curves + m) ||
            !study_forecast(study, fit, m, data, test->runs, ensemble->forecasts + m))
            return false;
        ensemble->rfmse[m] = rolling_forecast_error(test, ensemble->forecasts + m);
    }
    return true;
}

[[nodiscard]] static bool run_experiment(Study *study, Experiment *experiment) {
    const Benchmark *system = experiment->system;
    Trajectories train;
    const odefit_data *data;
    if (!study_simulate(study, system->name, (Starts){system->starts, system->runs, system->given},
                        system->step, rows_in(system->span, system->step), &train) ||
        !study_simulate(study, system->name, (Starts){system->test_start, 1, system->given},
                        system->step, rows_in(system->horizon, system->step), &experiment->test) ||
        !(data = study_data(study, &train)))
        return false;
    for (int e = 0; e < experiment->count; e++) {
        Ensemble *ensemble = experiment->ensembles + e;
        *ensemble = (Ensemble){.term = e ? system->terms[(e - 1) / LAYERS] : "",
                               .layer = e ? (e - 1) % LAYERS + 1 : 0};
        Text equations = {.arena = &study->arena};
        text_add(&equations, "state %s\n", names_join(&study->arena, train.names));
        if (e) text_add(&equations, "inject %s at %d\n", ensemble->term, ensemble->layer);
        const Setting settings[] = {
            {"recipe", "pgnn"}, {"equations-text", text_string(&equations)}, {}};
        Fit fit;
        if (!study_fit(study, data, settings, ensemble_work(system), &fit) ||
            !score_members(study, &fit, &experiment->test, ensemble))
            return false;
    }
    return true;
}

static Result *tabulate(const Experiment *experiments, int count) {
    Result *result = result_new((size_t)count * MOST_ENSEMBLES * experiments->ensembles->members);
    if (!result) return nullptr;
    const char **systems = result_add_texts(result, "system"),
               **terms = result_add_texts(result, "term");
    const char *const names[] = {"layer", "member", "train_loss", "val_loss", "rfmse"};
    double *columns[COUNT_OF(names)];
    for (int c = 0; c < COUNT_OF(names); c++)
        columns[c] = result_add_numbers(result, names[c]);
    result->rows = 0;
    for (const Experiment *x = experiments; !result->arena.failed && x != experiments + count; x++)
        for (const Ensemble *e = x->ensembles; e != x->ensembles + x->count; e++)
            for (int m = 0; m < e->members; m++, result->rows++) {
                const double values[] = {e->layer, m + 1, e->train_loss[m], e->validation_loss[m],
                                         e->rfmse[m]};
                systems[result->rows] = x->system->name;
                terms[result->rows] = e->term;
                for (int c = 0; c < COUNT_OF(names); c++)
                    columns[c][result->rows] = values[c];
            }
    return result;
}

bool study_injection(Study *study) {
    const char *wanted = odefit_options_get(study->options, "system");
    Experiment experiments[COUNT_OF(SYSTEMS)];
    Names names = {};
    int count = 0;
    for (const Benchmark *system = SYSTEMS; system != SYSTEMS + COUNT_OF(SYSTEMS); system++) {
        names_add(&study->arena, &names, system->name);
        if (wanted && strcmp(wanted, system->name) != 0) continue;
        experiments[count++] = (Experiment){.system = system, .count = ensemble_count(system)};
        study->total += ensemble_count(system) * ensemble_work(system);
    }
    if (!count)
        return fail(study->err, ODEFIT_BAD_USAGE, "there is no system '%s'; this study has %s",
                    wanted, names_join(&study->arena, names));
    for (int i = 0; i < count; i++)
        if (!run_experiment(study, experiments + i)) return false;
    Text page = injection_page(&study->arena, experiments, count);
    return study_publish(study, tabulate(experiments, count), &page);
}
