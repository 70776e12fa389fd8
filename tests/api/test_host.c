/* The library inside a program with threads, a locale and a listener of its own. */
#include "model/file.h"

#include "fixtures.h"

#include <pthread.h>

typedef struct {
    const char *path, *seed;
    char *written; /* the model, a forecast and the equations */
} Task;

static void *fit_and_forecast(void *argument) {
    Task *task = argument;
    odefit_error error;
    odefit_options *options = odefit_options_new();
    odefit_data *data = nullptr;
    odefit_model *model = nullptr;
    odefit_result *result = nullptr;
    size_t size;
    FILE *stream = open_memstream(&task->written, &size);
    if (odefit_options_set(options, "seed", task->seed, &error) ||
        odefit_options_set(options, "equations-text", "param a = 0.5; x' = a*x + net(x, y)",
                           &error) ||
        odefit_options_set(options, "layers", "4", &error) ||
        odefit_options_set(options, "hidden", "0", &error) ||
        odefit_options_set(options, "effort", "quick", &error) ||
        odefit_options_set(options, "level", "0.9", &error) ||
        odefit_data_read(&task->path, 1, options, &data, &error) ||
        odefit_fit(data, options, &model, &error) || odefit_model_write(model, stream, &error) ||
        odefit_forecast(model, data, options, &result, &error) ||
        odefit_result_write(result, ODEFIT_CSV, stream, &error) ||
        odefit_model_show(model, options, stream, &error))
        fprintf(stream, "failed: %s", error.message);
    fclose(stream);
    odefit_result_free(result);
    odefit_model_free(model);
    odefit_data_free(data);
    odefit_options_free(options);
    return nullptr;
}

static const char *data_file(void) {
    return file_of(
        runs_of("x' = y\ny' = -x - 0.2*y", "x=1,y=0", "until 6; step 0.25; noise 0.02", "x,y"));
}

static void assert_same(Task task, Task alone) {
    fit_and_forecast(&alone);
    if (strstr(alone.written, "failed: ")) stop("%s\n", strstr(alone.written, "failed: "));
    assert_string_equal(task.written, alone.written);
    free(task.written);
    free(alone.written);
}

TEST(two_threads_at_once_get_what_they_would_in_turn) {
    Task tasks[] = {{data_file(), "1", nullptr}, {data_file(), "2", nullptr}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(threads + i, nullptr, fit_and_forecast, tasks + i), 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], nullptr);
    for (int i = 0; i < 2; i++)
        assert_same(tasks[i], tasks[i]);
}

/* The build compiles this locale into the directory that LOCPATH names. */
TEST(a_decimal_comma_in_the_host_changes_nothing) {
    Task task = {data_file(), "1", nullptr};
    assert_non_null(setlocale(LC_ALL, "de_DE.ISO-8859-1"));
    fit_and_forecast(&task);
    assert_string_equal(text_format(&arena, "%.1f", 0.5), "0,5");
    setlocale(LC_ALL, "C");
    assert_same(task, task);
}

static int cancel_at_the_members(void *user, odefit_event event, const char *text,
                                 double fraction) {
    (void)user;
    return event == ODEFIT_PROGRESS && !strncmp(text, "Training", 8) && fraction > 0.05;
}

TEST(a_cancelled_fit_gives_its_best_model_so_far) {
    const char *settings[] = {"effort quick",
                              "method trajectory; optimizer adam; steps 3000; layers 4; members 1"};
    const char *csv = runs_of("x' = -x", "x=1;x=2;x=-1;x=3", "until 2; step 0.1; noise 0.01", "x");
    for (int i = 0; i < COUNT_OF(settings); i++) {
        Options options = options_of(settings[i]);
        options.listener = cancel_at_the_members;
        const Model *model = keep(fit_tables(tables_of(csv), &options, &err));
        assert_int_equal(err.status, ODEFIT_CANCELLED);
        assert_ok(model_save(model, file_of(""), &err));
        assert_below(score_of(model, csv, "warmup 5").nrmse, 0.3);
    }
}

RUN_TESTS(CASE(two_threads_at_once_get_what_they_would_in_turn),
          CASE(a_decimal_comma_in_the_host_changes_nothing),
          CASE(a_cancelled_fit_gives_its_best_model_so_far))
