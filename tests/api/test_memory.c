/* Fails each allocation in turn. The build sends the library's calls of the allocator here. */
#include "fixtures.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <unistd.h>

static long made, doomed, held;

/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): the linker's names */
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);

void *__wrap_calloc(size_t count, size_t size) {
    if (++made == doomed) {
        errno = ENOMEM;
        return nullptr;
    }
    held++;
    return __real_calloc(count, size);
}

void *__wrap_malloc(size_t size) {
    return __wrap_calloc(1, size);
}

void __wrap_free(void *block) {
    held -= block != nullptr;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */

static void *spared_malloc(size_t size) {
    return __real_calloc(1, size);
}

typedef struct {
    const char *data, *model, *const *settings;
} Errand;

static odefit_status load_fit_and_save(Errand errand) {
    odefit_options *options = odefit_options_new();
    odefit_data *data = nullptr;
    odefit_model *fitted = nullptr, *loaded = nullptr;
    odefit_result *result = nullptr;
    odefit_status status =
        options ? odefit_options_set(options, "threads", "1", &err) : ODEFIT_NO_MEMORY;
    for (const char *const *pair = errand.settings; *pair && !status; pair += 2)
        status = odefit_options_set(options, pair[0], pair[1], &err);
    if (!status) status = odefit_data_read(&errand.data, 1, options, &data, &err);
    if (!status) status = odefit_fit(data, options, &fitted, &err);
    if (!status) status = odefit_model_save(fitted, errand.model, &err);
    /* Jansson's parser does not notice every failure; the loader checks its room beforehand. */
    json_set_alloc_funcs(spared_malloc, __real_free);
    if (!status) status = odefit_model_load(errand.model, &loaded, &err);
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    if (!status) status = odefit_forecast(loaded, data, options, &result, &err);
    odefit_result_free(result);
    odefit_model_free(loaded);
    odefit_model_free(fitted);
    odefit_data_free(data);
    odefit_options_free(options);
    return status;
}

/* Fails every allocation, or `most` that are evenly spread. */
static void fail_in_turn(const char *csv, const char *const *settings, long most) {
    Errand errand = {file_of(csv), file_of(""), settings};
    json_set_alloc_funcs(__wrap_malloc, __wrap_free);
    made = doomed = 0;
    assert_ok(load_fit_and_save(errand) == ODEFIT_OK);
    for (long all = made, next = 1; next <= all; next += all / most + 1) {
        made = held = 0;
        doomed = next;
        odefit_status status = load_fit_and_save(errand);
        doomed = 0;
        if (status != ODEFIT_NO_MEMORY || held)
            stop("allocation %ld of %ld: status %d (%s), %ld leaked\n", next, all, status,
                 err.message, held);
    }
}

static const char CSV[] =
    "run,t (s),u,x\na,0,1,8\na,1,0,4.5\na,2,1,2\na,3,0,1.6\na,4,1,0.7\na,5,1,0.9\na,6,0,1\n"
    "b,0,0,6\nb,1,1,3.1\nb,2,1,2\nb,3,0,\nb,4,0,0.8\nb,5,1,0.3\nb,6,0,0.7\n";

TEST(every_failure_in_a_small_fit_is_an_error_and_leaks_nothing) {
    static const char *const SETTINGS[] = {
        "input",     "u",    "hidden", "1", "layers", "2",   "members", "1", "method", "trajectory",
        "optimizer", "adam", "steps",  "1", "inject", "x*u", nullptr};
    fail_in_turn(CSV, SETTINGS, LONG_MAX);
}

TEST(so_is_every_failure_in_fitting_constants) {
    static const char *const SETTINGS[] = {
        "equations-text", "input u; param k; x' = u - k*x", "members", "2", "effort", "quick",
        nullptr};
    fail_in_turn(CSV, SETTINGS, 300);
}

TEST(and_in_a_search) {
    static const char *const SETTINGS[] = {"input", "u",     "effort", "quick", "hidden",
                                           "0",     "steps", "2",      nullptr};
    fail_in_turn(CSV, SETTINGS, 150);
}

static odefit_status analyze_and_export(const Model *model, const Options *options,
                                        const char *path) {
    FILE *sink = fopen("/dev/null", "w");
    if (!sink) return ODEFIT_BAD_FILE;
    odefit_status status = odefit_analyze(model, options, sink, &err);
    fclose(sink);
    return status ? status : odefit_export(model, options, path, &err);
}

TEST(and_in_analyzing_and_exporting_delays) {
    doomed = 0;
    const Model *model = fit_of(
        CSV, "input u; param k = 1; x' = delay(u, 1) - k*x - 0.1*delay(x, 2); disturb x = 0.1",
        "effort quick; members 2");
    Options options = options_of("threads 1; pade 2; to c");
    const char *path = file_of("");
    options.json = options.single = options.filter = true;
    json_set_alloc_funcs(spared_malloc, __real_free);
    made = 0;
    assert_ok(!analyze_and_export(model, &options, path));
    for (long all = made, next = 1; next <= all; next += all / 30 + 1) {
        made = held = 0;
        doomed = next;
        odefit_status status = analyze_and_export(model, &options, path);
        doomed = 0;
        if (status != ODEFIT_NO_MEMORY || held)
            stop("allocation %ld of %ld: status %d (%s), %ld leaked\n", next, all, status,
                 err.message, held);
    }
    unlink(text_format(&arena, "%s.c", path));
    unlink(text_format(&arena, "%s.h", path));
}

TEST(a_live_filter_allocates_nothing_for_a_row) {
    doomed = 0;
    const Model *model = fit_of(
        "t,u,d,y\n0,0,0,0\n1,1,1,0.2\n2,0,0,0.9\n3,1,0,1\n",
        "input u smooth; y' = delay(u, 30) - 0.1*delay(y, 5.5); dose d into y after 3 over 4\n"
        "when y > 2: y = 1; disturb y = 0.5; noise y = normal(0.2)",
        "");
    odefit_filter *filter;
    assert_ok(!odefit_filter_new(model, &filter, &err));
    long before = made;
    for (int k = 0; k < 5000; k++)
        assert_ok(!odefit_filter_step(filter, 0.5 * k, (double[]){sin(k / 9.), k % 5 ? 0 : 1},
                                      &(double){1 + sin(k / 7.)}, &err));
    assert_int_equal(made, before);
    odefit_filter_free(filter);
}

RUN_TESTS(CASE(a_live_filter_allocates_nothing_for_a_row),
          CASE(every_failure_in_a_small_fit_is_an_error_and_leaks_nothing),
          CASE(so_is_every_failure_in_fitting_constants), CASE(and_in_a_search),
          CASE(and_in_analyzing_and_exporting_delays))
