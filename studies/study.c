#include "study.h"

#include "base/files.h"
#include "systems.h"

static const char STAGE[] = "Training the study's networks";

static void free_options(void *options) {
    odefit_options_free(options);
}
static void free_data(void *data) {
    odefit_data_free(data);
}
static void free_model(void *model) {
    odefit_model_free(model);
}
static void free_field(void *field) {
    odefit_field_free(field);
}
static void free_result(void *result) {
    odefit_result_free(result);
}

/* Leaves a handle to the arena, and says whether the call that made it went well. */
[[nodiscard]] static bool keep(Study *study, odefit_status status, void *handle,
                               void (*release)(void *)) {
    if (handle && arena_on_free(&study->arena, release, handle)) return status == ODEFIT_OK;
    release(handle);
    return status == ODEFIT_OK && fail_memory(study->err);
}

[[nodiscard]] static bool set_all(Study *study, odefit_options *options, const Setting *settings) {
    for (; settings->name; settings++)
        if (odefit_options_set(options, settings->name, settings->value, study->err)) return false;
    return true;
}

[[nodiscard]] static odefit_options *options_of(Study *study, const Setting *settings) {
    odefit_options *options = odefit_options_new();
    return keep(study, ODEFIT_OK, options, free_options) && set_all(study, options, settings)
               ? options
               : nullptr;
}

int study_option(const Study *study, const char *name, int otherwise) {
    const char *text = odefit_options_get(study->options, name);
    double value;
    return text && parse_number(text, &value) ? (int)value : otherwise;
}

static int tell(const Study *study, odefit_event event, const char *text, double fraction) {
    void *user;
    odefit_listener listener = odefit_options_listener(study->options, &user);
    return listener ? listener(user, event, text, fraction) : 0;
}

static const char *path_in(Study *study, const char *name) {
    return text_format(&study->arena, "%s/%s", study->directory, name);
}

/* ---- Data ---- */

[[nodiscard]] static bool simulate_run(Study *study, const odefit_model *model, Names states,
                                       Starts start, double step, size_t rows,
                                       odefit_result **result) {
    Text from = {.arena = &study->arena};
    for (int i = 0; i < min_int(start.given, states.count); i++)
        text_add(&from, "%s=%s,", states.at[i], exact_number(start.at[i]).text);
    Phrase until = exact_number(step * (double)(rows - 1)), every = exact_number(step);
    const odefit_options *options = options_of(
        study,
        (Setting[]){{"from", text_string(&from)}, {"until", until.text}, {"step", every.text}, {}});
    if (!options || !arena_ok(&study->arena, study->err)) return false;
    odefit_status status = odefit_simulate(model, options, result, study->err);
    return keep(study, status, *result, free_result);
}

[[nodiscard]] static bool open_system(Study *study, const char *name, odefit_model **model,
                                      Names *states) {
    odefit_field *field;
    odefit_status status = odefit_model_parse(study_equations(name), model, study->err);
    const odefit_options *defaults =
        keep(study, status, *model, free_model) ? options_of(study, (Setting[]){{}}) : nullptr;
    if (!defaults) return false;
    status = odefit_field_new(*model, defaults, &field, study->err);
    if (!keep(study, status, field, free_field)) return false;
    for (size_t i = 0; odefit_field_state(field, i); i++)
        names_add(&study->arena, states, odefit_field_state(field, i));
    return arena_ok(&study->arena, study->err);
}

bool study_simulate(Study *study, const char *system, Starts starts, double step, size_t rows,
                    Trajectories *truth) {
    odefit_model *model;
    *truth = (Trajectories){.runs = starts.runs, .rows = rows};
    if (!open_system(study, system, &model, &truth->names)) return false;
    size_t length = starts.runs * rows, width = 1 + (size_t)truth->names.count;
    double *cells = NEW(&study->arena, double, width *length); /* [t | states] */
    truth->time = cells;
    truth->columns = NEW(&study->arena, const double *, truth->names.count);
    if (!arena_ok(&study->arena, study->err)) return false;
    for (int i = 0; i < truth->names.count; i++)
        truth->columns[i] = cells + (1 + i) * length;
    for (size_t r = 0; r < starts.runs; r++) {
        odefit_result *run;
        Starts start = {starts.at + r * starts.given, 1, starts.given};
        if (!simulate_run(study, model, truth->names, start, step, rows, &run)) return false;
        for (size_t c = 0; c < width; c++)
            memcpy(cells + c * length + r * rows, odefit_result_numbers(run, c),
                   rows * sizeof *cells);
    }
    return true;
}

/* The columns of a table, and of a member's run, that come before the states. */
enum { TIME_COLUMN, RUN_COLUMN, FIRST_STATE };

const odefit_data *study_data(Study *study, const Trajectories *trajectories) {
    size_t length = trajectories->runs * trajectories->rows,
           width = FIRST_STATE + (size_t)trajectories->names.count;
    odefit_column *columns = NEW(&study->arena, odefit_column, width);
    double *runs = NEW(&study->arena, double, length);
    if (!arena_ok(&study->arena, study->err)) return nullptr;
    for (size_t r = 0; r < trajectories->runs; r++)
        fill(runs + r * trajectories->rows, trajectories->rows, (double)r);
    columns[TIME_COLUMN] = (odefit_column){"t", trajectories->time, nullptr};
    columns[RUN_COLUMN] = (odefit_column){"run", runs, nullptr};
    for (int i = 0; i < trajectories->names.count; i++)
        columns[FIRST_STATE + i] =
            (odefit_column){trajectories->names.at[i], trajectories->columns[i], nullptr};
    odefit_data *data;
    odefit_status status = odefit_data_make(columns, width, length, &data, study->err);
    return keep(study, status, data, free_data) ? data : nullptr;
}

