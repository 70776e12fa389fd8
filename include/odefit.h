/* odefit: learn the differential equations of a system from its time series.
 *
 * Handles are opaque, and each `_free` accepts NULL. A call that can fail returns a status and
 * explains it in `error`. The library never prints, exits or takes a signal. Threads may share a
 * handle as long as none of them changes it. */
#ifndef ODEFIT_H
#define ODEFIT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

const char *odefit_version(void);

/* ---- Errors ---- */

typedef enum {
    ODEFIT_OK,
    ODEFIT_BAD_USAGE, /* an option or argument */
    ODEFIT_BAD_DATA,  /* a table, an equations file or a model file */
    ODEFIT_BAD_FILE,  /* the system could not read or write a file */
    ODEFIT_NO_MEMORY,
    ODEFIT_DIVERGED, /* the job ran and left the finite numbers */
    ODEFIT_CANCELLED
} odefit_status;

typedef struct {
    odefit_status status;
    char message[1024];
} odefit_error;

/* ---- Options: the command line's names, without the dashes ---- */

typedef struct odefit_options odefit_options;

typedef enum {
    ODEFIT_FIT = 1,
    ODEFIT_FORECAST = 2,
    ODEFIT_SCORE = 4,
    ODEFIT_SIMULATE = 8,
    ODEFIT_SHOW = 16,
    ODEFIT_STUDY = 32,
    ODEFIT_ANALYZE = 64,
    ODEFIT_EXPORT = 128
} odefit_command;

typedef struct {
    const char *name;
    const char *value; /* what it takes, such as "N" or "adam|lm"; NULL for a switch */
    const char *group;
    const char *help;
    unsigned commands; /* the odefit_command values that read it */
} odefit_option;

/* The option table, row by row; NULL past its end. */
const odefit_option *odefit_option_at(size_t index);

odefit_options *odefit_options_new(void);
void odefit_options_free(odefit_options *options);
odefit_status odefit_options_set(odefit_options *options, const char *name, const char *value,
                                 odefit_error *error);

/* The value that an option was last set to, "" for a switch that is on, or NULL. */
const char *odefit_options_get(const odefit_options *options, const char *name);

typedef enum { ODEFIT_NOTICE, ODEFIT_PROGRESS } odefit_event;

/* Hears notices, and the progress of a stage from 0 to 1. Calls never overlap, but may come from
 * any thread. Returning non-zero cancels the job. */
typedef int (*odefit_listener)(void *user, odefit_event event, const char *text, double fraction);
void odefit_options_listen(odefit_options *options, odefit_listener listener, void *user);

/* Processes that make the same calls with the same data, and share the work of each fit or study.
 * All get the same model; only rank 0 writes a study's files and checkpoints. */
typedef struct {
    void *user;
    int rank, size;
    /* Counts up from 0 across all the processes: each number goes to one of them. */
    size_t (*claim)(void *user);
    /* Called by all together. Leaves each with the bitwise or of their words, and the count
     * at 0. */
    void (*merge)(void *user, uint64_t *words, size_t count);
} odefit_team;
/* The team must outlive the options. */
void odefit_options_share(odefit_options *options, const odefit_team *team);

/* What odefit_options_listen and odefit_options_share were given, or NULL. */
odefit_listener odefit_options_listener(const odefit_options *options, void **user);
const odefit_team *odefit_options_team(const odefit_options *options);

/* ---- Data: one or more tables with a row per time ---- */

typedef struct odefit_data odefit_data;

/* The path "-" is standard input. */
odefit_status odefit_data_read(const char *const *paths, size_t count,
                               const odefit_options *options, odefit_data **data,
                               odefit_error *error);

/* `numbers` has NaN for "not measured". Where it is NULL, `texts` holds the cells, in UTF-8. */
typedef struct {
    const char *name;
    const double *numbers;
    const char *const *texts;
} odefit_column;
/* Copies the columns. Messages call the table "data", and count its rows from 1. */
odefit_status odefit_data_make(const odefit_column *columns, size_t count, size_t rows,
                               odefit_data **data, odefit_error *error);
