/* Model files that an earlier release wrote open, and forecast as they did then. Each NAME.json was
 * fitted to the simulated NAME.csv, and NAME-forecast.csv is what that release made of the two. */
#include "check.h"

/* As a share of each recorded column's range. That release took fixed steps, which left errors of
 * up to 2.1e-3 in these forecasts; with steps 32 times shorter it agrees with today's to 1e-4. */
constexpr double TOLERANCE = 3e-3;
constexpr int LONGEST_LINE = 1024;

static odefit_error err;

static odefit_result *forecast(const char *stem, const char *warmup) {
    char model_path[256], data_path[256];
    snprintf(model_path, sizeof model_path, "%s.json", stem);
    snprintf(data_path, sizeof data_path, "%s.csv", stem);
    odefit_options *options = odefit_options_new();
    odefit_model *model;
    odefit_data *data;
    odefit_result *result;
    assert_ok(!odefit_options_set(options, "warmup", warmup, &err) &&
              !odefit_model_load(model_path, &model, &err) &&
              !odefit_data_read((const char *[]){data_path}, 1, options, &data, &err) &&
              !odefit_forecast(model, data, options, &result, &err));
    odefit_data_free(data);
    odefit_model_free(model);
    odefit_options_free(options);
    return result;
}

/* The cell of the next line. */
static const char *read_cell(FILE *csv, size_t column, char line[LONGEST_LINE]) {
    if (!fgets(line, LONGEST_LINE, csv)) stop("the recorded forecast has too few rows\n");
    char *rest = line, *cell = nullptr;
    for (size_t c = 0; c <= column; c++)
        cell = strsep(&rest, ",\n");
    if (!cell) stop("the recorded forecast has too few columns\n");
    return cell;
}

static void assert_column_as_recorded(const odefit_result *result, size_t column,
                                      const char *path) {
    const double *numbers = odefit_result_numbers(result, column);
    const char *const *texts = odefit_result_texts(result, column);
    char line[LONGEST_LINE];
    double low = INFINITY, high = -INFINITY, worst = 0;
    FILE *csv = fopen(path, "r");
    if (!csv) stop("cannot read %s\n", path);
    assert_string_equal(read_cell(csv, column, line), odefit_result_name(result, column));
    for (size_t row = 0; row < odefit_result_rows(result); row++) {
        const char *cell = read_cell(csv, column, line);
        if (texts) {
            assert_string_equal(texts[row], cell);
            continue;
        }
        double recorded = strtod(cell, nullptr);
        assert_true(isfinite(numbers[row]));
        low = fmin(low, recorded), high = fmax(high, recorded);
        worst = fmax(worst, fabs(numbers[row] - recorded));
    }
    assert_int_equal(fgetc(csv), EOF);
    fclose(csv);
    if (!texts && worst > TOLERANCE * (high - low))
        stop("%s: %s is off by %g of its range\n", path, odefit_result_name(result, column),
             worst / (high - low));
}

static void assert_as_recorded(const char *stem, const char *warmup, size_t columns) {
    char path[256];
    snprintf(path, sizeof path, "%s-forecast.csv", stem);
    odefit_result *result = forecast(stem, warmup);
    assert_int_equal(odefit_result_columns(result), columns);
    for (size_t column = 0; column < columns; column++)
        assert_column_as_recorded(result, column, path);
    odefit_result_free(result);
}

TEST(a_formula) {
    assert_as_recorded("model/release-0.2.0/formula", "10", 7);
}

TEST(a_network_with_an_injected_term) {
    assert_as_recorded("model/release-0.2.0/injected", "10", 7);
}

TEST(a_hidden_state) {
    assert_as_recorded("model/release-0.2.0/hidden", "10", 4);
}

TEST(a_blend) {
    assert_as_recorded("model/release-0.2.0/blend", "10", 4);
}

/* The runs are relabelled: a trained run now keeps its fitted values, which that release did not.
 */
TEST(params_per_run) {
    assert_as_recorded("model/release-0.2.0/per-run", "4", 5);
}

TEST(version_3_with_doses_priors_and_effects_of_two_kinds) {
    assert_as_recorded("model/version-3/dosed", "4", 5);
}

TEST(version_3_with_a_net_and_a_table) {
    assert_as_recorded("model/version-3/grey", "10", 4);
}

RUN_TESTS(CASE(version_3_with_doses_priors_and_effects_of_two_kinds),
          CASE(version_3_with_a_net_and_a_table), CASE(a_formula),
          CASE(a_network_with_an_injected_term), CASE(a_hidden_state), CASE(a_blend),
          CASE(params_per_run))
