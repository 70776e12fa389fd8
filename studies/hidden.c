#include "hidden.h"

#include "base/random.h"

constexpr int TEST_STARTS = 20;
constexpr int TEST_SPANS = 5;
constexpr int USUAL_MEMBERS = 4;
constexpr int PAPER_STEPS = 10000;
constexpr int SNAPSHOT_RATIO = 8;
constexpr int SCORED_SPECIES = 2;

static const Case CASES[] = {
    {"case 1", "Case 1: both species measured", 2, "state x, y", 2},
    {"case 2", "Case 2: the third species given only at the start", 3, "state x, y, z", 3},
    {"case 3", "Case 3: the third species never given", 3, "state x, y\nhidden h", 2},
    {"no hidden state", "Control: no hidden state", 3, "state x, y", 2},
    {"zero start", "Control: the hidden state starts at zero", 3,
     "state x, y\nhidden h\nstart h = 0", 2}};

/* Starts are drawn from the box between two corners; for two species, the box holds (i, a) of the
 * curve (i + a, 3.5 + 3 sin i + a), and the training starts are a grid on it. */
typedef struct {
    const char *name;
    int species;
    size_t runs, rows;
    double span, low[3], high[3];
    bool by_default;
} PopulationModel;

static const PopulationModel SYSTEMS[] = {
    {"two-species", 2, 80, 30, 4, {0, 0.1}, {6, 1}, true},
    {"cyclic", 3, 160, 51, 5, {1, 1, 1}, {5, 5, 5}, true},
    {"chain", 3, 160, 51, 5, {1, 0.5, 1}, {6, 2.5, 16}, false}};

[[nodiscard]] static bool simulate_system(Study *study, const PopulationModel *system, bool test,
                                          Outcome *outcome) {
    Random random = random_stream((uint64_t)study_option(study, "seed", 0), test);
    size_t runs = test ? TEST_STARTS : system->runs, intervals = system->rows - 1;
    double *starts = NEW(&study->arena, double, runs * system->species);
    if (!arena_ok(&study->arena, study->err)) return false;
    for (size_t r = 0; r < runs; r++) {
        double *start = starts + r * system->species;
        for (int i = 0; i < system->species; i++) {
            size_t place = i ? r / 8 : r % 8;
            double share = system->species == 2 && !test ? (double)place / (i ? 9 : 7)
                                                         : random_between(&random, 0, 1);
            start[i] = system->low[i] + share * (system->high[i] - system->low[i]);
        }
        if (system->species == 2)
            memcpy(start, (double[]){start[0] + start[1], 3.5 + 3 * sin(start[0]) + start[1]},
                   2 * sizeof *start);
    }
    return study_simulate(study, system->name, (Starts){starts, runs, system->species},
                          system->span / (double)intervals, intervals * (test ? TEST_SPANS : 1) + 1,
                          test ? &outcome->test : &outcome->train);
}

/* The columns that the case gives its model. nullptr on failure. */
[[nodiscard]] static const odefit_data *as_given(Study *study, const Case *kind,
                                                 const Trajectories *truth) {
    double *first_only = NEW(&study->arena, double, truth->runs * truth->rows);
    const double *columns[] = {truth->columns[0], truth->columns[1], first_only};
    if (!arena_ok(&study->arena, study->err)) return nullptr;
    for (size_t row = 0; kind->columns > SCORED_SPECIES && row < truth->runs * truth->rows; row++)
        first_only[row] = row % truth->rows ? NAN : truth->columns[SCORED_SPECIES][row];
    Trajectories given = *truth;
    given.names.count = kind->columns;
    given.columns = columns;
    return study_data(study, &given);
}

/* The median over starts of the RMSE over the truth's standard deviation, after the rows seen. */
static double median_error(const Trajectories *test, const Trajectories *forecast) {
    double errors[TEST_STARTS];
    for (size_t r = 0; r < TEST_STARTS; r++) {
        double sum = 0;
        for (int j = 0; j < SCORED_SPECIES; j++) {
            Moments truth = {};
            double squares = 0;
            for (size_t row = r * test->rows + SEEN_ROWS; row < (r + 1) * test->rows; row++) {
                moments_add(&truth, test->columns[j][row]);
                squares += square(forecast->columns[j][row] - test->columns[j][row]);
            }
            sum += squares / truth.squares / SCORED_SPECIES;
        }
        errors[r] = isnan(sum) ? INFINITY : sqrt(sum);
    }
    return quantile(errors, TEST_STARTS, 0.5);
}

