/* The public functions. Each works in the C locale, and turns the library's `bool` into
 * a status. */
#include "odefit.h"

#include "analyze/printing.h"
#include "commands/analyze.h"
#include "commands/export.h"
#include "commands/fit.h"
#include "commands/log_likelihood.h"
#include "commands/members.h"
#include "commands/plots.h"
#include "commands/report.h"
#include "commands/use.h"
#include "data/arrays.h"
#include "model/file.h"
#include "report/show.h"

#include <stdlib.h>

struct odefit_data {
    Arena arena;
    Tables tables;
};

typedef struct {
    locale_t locale;
    Error *err;
    Arena arena;
} Call;

static Call enter(odefit_error *error) {
    error->status = ODEFIT_OK;
    error->message[0] = '\0';
    return (Call){.locale = c_locale_enter(), .err = error};
}

static odefit_status leave(Call *call, bool ok) {
    arena_free(&call->arena);
    c_locale_leave(call->locale);
    return ok ? ODEFIT_OK : call->err->status;
}

const char *odefit_version(void) {
    return ODEFIT_VERSION;
}

odefit_options *odefit_options_new(void) {
    Options *options = malloc(sizeof *options);
    if (options) *options = options_defaults();
    return options;
}

void odefit_options_free(odefit_options *options) {
    if (options) arena_free(&options->arena);
    free(options);
}

odefit_status odefit_options_set(odefit_options *options, const char *name, const char *value,
                                 odefit_error *error) {
    Call call = enter(error);
    return leave(&call, options_set(options, name, value, error));
}

const char *odefit_options_get(const odefit_options *options, const char *name) {
    return options_get(options, name);
}

void odefit_options_listen(odefit_options *options, odefit_listener listener, void *user) {
    options->listener = listener;
    options->user = user;
}

void odefit_options_share(odefit_options *options, const odefit_team *team) {
    options->team = team;
}

odefit_listener odefit_options_listener(const odefit_options *options, void **user) {
    *user = options->user;
    return options->listener;
}

const odefit_team *odefit_options_team(const odefit_options *options) {
    return options->team;
}

[[nodiscard]] static odefit_data *data_new(size_t tables, Error *err) {
    odefit_data *data = calloc(1, sizeof *data);
    if (data) data->tables = (Tables){NEW(&data->arena, Table, tables), tables};
    if (data && data->tables.at) return data;
    odefit_data_free(data);
    (void)fail_memory(err);
    return nullptr;
}

static Tables tables_in(const odefit_data *data) {
    return data ? data->tables : (Tables){};
}

static odefit_status leave_with_data(Call *call, bool ok, odefit_data **data) {
    if (!ok) {
        odefit_data_free(*data);
        *data = nullptr;
    }
    return leave(call, ok);
}

odefit_status odefit_data_read(const char *const *paths, size_t count,
                               const odefit_options *options, odefit_data **data,
                               odefit_error *error) {
    Call call = enter(error);
    if (!count) error_set(error, ODEFIT_BAD_USAGE, "there is no data file");
    bool ok = (*data = count ? data_new(count, error) : nullptr);
    for (size_t i = 0; ok && i < count; i++)
        ok = table_read(&(*data)->arena, paths[i], options->read, (*data)->tables.at + i, error);
    return leave_with_data(&call, ok, data);
}

odefit_status odefit_data_make(const odefit_column *columns, size_t count, size_t rows,
                               odefit_data **data, odefit_error *error) {
    Call call = enter(error);
    bool ok = (*data = data_new(1, error)) &&
              table_from_arrays(&(*data)->arena, columns, count, rows, (*data)->tables.at, error);
    return leave_with_data(&call, ok, data);
}

odefit_status odefit_data_set_unit(odefit_data *data, size_t column, const char *unit,
                                   odefit_error *error) {
    Call call = enter(error);
    return leave(&call, table_set_unit(&data->arena, data->tables.at, column, unit, error));
}

void odefit_data_free(odefit_data *data) {
    if (data) arena_free(&data->arena);
    free(data);
}

odefit_status odefit_fit(const odefit_data *data, const odefit_options *options,
                         odefit_model **model, odefit_error *error) {
    Call call = enter(error);
    *model = fit_tables(data->tables, options, error);
    return leave(&call, error->status == ODEFIT_OK);
}

odefit_status odefit_model_load(const char *path, odefit_model **model, odefit_error *error) {
    Call call = enter(error);
    *model = model_load(path, error);
    return leave(&call, *model);
}

odefit_status odefit_model_save(const odefit_model *model, const char *path, odefit_error *error) {
    Call call = enter(error);
    return leave(&call, model_save(model, path, error));
}

odefit_status odefit_model_parse(const char *text, odefit_model **model, odefit_error *error) {
    Call call = enter(error);
    Bytes bytes = {CLONE(&call.arena, char, text, strlen(text) + 1), strlen(text)};
    *model = arena_ok(&call.arena, error) ? model_parse("the model", bytes, error) : nullptr;
    return leave(&call, *model);
}

odefit_status odefit_model_write(const odefit_model *model, FILE *stream, odefit_error *error) {
    Call call = enter(error);
    return leave(&call,
                 model_write(model, stream, error) && stream_finish(stream, "the output", error));
}

odefit_status odefit_model_show(const odefit_model *model, const odefit_options *options,
                                FILE *stream, odefit_error *error) {
    Call call = enter(error);
    Fitted fitted;
    return leave(&call, choose_member(model, options, &fitted, error) &&
                            (options->json ? show_json : show_text)(fitted, stream, error) &&
                            stream_finish(stream, "the output", error));
}