/* States the unit of one of those columns, from 0, as a name such as "time (min)" also does. */
odefit_status odefit_data_set_unit(odefit_data *data, size_t column, const char *unit,
                                   odefit_error *error);
void odefit_data_free(odefit_data *data);

/* ---- Models ---- */

typedef struct odefit_model odefit_model;

/* With ODEFIT_CANCELLED, `model` is the best so far, or NULL if there was none yet. */
odefit_status odefit_fit(const odefit_data *data, const odefit_options *options,
                         odefit_model **model, odefit_error *error);

/* Opens a model file, or an equations file with no `net` in it. */
odefit_status odefit_model_load(const char *path, odefit_model **model, odefit_error *error);
odefit_status odefit_model_save(const odefit_model *model, const char *path, odefit_error *error);
/* The same two, from a file's text and to a stream. */
odefit_status odefit_model_parse(const char *text, odefit_model **model, odefit_error *error);
odefit_status odefit_model_write(const odefit_model *model, FILE *stream, odefit_error *error);
odefit_status odefit_model_show(const odefit_model *model, const odefit_options *options,
                                FILE *stream, odefit_error *error);
void odefit_model_free(odefit_model *model);

/* Writes its equilibria, its linearisation, its responses and its Lyapunov exponents. */
odefit_status odefit_analyze(const odefit_model *model, const odefit_options *options, FILE *stream,
                             odefit_error *error);

/* Writes C source with its header beside it, or an FMU, as the option "to" says. */
odefit_status odefit_export(const odefit_model *model, const odefit_options *options,
                            const char *path, odefit_error *error);

/* Writes SVG: free runs over the data or, with NULL, the losses in training. */
odefit_status odefit_plot(const odefit_model *model, const odefit_data *data,
                          const odefit_options *options, FILE *stream, odefit_error *error);

/* Writes an HTML page about a fit. `data` and `options` are those that the fit was given. */
odefit_status odefit_report(const odefit_model *model, const odefit_data *data,
                            const odefit_options *options, const char *path, odefit_error *error);

/* Redoes a paper's study, "injection" or "hidden-state", into results.csv and report.html. */
odefit_status odefit_study(const char *name, const char *directory, const odefit_options *options,
                           odefit_error *error);

/* ---- Fields: one member's right-hand side, for a solver of your own ---- */

/* It uses the model, which must outlive it. Calls on one field must not overlap. Each `delay` adds
 * the states of its Pade approximant. */
typedef struct odefit_field odefit_field;

odefit_status odefit_field_new(const odefit_model *model, const odefit_options *options,
                               odefit_field **field, odefit_error *error);
void odefit_field_free(odefit_field *field);

/* The names, in the order of the arrays; NULL past the last. */
const char *odefit_field_state(const odefit_field *field, size_t index);
const char *odefit_field_input(const odefit_field *field, size_t index);

/* A state that rests at a bound has the rate 0. `per run` params have their common values. */
void odefit_field_rates(odefit_field *field, double t, const double *states, const double *inputs,
                        double *rates);
/* (states, states), row by row. */
void odefit_field_jacobian(odefit_field *field, double t, const double *states,
                           const double *inputs, double *jacobian);

/* ---- Filters: the best member's states, from live data one row at a time ---- */

/* It uses the model, which must outlive it. Calls on one filter must not overlap. All numbers are
 * in the units of the training data. */
typedef struct odefit_filter odefit_filter;

odefit_status odefit_filter_new(const odefit_model *model, odefit_filter **filter,
                                odefit_error *error);
void odefit_filter_free(odefit_filter *filter);

/* The names, in the order of the arrays; NULL past the last. The inputs end with the columns that
 * doses read, in which NaN is no dose. */
