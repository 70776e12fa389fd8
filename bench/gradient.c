/* gradient MODEL.ode DATA.csv: prints the negative log-likelihood at the stated values, and the
 * least processor time, in seconds, that it takes with its gradient and its Fisher information. */
#include "commands/dataset.h"
#include "estimate/likelihood.h"
#include "model/file.h"

#include <stdio.h>
#include <time.h>

constexpr int REPEATS = 10;
constexpr double TOLERANCE = 1e-8;

static double seconds() {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

[[nodiscard]] static bool measure(Arena *arena, const Estimation *estimation, Error *err) {
    int count = estimation->system->param_count, size = count + estimation->starts;
    Likelihood likelihood = likelihood_new(arena, estimation, nullptr);
    Spans runs = spans_of_runs(arena, estimation->series);
    double *values = NEW(arena, double, size), *information = NEW(arena, double, size *(size + 1)),
           cost = 0, least = INFINITY;
    if (!arena_ok(arena, err)) return false;
    likelihood.rollout->stepper.tolerance = TOLERANCE;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        double start = seconds();
        /* A rest would be remembered if no value changed. */
        for (int i = 0; i < count; i++)
            values[i] = estimation->system->params[i].initial * (1 + 1e-15 * (repeat % 2));
        cost = 0;
        for (size_t run = 0; run < runs.count; run++)
            cost += likelihood_of_window(&likelihood, runs.at[run], values, values + count,
                                         information);
        least = fmin(least, seconds() - start);
    }
    printf("%.10g %g\n", cost, least);
    return true;
}

int main(int count, char **words) {
    Arena arena = {};
    Error err = {.message = "usage: gradient MODEL.ode DATA.csv"};
    Options options = options_defaults();
    Table table;
    Dataset data;
    Summary summary;

    Model *model = count == 3 ? model_load(words[1], &err) : nullptr;
    Estimation estimation = {model ? &model->system : nullptr, &data.series, &summary};
    bool ok = model && table_read(&arena, words[2], options.read, &table, &err) &&
              dataset_for_model(&arena, (Tables){&table, 1}, model, &options, false, &(Monitor){},
                                &data, &err) &&
              summary_make(&arena, &data.series, &summary, &err) &&
              estimation_init(&estimation, &arena, &err) && measure(&arena, &estimation, &err);
    if (!ok) fprintf(stderr, "%s\n", err.message);
    arena_free(&arena);
    model_free(model);
    return !ok;
}
