#include "commands.h"

#include "paths.h"
#include "signals.h"

#include <limits.h>
#include <stdarg.h>
#include <stdint.h>

odefit_status bad_usage(Invocation *call, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(call->error.message, sizeof call->error.message, format, args);
    va_end(args);
    return call->error.status = ODEFIT_BAD_USAGE;
}

static void keep_unfinished(Invocation *call, const odefit_model *model, const char *path) {
    char *message = call->error.message;
    size_t room = sizeof call->error.message;
    if (!model || !*path)
        snprintf(message, room, "%s",
                 model ? "stopped; no model was written" : "stopped before there was a model");
    else if (odefit_model_save(model, path, &call->error))
        return;
    else
        snprintf(
            message, room,
            "stopped; the best model so far is in %.800s. The same command with --resume goes on",
            path);
    call->error.status = ODEFIT_CANCELLED;
}

static void keep_finished(Invocation *call, const odefit_model *model, const odefit_data *data,
                          const char *unfinished) {
    const char *report = path_of(call, "report"), *checkpoint = path_of(call, "checkpoint");
    if (odefit_model_save(model, path_of(call, "output"), &call->error)) return;
    if (checkpoint) remove(checkpoint);
    if (odefit_options_get(call->options, "resume")) remove(unfinished);
    call->progress->defers_signals = false;
    signals_end();
    if (report) odefit_report(model, data, call->options, report, &call->error);
}

static odefit_status run_fit(Invocation *call) {
    const char *output = path_of(call, "output");
    char unfinished[PATH_MAX] = "";
    odefit_data *data = nullptr;
    odefit_model *model = nullptr;
    if (!output) return bad_usage(call, "fit needs -o MODEL, the file to write");
    if (name_side_files(call, output, unfinished) || check_outputs(call) ||
        odefit_data_read(call->arguments, call->count, call->options, &data, &call->error))
        return call->error.status;
    call->progress->defers_signals = true;
    odefit_status status = odefit_fit(data, call->options, &model, &call->error);
    if (status == ODEFIT_CANCELLED && call->writes) keep_unfinished(call, model, unfinished);
    if (status == ODEFIT_OK && call->writes) keep_finished(call, model, data, unfinished);
    odefit_model_free(model);
    odefit_data_free(data);
    return call->error.status;
}

/* A job that diverged still has a result, and its own error stands unless the writing fails. */
static odefit_status deliver(Invocation *call, odefit_result *result, odefit_format format) {
    const char *output = path_of(call, "output");
    odefit_error writing;
    if (result && (output ? odefit_result_save(result, format, output, &writing)
                          : odefit_result_write(result, format, stdout, &writing)))
        call->error = writing;
    odefit_result_free(result);
    return call->error.status;
}

typedef odefit_status (*Use)(const odefit_model *, const odefit_data *, const odefit_options *,
                             odefit_result **, odefit_error *);

static odefit_status run_on_data(Invocation *call, Use use, odefit_format format) {
    odefit_model *model = nullptr;
    odefit_data *data = nullptr;
    odefit_result *result = nullptr;
    if (!check_outputs(call) && !odefit_model_load(call->arguments[0], &model, &call->error) &&
        !odefit_data_read(call->arguments + 1, call->count - 1, call->options, &data, &call->error))
        use(model, data, call->options, &result, &call->error);
    odefit_data_free(data);
    odefit_model_free(model);
    return deliver(call, result, format);
}

static odefit_status run_forecast(Invocation *call) {
    return run_on_data(call, odefit_forecast, ODEFIT_CSV);
}

static odefit_status run_score(Invocation *call) {
    return run_on_data(call, odefit_score,
                       odefit_options_get(call->options, "json") ? ODEFIT_JSON : ODEFIT_ALIGNED);
}

static odefit_status run_simulate(Invocation *call) {
    odefit_model *model = nullptr;
    odefit_result *result = nullptr;
    if (!check_outputs(call) && !odefit_model_load(call->arguments[0], &model, &call->error))
        odefit_simulate(model, call->options, &result, &call->error);
    odefit_model_free(model);
    return deliver(call, result, ODEFIT_CSV);
}

typedef odefit_status (*Print)(const odefit_model *, const odefit_options *, FILE *,
                               odefit_error *);

static odefit_status run_on_model(Invocation *call, Print print) {
    odefit_model *model = nullptr;
    if (!odefit_model_load(call->arguments[0], &model, &call->error))
        print(model, call->options, stdout, &call->error);
    odefit_model_free(model);
    return call->error.status;
}

static odefit_status run_show(Invocation *call) {
    return run_on_model(call, odefit_model_show);
}

static odefit_status run_analyze(Invocation *call) {
    return run_on_model(call, odefit_analyze);
}

static odefit_status run_export(Invocation *call) {
    const char *output = path_of(call, "output");
    odefit_model *model = nullptr;
    if (!output) return bad_usage(call, "export needs -o PATH, the file to write");
    if ((is_directory(output) || !check_outputs(call)) &&
        !odefit_model_load(call->arguments[0], &model, &call->error))
        odefit_export(model, call->options, output, &call->error);
    odefit_model_free(model);
    return call->error.status;
}

static odefit_status run_study(Invocation *call) {
    const char *directory = path_of(call, "output");
    if (!directory) return bad_usage(call, "study needs -o DIR, the directory to write");
    return odefit_study(call->arguments[0], directory, call->options, &call->error);
}

const Command COMMANDS[] = {
    {"fit", ODEFIT_FIT, "DATA... -o MODEL", "Learn a system's equations from its time series",
     "odefit fit counts.csv --inject 'hare*lynx' -o model.json", 1, SIZE_MAX, run_fit},
    {"forecast", ODEFIT_FORECAST, "MODEL DATA...", "Write the model's forecast and band as CSV",
     "odefit forecast model.json counts.csv --until 1940 -o forecast.csv", 2, SIZE_MAX,
     run_forecast},
    {"score", ODEFIT_SCORE, "MODEL DATA...",
     "Measure the error of free runs, and the band's coverage",
     "odefit score model.json unseen.csv --warmup 10", 2, SIZE_MAX, run_score},
    {"simulate", ODEFIT_SIMULATE, "EQUATIONS|MODEL --from x=2,y=1 --until T --step H",
     "Solve equations or a model from a start, and write CSV",
     "odefit simulate examples/lorenz.ode --from x=1,y=1,z=1 --until 25 --step 0.01", 1, 1,
     run_simulate},
    {"show", ODEFIT_SHOW, "MODEL", "Print a model's equations, constants and evidence",
     "odefit show model.json", 1, 1, run_show},
    {"analyze", ODEFIT_ANALYZE, "MODEL",
     "Find a model's equilibria, time constants, responses and Lyapunov exponents",
     "odefit analyze model.json --at u=2", 1, 1, run_analyze},
    {"export", ODEFIT_EXPORT, "MODEL --to c|fmu -o PATH", "Write a model as C source, or as an FMU",
     "odefit export model.json --to c -o plant.c", 1, 1, run_export},
    {"study", ODEFIT_STUDY, "injection|hidden-state -o DIR",
     "Redo the experiments of one of the two papers",
     "odefit study injection --system lorenz -o lorenz-study", 1, 1, run_study},
    {}};