const char *odefit_filter_input(const odefit_filter *filter, size_t index);
const char *odefit_filter_column(const odefit_filter *filter, size_t index);
const char *odefit_filter_state(const odefit_filter *filter, size_t index);

/* Moves on to time `t`, and takes that row's measurements; NaN is one that is missing. It allocates
 * nothing, within the manual's limits. After ODEFIT_DIVERGED, the next row starts the filter
 * afresh. */
odefit_status odefit_filter_step(odefit_filter *filter, double t, const double *inputs,
                                 const double *measured, odefit_error *error);

/* After a step: the states, their (states, states) covariance, and the columns as they were
 * predicted before its measurements. */
const double *odefit_filter_states(const odefit_filter *filter);
const double *odefit_filter_covariance(const odefit_filter *filter);
const double *odefit_filter_predicted(const odefit_filter *filter);

/* ---- Results: named columns of numbers or text ---- */

typedef struct odefit_result odefit_result;

/* With ODEFIT_DIVERGED these still give a result, which holds what came before. */
odefit_status odefit_forecast(const odefit_model *model, const odefit_data *data,
                              const odefit_options *options, odefit_result **result,
                              odefit_error *error);
odefit_status odefit_score(const odefit_model *model, const odefit_data *data,
                           const odefit_options *options, odefit_result **result,
                           odefit_error *error);
odefit_status odefit_simulate(const odefit_model *model, const odefit_options *options,
                              odefit_result **result, odefit_error *error);

/* With the inputs from `inputs`, in place of the file that the option "inputs" would name. */
odefit_status odefit_simulate_driven(const odefit_model *model, const odefit_data *inputs,
                                     const odefit_options *options, odefit_result **result,
                                     odefit_error *error);

/* A row for each member of the ensemble: "member" from 1, "train_loss", "validation_loss", and
 * "best", which is 1 for the member that is used where the option "member" names none. */
odefit_status odefit_members(const odefit_model *model, odefit_result **result,
                             odefit_error *error);
/* One member's "train_loss" and "validation_loss", with a row for each recorded step. */
odefit_status odefit_member_losses(const odefit_model *model, const odefit_options *options,
                                   odefit_result **result, odefit_error *error);
/* One member's free runs after the warm-up, run by run and in order of time: "t", "run", the
 * measured columns, and then the other states. Where it diverges, its cells are not finite. */
odefit_status odefit_member_run(const odefit_model *model, const odefit_data *data,
                                const odefit_options *options, odefit_result **result,
                                odefit_error *error);

size_t odefit_result_rows(const odefit_result *result);
size_t odefit_result_columns(const odefit_result *result);
const char *odefit_result_name(const odefit_result *result, size_t column);
/* A column's numbers, NaN where a cell is empty; NULL if it holds only text. */
const double *odefit_result_numbers(const odefit_result *result, size_t column);
/* A column's text; NULL if it holds only numbers. */
const char *const *odefit_result_texts(const odefit_result *result, size_t column);

typedef enum { ODEFIT_CSV, ODEFIT_JSON, ODEFIT_ALIGNED } odefit_format;

odefit_status odefit_result_write(const odefit_result *result, odefit_format format, FILE *stream,
                                  odefit_error *error);
odefit_status odefit_result_save(const odefit_result *result, odefit_format format,
                                 const char *path, odefit_error *error);
void odefit_result_free(odefit_result *result);

/* ---- Files ---- */

/* Refuses, ahead of a long job, an output that cannot be written or that is one of the inputs. */
odefit_status odefit_check_output(const char *path, const char *const *inputs, size_t count,
                                  odefit_error *error);

/* ---- The processor ---- */

/* The instruction set in use, and its measured float32 multiply-add peak on one core.
 * Measuring takes a moment; `gigaflops` may be NULL. */
odefit_status odefit_processor(const char **instruction_set, double *gigaflops,
                               odefit_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
