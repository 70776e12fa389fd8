#include "study/injection.h"

/* The paper's Table 2. */
/* clang-format off */
static const System SYSTEMS[] = {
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

static int ensemble_count(const System *system) {
    return 1 + LAYERS * (system->terms[1] ? 2 : 1);
}

static double ensemble_work(const System *system) {
    return (double)(system->runs * rows_in(system->span, system->step));
}

static double rolling_forecast_error(const Series *test, const double *forecast) {
    double squares = 0, variance = 0;
    for (int j = 0; j < test->outputs; j++) {
        Moments truth = {};
        for (size_t row = 1; row < test->rows; row++) {
            moments_add(&truth, measured_at(test, row)[j]);
            squares += square(forecast[row * test->outputs + j] - measured_at(test, row)[j]);
        }
        variance += truth.squares;
    }
    return squares < DIVERGED * variance ? squares / (double)((test->rows - 1) * test->outputs)
                                         : INFINITY;
}

static bool record(Lab *lab, const Model *model, const Series *test, Ensemble *ensemble) {
    Arena *arena = &lab->arena;
    size_t members = (size_t)model->member_count,
           epochs = (size_t)model->members->facts->curve_points;
    *ensemble = (Ensemble){ensemble->term,
                           ensemble->layer,
                           model->member_count,
                           NEW(arena, double, members),
                           NEW(arena, double, members),
                           NEW(arena, double, members),
                           NEW(arena, double, (members * epochs)),
                           NEW(arena, double, (members * epochs)),
                           NEW(arena, double *, members),
                           epochs};
    for (size_t m = 0; m < members; m++) {
        const Member *member = model->members + m;
        Prediction prediction;
        if (!lab_predict(lab, model, member, test, &prediction)) return false;
        ensemble->train_loss[m] = member->facts->train_loss;
        ensemble->validation_loss[m] = member->facts->validation_loss;
        ensemble->forecasts[m] = prediction.values;
        ensemble->rfmse[m] = rolling_forecast_error(test, prediction.values);
        memcpy(ensemble->train_curves + m * epochs, member->train_curve, epochs * sizeof(double));
        memcpy(ensemble->validation_curves + m * epochs, member->validation_curve,
               epochs * sizeof(double));
    }
    return true;
}

static bool run_experiment(Lab *lab, Experiment *experiment) {
    const System *system = experiment->system;
    Series train;
    Wishes wishes = lab->options->wishes;
    wishes.recipe = RECIPE_PGNN;
    if (!lab_simulate(lab, system->name, system->starts, system->runs, system->given, system->step,
                      rows_in(system->span, system->step), &train, &experiment->columns) ||
        !lab_simulate(lab, system->name, system->test_start, 1, system->given, system->step,
                      rows_in(system->horizon, system->step), &experiment->test,
                      &experiment->columns))
        return false;
    for (int e = 0; e < experiment->count; e++) {
        Ensemble *ensemble = experiment->ensembles + e;
        *ensemble = (Ensemble){.term = e ? system->terms[(e - 1) / LAYERS] : "",
                               .layer = e ? (e - 1) % LAYERS + 1 : 0};
        Text equations = {.arena = &lab->arena};
        text_add(&equations, "state %s\n", names_join(&lab->arena, experiment->columns));
        if (e) text_add(&equations, "inject %s at %d\n", ensemble->term, ensemble->layer);
        Model *model = lab_fit(lab, text_format(&lab->arena, "%s-%d", system->name, e),
                               text_string(&equations), &train, wishes, ensemble_work(system));
        bool ok = model && record(lab, model, &experiment->test, ensemble);
        model_free(model);
        if (!ok) return false;
    }
    return true;
}

static Result *tabulate(const Experiment *experiments, int count) {
    Result *result = result_new((size_t)count * MOST_ENSEMBLES * MAX_MEMBERS);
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

bool study_injection(Lab *lab) {
    const char *wanted = lab->options->system;
    Experiment experiments[COUNT_OF(SYSTEMS)];
    Names names = {};
    int count = 0;
    for (const System *system = SYSTEMS; system != SYSTEMS + COUNT_OF(SYSTEMS); system++) {
        names_add(&lab->arena, &names, system->name);
        if (wanted && strcmp(wanted, system->name) != 0) continue;
        experiments[count++] = (Experiment){.system = system, .count = ensemble_count(system)};
        lab->total += ensemble_count(system) * ensemble_work(system);
    }
    if (!count)
        return fail(lab->err, ODEFIT_BAD_USAGE, "there is no system '%s'; this study has %s",
                    wanted, names_join(&lab->arena, names));
    for (int i = 0; i < count; i++)
        if (!run_experiment(lab, experiments + i)) return false;
    Text page = injection_page(&lab->arena, experiments, count);
    return lab_publish(lab, tabulate(experiments, count), &page);
}