odefit_status odefit_analyze(const odefit_model *model, const odefit_options *options, FILE *stream,
                             odefit_error *error) {
    Call call = enter(error);
    Analysis analysis;
    bool ok = analyze(&call.arena, model, options, &analysis, error);
    if (ok && !options->json) analysis_print(&analysis, stream);
    return leave(&call, ok && (!options->json || analysis_print_json(&analysis, stream, error)) &&
                            stream_finish(stream, "the output", error));
}

odefit_status odefit_export(const odefit_model *model, const odefit_options *options,
                            const char *path, odefit_error *error) {
    Call call = enter(error);
    return leave(&call, export_model(model, options, path, error));
}

odefit_status odefit_plot(const odefit_model *model, const odefit_data *data,
                          const odefit_options *options, FILE *stream, odefit_error *error) {
    Call call = enter(error);
    return leave(&call, model_plot(model, tables_in(data), options, stream, error) &&
                            stream_finish(stream, "the output", error));
}

odefit_status odefit_report(const odefit_model *model, const odefit_data *data,
                            const odefit_options *options, const char *path, odefit_error *error) {
    Call call = enter(error);
    return leave(&call, report_save(model, data->tables, options, path, error));
}

void odefit_model_free(odefit_model *model) {
    model_free(model);
}

odefit_status odefit_forecast(const odefit_model *model, const odefit_data *data,
                              const odefit_options *options, odefit_result **result,
                              odefit_error *error) {
    Call call = enter(error);
    DataForecast forecast;
    size_t warmup =
        options->settings.warmup == UNSET ? SEE_EVERYTHING : (size_t)options->settings.warmup;
    bool ok = predicted_make(&call.arena, model, data->tables, options, warmup, &forecast, error);
    ok = ok && (!options->plot || forecast_plot_save(model, &forecast, options, error));
    *result = ok ? forecast_result(&call.arena, model, &forecast, error) : nullptr;
    return leave(&call, *result && predicted_check(&forecast, error));
}

odefit_status odefit_score(const odefit_model *model, const odefit_data *data,
                           const odefit_options *options, odefit_result **result,
                           odefit_error *error) {
    Call call = enter(error);
    DataForecast forecast;
    if (options->likelihood) {
        *result = log_likelihood_result(&call.arena, model, data->tables, options, error);
        return leave(&call, *result);
    }
    bool ok = predicted_make(&call.arena, model, data->tables, options,
                             scoring_warmup(model, options), &forecast, error);
    *result = ok ? score_result(model, &forecast, error) : nullptr;
    return leave(&call, *result && predicted_check(&forecast, error));
}

odefit_status odefit_simulate(const odefit_model *model, const odefit_options *options,
                              odefit_result **result, odefit_error *error) {
    return odefit_simulate_driven(model, nullptr, options, result, error);
}

odefit_status odefit_simulate_driven(const odefit_model *model, const odefit_data *inputs,
                                     const odefit_options *options, odefit_result **result,
                                     odefit_error *error) {
    Call call = enter(error);
    *result = simulation_result(model, tables_in(inputs), options, error);
    return leave(&call, error->status == ODEFIT_OK);
}

odefit_status odefit_members(const odefit_model *model, odefit_result **result,
                             odefit_error *error) {
    Call call = enter(error);
    *result = members_result(model, error);
    return leave(&call, *result);
}

odefit_status odefit_member_losses(const odefit_model *model, const odefit_options *options,
                                   odefit_result **result, odefit_error *error) {
    Call call = enter(error);
    *result = member_losses_result(model, options, error);
    return leave(&call, *result);
}

odefit_status odefit_member_run(const odefit_model *model, const odefit_data *data,
                                const odefit_options *options, odefit_result **result,
                                odefit_error *error) {
    Call call = enter(error);
    *result = member_run_result(&call.arena, model, data->tables, options, error);
    return leave(&call, *result);
}

size_t odefit_result_rows(const odefit_result *result) {
    return result->rows;
}

size_t odefit_result_columns(const odefit_result *result) {
    return result->column_count;
}

const char *odefit_result_name(const odefit_result *result, size_t column) {
    return result->columns[column].name;
}

const double *odefit_result_numbers(const odefit_result *result, size_t column) {
    return result->columns[column].numbers;
}

const char *const *odefit_result_texts(const odefit_result *result, size_t column) {
    return result->columns[column].texts;
}

odefit_status odefit_result_write(const odefit_result *result, odefit_format format, FILE *stream,
                                  odefit_error *error) {
    Call call = enter(error);
    return leave(&call, result_write(result, format, stream, error) &&
                            stream_finish(stream, "the output", error));
}

odefit_status odefit_result_save(const odefit_result *result, odefit_format format,
                                 const char *path, odefit_error *error) {
    Call call = enter(error);
    return leave(&call, result_save(result, format, path, error));
}

void odefit_result_free(odefit_result *result) {
    result_free(result);
}

odefit_status odefit_check_output(const char *path, const char *const *inputs, size_t count,
                                  odefit_error *error) {
    Call call = enter(error);
    return leave(&call, file_check_output(path, inputs, count, error));
}

odefit_status odefit_processor(const char **instruction_set, double *gigaflops,
                               odefit_error *error) {
    Call call = enter(error);
    KernelSet set;
    bool ok = kernels_choose(&set, error);
    if (ok) {
        *instruction_set = set.f32->name;
        if (gigaflops) *gigaflops = kernels_peak_gigaflops(set.f32);
    }
    return leave(&call, ok);
}
