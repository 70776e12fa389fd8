#include "model/file.h"

#include "fixtures.h"

#include <unistd.h>

Arena arena;
Error err;
Monitor silence;
Text notices = {.arena = &arena};

/* Still reachable at exit, so the leak checker reports only the library's own leaks. */
static struct {
    const void **at;
    int count;
} kept;
static Names files;

static void remember(const void *pointer) {
    assert_true(PUSH(&arena, kept.at, kept.count, pointer));
}

__attribute__((destructor)) static void remove_files(void) {
    for (int i = 0; i < files.count; i++)
        unlink(files.at[i]);
}

static int hear(void *user, odefit_event event, const char *text, double fraction) {
    (void)user;
    (void)fraction;
    if (event == ODEFIT_NOTICE) text_add(&notices, "%s\n", text);
    return 0;
}

static char *writable(const char *text) {
    return CLONE(&arena, char, text, strlen(text) + 1);
}

Options options_of(const char *settings) {
    Options options = options_defaults();
    options.listener = hear;
    for (char *rest = writable(settings), *pair; (pair = strsep(&rest, ";"));) {
        pair = text_trim(pair);
        const char *name = strsep(&pair, " ");
        if (*name) assert_ok(options_set(&options, name, pair, &err));
    }
    remember(options.arena.newest);
    return options;
}

Table *try_table(const char *csv, const char *settings) {
    Table *table = NEW(&arena, Table, 1);
    Bytes text = {writable(csv), strlen(csv)};
    return table_parse(&arena, text, "data.csv", options_of(settings).read, table, &err) ? table
                                                                                         : nullptr;
}

Tables tables_of(const char *csv) {
    Table *table = try_table(csv, "");
    assert_ok(table);
    return (Tables){table, 1};
}

const char *file_of(const char *text) {
    char *path = writable("/tmp/odefit-test-XXXXXX");
    close(mkstemp(path));
    names_add(&arena, &files, path);
    assert_ok(file_write_text(path, text, &err));
    return path;
}

static Options options_with(const char *equations, const char *settings) {
    return options_of(equations
                          ? text_format(&arena, "equations %s; %s", file_of(equations), settings)
                          : settings);
}

bool try_dataset(const char *csv, const char *equations, const char *settings, Dataset *dataset) {
    Options options = options_with(equations, settings);
    Monitor monitor = options_monitor(&options);
    Table *table = try_table(csv, settings);
    return table &&
           dataset_for_training(&arena, (Tables){table, 1}, &options, &monitor, dataset, &err);
}

Model *keep(Model *model) {
    assert_ok(model);
    remember(model);
    return model;
}

bool try_system(const char *equations, System *system) {
    return system_parse(&arena, &(Source){"test.ode", equations, ""}, 1, (Declarations){}, system,
                        &err);
}

System system_of(const char *equations) {
    System system;
    assert_ok(try_system(equations, &system));
    return system;
}

Model *model_of(const char *equations, Architecture architecture) {
    System system = system_of(equations);
    return keep(model_new(&system, architecture, LAYER_DIRECT, &err));
}

Series *series_of(const Model *model, double first, double step, size_t rows) {
    Series *series = NEW(&arena, Series, 1);
    *series = (Series){.rows = rows,
                       .run_count = 1,
                       .inputs = model->system.input_count,
                       .doses = model->system.dose_columns.count};
    assert_ok(series_allocate(&arena, series, &err));
    series->runs[0] = (Run){0, rows, ""};
    for (size_t row = 0; row < rows; row++)
        series->time[row] = first + step * (double)row;
    return series;
}

Model *fit_of(const char *csv, const char *equations, const char *settings) {
    Options options = options_with(equations, settings);
    return keep(fit_tables(tables_of(csv), &options, &err));
}

const Result *keep_result(Result *result) {
    assert_ok(result);
    remember(result);
    return result;
}

const Result *simulation_of(const char *equations, const char *settings) {
    Options options = options_of(settings);
    err.status = ODEFIT_OK;
    return keep_result(
        simulation_result(keep(model_from_equations((Source){"test.ode", equations, ""}, &err)),
                          (Tables){}, &options, &err));
}

static DataForecast forecast_data(const Model *model, const char *csv, const char *settings) {
    Options options = options_of(settings);
    DataForecast forecast;
    assert_ok(predicted_make(&arena, model, tables_of(csv), &options,
                             (size_t)max_int(options.settings.warmup, 0), &forecast, &err));
    return forecast;
}

const Result *forecast_of(const Model *model, const char *csv, const char *settings) {
    DataForecast forecast = forecast_data(model, csv, settings);
    return keep_result(forecast_result(&arena, model, &forecast, &err));
}

const double *column_of(const Result *result, const char *name) {
    for (size_t c = 0; c < result->column_count; c++)
        if (!strcmp(result->columns[c].name, name)) return result->columns[c].numbers;
    stop("no column '%s'\n", name);
}

double last_of(const Result *result, const char *name) {
    return column_of(result, name)[result->rows - 1];
}

const char *csv_of(const Result *result) {
    char *bytes;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    assert_ok(result_write(result, ODEFIT_CSV, stream, &err));
    fclose(stream);
    remember(bytes);
    return bytes;
}

const char *runs_of(const char *equations, const char *starts, const char *settings,
                    const char *columns) {
    Text csv = {.arena = &arena};
    Names names = options_of(text_format(&arena, "input t,%s", columns)).inputs;
    text_add(&csv, "run,t,%s\n", columns);
    int run = 0;
    for (char *rest = writable(starts), *start; (start = strsep(&rest, ";")); run++) {
        const Result *result = simulation_of(
            equations, text_format(&arena, "from %s; seed %d; %s", start, run, settings));
        for (size_t row = 0; row < result->rows; row++) {
            text_add(&csv, "%d", run);
            for (int c = 0; c < names.count; c++)
                text_add(&csv, ",%.17g", column_of(result, names.at[c])[row]);
            text_add(&csv, "\n");
        }
    }
    return text_string(&csv);
}

Score score_of(const Model *model, const char *csv, const char *settings) {
    DataForecast forecast = forecast_data(model, csv, settings);
    const Result *scores = keep_result(score_result(model, &forecast, &err));
    Score all = {};
    for (size_t row = 0; row < scores->rows; row++) {
        all.nrmse = fmax(all.nrmse, column_of(scores, "nrmse")[row]);
        all.coverage += column_of(scores, "coverage")[row] / (double)scores->rows;
    }
    return all;
}

double param_of(const Model *model, const char *name) {
    for (int i = 0; i < model->system.param_count; i++)
        if (!strcmp(model->system.params[i].name, name))
            return member_param(model, model->members + model->best, i, nullptr);
    stop("no param '%s'\n", name);
}
