/* The noise that a column is given when the equations do not state any. A form has a few numbers of
 * its own, which are fitted to the residuals in hand, with no new rollout. */
#pragma once

#include "system/system.h"

/* Its first argument is sqrt(additive^2 + (relative * prediction)^2); but a log-normal law's is
 * `relative` itself, and a negative binomial's is 1 / relative^2. A part that is 0 stays so. */
typedef struct {
    const NoiseLaw *law;
    double additive, relative, dof;
} NoiseForm;

/* One column's cells. */
typedef struct {
    double *measured, *predicted;
    int8_t *censored;
    size_t count;
    double floor; /* no spread is smaller: the solver's own error is about this */
    bool skips_foregone;
} Residuals;

/* A 0 where the equations hold exactly 0, as before a first dose, says nothing of the noise. A
 * spread that may shrink with the prediction would make it infinitely likely. */
static inline bool is_foregone(double measured, double predicted) {
    return measured == 0 && predicted == 0;
}

/* Sets the law's arguments after at[0], and returns the first's derivative by that. */
double form_arguments(const NoiseForm *form, double *at);
int form_size(const NoiseForm *form);

double cell_cost(const NoiseLaw *law, double y, int censored, const double *at);
NoiseSlopes cell_slopes(const NoiseLaw *law, double y, int censored, const double *at);

double form_cost(const NoiseForm *form, Residuals cells);
/* Takes some steps toward its best numbers. */
void form_fit(NoiseForm *form, Residuals cells, int iterations);

/* The forms that suit these cells, each fitted, from the best by the Bayesian criterion on. Heavy
 * tails are among them only if `robust`. Returns how many there are. */
constexpr int MOST_FORMS = 10;
int forms_ranked(Residuals cells, bool robust, NoiseForm forms[MOST_FORMS]);
bool same_family(const NoiseForm *a, const NoiseForm *b);

/* Of their sizes; NaN if there are none. */
double mean_residual(Residuals cells);
double mean_square(Residuals cells);
/* How many neighbouring cells count as one: 1 unless their residuals clearly run together. */
double residual_correlation(Residuals cells);

/* Two ways to put a fitted number in a system: written in, and as a new positive param. */
typedef int (*Numbering)(System *system, double value);
int as_number(System *system, double value);
int as_param(System *system, double value);

/* States it in the system, with its numbers written in. */
void form_state(const NoiseForm *form, System *system, int output);
/* The same with new params for its numbers; and how to take their fitted values back. That returns
 * the values that follow its own. */
void form_state_with_params(const NoiseForm *form, System *system, int output);
const double *form_take_values(NoiseForm *form, const double *values);
