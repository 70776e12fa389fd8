#include "model/file.h"

#include "fixtures.h"

/* A saved model with a net, an encoder, an input and per-run params. It must open in
 * every release. */
static const char VERSION_1[] = "model/version-1.json";
static const char DATA[] = "run,t,u,x\na,0,1,0.1\na,0.5,1,0.5\na,1,0,0.9\na,1.5,0,\na,2,0,\n";

static const char *contents(const char *path) {
    Bytes bytes;
    assert_ok(file_read(&arena, path, 1 << 24, &bytes, &err));
    return bytes.at;
}

/* The recorded forecasts hold the errors of fixed steps, which are larger in their bands. */
static void assert_forecasts_as(const Model *model, const char *path) {
    const Table *before = tables_of(contents(path)).at;
    const Result *now = forecast_of(model, DATA, "");
    for (int column = 2; column < 5; column++)
        for (size_t row = 0; row < now->rows; row++)
            assert_close(now->columns[column].numbers[row], before->columns[column].numbers[row],
                         column == 2 ? 1e-3 : 1e-2);
}

static bool holds_all_of(json_t *whole, json_t *part) {
    const char *key;
    json_t *value;
    size_t index;
    bool holds = json_is_object(part) ||
                 (json_is_array(part) ? json_array_size(whole) == json_array_size(part)
                                      : json_equal(whole, part));
    json_object_foreach(part, key, value) holds &= holds_all_of(json_object_get(whole, key), value);
    json_array_foreach(part, index, value) holds &=
        holds_all_of(json_array_get(whole, index), value);
    return holds;
}

static const Model *assert_opens_whole(const char *path) {
    const Model *model = keep(model_load(path, &err));
    const char *copy = file_of("");
    assert_ok(model_save(model, copy, &err));
    json_t *old = json_load_file(path, 0, nullptr), *new = json_load_file(copy, 0, nullptr);
    json_object_set_new(old, "version", json_integer(FORMAT_VERSION));
    assert_true(holds_all_of(new, old));
    json_decref(old);
    json_decref(new);
    return model;
}

TEST(version_3_files_open_whole) {
    assert_non_null(assert_opens_whole("model/version-3/dosed.json")->inference.intervals);
    assert_int_equal(assert_opens_whole("model/version-3/grey.json")->system.table_count, 1);
}

TEST(a_version_2_file_with_components_opens_whole_and_forecasts_as_it_did) {
    const Model *model = assert_opens_whole("model/version-2.json");
    assert_true(model->component_count > 0);
    assert_forecasts_as(model, "model/version-2-forecast.csv");
}

TEST(a_version_1_file_opens_whole_and_forecasts_as_it_did) {
    assert_forecasts_as(assert_opens_whole(VERSION_1), "model/version-1-forecast.csv");
}

TEST(a_saved_model_forecasts_exactly_as_before) {
    const char *csv = runs_of("x' = y\ny' = -x", "x=1,y=0;x=0,y=2", "until 6; step 0.2; noise 0.01",
                              "x"),
               *path = file_of("");
    const Model *model = fit_of(
        csv, nullptr, "hidden 1; layers 5; method trajectory; optimizer adam; steps 30; members 2");
    assert_ok(model_save(model, path, &err));
    assert_string_equal(csv_of(forecast_of(keep(model_load(path, &err)), csv, "warmup 4")),
                        csv_of(forecast_of(model, csv, "warmup 4")));
}

static void assert_refused(const char *old, const char *edit, const char *message) {
    const char *text = contents(VERSION_1), *at = strstr(text, old);
    assert_non_null(at);
    text = text_format(&arena, "%.*s%s%s", (int)(at - text), text, edit ? edit : "",
                       edit ? at + strlen(old) : "");
    assert_null(model_from_json("m.json", text, strlen(text), &err));
    assert_contains(err.message, message);
}

TEST(damaged_files_get_a_clear_message) {
    assert_refused("\"version\": 1", "\"version\": 99", "upgrade odefit");
    assert_refused("odefit model", "other", "not an odefit model");
    assert_refused("\"theta\": [", "\"theta\": [1,", "'theta' is missing or wrong");
    assert_refused("\"best_member\": ", "\"best_member\": 9", "'best_member'");
    assert_refused("\"members\"", nullptr, "cut short");
    assert_refused("net(", "nett(", "unknown function");
}

TEST(changed_digits_never_crash_the_loader) {
    const char *text = contents(VERSION_1);
    size_t length = strlen(text), refused = 0;
    Random random = {1};
    for (int trial = 0; trial < 300; trial++) {
        char *copy = CLONE(&arena, char, text, length + 1);
        copy[random_below(&random, length)] = "-9e0 "[trial % 5];
        Model *model = model_from_json("m.json", copy, length, &err);
        refused += !model;
        model_free(model);
    }
    assert_in_range(refused, 30, 290);
}

RUN_TESTS(CASE(version_3_files_open_whole),
          CASE(a_version_2_file_with_components_opens_whole_and_forecasts_as_it_did),
          CASE(a_version_1_file_opens_whole_and_forecasts_as_it_did),
          CASE(a_saved_model_forecasts_exactly_as_before), CASE(damaged_files_get_a_clear_message),
          CASE(changed_digits_never_crash_the_loader))