[[nodiscard]] static bool score_members(Study *study, const Fit *fit, Outcome *outcome) {
    const odefit_data *test = as_given(study, outcome->kind, &outcome->test);
    outcome->members = fit->members;
    outcome->train_loss = fit->train_loss;
    outcome->nrmse = NEW(&study->arena, double, fit->members);
    if (!test || !arena_ok(&study->arena, study->err)) return false;
    for (int m = 0; m < fit->members; m++) {
        Trajectories forecast;
        if (!study_forecast(study, fit, m, test, TEST_STARTS, &forecast)) return false;
        outcome->nrmse[m] = median_error(&outcome->test, &forecast);
        if (m == fit->best) outcome->forecast = forecast;
    }
    return true;
}

/* The recipe's rate is constant, so a shorter training is an early moment of the full one. */
[[nodiscard]] static bool run_case(Study *study, Outcome *outcome, int steps, int members) {
    const odefit_data *train = as_given(study, outcome->kind, &outcome->train);
    if (!train) return false;
    for (int s = SNAPSHOTS - 1; s >= 0; s--) {
        const Setting settings[] = {{"recipe", "anode"},
                                    {"equations-text", outcome->kind->equations},
                                    {"steps", text_format(&study->arena, "%d", steps)},
                                    {"members", text_format(&study->arena, "%d", members)},
                                    {}};
        Fit fit;
        if (!arena_ok(&study->arena, study->err) ||
            !study_fit(study, train, settings, (double)steps * members, &fit) ||
            !study_forecast(study, &fit, 0, train, outcome->train.runs, outcome->snapshots + s) ||
            (s == SNAPSHOTS - 1 && !score_members(study, &fit, outcome)))
            return false;
        outcome->snapshot_steps[s] = steps;
        steps = max_int(steps / SNAPSHOT_RATIO, 1);
        members = 1;
    }
    return true;
}

static Result *tabulate(const Outcome *outcomes, int count) {
    Result *result = result_new((size_t)count * outcomes->members);
    if (!result) return nullptr;
    const char **systems = result_add_texts(result, "system"),
               **cases = result_add_texts(result, "case");
    double *members = result_add_numbers(result, "member"),
           *losses = result_add_numbers(result, "train_loss");
    double *errors = result_add_numbers(result, "nrmse");
    result->rows = 0;
    for (const Outcome *outcome = outcomes; !result->arena.failed && outcome != outcomes + count;
         outcome++)
        for (int m = 0; m < outcome->members; m++) {
            size_t row = result->rows++;
            systems[row] = outcome->system;
            cases[row] = outcome->kind->name;
            members[row] = m + 1;
            losses[row] = outcome->train_loss[m];
            errors[row] = outcome->nrmse[m];
        }
    return result;
}

bool study_hidden_state(Study *study) {
    const char *wanted = odefit_options_get(study->options, "system");
    Outcome outcomes[COUNT_OF(CASES) * COUNT_OF(SYSTEMS)];
    int count = 0, members = study_option(study, "members", USUAL_MEMBERS),
        steps = study_option(study, "steps", PAPER_STEPS);
    for (const PopulationModel *system = SYSTEMS; system != SYSTEMS + COUNT_OF(SYSTEMS); system++) {
        Outcome outcome = {.system = system->name};
        if (wanted ? strcmp(wanted, system->name) != 0 : !system->by_default) continue;
        if (!simulate_system(study, system, false, &outcome) ||
            !simulate_system(study, system, true, &outcome))
            return false;
        for (outcome.kind = CASES; outcome.kind != CASES + COUNT_OF(CASES); outcome.kind++)
            if (outcome.kind->species == system->species) outcomes[count++] = outcome;
    }
    if (!count)
        return fail(study->err, ODEFIT_BAD_USAGE,
                    "there is no system '%s'; this study has two-species, cyclic, chain", wanted);
    study->total = (double)count * steps * (members + 1. / (SNAPSHOT_RATIO - 1));
    for (int i = 0; i < count; i++)
        if (!run_case(study, outcomes + i, steps, members)) return false;
    Text page = hidden_page(&study->arena, outcomes, count);
    return study_publish(study, tabulate(outcomes, count), &page);
}