/* ---- Fits ---- */

/* Of a fit's notices, only one that names the checkpoint concerns the study. */
static int relay(void *user, odefit_event event, const char *text, double fraction) {
    const Study *study = user;
    if (event == ODEFIT_NOTICE)
        return strstr(text, study->checkpoint) ? tell(study, event, text, 0) : 0;
    return fraction == 0 ? 0
                         : tell(study, event, STAGE,
                                (study->done + fraction * study->current) / study->total);
}

/* Every fit resumes from one checkpoint and adds to it; a job is found there by its own work. */
[[nodiscard]] static odefit_options *fit_options(Study *study, const Setting *settings) {
    constexpr unsigned SHARED = ODEFIT_STUDY | ODEFIT_FIT;
    odefit_options *options = options_of(
        study, (Setting[]){{"run", "run"}, {"checkpoint", study->checkpoint}, {"resume", ""}, {}});
    if (!options) return nullptr;
    const odefit_option *option;
    for (size_t i = 0; (option = odefit_option_at(i)); i++) {
        const char *value = odefit_options_get(study->options, option->name);
        if (value && (option->commands & SHARED) == SHARED &&
            odefit_options_set(options, option->name, value, study->err))
            return nullptr;
    }
    odefit_options_listen(options, relay, study);
    odefit_options_share(options, odefit_options_team(study->options));
    return set_all(study, options, settings) ? options : nullptr;
}

/* Of a result that has a column of this name. */
static const double *column_named(const odefit_result *result, const char *name) {
    size_t column = 0;
    while (strcmp(odefit_result_name(result, column), name) != 0)
        column++;
    return odefit_result_numbers(result, column);
}

bool study_fit(Study *study, const odefit_data *data, const Setting *settings, double work,
               Fit *fit) {
    const odefit_options *options = fit_options(study, settings);
    odefit_model *model;
    odefit_result *members;
    if (!options || !arena_ok(&study->arena, study->err) ||
        !directory_make(study->directory, study->err))
        return false;
    /* A listener that cancels here is asked again within the fit, which all of a team then leave.
     */
    if (study->done == 0) tell(study, ODEFIT_PROGRESS, STAGE, 0);
    study->current = work;
    odefit_status status = odefit_fit(data, options, &model, study->err);
    study->done += work;
    if (!keep(study, status, model, free_model)) return false;
    status = odefit_members(model, &members, study->err);
    if (!keep(study, status, members, free_result)) return false;
    *fit = (Fit){model, (int)odefit_result_rows(members), 0, column_named(members, "train_loss"),
                 column_named(members, "validation_loss")};
    while (column_named(members, "best")[fit->best] == 0)
        fit->best++;
    return true;
}

[[nodiscard]] static const odefit_options *member_options(Study *study, int member) {
    Phrase number = exact_number(member + 1);
    return options_of(study, (Setting[]){{"member", number.text}, {}});
}

bool study_losses(Study *study, const Fit *fit, int member, LossCurves *curves) {
    const odefit_options *options = member_options(study, member);
    odefit_result *result;
    if (!options) return false;
    odefit_status status = odefit_member_losses(fit->model, options, &result, study->err);
    if (!keep(study, status, result, free_result)) return false;
    *curves = (LossCurves){odefit_result_rows(result), column_named(result, "train_loss"),
                           column_named(result, "validation_loss")};
    return true;
}

bool study_forecast(Study *study, const Fit *fit, int member, const odefit_data *data, size_t runs,
                    Trajectories *forecast) {
    const odefit_options *options = member_options(study, member);
    odefit_result *result;
    if (!options) return false;
    odefit_status status = odefit_member_run(fit->model, data, options, &result, study->err);
    if (!keep(study, status, result, free_result)) return false;
    size_t width = odefit_result_columns(result);
    *forecast = (Trajectories){runs, odefit_result_rows(result) / runs,
                               odefit_result_numbers(result, TIME_COLUMN),
                               .columns = NEW(&study->arena, const double *, width)};
    for (size_t c = FIRST_STATE; forecast->columns && c < width; c++) {
        forecast->columns[c - FIRST_STATE] = odefit_result_numbers(result, c);
        names_add(&study->arena, &forecast->names, odefit_result_name(result, c));
    }
    return arena_ok(&study->arena, study->err);
}

/* ---- Results ---- */

bool study_publish(Study *study, Result *result, Text *page) {
    const char *table = path_in(study, "results.csv"), *report = path_in(study, "report.html");
    const odefit_team *team = odefit_options_team(study->options);
    page_paragraph(page, "Made by odefit %s with seed %d.", odefit_version(),
                   study_option(study, "seed", 0));
    result = result_checked(result, study->err);
    if (!result || !keep(study, ODEFIT_OK, result, free_result) ||
        !arena_ok(&study->arena, study->err))
        return false;
    if (team && team->rank != 0) return true;
    if (odefit_result_save(result, ODEFIT_CSV, table, study->err) ||
        !page_save(page, report, study->err))
        return false;
    remove(study->checkpoint);
    tell(study, ODEFIT_NOTICE, text_format(&study->arena, "Wrote %s and %s.", table, report), 0);
    return true;
}
