/* Models, tables and fits from short pieces of text. All of it lives until the program ends. */
#pragma once

#include "base/random.h"
#include "commands/fit.h"
#include "commands/use.h"

#include "check.h"

#define ROBERTSON "a' = -0.04*a + 1e4*b*c\nb' = 0.04*a - 1e4*b*c - 3e7*b^2\nc' = 3e7*b^2\n"

extern Arena arena;
extern Error err;
extern Monitor silence;
extern Text notices; /* everything that fits and forecasts have said */

/* "name value" pairs, separated by ';'. */
Options options_of(const char *settings);

/* nullptr if the text is refused. */
Table *try_table(const char *csv, const char *settings);
Tables tables_of(const char *csv);

/* False if the data or the equations are refused. `equations` may be nullptr. */
bool try_dataset(const char *csv, const char *equations, const char *settings, Dataset *dataset);

/* False if the text is refused. */
bool try_system(const char *equations, System *system);
System system_of(const char *equations);

Model *keep(Model *model);
Model *model_of(const char *equations, Architecture architecture);
Model *fit_of(const char *csv, const char *equations, const char *settings);

/* One run from `first` on, in even steps, with room for the model's inputs and doses. */
Series *series_of(const Model *model, double first, double step, size_t rows);

const Result *keep_result(Result *result);
const Result *simulation_of(const char *equations, const char *settings);
const Result *forecast_of(const Model *model, const char *csv, const char *settings);
const double *column_of(const Result *result, const char *name);
double last_of(const Result *result, const char *name);
const char *csv_of(const Result *result);

/* A table with a run for each of the ';'-separated starts. It has the columns that `columns`, as in
 * "x,y", names. */
const char *runs_of(const char *equations, const char *starts, const char *settings,
                    const char *columns);

/* Over all runs and columns of `csv`: the largest NRMSE, and the mean coverage. */
Score score_of(const Model *model, const char *csv, const char *settings);

double param_of(const Model *model, const char *name);

/* Writes `text` to a new temporary file, and returns its path. */
const char *file_of(const char *text);
