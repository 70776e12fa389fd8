#include "commands.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

odefit_status bad_usage(Invocation *call, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(call->error.message, sizeof call->error.message, format, args);
    va_end(args);
    return call->error.status = ODEFIT_BAD_USAGE;
}

/* The file that an option names; NULL if it is not set, or is "-" for standard output. */
static const char *path_of(const Invocation *call, const char *option) {
    const char *path = odefit_options_get(call->options, option);
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

/* No output may be one of the inputs or another output. */
static odefit_status check_outputs(Invocation *call) {
    const char *outputs[] = {path_of(call, "output"), path_of(call, "report"),
                             path_of(call, "plot")};
    const char *inputs[] = {path_of(call, "equations"), path_of(call, "inputs")};
    for (int i = 0; i < 3; i++) {
        if (!outputs[i]) continue;
        if (i && outputs[0] && !strcmp(outputs[0], outputs[i]))
            return bad_usage(call, "%s: two outputs have this name", outputs[i]);
        if (odefit_check_output(outputs[i], call->arguments, call->count, &call->error))
            return call->error.status;
        for (int k = 0; k < 2; k++)
            if (inputs[k] && odefit_check_output(outputs[i], inputs + k, 1, &call->error))
                return call->error.status;
    }
    return ODEFIT_OK;
}

static odefit_status run_fit(Invocation *call) {
    const char *output = path_of(call, "output"), *report = path_of(call, "report");
    odefit_data *data = NULL;
    odefit_model *model = NULL;
    if (!output) return bad_usage(call, "fit needs -o MODEL, the file to write");
    if (!check_outputs(call) &&
        !odefit_data_read(call->arguments, call->count, call->options, &data, &call->error) &&
        !odefit_fit(data, call->options, &model, &call->error) &&
        !odefit_model_save(model, output, &call->error) && report)
        odefit_report(model, data, call->options, report, &call->error);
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
    odefit_model *model = NULL;
    odefit_data *data = NULL;
    odefit_result *result = NULL;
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
    odefit_model *model = NULL;
    odefit_result *result = NULL;
    if (!check_outputs(call) && !odefit_model_load(call->arguments[0], &model, &call->error))
        odefit_simulate(model, call->options, &result, &call->error);
    odefit_model_free(model);
    return deliver(call, result, ODEFIT_CSV);
}

static odefit_status run_show(Invocation *call) {
    odefit_model *model = NULL;
    if (!odefit_model_load(call->arguments[0], &model, &call->error))
        odefit_model_show(model, call->options, stdout, &call->error);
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
    {"study", ODEFIT_STUDY, "injection|hidden-state -o DIR",
     "Redo the experiments of one of the two papers",
     "odefit study injection --system lorenz -o lorenz-study", 1, 1, run_study},
    {0}};
