#include "study/hidden.h"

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
} Habitat;

static const Habitat HABITATS[] = {{"two-species", 2, 80, 30, 4, {0, 0.1}, {6, 1}, true},
                                   {"cyclic", 3, 160, 51, 5, {1, 1, 1}, {5, 5, 5}, true},
                                   {"chain", 3, 160, 51, 5, {1, 0.5, 1}, {6, 2.5, 16}, false}};

static bool simulate_habitat(Lab *lab, const Habitat *habitat, bool test, Outcome *outcome) {
    Random random = random_stream((uint64_t)lab->options->wishes.seed, test);
    size_t runs = test ? TEST_STARTS : habitat->runs, intervals = habitat->rows - 1;
    double *starts = NEW(&lab->arena, double, runs * habitat->species);
    if (!arena_ok(&lab->arena, lab->err)) return false;
    for (size_t r = 0; r < runs; r++) {
        double *start = starts + r * habitat->species;
        for (int i = 0; i < habitat->species; i++) {
            size_t place = i ? r / 8 : r % 8;
            double share = habitat->species == 2 && !test ? (double)place / (i ? 9 : 7)
                                                          : random_between(&random, 0, 1);
            start[i] = habitat->low[i] + share * (habitat->high[i] - habitat->low[i]);
        }
        if (habitat->species == 2)
            memcpy(start, (double[]){start[0] + start[1], 3.5 + 3 * sin(start[0]) + start[1]},
                   2 * sizeof *start);
    }
    return lab_simulate(lab, habitat->name, starts, runs, habitat->species,
                        habitat->span / (double)intervals, intervals * (test ? TEST_SPANS : 1) + 1,
                        test ? &outcome->test : &outcome->train, &outcome->species);
}

static Series as_given(Lab *lab, const Case *kind, const Series *truth) {
    Series given = lab_columns(lab, truth, kind->columns);
    for (size_t r = 0; given.measured && kind->columns > SCORED_SPECIES && r < given.run_count; r++)
        for (size_t row = given.runs[r].begin + 1; row < given.runs[r].end; row++)
            measured_at(&given, row)[SCORED_SPECIES] = NAN;
    return given;
}

/* The median over starts of the RMSE over the truth's standard deviation, after the rows seen. */
static double median_error(const Series *test, const double *forecast) {
    double errors[TEST_STARTS];
    for (size_t r = 0; r < TEST_STARTS; r++) {
        double sum = 0;
        for (int j = 0; j < SCORED_SPECIES; j++) {
            Moments truth = {};
            double squares = 0;
            for (size_t row = test->runs[r].begin + SEEN_ROWS; row < test->runs[r].end; row++) {
                moments_add(&truth, measured_at(test, row)[j]);
                squares += square(forecast[row * test->outputs + j] - measured_at(test, row)[j]);
            }
            sum += squares / truth.squares / SCORED_SPECIES;
        }
        errors[r] = isnan(sum) ? INFINITY : sqrt(sum);
    }
    return quantile(errors, TEST_STARTS, 0.5);
}

static bool score_members(Lab *lab, const Model *model, const Series *test, Outcome *outcome) {
    outcome->members = model->member_count;
    outcome->states = model->equations.state_count;
    outcome->train_loss = NEW(&lab->arena, double, model->member_count);
    outcome->nrmse = NEW(&lab->arena, double, model->member_count);
    for (int m = 0; m < model->member_count; m++) {
        Prediction prediction;
        if (!lab_predict(lab, model, model->members + m, test, &prediction)) return false;
        outcome->train_loss[m] = model->members[m].facts->train_loss;
        outcome->nrmse[m] = median_error(test, prediction.values);
        if (m == model->best) outcome->forecast = prediction;
    }
    return true;
}

/* The recipe's rate is constant, so a shorter training is an early moment of the full one. */
static bool run_case(Lab *lab, Outcome *outcome, Wishes wishes) {
    Series train = as_given(lab, outcome->kind, &outcome->train),
           test = as_given(lab, outcome->kind, &outcome->test);
    const char *name =
        text_format(&lab->arena, "%s-%d", outcome->system, (int)(outcome->kind - CASES));
    for (int s = SNAPSHOTS - 1; s >= 0; s--) {
        Prediction early = {};
        Model *model = lab_fit(lab, name, outcome->kind->equations, &train, wishes,
                               (double)wishes.steps * wishes.members);
        bool ok = model && lab_predict(lab, model, model->members, &train, &early) &&
                  (s < SNAPSHOTS - 1 || score_members(lab, model, &test, outcome));
        model_free(model);
        if (!ok) return false;
        outcome->snapshots[s] = early.values;
        outcome->snapshot_steps[s] = wishes.steps;
        wishes.steps = max_int(wishes.steps / SNAPSHOT_RATIO, 1);
        wishes.members = 1;
    }
    return true;
}

static Result *tabulate(const Outcome *outcomes, int count) {
    Result *result = result_new((size_t)count * MAX_MEMBERS);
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

bool study_hidden_state(Lab *lab) {
    const char *wanted = lab->options->system;
    Outcome outcomes[COUNT_OF(CASES) * COUNT_OF(HABITATS)];
    Wishes wishes = lab->options->wishes;
    int count = 0;
    wishes.recipe = RECIPE_ANODE;
    if (wishes.members == UNSET) wishes.members = USUAL_MEMBERS;
    if (wishes.steps == UNSET) wishes.steps = PAPER_STEPS;
    for (const Habitat *habitat = HABITATS; habitat != HABITATS + COUNT_OF(HABITATS); habitat++) {
        Outcome outcome = {.system = habitat->name};
        if (wanted ? strcmp(wanted, habitat->name) != 0 : !habitat->by_default) continue;
        if (!simulate_habitat(lab, habitat, false, &outcome) ||
            !simulate_habitat(lab, habitat, true, &outcome))
            return false;
        for (outcome.kind = CASES; outcome.kind != CASES + COUNT_OF(CASES); outcome.kind++)
            if (outcome.kind->species == habitat->species) outcomes[count++] = outcome;
    }
    if (!count)
        return fail(lab->err, ODEFIT_BAD_USAGE,
                    "there is no system '%s'; this study has two-species, cyclic, chain", wanted);
    lab->total = (double)count * wishes.steps * (wishes.members + 1. / (SNAPSHOT_RATIO - 1));
    for (int i = 0; i < count; i++)
        if (!run_case(lab, outcomes + i, wishes)) return false;
    Text page = hidden_page(&lab->arena, outcomes, count);
    return lab_publish(lab, tabulate(outcomes, count), &page);
}
